"""Control functions, on a screen of ten columns and four rows."""

import subprocess
import sys

import pytest

from agentcore_tui.terminal import Cursor, Pen
from tests.terminal.helpers import pens, shown, snapshot, terminal

FOUR_ROWS = "a\r\nb\r\nc\r\nd"

CASES = {
    "wrap waits for the next character": ("0123456789\r\nx", "0123456789|x"),
    "wrap": ("0123456789x", "0123456789|x"),
    "no wrap": ("\x1b[?7l0123456789xy", "012345678y"),
    "line feed cancels a pending wrap": ("0123456789\nx", "0123456789|         x"),
    "backspace from a pending wrap": ("0123456789\bx", "01234567x9"),
    "reverse wrap over a soft wrap": ("\x1b[?45h0123456789a\b\bx", "012345678x|a"),
    "reverse wrap stops at a hard line end": ("\x1b[?45ha\r\n\bx", "a|x"),
    "extended reverse wrap": ("\x1b[?1045ha\r\n\bx", "a        x"),
    "insert mode": ("abc\r\x1b[4hxy\x1b[4lz", "xyzbc"),
    "newline mode": ("\x1b[20ha\nb", "a|b"),
    "NEL": ("ab\x1bEc", "ab|c"),
    "8-bit controls": ("ab\x85c\x9b1;1Hx", "xb|c"),
    "SU": (FOUR_ROWS + "\x1b[2S", "c|d"),
    "SD": (FOUR_ROWS + "\x1b[2T", "||a|b"),
    "highlight tracking is not SD": (FOUR_ROWS + "\x1b[1;1;1;1;1T", "a|b|c|d"),
    "DL": (FOUR_ROWS + "\x1b[2H\x1b[M", "a|c|d"),
    "DL above rows never written": ("a\r\nb\x1b[H\x1b[2M", ""),
    "IL": (FOUR_ROWS + "\x1b[2H\x1b[L", "a||b|c"),
    "IL outside the margins": (FOUR_ROWS + "\x1b[2;3r\x1b[L", "a|b|c|d"),
    "scroll region": (FOUR_ROWS + "\x1b[2;3r\x1b[3H\r\nx\r\ny\r\nz\r\n", "a|z||d"),
    "RI in a region": (FOUR_ROWS + "\x1b[2;3r\x1b[2H\x1bMx", "a|x|b|d"),
    "origin mode clamps": ("\x1b[2;3r\x1b[?6ha\x1b[9;2Hb", "|a| b"),
    "origin mode without margins": ("\x1b[?6h\x1b[2dx", "|x"),
    "REP": ("a\x1b[3b日\x1b[2b", "aaaa日日日"),
    "REP of a cluster": ("e\u0301\x1b[2b", "e\u0301" * 3),
    "REP after a control": ("a\r\x1b[3b", "a"),
    "CBT": ("\x1b[10G\x1b[Zx\x1b[2Zy", "y       x"),
    "CHT and own tab stops": ("\x1b[3g  \x1bH   \x1bH\r\x1b[2Ix", "     x"),
    "HPA": ("\x1b[4`x", "   x"),
    "ICH": ("0123456789\x1b[3G\x1b[2@", "01  234567"),
    "DCH": ("0123456789\x1b[3G\x1b[2P", "01456789"),
    "ECH": ("0123456789\x1b[3G\x1b[2X", "01  456789"),
    "EL at a pending wrap": ("0123456789\x1b[Kx", "0123456789|x"),
    "EL 1": ("0123456789\x1b[3G\x1b[1K", "   3456789"),
    "ED 0": (FOUR_ROWS + "\x1b[2;2H\x1b[J", "a|b"),
    "ED 1": (FOUR_ROWS + "\x1b[2H\x1b[1J", "||c|d"),
    "ED 3 leaves the screen": (FOUR_ROWS + "\x1b[3J", "a|b|c|d"),
    "selective erase": ("abc\b\x1b[?K", "ab"),
    "SR and SL": ("ab\x1b[3 A\x1b[2 @", " ab"),
    "CSI s and u": ("ab\x1b[s\r\nc\x1b[ud", "abd|c"),
    "a second DECRC": ("ab\x1b7\r\n\x1b8c\r\n\x1b8d", "abd"),
    "DECRC with nothing saved": ("ab\r\n\x1b8c", "cb"),
    "line drawing": ("\x1b(0lqk+\x1b(Bq", "┌─┐+q"),
    "line drawing by shifts": ("\x1b)0q\x0eq\x0fq", "q─q"),
    "line drawing over whole lines": ("\x1b(0" + "\r\nq" * 6 + "\r\n", "─|─|─"),
    "single shift": ("\x1b*0\x1bNqq", "─q"),
    "DECRC restores the charset": ("\x1b(0\x1b7\x1b(B\x1b8q", "─"),
    "DECSTR": ("\x1b(0\x1b[4hq\r\x1b[!pq", "q"),
    "RIS": ("abc\x1b(0\x1b[?1049h\x1bcq", "q"),
    "DECCOLM is off unless allowed": ("a\x1b[?3hb", "ab"),
    "DECCOLM clears once allowed": ("a\x1b[?40h\x1b[?3hb", "b"),
    "surplus parameters": ("\x1b[2;3;4;5Hx\x1b[1;2;3Ay\x1b[0;1;2K", "   y|  x"),
    "a control inside a sequence": ("ab\x1b[\r3Cx", "ab x"),
    "CAN aborts": ("\x1b[3\x18Cx\x1b]0;t\x1ay", "Cxy"),
    "ESC aborts": ("\x1b]0;title\x1b[2Cx", "  x"),
    "alternate screen": ("a\x1b[?1049hb", " b"),
    "back from the alternate screen": ("a\x1b[?1049h\r\nb\x1b7\x1b[?1049lc", "ac"),
    "1049 clears on entry": ("\x1b[?47ha\x1b[?47l\x1b[?1049h", ""),
    "47 does not clear": ("\x1b[?47ha\x1b[?47l\x1b[?47h", "a"),
    "1047 clears on exit": ("\x1b[?1047ha\x1b[?1047l\x1b[?47h", ""),
    "wide character in the last column": ("012345678日", "012345678|日"),
    "wide character with no wrap": ("\x1b[?7l012345678日", "01234567日"),
    "left half overwritten": ("日本\rx", "x 本"),
    "right half overwritten": ("日本\x1b[2Gx", " x本"),
    "both neighbours halved": ("日本\x1b[2G語", " 語"),
    "half erased": ("日本\x1b[4G\x1b[K", "日"),
    "half deleted": ("日本\r\x1b[P", " 本"),
    "half pushed off the edge": ("01234567日\r\x1b[@", " 01234567"),
    "variation selector in the last column": ("012345678❤\ufe0f", "012345678|❤\ufe0f"),
    "a mark at a pending wrap": ("012345678e\u0301x", "012345678e\u0301|x"),
    "line separators": ("a\u2028b\u2029", "ab"),
    "a mark with nothing to join": ("\u0301a", "a"),
}


@pytest.mark.parametrize(("output", "expected"), CASES.values(), ids=CASES)
def test_screen(output, expected):
    assert shown(terminal(output)) == expected


@pytest.mark.parametrize(
    "sequence",
    [
        "\x1b[?4m",
        "\x1b[>4;2m",
        "\x1b[0%m",
        "\x1b[58;5;1m",
        "\x1b[58;2;1;4;7m",
        "\x1b[58:2::1:4:7m\x1b[59m",
        "\x1b[>1u\x1b[=3;1u\x1b[<u\x1b[?u",
        "\x1b[!p",
        "\x1b[5 q",
        "\x1bPq#0;2;0;0;0\x07more\x1b\\",
        "\x1b_Ga=T;AAAA\x1b\\",
        "\x1b^private\x1b\\",
        "\x1bXstring\x1b\\",
        "\x1b]133;A\x07",
        "\x1b]1337;File=x\x1b\\",
        "\x1b%G\x1b F\x1b$)C",
        "\0\x05\x7f",
        *(f"\x1b[?1;2;3{final}" for final in "@ABCDEFGHLMPXacdefgnr"),
    ],
)
def test_sequences_that_draw_nothing(sequence):
    assert terminal(f"a{sequence}b").runs(0) == [("ab        ", Pen())]


@pytest.mark.parametrize(
    ("parameters", "pen"),
    [
        ("31;42", Pen(1, 2)),
        ("91;107", Pen(9, 15)),
        ("38;5;200;48;5;0", Pen(200, 0)),
        ("38;2;1;2;3;48;2;0;0;0;1", Pen((1, 2, 3), (0, 0, 0), bold=True)),
        ("38:2::1:2:3;48:5:9", Pen((1, 2, 3), 9)),
        ("38:2:1:2:3", Pen((1, 2, 3))),
        ("31;38;5;256;48;2;1;2", Pen(1)),
        ("31;41;39;49", Pen()),
        ("1;2;3;4;5;7;8;9;53", Pen(None, None, *[True] * 9)),
        ("1;2;3;4;5;7;8;9;53;22;23;24;25;27;28;29;55", Pen()),
        ("2", Pen(dim=True)),
        ("4:3", Pen(underline=True)),
        ("4;4:0", Pen()),
        ("1;;3", Pen(italic=True)),
        ("1;" * 40 + "31", Pen(1, bold=True)),
    ],
)
def test_pens(parameters, pen):
    assert terminal(f"\x1b[{parameters}mx").runs(0)[0][1] == pen


@pytest.mark.parametrize("erase", ["\x1b[2J", "\x1b[4H\n", "\x1b[S", "\x1b[M", "\x1b[4H\x1b[K"])
def test_erased_cells_take_only_the_background(erase):
    emulator = terminal(f"\x1b[4;31;44m{erase}")
    assert emulator.runs(emulator.top_line + 3) == [(" " * 10, Pen(background=4))]


def test_wrapping_does_not_smear_the_background():
    emulator = terminal("\x1b[4H\x1b[44m0123456789a")
    assert emulator.runs(4) == [("a", Pen(background=4)), (" " * 9, Pen())]


def test_a_link_outlives_a_reset_of_the_pen():
    emulator = terminal("\x1b]8;id=1;https://a.example/;b\x07\x1b[1ma\x1b[mb\x1b]8;;\x07c")
    assert [pen.link for pen in pens(emulator, 0)[:3]] == ["https://a.example/;b"] * 2 + [None]


def fingerprints(emulator):
    return [emulator.fingerprint(emulator.top_line + y) for y in range(emulator.rows)]


def test_reverse_video_inverts_every_row():
    emulator = terminal("a\x1b[7mb")
    before = fingerprints(emulator)
    emulator.feed(b"\x1b[?5h")
    assert [pen.reverse for pen in pens(emulator, 0)[:3]] == [True, False, True]
    assert not set(before) & set(fingerprints(emulator))


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("❤\ufe0f", 2),
        ("1\ufe0f\u20e3", 2),
        ("👩\u200d👩\u200d👧", 2),
        ("🏳\ufe0f\u200d🌈", 2),
        ("👍🏽", 2),
        ("🇯🇵", 2),
        ("ที่นี่", 2),
        ("\U000f0001\ue0b0", 2),
        ("कुछ", 2),
    ],
)
def test_clusters_keep_their_text_and_width(text, width):
    emulator = terminal(f"{text}x")
    assert (shown(emulator), emulator.cursor.x) == (f"{text}x", width + 1)


def test_cursor():
    assert terminal("\r\n0123456789\x1b[?25l\x1b[5 q").cursor == Cursor(9, 1, False, 5)
    assert terminal("\x1b[5 q\x1b[7 q").cursor.shape == 5


def test_only_changed_rows_get_new_fingerprints():
    emulator = terminal(FOUR_ROWS)
    before = fingerprints(emulator)
    emulator.feed(b"\x1b[2Hx\x1b[3H\x1b[31mc\x1b[m\x1b[4Hd")
    after = fingerprints(emulator)
    assert [y for y in range(4) if before[y] != after[y]] == [1, 2]
    assert fingerprints(emulator) == after
    emulator.resize(12, 5)
    assert not set(after) & set(fingerprints(emulator))


def test_a_frozen_copy_keeps_the_text_of_its_moment():
    emulator = terminal("".join(f"\x1b[3{n % 8}m{n}\r\n" for n in range(600)))
    frozen, before = emulator.frozen(), snapshot(emulator)
    emulator.feed(b"\x1b[Hnew\r\n" * 5 + b"more\r\n" * 900 + b"\x1b[?1049hfull")
    emulator.resize(4, 9)
    assert snapshot(frozen) == before != snapshot(emulator)


@pytest.mark.parametrize("module", ["terminal", "server.process"])
def test_importing_loads_neither_pyte_nor_textual(module):
    script = f"import sys, agentcore_tui.{module}; print({{'pyte', 'textual'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    "parameters", ["38;2;1;2;3", "48;2;255;0;9", "38;2;256;0;0", "38;2;01;2;3", "38;5;1;2;3"]
)
def test_the_short_cut_for_true_colour_agrees_with_the_long_way(parameters):
    short, long = (terminal(f"\x1b[4;44m.\x1b[{parameters}m{more}x") for more in ("", "\x1b(B"))
    assert short.runs(0) == long.runs(0)
