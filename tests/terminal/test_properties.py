"""What must hold for any output, tried on seeded random output."""

import random
import re

import pytest
from rich.cells import cell_len

from agentcore_tui.terminal import Emulator
from agentcore_tui.terminal.history import page, scrollback
from agentcore_tui.terminal.screen import screen
from tests.terminal.helpers import all_lines, snapshot

CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")

TEXT = [
    *("a", "bc ", "word", "0123456789" * 3, " ", "é", "─", "日", "本語", "🎉", "❤\ufe0f"),
    *("e\u0301", "👍🏽", "👩\u200d💻", "ที่", "https://a.io/b"),
]
PENS = ["\x1b[m", "\x1b[1;31m", "\x1b[44m", "\x1b[38;2;1;2;3m", "\x1b(B\x1b[m"]
ODDITIES = [
    *("\u200d", "\ufe0f", "\u0301", "❤", "#", "\u2028", "\U00040001", "\x9b", "\x9d", "\x9c"),
    *"\r\n\b\t\x07\x0e\x0f\x18\0\x7f\x1b[];?\\",
    *(f"\x1b{name}" for name in ("7", "8", "D", "E", "H", "M", "N", "#8", "(0", ")0")),
    *(f"\x1b[?{mode}{state}" for mode in (6, 7, 45, 47, 1045, 1047, 1049) for state in "hl"),
    *("\x1b[4h", "\x1b[4l", "\x1b[20h", "\x1b[!p", "\x1b[r", "\x1bc", "\x1b[?7h", "\x1bP$qm"),
    *("\x1b]8;;http://b.io\x1b\\", "\x1b]8;;\x07", "\x1b]2;title\x07", "\x1b\\", "\x1b[6n"),
]
FINALS = [*"@ABCDEFGHIJKLMPSTXZ`abdefgmnrsu", " @", " A", "'}", "'~"]


@pytest.fixture(autouse=True)
def small_tables(monkeypatch):
    """Make pages fill and code tables turn over within a few lines."""
    monkeypatch.setattr(screen, "CODE_TABLE_GROWTH", 4)
    monkeypatch.setattr(screen, "PAGE_ROWS", 3)
    monkeypatch.setattr(page, "PAGE_ROWS", 3)
    monkeypatch.setattr(scrollback, "_ROWS_FOLDED_AT_ONCE", 6)


def any_output(generator, length=120):
    def piece():
        kind = generator.random()
        if kind < 0.55:
            return generator.choice(TEXT + PENS + ["\r\n"] * 6).encode()
        if kind < 0.8:
            return generator.choice(ODDITIES).encode()
        if kind < 0.97:
            numbers = generator.choices(
                ["", "0", "1", "2", "3", "7", "999"], k=generator.randrange(3)
            )
            return f"\x1b[{';'.join(numbers)}{generator.choice(FINALS)}".encode()
        return generator.randbytes(3)

    return b"".join(piece() for _ in range(length))


def any_size(generator):
    return generator.randint(2, 24), generator.randint(1, 8)


def state(emulator):
    lines = {line: (emulator.runs(line), emulator.is_wrapped(line)) for line in all_lines(emulator)}
    return lines, emulator.cursor, emulator.modes, emulator.title, emulator.take_events()


def check_a_lazy_reflow_comes_to_the_same(seed):
    generator = random.Random(seed)
    lazy, eager = Emulator(20, 2), Emulator(20, 2)

    def print_lines(count):
        for _ in range(count):
            line = "".join(generator.choices(TEXT + PENS, k=generator.randrange(6))) + ".\r\n"
            for emulator in lazy, eager:
                emulator.feed(line.encode())

    print_lines(40)
    for _ in range(generator.randint(1, 4)):
        columns = generator.randint(8, 60)
        lazy.resize(columns, 2, lazily=True)
        eager.resize(columns, 2)
        for _ in range(generator.randrange(30)):
            lazy.reflow_a_little()
        print_lines(generator.randrange(8))
        assert lazy.transcript() == eager.transcript(), seed
        assert {sum(cell_len(text) for text, _ in lazy.runs(n)) for n in all_lines(lazy)} == {
            columns
        }
    frozen = lazy.frozen()
    for lines in frozen, lazy:
        lines.finish_reflow()
        assert written(lines) == written(eager), seed


def written(lines):
    """Without padding, of which a narrow width in between keeps less."""
    rows = map(lines.runs, all_lines(lines))
    return [[(text.rstrip(" "), pen) for text, pen in row if text.strip(" ")] for row in rows]


def check_any_split(seed):
    generator = random.Random(seed)
    output, size = any_output(generator), any_size(generator)
    states = []
    for step in (len(output), generator.randint(2, 60), 1):
        emulator = Emulator(*size, scrollback=30)
        for start in range(0, len(output), step):
            emulator.feed(output[start : start + step])
        states.append(state(emulator))
    assert states[0] == states[1] == states[2], (seed, size, output)


def check_any_bytes_and_resizes(seed):
    generator = random.Random(seed)
    emulator = Emulator(*any_size(generator), scrollback=generator.choice((0, 5, 50)))
    painted = {}
    for _ in range(12):
        emulator.feed(any_output(generator, 25))
        if generator.random() < 0.5:
            emulator.resize(*any_size(generator))
        if generator.random() < 0.05:
            emulator.start_over("gone")
        assert 0 <= emulator.cursor.x < emulator.columns, seed
        assert 0 <= emulator.cursor.y < emulator.rows == len(emulator.display), seed
        for line in all_lines(emulator):
            texts = [text for text, _ in emulator.runs(line)]
            assert sum(map(cell_len, texts)) == cell_len("".join(texts)) == emulator.columns, seed
            assert not CONTROL.search("".join(texts)), seed
        for line in range(emulator.top_line, emulator.top_line + emulator.rows):
            runs = emulator.runs(line)
            assert painted.setdefault(emulator.fingerprint(line), runs) == runs, seed
    for span in emulator.search("日"):
        assert "日" in emulator.text_between(*span), seed
    position = (generator.choice(all_lines(emulator)), generator.randrange(emulator.columns))
    start, end = emulator.word_at(position)
    assert start <= position < end, seed
    assert all(url.lower().startswith("http") for url in emulator.links()), seed
    assert not CONTROL.search(emulator.transcript().replace("\n", "")), seed


def check_resizing_loses_no_text(seed):
    generator = random.Random(seed)
    emulator = Emulator(*any_size(generator))
    written = ""
    for _ in range(6):
        for piece in generator.choices(TEXT + PENS + ["\r\n"] * 4, k=30):
            emulator.feed(piece.encode())
            written += "" if piece in PENS else piece
        emulator.resize(*any_size(generator))
    expected = "\n".join(line.rstrip(" ") for line in written.split("\r\n")).rstrip("\n") + "\n"
    assert emulator.transcript() == expected, seed
    restored = Emulator(*any_size(generator))
    restored.feed(snapshot(emulator))
    assert restored.transcript() == expected, seed


@pytest.mark.parametrize(
    "check",
    [
        check_a_lazy_reflow_comes_to_the_same,
        check_any_split,
        check_any_bytes_and_resizes,
        check_resizing_loses_no_text,
    ],
)
def test_property(check):
    for seed in range(150):
        check(seed)
