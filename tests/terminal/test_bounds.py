"""Output that would take all the memory there is, if it were allowed to."""

import base64
import gc
import random
import sys
import types

import pytest

from agentcore_tui.terminal import ClipboardWrite, Emulator, Pen, Reply
from agentcore_tui.terminal.passthrough import PassThroughFilter
from benchmarks.scrollback import KINDS
from tests.terminal.helpers import link, pens, shown, terminal

MEGABYTE = 1_000_000


def size_of(root):
    """The bytes of all the data that `root` keeps alive."""
    seen, waiting, total = set(), [root], 0
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not isinstance(each, type | types.FunctionType):
            seen.add(id(each))
            total += sys.getsizeof(each)
            waiting += gc.get_referents(each)
            if isinstance(each, dict):
                waiting += each
    return total


def colour(number):
    return tuple(number.to_bytes(3))


@pytest.mark.parametrize(
    ("start", "filler", "end"),
    [
        (b"\x1b]0;", b"x", b"\x07"),
        (b"\x1b]52;c;", b"A", b"\x1b\\"),
        (b"\x1bP", b"x\x07", b"\x1b\\"),
        (b"\x1bPtmux;", b"x", b"\x1b\\"),
        (b"\x1b_", b"x", b"\x1b\\"),
        (b"\x1b[", b"1;", b"m"),
        (b"\x1b[", b"9", b"C"),
        (b"\x1b", b" ", b"F"),
        (b"\x1b", b"\0", b"c"),
    ],
)
def test_an_endless_sequence_is_bounded_and_ignored(start, filler, end):
    emulator, passing = terminal("a"), PassThroughFilter()
    for chunk in [start, *[filler * 16384] * 200]:
        emulator.feed(chunk)
        passing.filter(chunk, stale=True)
    assert size_of(emulator) < 1.5 * MEGABYTE
    assert size_of(passing) < 0.5 * MEGABYTE
    emulator.feed(end + b"b")
    assert emulator.runs(0) == [("ab        ", Pen())]
    assert (emulator.title, emulator.take_events()) == ("", [])


def test_a_large_clipboard_write_arrives_whole():
    text = "0123456789" * 50_000
    output = b"\x1b]52;c;" + base64.b64encode(text.encode()) + b"\x1b\\"
    assert terminal(output.decode()).take_events() == [ClipboardWrite(text)]


def test_lines_that_trickle_in_are_kept_only_in_the_scrollback():
    emulator = Emulator(80, 10, scrollback=100)
    for number in range(4000):
        emulator.feed(b"line %d\r\nand another, %d\r\n" % (number, number))
    assert size_of(emulator) < 0.5 * MEGABYTE


def test_a_million_colours_stay_right():
    emulator = Emulator(100, 10, scrollback=1000)
    for line in range(10_000):
        numbers = range(line * 100, line * 100 + 100)
        emulator.feed(b"".join(b"\x1b[38;2;%d;%d;%dmx" % colour(number) for number in numbers))
    assert size_of(emulator) < 6 * MEGABYTE
    for line in range(emulator.first_line, 10_000):
        expected = [colour(number) for number in range(line * 100, line * 100 + 100)]
        assert [pen.foreground for pen in pens(emulator, line)] == expected


def test_the_hidden_screen_keeps_its_pens_and_clusters_while_tables_turn_over():
    emulator = terminal("\x1b[35m👍🏽\x1b[?1049h")
    for number in range(30_000):
        emulator.feed(b"\x1b[38;2;%d;%d;%dmx" % colour(number))
    emulator.feed(b"\x1b[?1049l!")
    assert emulator.runs(0)[0] == ("👍🏽!", Pen(5))


def test_endless_distinct_clusters():
    def cluster(number):
        return "e" + "".join(chr(0x300 + int(digit)) for digit in str(number))

    emulator = Emulator(50, 10, scrollback=100)
    for start in range(0, 100_000, 50):
        emulator.feed("".join(map(cluster, range(start, start + 50))).encode())
    assert size_of(emulator) < 4 * MEGABYTE
    for line in range(emulator.first_line, 2000):
        assert emulator.line_text(line) == "".join(map(cluster, range(line * 50, line * 50 + 50)))


def test_endless_distinct_links_are_forgotten_and_never_mixed_up():
    def target(number):
        return f"https://a.example/{number}/" + "x" * 500

    emulator = terminal()
    for number in range(20_000):
        emulator.feed(f"{link(target(number), 'a')}\r\n".encode())
    assert size_of(emulator) < 4 * MEGABYTE
    links = {line: emulator.runs(line)[0][1].link for line in range(emulator.first_line, 20_000)}
    assert all(found in (None, target(line)) for line, found in links.items())
    assert all(links[line] for line in range(19_000, 20_000))


def test_a_pile_of_marks_fills_one_cell():
    emulator = terminal("e" + "\u0301" * 500_000 + "x")
    assert shown(emulator) == "e" + "\u0301" * 15 + "x"
    assert size_of(emulator) < MEGABYTE


def test_a_huge_count_does_a_screenful_at_most():
    emulator = terminal("x\x1b[999999999b" + "".join(f"\x1b[999999999{f}" for f in "@PXLMSTIZ"))
    assert emulator.transcript().count("x") <= 41
    assert emulator.top_line <= 8


def test_events_that_are_never_taken():
    emulator = terminal("\x07\x1b]9;hello\x07\x1b[>1u\x1b[22t" * 20_000 + "\x1b[5n" * 20_000)
    for letter in "ABCDEFGHIJKLMNOPQRST":
        emulator.feed(b"\x1b]52;c;" + base64.b64encode(letter.encode() * 500_000) + b"\x07")
    assert size_of(emulator) < 4 * MEGABYTE
    events = emulator.take_events()
    assert Reply(b"\x1b[0n") in events
    assert events[-1] == ClipboardWrite("T" * 500_000)


@pytest.mark.parametrize("make_line", KINDS.values(), ids=KINDS)
def test_ten_thousand_lines_fit_in_five_megabytes(make_line):
    generator = random.Random(1)
    emulator = terminal("".join(make_line(generator, n) for n in range(12_000)), 120, 40)
    assert emulator.top_line - emulator.first_line == 10_000
    assert size_of(emulator) <= 5 * MEGABYTE
