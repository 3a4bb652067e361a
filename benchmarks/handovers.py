"""A soak of the installed command: one shell prints numbers while it keeps changing hands."""

import argparse
import asyncio
import itertools
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from unittest import mock

from agentcore_tui.local import LocalService, Settings
from benchmarks.soak import SERVICES
from tests.support.fault_proxy import FaultProxy
from tests.support.isolation import isolated_environment
from tests.support.servers import end_instances, instances, write_config
from tests.support.terminal import COMMAND, PREFIX, Terminal
from tests.support.waiting import until

PRINTER = "i=0; while sleep .02; do seq -f '<%.0f>' $((i+1)) $((i+=20)); done"
MUST_BE_ZERO = "shells lost", "lines dropped with no marker", "lines repeated with no marker"
_LINE_OR_MARKER = re.compile(r"<(\d+)>|^.*(?:lost|elsewhere|repeated).*$", re.MULTILINE)


async def command(*arguments):
    done = await asyncio.to_thread(
        subprocess.run,
        [COMMAND, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Soak:
    """Each `move_` method starts and ends with the shell in a keeper."""

    def __init__(self, network):
        self.network = network
        self.tally = Counter()
        self.terminals = []

    async def take(self, *arguments):
        """Start the command, and wait until it is the only instance."""
        before = instances()
        self.terminals.append(terminal := Terminal(COMMAND, *arguments))
        await until(lambda: re.search(r"<\d+>", terminal.text), lambda: terminal.text)
        await until(lambda: not before.keys() & instances(), lambda: terminal.text)
        self.tally["handovers"] += 1
        return terminal

    async def leave(self, terminal, keys):
        terminal.type(keys)
        assert await terminal.exit_status() == 0, terminal.text

    async def move_window(self):
        await self.leave(await self.take(), PREFIX + "q")

    async def move_closed_terminal(self):
        terminal = await self.take()
        terminal.hang_up()
        await until(lambda: terminal.process.poll() is not None)

    async def move_attach(self):
        await self.leave(await self.take("attach", "soak"), PREFIX)

    async def move_after_a_reset(self):
        self.network.reset()
        await self.move_window()

    async def move_killed_keeper(self):
        await self.audit()  # What it has in memory goes with it.
        (pid,) = instances().values()
        os.kill(pid, signal.SIGKILL)
        await until(lambda: not instances())
        await command("wait", "soak", "--for", r"<\d+>", "--timeout", "30")
        self.tally["keepers killed"] += 1

    async def audit(self):
        last, is_marked = None, False
        for found in _LINE_OR_MARKER.finditer(await command("capture", "soak", "--scrollback")):
            if found[1] is None:
                is_marked = True
                continue
            number = int(found[1])
            if last is not None and not is_marked:
                self.tally["lines dropped with no marker"] += max(number - last - 1, 0)
                self.tally["lines repeated with no marker"] += number <= last
            last, is_marked = number, False
            self.tally["lines"] += 1

    async def run(self, target, moves, random):
        write_config("scrollback = 1000000")
        await command("new", target, "--name", "soak")
        await command("send", "soak", "--enter", PRINTER)
        kinds = [getattr(self, name) for name in dir(self) if name.startswith("move_")]
        for move in itertools.islice([*kinds, *random.choices(kinds, k=moves)], moves):
            await move()
        await self.audit()


async def soak(name, moves, seed):
    target, behaviour = SERVICES[name]
    with tempfile.TemporaryDirectory() as home:
        async with (
            LocalService(Settings(**behaviour)) as service,
            FaultProxy(service.port) as proxy,
        ):
            environment = isolated_environment(Path(home)) | service.environment()
            environment["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"] = proxy.url
            run = Soak(proxy)
            with mock.patch.dict(os.environ, environment, clear=True):
                try:
                    await run.run(target, moves, Random(f"{seed} {name}"))
                finally:
                    for terminal in run.terminals:
                        terminal.close()
                    end_instances()
            run.tally["shells lost"] = service.count("shell_started") - 1
    return run.tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    columns, failed = ("handovers", "keepers killed", "lines", *MUST_BE_ZERO), False
    print(f"| Service | {' | '.join(map(str.capitalize, columns))} |\n|---|{'--:|' * len(columns)}")
    for name in SERVICES:
        tally = asyncio.run(soak(name, arguments.moves // len(SERVICES), arguments.seed))
        print(f"| {name} | {' | '.join(f'{tally[column]:,}' for column in columns)} |", flush=True)
        failed |= any(tally[column] for column in MUST_BE_ZERO)
    return failed


if __name__ == "__main__":
    sys.exit(main())
