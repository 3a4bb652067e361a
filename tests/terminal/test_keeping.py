"""Clearing, gaps and repaints cost no text."""

import pytest

from agentcore_tui.terminal import Emulator
from tests.terminal.helpers import snapshot

HUNDRED = "".join(f"n{number}\r\n" for number in range(100))


def terminal(output="", columns=20, rows=5):
    emulator = Emulator(columns, rows)
    emulator.feed(output.encode())
    return emulator


@pytest.mark.parametrize("clear", ["\x1b[H\x1b[2J", "\x1b[H\x1b[J", "\x1b[2J\x1b[H", "\x1bc"])
def test_clearing_the_screen_moves_it_to_scrollback(clear):
    emulator = terminal(f"{HUNDRED}{clear}{clear}$")
    assert emulator.transcript() == HUNDRED.replace("\r", "") + "$\n"
    assert emulator.display[0].rstrip() == "$"


def test_clearing_the_alternate_screen_keeps_nothing():
    assert terminal("$\x1b[?1049hvim\x1b[H\x1b[2J\x1b[?1049l").transcript() == "$\n"


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("", "gap\nafter\n"),
        ("half", "half\ngap\nafter\n"),
        ("whole\r\n", "whole\ngap\nafter\n"),
        ("50%\r", "50%\ngap\nafter\n"),
        ("x" * 20, "x" * 20 + "\ngap\nafter\n"),
        ("1\r\n2\r\n3\r\n4\r\n5", "1\n2\n3\n4\n5\ngap\nafter\n"),
        ("1\r\n2\r\n3\x1b[H", "1\n2\n3\ngap\nafter\n"),
        ("\x1b(0\x1b[4h", "gap\n▒°├␊⎼\n"),
    ],
)
def test_a_gap_is_a_line_of_its_own(before, expected):
    emulator = terminal(before)
    emulator.mark_gap("gap")
    emulator.feed(b"after")
    assert emulator.transcript() == expected
    assert emulator.search("gap")


def test_a_gap_in_a_full_screen_program_is_marked_behind_it():
    emulator = terminal("$ vim\r\n\x1b[?1049h\x1b[Hdraft")
    emulator.mark_gap("gap")
    emulator.feed(b"ed")
    assert emulator.display[0].rstrip() == "drafted"
    emulator.feed(b"\x1b[?1049l$")
    assert emulator.transcript() == "$ vim\ngap\n$\n"


@pytest.mark.parametrize("size", [(20, 5), (4, 2), (2, 1)])
@pytest.mark.parametrize(
    "then", ["\x1b[2K\x1b[A" * 4 + "frame", "\x1b[H" + "z" * 99, HUNDRED, "\x1b[2J"]
)
def test_a_marker_stays_in_the_text_once_whatever_is_drawn(size, then):
    emulator = terminal("frame\r\n", *size)
    emulator.mark_gap("[lost]")
    emulator.feed(then.encode())
    emulator.feed(HUNDRED.encode())
    assert emulator.transcript().count("[lost]") == 1


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("abc$ ", "abc\n$\n"),
        ("1\r\n2\r\n3\r\n4\r\n漢$ ", "1\n2\n3\n4\n漢\n$\n"),
        ("abc\r\n$ ", "abc\n$\n"),
    ],
)
def test_a_provoked_prompt_wipes_no_output(before, expected):
    emulator = terminal(before)
    emulator.begin_repaint()
    for piece in (b"\r\x1b[K", b"\r$ ", b"\r\x1b[K\r$ "):
        emulator.feed(piece)
    assert emulator.transcript() == expected
    assert emulator.display[emulator.cursor.y].rstrip() == "$"


def test_a_provoked_repaint_cannot_clear_the_scrollback():
    emulator = terminal(HUNDRED)
    emulator.begin_repaint()
    emulator.feed(b"\x1b[2J\x1b[3J\x1b[Hagent")
    assert emulator.transcript() == HUNDRED.replace("\r", "") + "agent\n"
    emulator.end_repaint()
    emulator.feed(b"\x1b[3J")
    assert emulator.transcript() == "agent\n"


@pytest.mark.parametrize(
    "before", ["A\r\n", "A\r\n\r\n", "$ ", "A\r\n\t", "50%\r", "x" * 20, "1\r\n2\r\n3\x1b[2A"]
)
def test_output_carries_on_from_a_snapshot_as_it_would_have(before):
    original = terminal(before)
    restored = terminal(snapshot(original).decode())
    for emulator in (original, restored):
        emulator.feed(b"B")
    assert restored.transcript() == original.transcript()
