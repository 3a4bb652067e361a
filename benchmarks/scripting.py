"""What a script's commands cost, and what a keeper costs while it waits."""

import asyncio
import subprocess
import sys
from time import perf_counter

from benchmarks.distant_service import distant_service
from benchmarks.responsiveness import TEN_TABS, idle_share, report, shells
from tests.support.terminal import COMMAND, PREFIX

ROUNDS = 15


def seconds_for(*arguments):
    started = perf_counter()
    subprocess.run([COMMAND, *arguments], stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - started


def commands():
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


async def keeper():
    async with shells("ours", TEN_TABS, "true") as terminal:
        terminal.type(PREFIX + "q")
        await terminal.exit_status()
        share = await idle_share()
    return "A keeper with ten idle shells", f"{share:.2%} of a core", "under 0.5%", share < 0.005


if __name__ == "__main__":
    sys.exit(report([*commands(), asyncio.run(keeper())]))
