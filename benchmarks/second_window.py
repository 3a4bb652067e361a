"""A window on a real PTY that is typed into without a pause, from a process of its own."""

import asyncio
import contextlib
import itertools
import statistics
import sys

from benchmarks.responsiveness import SIZE, seconds_until
from tests.support.servers import write_config
from tests.support.terminal import COMMAND, Terminal

USUAL_KEYS = 50


@contextlib.asynccontextmanager
async def second_window(arn):
    """Give a function that runs some work, and says how much later than usual an echo came."""
    write_config('predict = "never"\nkeep = false\nsave_screens = true')
    pipe = asyncio.subprocess.PIPE
    typist = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, arn, stdin=pipe, stdout=pipe
    )

    async def longest_since_last_asked():
        typist.stdin.write(b"\n")
        return float(await typist.stdout.readline())

    async def longest_stall(work):
        await longest_since_last_asked()
        await work
        return await longest_since_last_asked()

    try:
        await longest_since_last_asked()
        yield longest_stall
    finally:
        typist.stdin.close()
        await typist.wait()


async def _type(arn):
    terminal = Terminal(COMMAND, "open", arn, size=SIZE)
    keys = itertools.cycle([("x", "typed> x"), ("\x7f", "typed>  ")])

    async def echo_seconds():
        key, text = next(keys)
        terminal.type(key)
        return await seconds_until(terminal, lambda: text in terminal.emulator.display[y] + "  ")

    try:
        await terminal.shows("~ $")
        await terminal.runs("PS1=type'd> '; clear", "typed>")
        _, y = terminal.find("typed>")
        usual = statistics.median([await echo_seconds() for _ in range(USUAL_KEYS)])
        while True:
            asked = asyncio.create_task(asyncio.to_thread(sys.stdin.readline))
            longest = await echo_seconds()
            while not asked.done():
                longest = max(longest, await echo_seconds())
            if not asked.result():
                return
            print(longest - usual, flush=True)
    finally:
        terminal.close()


if __name__ == "__main__":
    asyncio.run(_type(sys.argv[1]))
