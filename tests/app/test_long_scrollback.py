"""Resizing, searching and saving, with more scrollback than is dealt with at once."""

import pytest

from agentcore_tui.config import Config
from agentcore_tui.terminal import Emulator
from agentcore_tui.ui.actions import reading
from tests.support.waiting import until

LINES = [f"line {number:05} " + "." * 70 + " end" for number in range(20_000)]
OUTPUT = "".join(f"{line}\r\n" for line in LINES).encode()


@pytest.fixture
async def desk(new_desk):
    desk = new_desk(size=(100, 24), config=Config(keep=False, scrollback=50_000))
    (await desk.open()).output(b"\r\x1b[K" + OUTPUT)
    await desk.shows("line 19999")
    return desk


async def test_a_reader_far_back_keeps_their_place_through_a_resize(desk):
    await desk.menu("fline 00100\r")
    await desk.shows("line 00100")
    await until(lambda: not desk.dialogs)
    top = desk.lines[3][:10]
    await desk.resize(50, 24)
    await until(lambda: desk.tab.emulator.columns == 50 and not desk.tab.emulator.is_reflowing)
    await until(lambda: desk.lines[4].endswith(". end"), lambda: desk.text)
    assert desk.lines[3][:10] == top


async def test_a_search_right_behind_a_resize_finds_its_line(desk):
    await desk.resize(50, 24)
    await desk.menu("fline 00007\r")
    await desk.shows("line 00007", "match 1 of 1")


async def test_a_save_that_takes_long_goes_on_in_the_background(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_SAVE_PATIENCE_SECONDS", 0)
    await desk.resize(50, 24)
    await desk.menu(f"S{tmp_path}/out\r")
    await until(lambda: any("Saved to" in message for message in desk.messages))
    assert (tmp_path / "out").read_text().splitlines()[: len(LINES)] == LINES


def lazily_narrowed(scrollback):
    emulator = Emulator(100, 5, scrollback=scrollback)
    emulator.feed(OUTPUT)
    emulator.resize(50, 5, lazily=True)
    assert emulator.is_reflowing
    return emulator


def test_what_is_cleared_during_a_reflow_stays_cleared():
    emulator = lazily_narrowed(50_000)
    emulator.feed(b"\x1b[3J")
    emulator.finish_reflow()
    assert emulator.first_line == emulator.top_line


@pytest.mark.parametrize("more_lines", [500, 30_000])
def test_what_is_pushed_out_during_a_reflow_stays_out(more_lines):
    emulator = lazily_narrowed(5000)
    emulator.feed(b"more\r\n" * more_lines)
    before = emulator.transcript()
    emulator.finish_reflow()
    assert emulator.transcript() == before


def test_a_reflow_goes_on_in_the_process_that_takes_the_shell():
    taker = Emulator(80, 24)
    taker.import_state(lazily_narrowed(50_000).export_state())
    taker.finish_reflow()
    assert taker.line_text(taker.first_line + 1) == LINES[0][50:]
