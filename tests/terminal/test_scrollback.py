"""Line numbers, what goes to scrollback, and reflow."""

import pytest

from agentcore_tui.terminal import Pen
from tests.terminal.helpers import all_lines, numbered, pens, shown, terminal


def test_line_numbers_hold_while_old_lines_are_dropped():
    emulator = terminal(scrollback=1000)
    for start in range(0, 5000, 100):
        emulator.feed(numbered(start, start + 100).encode())
    assert (emulator.first_line, emulator.top_line) == (3997, 4997)
    assert all(emulator.line_text(line) == str(line) for line in range(3997, 5000))
    assert emulator.runs(3996) == emulator.runs(6000) == [(" " * 10, Pen())]


@pytest.mark.parametrize("scrollback", [0, 700, 10_000])
@pytest.mark.parametrize(
    "before", ["", "a line that wraps", "\x1b[1;2r", "\x1b[2;3r", "\x1b[?1049h"]
)
def test_a_flood_gives_what_its_lines_would_one_by_one(scrollback, before):
    flood = numbered(0, 1500) + "\x1b[31mred\x1b[m\r\n" + numbered(1500, 9000)
    whole, in_lines = (terminal(before, scrollback=scrollback) for _ in range(2))
    whole.feed(flood.encode())
    for line in flood.splitlines(keepends=True):
        in_lines.feed(line.encode())
    for columns in 10, 3, 20:
        for emulator in whole, in_lines:
            emulator.resize(columns, 4)
        assert (whole.first_line, whole.top_line) == (in_lines.first_line, in_lines.top_line)
        assert (all_lines(whole), shown(whole)) == (all_lines(in_lines), shown(in_lines))


def test_no_scrollback():
    emulator = terminal(numbered(0, 1000), scrollback=0)
    assert (emulator.first_line, emulator.transcript()) == (997, "997\n998\n999\n")


def test_only_a_region_at_the_top_scrolls_into_scrollback():
    at_top = terminal("\x1b[4Hinput\x1b[1;2r" + numbered(0, 4))
    assert at_top.transcript() == "0\n1\n2\n3\n\n\ninput\n"
    assert terminal("\x1b[2;3r\x1b[2H" + numbered(0, 9)).top_line == 0


def test_the_alternate_screen_has_no_scrollback():
    emulator = terminal(numbered(0, 10) + "\x1b[?1049h" + numbered(100, 200))
    assert emulator.first_line == emulator.top_line == 7
    assert emulator.search("3") == []
    emulator.feed(b"\x1b[?1049l")
    assert emulator.transcript() == numbered(0, 10).replace("\r", "")


def test_clearing_scrollback_keeps_line_numbers():
    emulator = terminal(numbered(0, 600) + "\x1b[3J")
    assert (emulator.first_line, emulator.top_line, shown(emulator)) == (597, 597, "597|598|599")


def test_clearing_the_screen_ends_a_line_that_began_in_scrollback():
    emulator = terminal("x" * 45 + "\x1b[H\x1b[2J$")
    assert emulator.transcript() == "x" * 45 + "\n$\n"


def test_reflow_follows_the_cursor_and_keeps_pens():
    emulator = terminal("0123\x1b[31m456789ab\x1b[m\r\n$ cd")
    emulator.resize(5, 4)
    assert (shown(emulator), emulator.cursor[:2]) == ("01234|56789|ab|$ cd", (4, 3))
    assert [pen.foreground for pen in pens(emulator, 0)] == [None] * 4 + [1]
    emulator.resize(20, 4)
    assert (shown(emulator), emulator.cursor[:2]) == ("0123456789ab|$ cd", (4, 1))


def test_typing_carries_on_after_a_resize_to_exactly_the_length_of_the_line():
    emulator = terminal("abcde")
    emulator.resize(5, 4)
    emulator.feed(b"f")
    assert emulator.transcript() == "abcdef\n"


def test_reflow_adds_no_space_before_a_wide_character():
    emulator = terminal("a日本語日本語")
    emulator.resize(4, 4)
    assert shown(emulator) == "a日|本語|日本|語"
    emulator.resize(20, 4)
    assert shown(emulator) == "a日本語日本語"


def test_padding_earns_no_rows():
    emulator = terminal("\x1b[44mab\x1b[K\x1b[m\r\nc")
    emulator.resize(4, 4)
    assert (shown(emulator), emulator.runs(0)) == ("ab|c", [("ab  ", Pen(background=4))])


def test_a_shorter_screen_gives_rows_to_scrollback_and_takes_them_back():
    emulator = terminal(numbered(0, 600) + "$")
    emulator.resize(10, 2)
    assert shown(emulator) == "599|$"
    emulator.resize(10, 6)
    assert (shown(emulator), emulator.cursor.y) == ("595|596|597|598|599|$", 5)


def test_a_cleared_screen_stays_clear_when_it_grows():
    emulator = terminal(numbered(0, 20) + "\x1b[H\x1b[2J$")
    emulator.resize(12, 8)
    assert shown(emulator) == "$"


def test_the_main_screen_reflows_behind_the_alternate_one():
    emulator = terminal("01234567\r\n$ \x1b[?1049h\x1b[Habcd日")
    emulator.resize(5, 4)
    assert shown(emulator) == "abcd"
    emulator.feed(b"\x1b[?1049lx")
    assert shown(emulator) == "01234|567|$ x"


def test_narrowing_a_full_scrollback_loses_nothing():
    emulator = terminal(numbered(10**8, 10**8 + 3000), scrollback=1000)
    before = emulator.transcript()
    emulator.resize(3, 4)
    emulator.resize(10, 4)
    assert emulator.transcript() == before


def test_the_excess_from_narrowing_drains_away():
    emulator = terminal(numbered(10**8, 10**8 + 3000), scrollback=1000)
    emulator.resize(3, 4)
    emulator.feed(b"\r\n" * 2100)
    assert emulator.top_line - emulator.first_line == 1000


def test_one_line_longer_than_a_page_reflows_whole():
    emulator = terminal()
    for number in range(12_000):
        emulator.feed(f"\x1b[38;2;0;{number // 256};{number % 256}me\u0301".encode())
    emulator.resize(30, 4)
    colours = [pen.foreground for line in all_lines(emulator) for _, pen in emulator.runs(line)]
    assert colours == [(0, number // 256, number % 256) for number in range(12_000)]
    assert emulator.transcript() == "e\u0301" * 12_000 + "\n"


def test_new_columns_get_tab_stops():
    emulator = terminal()
    emulator.resize(30, 4)
    emulator.feed(b"\t\t\t")
    assert emulator.cursor.x == 24
