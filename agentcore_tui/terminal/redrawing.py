"""Rows as the output that draws them again, cell for cell, on a screen of the same width.

Editing and reflowing can leave a row that no output would. For those there are two notes, written
as application program commands, which a terminal ignores and `feed_with_notes` obeys:

    ESC _ wrapped ESC \\     The cursor's row carries on in the next.
    ESC _ tab;543 ESC \\     The cells before the cursor are this far from the end of a tab.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from agentcore_tui.terminal.cells.clusters import JOINER
from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.rows import DEFAULT_STYLE, TAB_STYLES, overwrite
from agentcore_tui.terminal.history.page import Sheet
from agentcore_tui.terminal.parser.parser import Parser
from agentcore_tui.terminal.reading.document import Document
from agentcore_tui.terminal.reading.saving import pen_change
from agentcore_tui.terminal.screen.grid import TAB_WIDTH
from agentcore_tui.terminal.screen.screen import Screen

_WRAPPED = "\x1b_wrapped\x1b\\"
_NOTE = re.compile(rb"\x1b_(?:wrapped|tab;([1-8]+))\x1b\\")
_ONE_TAB_OR_PEN = re.compile(rf"(?=[{TAB_STYLES}]){'?'.join(TAB_STYLES)}?|(.)\1*", re.DOTALL)


class Redrawing:
    """Writes rows for a screen with the default pen, modes and tab stops."""

    def __init__(self, screen: Screen, columns: int) -> None:
        pen = Document(screen).pen
        self._columns = columns
        self.pen_change = lru_cache(maxsize=4096)(lambda old, new: pen_change(pen(old), pen(new)))

    def rows(self, sheets: Iterable[Sheet]) -> Iterator[str]:
        """The output for each sheet. It leaves the cursor on the last row."""
        ending, wraps_by_itself = "", False
        for rows, code_table in sheets:
            pieces = []
            for cells, styles, wrapped in rows:
                text = self.row(cells, styles, code_table)
                # A full row wraps only when a character follows it.
                if not (wraps_by_itself and cells and text[0] != "\t"):
                    pieces.append(ending)
                pieces.append(text)
                ending = f"{_WRAPPED}\r\n" if wrapped else "\r\n"
                wraps_by_itself = wrapped and len(cells) == self._columns
            yield "".join(pieces)
        yield ending.removesuffix("\r\n")

    def row(self, cells: str, styles: str, code_table: CodeTable) -> str:
        """The output for one row. It starts and ends with the default pen."""
        styles = styles.rstrip(DEFAULT_STYLE)
        if not styles:
            return _text(cells, code_table)
        cells, pens = cells.ljust(len(styles)), code_table.pens.meanings
        pieces: list[str] = []
        pen = 0
        for run in _ONE_TAB_OR_PEN.finditer(styles):
            start, end = run.span()
            text = _text(cells[start:end], code_table)
            if run[1]:
                next_pen = pens[run[1]]
            else:
                next_pen, text = 0, self._tab(text, run[0], start)
            pieces += self.pen_change(pen, next_pen), text
            pen = next_pen
        pieces += self.pen_change(pen, 0), _text(cells[len(styles) :], code_table)
        return "".join(pieces)

    def _tab(self, text: str, styles: str, start: int) -> str:
        width = min(TAB_WIDTH - start % TAB_WIDTH, self._columns - 1 - start)
        if text == " " * width and styles == TAB_STYLES[-width:]:
            return "\t"
        return f"{text}\x1b_tab;{''.join(str(ord(style)) for style in styles)}\x1b\\"


def _text(cells: str, code_table: CodeTable) -> str:
    if cells.isascii() and cells.isprintable():
        return cells
    text = code_table.text(cells)
    if JOINER not in text:
        return text
    # A NUL keeps a cell's final joiner from taking in the next cell.
    clusters = map(code_table.text, cells)
    return "".join(each + "\0" if each.endswith(JOINER) else each for each in clusters)


def feed_with_notes(output: bytes, parser: Parser, screen: Screen) -> None:
    """Feed what a `Redrawing` wrote to the parser of `screen`."""
    start = 0
    for note in _NOTE.finditer(output):
        parser.feed(output[start : note.start()])
        start = note.end()
        x, y = screen.cursor.x, screen.cursor.y
        cells, styles, _ = row = screen.rows[y]
        if not note[1]:
            screen.rows[y] = cells, styles, True
        elif (left := x - len(note[1])) >= 0:
            tab = "".join(chr(int(digit)) for digit in note[1].decode())
            screen.rows[y] = cells.ljust(x), overwrite(row, left, tab, tab)[1], row[2]
    parser.feed(output[start:])
