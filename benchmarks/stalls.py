"""The longest that the event loop is held, with a million lines of scrollback."""

import asyncio
import sys
import tempfile
from random import Random

from agentcore_tui.config import LONGEST_SCROLLBACK
from agentcore_tui.control import places
from benchmarks.in_process import app_with_a_shell
from benchmarks.responsiveness import SIZE, report
from benchmarks.scrollback import coloured_line
from benchmarks.workloads import log_line
from tests.support.terminal import ESCAPE, PREFIX

BLOCK_LINES = 10_000
MOST_SECONDS = 0.05
BLOCKS = LONGEST_SCROLLBACK // BLOCK_LINES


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


async def stalls(content):
    async with app_with_a_shell(scrollback=LONGEST_SCROLLBACK, save_screens=True) as desk:
        for block in content():
            desk.tab.emulator.feed(block)
            await asyncio.sleep(0.01)
        return {
            work.__name__: await longest_stall(work(desk))
            for work in (search, resize, save, save_screen)
        }


async def measure():
    rows = []
    for name, content in CONTENTS.items():
        seconds = await stalls(content)
        figures = "; ".join(
            f"{what.replace('_', ' ')} {each * 1000:.0f} ms" for what, each in seconds.items()
        )
        is_met = max(seconds.values()) < MOST_SECONDS
        rows.append((f"Longest stall, {name}", figures, "under 50 ms", is_met))
    return rows


if __name__ == "__main__":
    sys.exit(report(asyncio.run(measure())))
