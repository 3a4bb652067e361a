"""All of the text, row by row: plain, or with styles that a terminal of any size can replay."""

from collections.abc import Iterator
from itertools import chain, pairwise

from agentcore_tui.terminal.cells import sgr
from agentcore_tui.terminal.cells.pen import Pen
from agentcore_tui.terminal.cells.rows import DEFAULT_STYLE
from agentcore_tui.terminal.reading.document import Document

_DEFAULT_PEN = Pen()


def transcript(document: Document) -> Iterator[str]:
    blanks, wrapped = 0, False
    for _, ((cells, _, wrapped), code_table) in document.every_row():
        if text := code_table.text(cells.rstrip(" ")):
            yield " " * blanks + text
            blanks = 0
        blanks = blanks + len(cells) - len(cells.rstrip(" ")) if wrapped else 0
        if not wrapped:
            yield "\n"
    if wrapped:
        yield "\n"


def snapshot(document: Document) -> Iterator[str]:
    """Yield the text with its styles. The cursor ends where it was, for later output."""
    pen = _DEFAULT_PEN
    for numbered, following in pairwise(chain(document.every_row(), [None])):
        assert numbered
        line, ((cells, styles, wrapped), code_table) = numbered
        width = len(cells)
        # The last line keeps its spaces, so that the cursor ends where a prompt left it.
        if following and not wrapped:
            width = max(len(cells.rstrip(" ")), len(styles.rstrip(DEFAULT_STYLE)))
        for text, next_pen in document.runs((cells, styles, False), code_table, width):
            yield pen_change(pen, next_pen) + text
            pen = next_pen
        if not (following and wrapped):
            ending = "\r\n" if following else _to_cursor(document, line, len(cells))
            yield pen_change(pen, _DEFAULT_PEN) + ending
            pen = _DEFAULT_PEN


def _to_cursor(document: Document, line: int, end_column: int) -> str:
    """The way from the end of the text."""
    column, down = document.cursor_column, document.cursor_line - line
    if column is None:
        return "\r\n"
    if not down and column == end_column:
        return ""
    up = f"\x1b[{-down}A" if down < 0 else ""
    return "\r\n" * down + up + f"\x1b[{column + 1}G"


def pen_change(old: Pen, new: Pen) -> str:
    """The sequences that turn one pen into another."""
    look = f"\x1b[{sgr.describe(new)}m" if old[:-1] != new[:-1] else ""
    link = f"\x1b]8;;{new.link or ''}\x1b\\" if old.link != new.link else ""
    return look + link
