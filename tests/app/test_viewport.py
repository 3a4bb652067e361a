"""Keeping one's place, and selecting, while the program carries on."""

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.terminal import Emulator
from agentcore_tui.ui.widgets.terminal.viewport import Query, Viewport

LONG_LINES = b"".join(b"L%03d %s\r\n" % (number, b"x" * 30) for number in range(500))


@pytest.fixture
def emulator():
    emulator = Emulator(40, 10)
    emulator.feed(LONG_LINES)
    return emulator


@pytest.fixture
def scrolled(emulator):
    viewport = Viewport(emulator)
    viewport.show_match(Query("L200"), *emulator.search("L200"))
    return viewport


def first_row(viewport):
    return viewport.reader.line_text(viewport.top)[:4]


@pytest.mark.parametrize("columns", [12, 100])
def test_a_reflow_keeps_the_place(emulator, scrolled, columns):
    before = first_row(scrolled)
    scrolled.before_renumbering(emulator.end_line)
    emulator.resize(columns, 10)
    scrolled.renumbered()
    assert (first_row(scrolled), scrolled.query, scrolled.match) == (before, Query("L200"), None)


def test_a_full_screen_program_waits_until_the_reader_leaves(emulator, scrolled):
    before = first_row(scrolled)
    emulator.feed(b"\x1b[?1049h\x1b[Hfull")
    assert (first_row(scrolled), len(scrolled.highlights())) == (before, 1)
    scrolled.leave()
    assert first_row(scrolled) == "full"


@pytest.mark.parametrize("clear", [b"\x1b[2J\x1b[3J\x1b[H", b"\x1b[H\x1b[J", b"\x1bc"])
@pytest.mark.parametrize("lines_up", [3, 200])
def test_a_program_that_clears_and_reprints_moves_no_reader(clear, lines_up):
    emulator = Emulator(40, 10)
    emulator.feed(LONG_LINES)
    viewport = Viewport(emulator)
    viewport.scroll(-lines_up)
    before = [viewport.reader.line_text(viewport.top + y) for y in range(10)]
    emulator.feed((clear + LONG_LINES.replace(b"L", b"M")) * 2)
    assert [viewport.reader.line_text(viewport.top + y) for y in range(10)] == before
    viewport.scroll(-1)
    assert viewport.reader.line_text(viewport.top + 1) == before[0]


@pytest.mark.parametrize(
    ("redraw", "text"),
    [
        (b"\r\x1b[2Knext", "AAAAAAAAAA\nnext\n"),
        (b"\x1b[Hone\x1b[99X\x1b[2Htwo\x1b[99X", "one\ntwo\n"),
    ],
)
def test_rows_that_were_redrawn_are_no_longer_one_line(redraw, text):
    emulator = Emulator(10, 4)
    emulator.feed(b"A" * 15 + redraw)
    assert emulator.transcript() == text


async def test_a_click_while_output_scrolls_copies_nothing(desk):
    tab = await desk.open()
    tab.emulator.feed(LONG_LINES)
    await desk.mouse(0, 40, 10)
    tab.emulator.feed(b"more\r\n" * 5)
    await desk.mouse(0, 40, 10, released=True)
    assert "]52;" not in desk.sent


async def test_the_remains_of_a_program_that_took_the_mouse_can_be_copied(desk, monkeypatch):
    monkeypatch.setattr("agentcore_tui.ui.input.router._DOUBLE_CLICK_SECONDS", 30)
    await desk.open()
    await desk.type(r"clear; printf '\e[?1002hremains '; exit" + "\r")
    await desk.reaches(Phase.EXITED)
    await desk.shows("│remains")
    for _ in range(2):
        clicked = desk.click_at(*desk.find("remains"))
    await clicked
    await desk.shows("Sent 7 characters")


def test_a_reader_copies_what_they_see_after_it_was_cleared_and_covered(emulator, scrolled):
    scrolled.selection = scrolled.match
    emulator.feed(b"\x1b[3J\x1b[?1049h")
    assert "".join(scrolled.selected_rows()) == "L200"
