"""Real programs, recorded now, must look the same here as in tmux."""

import argparse
import shlex
import sys
from pathlib import Path

from rich.ansi import AnsiDecoder
from rich.console import Console

from agentcore_tui.terminal import RESET_MODES, InputModes, Pen, set_modes_sequence
from benchmarks.recording import private_tmux, record
from tests.support.programs import needs

COLUMNS, ROWS = 90, 24
SOURCE = argparse.__file__
ATTRIBUTES = ("bold", "dim", "italic", "underline", "blink", "reverse", "conceal", "strike")

TEXTUAL_APP = """
from textual.app import App
from textual.widgets import Button, DataTable, Footer, Input, Markdown

class Demo(App):
    BINDINGS = [("f2", "bell", "Ring")]

    def compose(self):
        yield Input()
        yield Markdown("# Title\\n*slanted* **heavy** ~~gone~~ `code` 日本語")
        yield Button("Press", variant="primary")
        yield DataTable(zebra_stripes=True)
        yield Footer()

    def on_mount(self):
        table = self.query_one(DataTable)
        table.add_columns("name", "size")
        table.add_rows((f"row {n}", n * n) for n in range(6))

Demo().run()
"""

pytestmark = needs("tmux")


def colour_of(colour):
    if colour is None or colour.is_default:
        return None
    return tuple(colour.triplet) if colour.triplet else colour.number


def characters_of(text):
    """A line of tmux's capture, read by Rich so that our parser is not its own judge."""
    return [
        (
            character,
            Pen(
                colour_of(style and style.color),
                colour_of(style and style.bgcolor),
                *(bool(style and getattr(style, name)) for name in ATTRIBUTES),
            ),
        )
        for piece, style, _ in text.render(Console())
        for character in piece
    ]


def assert_same_as_tmux(recording):
    emulator = recording.emulator
    with private_tmux() as tmux:
        tmux.replay(bytes(recording.output), COLUMNS, ROWS)
        capture = tmux.run("capture-pane", "-p", "-e", "-N")
        cursor = tmux.run("display-message", "-p", "#{cursor_x} #{cursor_y} #{alternate_on}")
    theirs = [characters_of(line) for line in AnsiDecoder().decode(capture)][:ROWS]
    assert [row.rstrip() for row in emulator.display] == [
        "".join(character for character, _ in row).rstrip() for row in theirs
    ]
    for y, row in enumerate(theirs):
        runs = emulator.runs(emulator.top_line + y)
        # tmux leaves erased cells at the end of a row out of its capture.
        assert [(character, pen) for text, pen in runs for character in text][: len(row)] == row
    assert any(pen != Pen() for row in theirs for _, pen in row)
    x, y, alternate = map(int, cursor.split())
    assert (*emulator.cursor[:2], emulator.alternate) == (min(x, COLUMNS - 1), y, alternate)


@needs("vim")
def test_vim(tmp_path):
    source = tmp_path / "source.py"
    source.write_text(Path(SOURCE).read_text())
    settings = "syntax on | set number cursorline hlsearch"
    steps = ["\x06\x06", "5\x05", "3\x19", ":vsplit\r/self\r", "Onew 日本語 é\x1b", "5dd:split\r"]
    with record(["vim", "--clean", "-n", "-c", settings, str(source)], COLUMNS, ROWS) as vim:
        vim.wait_for("argparse")
        for number, keys in enumerate(steps):
            vim.type(f"{keys}:echo 'step' {number} 'done'\r")
            vim.wait_for(f"step {number} done")
            assert_same_as_tmux(vim)


@needs("less")
def test_less():
    with record(["less", "-N", "-Psfrom %lt on", SOURCE], COLUMNS, ROWS) as less:
        less.wait_for("from 1 on")
        for keys, line in (("200g", 200), ("kkk", 197), ("/import\r60g", 60), ("jj", 62)):
            less.type(keys)
            less.wait_for(f"from {line} on")
            assert_same_as_tmux(less)


@needs("top")
def test_top():
    with record(["top", "-d", "0.05"], COLUMNS, ROWS) as top:
        top.wait_for("PID")
        top.type("zxt")
        top.wait_until(lambda: top.output.count(b"PID") >= 2 and len(top.output) > 12_000)
        assert_same_as_tmux(top)


def test_nested_tmux():
    def pane(colour, name):
        lines = f"for n in $(seq 60); do printf '\\033[{colour}m%s 日本\\033[m\\n' $n; done"
        return shlex.join(["sh", "-c", f"{lines}; echo {name} finished; exec cat"])

    with private_tmux() as inner:
        command = [*inner.command, "new-session", pane("1;32", "left")]
        with record(command, COLUMNS, ROWS) as nested:
            nested.wait_for("left finished")
            inner.run("split-window", "-h", pane("38;5;208;44", "right"))
            nested.wait_for("right finished")
            inner.run("split-window", "-v", pane("4;7", "lower"))
            nested.wait_for("lower finished")
            assert_same_as_tmux(nested)


def test_resetting_modes_in_tmux_keeps_the_text_and_the_cursor():
    modes = InputModes(True, True, True, True, 1003, 1006, alternate_screen=True)
    mess = b"kept" + set_modes_sequence(modes) + b"\x1b[?25;7l\x1b[4h\x1b[2;9r\x1b[3;5H\x1b(0"
    flags = "alternate_on keypad_cursor_flag keypad_flag mouse_any_flag mouse_sgr_flag insert_flag"
    state = "".join(f"#{{{flag}}}" for flag in flags.split())
    state += " #{cursor_flag}#{wrap_flag} #{scroll_region_lower}"
    with private_tmux() as tmux:
        tmux.replay(mess + RESET_MODES + b"q", COLUMNS, ROWS)
        assert tmux.run("display-message", "-p", state) == f"000000 11 {ROWS - 1}\n"
        assert tmux.run("capture-pane", "-p", "-e").rstrip() == "kept\n\n    q"


def test_a_textual_app():
    command = ["env", "COLORTERM=truecolor", sys.executable, "-c", TEXTUAL_APP]
    with record(command, COLUMNS, ROWS) as app:
        app.wait_for("row 5")
        app.wait_for("slanted")
        app.type("typed here")
        app.wait_for("typed here")
        assert_same_as_tmux(app)
