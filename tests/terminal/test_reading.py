"""Copying, searching, links and snapshots."""

import textwrap

import pytest

from agentcore_tui.terminal import Emulator
from tests.terminal.helpers import all_lines, link, numbered, shown, snapshot, terminal

LOGIN_URL = "https://login.example/authorize?" + "&".join(f"key{n}=value-{n}" for n in range(34))


@pytest.mark.parametrize(
    ("output", "start", "end", "text"),
    [
        ("abc   \r\n\r\ndef", (0, 1), (2, 2), "bc\n\nde"),
        ("01234567  ab", (0, 0), (1, 10), "01234567  ab"),
        ("012345678日本", (0, 8), (1, 4), "8日本"),
        ("日本語", (0, 1), (0, 3), "日本"),
        ("a👩\u200d💻e\u0301b", (0, 2), (0, 4), "👩\u200d💻e\u0301"),
        ("a b", (0, 0), (0, 2), "a "),
        ("a\r\nb", (0, 0), (1, 0), "a\n"),
        ("\x1b[44ma\x1b[K", (-5, 0), (0, 99), "a"),
        ("abc", (0, 2), (0, 1), ""),
    ],
)
def test_text_between(output, start, end, text):
    assert terminal(output).text_between(start, end) == text


@pytest.mark.parametrize(
    ("output", "position", "word"),
    [
        ("one two", (0, 5), "two"),
        ("one two", (0, 3), " "),
        ("one", (0, 7), ""),
        ("one", (99, 0), ""),
        ('in "~/src/app.py:12":', (1, 2), "~/src/app.py:12"),
        ("see main.py.", (0, 5), "main.py"),
        ("(https://a.example/x_(y),z)", (2, 1), "https://a.example/x_(y),z"),
        ("a 日本語 b", (0, 5), "日本語"),
        ("a cafe\u0301 b", (0, 2), "cafe\u0301"),
    ],
)
def test_word_at(output, position, word):
    emulator = terminal(output)
    assert emulator.text_between(*emulator.word_at(position)) == word


def test_search_is_literal_with_smart_case():
    emulator = terminal("a.b A.B\r\naxb")
    assert emulator.search("a.b") == [((0, 0), (0, 3)), ((0, 4), (0, 7))]
    assert emulator.search("A.B") == [((0, 4), (0, 7))]
    assert emulator.search("") == emulator.search("Baxb") == []


def test_search_counts_cells_and_crosses_soft_wraps():
    emulator = terminal("İ👩\u200d💻日 need日le\r\n" + numbered(0, 1000))
    assert emulator.search("need日") == [((0, 6), (1, 2))]
    assert emulator.search("💻") == [((0, 1), (0, 3))]
    assert emulator.search("999") == [((1001, 0), (1001, 3))]


@pytest.mark.parametrize(
    ("output", "urls"),
    [
        ("http://a.io http://b.io\r\nhttp://a.io", ["http://a.io", "http://b.io"]),
        ("(see https://a.io/x_(y)).", ["https://a.io/x_(y)"]),
        ("[https://a.io](https://a.io/b), <https://c.io>", ["https://c.io", "https://a.io"]),
        ("'http://[::1]:80/a?b=c'", ["http://[::1]:80/a?b=c"]),
        ("https://a.io/b。次", ["https://a.io/b"]),
        ("ftp://a.io https:// file:///etc", []),
        (link("https://a.io/long", "https://a.io/l…"), ["https://a.io/long"]),
        (link("file:///etc", "x") + link("javascript:alert(1)", "y"), []),
        (link("https://a.io/\u202eb", "x"), []),
        (f"Open {LOGIN_URL}\r\nnext", [LOGIN_URL]),
        ("https://a.io/short\r\nkey=value", ["https://a.io/short"]),
    ],
)
def test_links(output, urls):
    assert terminal(output, 60, 20).links() == urls


@pytest.mark.parametrize(("left", "right"), [("", ""), (" ", " "), ("│ ", " │"), ("|", "|")])
@pytest.mark.parametrize("after", ["", "Paste the code here", "$", "me@box:~$", "-----"])
def test_a_url_that_its_program_broke_at_the_edge(left, right, after):
    for columns in range(40, 60):
        width = columns - len(left + right)
        pieces = textwrap.wrap(LOGIN_URL, width, break_on_hyphens=False)
        output = "".join(f"{left}{piece:{width}}{right}\r\n" for piece in pieces) + after
        assert terminal(output, columns).links() == [LOGIN_URL]


@pytest.mark.parametrize("columns", [30, 50, 90])
def test_a_broken_url_is_whole_after_a_resize_and_hides_the_url_inside_it(columns):
    url = f"{LOGIN_URL}&next=https://app.example/done&{'x' * 60}"
    emulator = terminal("\r\n".join(textwrap.wrap(url, 50, break_on_hyphens=False)), 50)
    emulator.resize(columns, 4)
    assert emulator.links() == [url]


def test_two_urls_that_each_fill_a_row_stay_apart():
    emulator = terminal("https://a.io/1234567\r\nhttps://b.io/1234567", 20)
    assert emulator.links() == ["https://b.io/1234567", "https://a.io/1234567"]


def test_links_come_only_from_recent_lines():
    emulator = terminal("http://old.io\r\n" + numbered(0, 50) + "http://new.io", 40)
    assert emulator.links(recent_lines=20) == ["http://new.io"]


def test_a_snapshot_comes_back_at_any_size():
    styled = f"\x1b[1;91;48;5;200m日本❤\ufe0f\x1b[0;38;2;1;2;3m {link('https://a.io', 'wrapped')}"
    original = terminal(f"{styled}\x1b[m\r\n\r\n" * 200 + "$ ")
    restored = terminal(snapshot(original).decode(), 33, 7)
    assert restored.cursor[:2] == (2, 6)
    restored.resize(10, 4)
    assert [restored.runs(line) for line in all_lines(restored)] == [
        original.runs(line) for line in all_lines(original)
    ]


def test_a_snapshot_holds_both_screens_and_no_modes():
    restored = terminal(snapshot(terminal("$ vim\r\n\x1b[?1049;1000h\x1b[Hdraft")).decode())
    assert (shown(restored), restored.modes) == ("$ vim|draft", terminal().modes)
    assert snapshot(terminal()) == b""


@pytest.mark.parametrize(
    ("output", "copied"),
    [
        (b"\ta\t\tb   c", "\ta\t\tb   c"),
        ("日本\tx".encode(), "日本\tx"),
        (b"\tx\r\x1b[6Cy", "      y\tx"),
        (b"abcdefghij\r\tX", "abcdefghXj"),
        (b"\x1b[?1049h\tx", "        x"),
    ],
)
def test_tabs_are_copied_as_tabs_while_they_are_whole(output, copied):
    emulator = Emulator(40, 3)
    emulator.feed(output)
    assert emulator.text_between((0, 0), (0, 40), keeps_tabs=True) == copied
    assert "\t" not in emulator.line_text(0) and len(emulator.runs(0)) == 1


def test_a_tab_lasts_through_the_scrollback_and_a_reflow():
    emulator = Emulator(40, 3)
    emulator.feed(b"\x1b[31mred\x1b[m\tx\r\n" * 1000)
    for columns in (6, 40):
        emulator.resize(columns, 3)
    line = emulator.first_line
    assert emulator.text_between((line, 0), (line, 40), keeps_tabs=True) == "red\tx"


def test_word_motions_cross_wraps_and_lines_and_stop_at_the_ends():
    emulator = Emulator(6, 5)
    emulator.feed("a.b 日本語x\r\n\r\n end".encode())

    def stops(move, start):
        found = [start]
        while (position := move(found[-1])) != found[-1]:
            found.append(position)
        return found[1:]

    forward = stops(lambda at: emulator.next_word(at, to_end=False, big=False), (0, 0))
    assert forward == [(0, 1), (0, 2), (0, 4), (3, 1)]
    assert stops(lambda at: emulator.next_word(at, to_end=True, big=True), (0, 0)) == [
        (0, 2),
        (1, 4),
        (3, 3),
    ]
    assert stops(lambda at: emulator.previous_word(at, big=False), (3, 5)) == [
        *forward[::-1],
        (0, 0),
    ]
