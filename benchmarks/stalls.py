"""The longest that the event loop is held, with a million lines of scrollback."""

import asyncio
import contextlib
import sys
import tempfile
from functools import partial
from random import Random

from agentcore_tui.config import LONGEST_SCROLLBACK
from agentcore_tui.control import places
from benchmarks import table
from benchmarks.distant_service import ROUND_TRIP_SECONDS
from benchmarks.in_process import app_with_a_shell
from benchmarks.responsiveness import SIZE
from benchmarks.scrollback import coloured_line
from benchmarks.second_window import second_window
from benchmarks.workloads import log_line
from tests.support.terminal import ESCAPE, PREFIX

BLOCK_LINES = 10_000
MOST_SECONDS = 0.05
PATIENCE = table.count(300, quick=30)
BLOCKS = table.count(LONGEST_SCROLLBACK // BLOCK_LINES, quick=2)


def block_of(make_line):
    random = Random(0)
    return "".join(make_line(random, number) for number in range(BLOCK_LINES)).encode()


CONTENTS = {
    "logs": lambda: [block_of(log_line)] * BLOCKS,
    "true colour": lambda: [block_of(coloured_line)] * BLOCKS,
    "one line of 50 MB": lambda: [b"all on one line " * 31_250] * BLOCKS,
}


async def longest_stall(work):
    """How late a timer's callback runs, as a key's would. A task would need two more turns."""
    loop, longest = asyncio.get_running_loop(), 0.0

    def tick():
        nonlocal longest, timer
        longest = max(longest, loop.time() - timer.when())
        timer = loop.call_later(0.001, tick)

    timer = loop.call_later(0.001, tick)
    await work
    timer.cancel()
    return longest


async def finished(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.05)


async def search(desk):
    finder = desk.app.main.terminal.finder
    for text, answer in ("e", "matches"), ("nowhere", "No match"):
        await desk.type(f"{PREFIX}f{text}")
        await finished(lambda answer=answer: answer in finder.status)
        await desk.type(ESCAPE)


async def resize(desk):
    """With a reader halfway back, whose place has to be followed."""
    emulator = desk.tab.emulator
    desk.app.main.terminal.viewport.scroll((emulator.first_line - emulator.top_line) // 2)
    for size in (80, 24), SIZE:
        before = emulator.columns
        await desk.resize(*size)
        await finished(lambda was=before: emulator.columns != was and not emulator.is_reflowing)


async def save(desk):
    with tempfile.TemporaryDirectory() as folder:
        await desk.type(f"{PREFIX}S{folder}\r")
        await finished(lambda: any("Saved" in message for message in desk.messages))


async def save_screen(desk):
    await desk.detach()
    await finished(lambda: any(places.state_folder().glob("screens/*.ending")))


async def stalls(name, *, in_second_window):
    # With no delay, the second window always has a key that the server is about to handle.
    round_trip = 0 if in_second_window else ROUND_TRIP_SECONDS
    async with app_with_a_shell(
        round_trip, scrollback=LONGEST_SCROLLBACK, save_screens=True
    ) as desk:
        for block in CONTENTS[name]():
            desk.tab.emulator.feed(block)
            await asyncio.sleep(0.01)
        watcher = (
            second_window(desk.service.arn("support_agent"))
            if in_second_window
            else contextlib.nullcontext(longest_stall)
        )
        full = desk.tab
        async with watcher as watch:
            assert desk.tab is full
            seconds = {
                work.__name__.replace("_", " "): await watch(work(desk))
                for work in (search, resize, save, save_screen)
            }
    figures = "; ".join(f"{what} {each * 1000:.0f} ms" for what, each in seconds.items())
    where = " in a second window" if in_second_window else ""
    yield (
        f"Longest stall{where}, {name}",
        figures,
        "under 50 ms",
        max(seconds.values()) < MOST_SECONDS,
    )


PARTS = {
    part + suffix: partial(stalls, name, in_second_window=bool(suffix))
    for suffix in ("", "-second")
    for part, name in zip(("logs", "colour", "line"), CONTENTS, strict=True)
}

if __name__ == "__main__":
    sys.exit(table.main(__doc__, PARTS))
