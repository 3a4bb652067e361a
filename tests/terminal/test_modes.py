"""Input modes, the mouse, and recovering from a gap or a lost shell."""

import pytest

from agentcore_tui.terminal import RESET_MODES, InputModes, Pen, encode_mouse, set_modes_sequence
from tests.terminal.helpers import replies, shown, terminal

ALL_CHANGED = InputModes(True, True, True, True, 1002, 1006, False, 5, 2, True, False, 6)


@pytest.mark.parametrize(
    ("output", "modes"),
    [
        ("", InputModes()),
        ("\x1b[?1h\x1b=", InputModes(application_cursor=True, application_keypad=True)),
        ("\x1b[?1h\x1b=\x1b[!p", InputModes()),
        ("\x1b[?2004;1004h", InputModes(bracketed_paste=True, focus_reports=True)),
        ("\x1b[?1000;1003;1015;1006h", InputModes(mouse_tracking=1003, mouse_encoding=1006)),
        ("\x1b[?1003;1006h\x1b[?1000;1015l", InputModes(mouse_encoding=1006)),
        ("\x1b[?2004h\x1b[?2004s\x1b[?2004l\x1b[?2004r", InputModes(bracketed_paste=True)),
        ("\x1b[>1u\x1b[>3u\x1b[<u", InputModes(kitty_flags=1)),
        ("\x1b[>1u\x1b[<5u", InputModes()),
        ("\x1b[=3u\x1b[=4;2u\x1b[=1;3u", InputModes(kitty_flags=6)),
        ("\x1b[>1u\x1b[?1049h", InputModes(alternate_screen=True)),
        ("\x1b[>1u\x1b[?1049h\x1b[>8u\x1b[?1049l", InputModes(kitty_flags=1)),
        ("\x1b[>4;2m\x1b[>1;1m", InputModes(modify_other_keys=2)),
        ("\x1b[>4;2m\x1b[>4m", InputModes()),
        ("\x1b[>4;2m\x1b[>4n", InputModes()),
    ],
)
def test_modes(output, modes):
    assert terminal(output).modes == modes


def test_kitty_flags_are_not_claimed_without_support():
    emulator = terminal()
    emulator.kitty_supported = False
    emulator.feed(b"\x1b[>1u\x1b[?u")
    assert (emulator.modes.kitty_flags, replies(emulator)) == (0, b"\x1b[?0u")


def test_modes_survive_storage():
    emulator = terminal()
    emulator.restore_modes(InputModes.from_json(ALL_CHANGED.to_json()))
    assert emulator.modes == ALL_CHANGED
    emulator.restore_modes(InputModes())
    assert emulator.modes == InputModes()


@pytest.mark.parametrize(
    "text", ["", "[]", '{"new": 1}', '{"mouse_tracking": "1h", "kitty_flags": 99}']
)
def test_unusable_stored_modes_are_the_defaults(text):
    assert InputModes.from_json(text) == InputModes()


def test_modes_can_be_set_on_another_terminal():
    assert terminal(set_modes_sequence(ALL_CHANGED).decode()).modes == ALL_CHANGED
    assert set_modes_sequence(InputModes()) == b""


def test_resetting_modes_moves_and_clears_nothing():
    emulator = terminal("kept\x1b[>1u" + set_modes_sequence(ALL_CHANGED).decode())
    emulator.feed(b"\x1b[2;3r\x1b[?6h\x1b[1;3H\x1b[31m\x1b(0\x1b]0;cut short")
    emulator.feed(RESET_MODES + b"q\r\n\n\nend")
    assert emulator.modes == InputModes()
    assert emulator.transcript() == "kept\n  q\n\n\nend\n"
    assert emulator.runs(1) == [("  q       ", Pen())]


@pytest.mark.parametrize(
    ("tracking", "encoding", "button", "x", "released", "expected"),
    [
        (0, 1006, 0, 0, False, b""),
        (1000, 1006, 0, 300, False, b"\x1b[<0;301;5M"),
        (1000, 1006, 18, 0, True, b"\x1b[<18;1;5m"),
        (1000, 1006, 65, 0, False, b"\x1b[<65;1;5M"),
        (1000, 1006, 65, 0, True, b""),
        (1000, 1006, 32, 0, False, b""),
        (1002, 1006, 32, 0, False, b"\x1b[<32;1;5M"),
        (1002, 1006, 35, 0, False, b""),
        (1003, 1006, 35, 0, False, b"\x1b[<35;1;5M"),
        (1000, 0, 0, 0, False, b"\x1b[M !%"),
        (1000, 0, 18, 0, True, b"\x1b[M3!%"),
        (1000, 0, 0, 300, False, b"\x1b[M \xff%"),
        (1000, 1005, 0, 300, False, "\x1b[M ō%".encode()),
        (1000, 1015, 0, 300, True, b"\x1b[35;301;5M"),
        (9, 0, 17, 0, False, b"\x1b[M!!%"),
        (9, 0, 0, 0, True, b""),
        (9, 0, 64, 0, False, b""),
    ],
)
def test_mouse(tracking, encoding, button, x, released, expected):
    modes = InputModes(mouse_tracking=tracking, mouse_encoding=encoding)
    assert encode_mouse(modes, button, x, 4, released) == expected


def test_synchronized_output():
    emulator = terminal("\x1b[?2026h")
    assert emulator.synchronized
    emulator.end_synchronized()
    assert not emulator.synchronized
    assert not terminal("\x1b[?2026h\x1b[?2026l").synchronized


@pytest.mark.parametrize("cut_short", [b"\x1b", b"\x1b[3", b"\x1b]0;ti", b"\x1bPq", b"\xe6\x97"])
def test_resynchronising_forgets_what_was_cut_short(cut_short):
    emulator = terminal("\x1b[?2026ha")
    emulator.feed(cut_short)
    emulator.resynchronise()
    for chunk in (b"\x97", b"\xa5mb"):
        emulator.feed(chunk)
    assert (shown(emulator), emulator.synchronized) == ("amb", False)


def test_starting_over_keeps_both_screens_and_nothing_else():
    emulator = terminal("1\r\n2\r\n3\r\n4\r\n$ vim\r\n" + set_modes_sequence(ALL_CHANGED).decode())
    emulator.feed(b"\x1b[Hdraft\x1b[1;2r\x1b[31m\x1b(0\x1b[?2026h\x1b]0;cut")
    emulator.start_over("new\x1b shell")
    emulator.feed(b"q")
    assert emulator.transcript() == "1\n2\n3\n4\n$ vim\ndraft\nnew shell\nq\n"
    assert shown(emulator) == "$ vim|draft|new shell|q"
    assert (emulator.modes, emulator.synchronized) == (InputModes(), False)
    assert emulator.runs(emulator.top_line + 3) == [("q         ", Pen())]
