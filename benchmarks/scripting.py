"""What a script's commands cost, and what the server costs while it waits."""

import asyncio
import subprocess
import sys
from time import perf_counter

from agentcore_tui import AsyncClient
from benchmarks import table
from benchmarks.distant_service import distant_service
from benchmarks.processes import SETTLING_SECONDS, idle_share, our_processes, resident_bytes
from benchmarks.responsiveness import TEN_TABS, shells
from tests.support.terminal import COMMAND, PREFIX

ROUNDS = table.count(15, quick=2)
SESSIONS = 20


def seconds_for(*arguments):
    started = perf_counter()
    subprocess.run([COMMAND, *arguments], stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - started


async def commands():
    runs = {"--version": [], "send dev x": [], "capture dev": []}
    with distant_service() as arn:
        seconds_for("new", arn, "--name", "dev")
        for _ in range(ROUNDS):
            for line, times in runs.items():
                times.append(seconds_for(*line.split()))
    bare = min(runs.pop("--version"))
    for line, times in runs.items():
        ratio = min(times) / bare
        figures = f"{min(times) * 1000:.0f} ms; `--version` {bare * 1000:.0f} ms; {ratio:.2f}x"
        yield f"`{line.split()[0]}`", figures, "at most 2x", ratio <= 2


async def waiting():
    async with shells("ours", TEN_TABS, "true") as terminal:
        terminal.type(PREFIX + "q")
        await terminal.exit_status()
        share = await idle_share()
    what = "The server with ten idle shells and no window"
    yield what, f"{share:.2%} of a core", "under 0.5%", share < 0.005


async def memory():
    with distant_service() as arn:
        for number in range(SESSIONS):
            seconds_for("new", arn, "--name", f"dev{number}")
            seconds_for("run", f"dev{number}", "--", "true")
        await asyncio.sleep(SETTLING_SECONDS)
        assert (await AsyncClient().server_status()).shells == SESSIONS
        megabytes = sum(map(resident_bytes, our_processes())) / 10**6
    what = f"{SESSIONS} sessions of one shell each, RSS"
    yield what, f"{megabytes:.0f} MB in all", "under 150 MB", megabytes < 150


if __name__ == "__main__":
    sys.exit(table.main(__doc__, {"commands": commands, "idle": waiting, "memory": memory}))
