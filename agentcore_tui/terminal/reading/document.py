"""Scrollback and screen read as one text with numbered lines."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import TYPE_CHECKING

from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.pen import ALL_BUT_LINK, LINK_SHIFT, Pen, unpack
from agentcore_tui.terminal.cells.rows import (
    BLANK_ROW,
    DEFAULT_STYLE,
    SPACER,
    TAB_STYLES,
    Position,
    Row,
    crop,
    is_blank,
    used_rows,
)
from agentcore_tui.terminal.history.reflow import start_of_line

if TYPE_CHECKING:
    from agentcore_tui.terminal.screen.screen import Screen

_SAME_STYLE = re.compile(r"(.)\1*", re.DOTALL)
_TAB_STYLE = re.compile(f"[{TAB_STYLES}]")
_WHOLE_TAB = re.compile("|".join(TAB_STYLES[at:] for at in range(len(TAB_STYLES))))
# One line of a program's may fill the whole scrollback.
_CONTEXT_CELLS, _FARTHEST_ROWS = 4096, 2000

LegibleRow = tuple[Row, CodeTable]


class Paragraph:
    """Rows joined by soft wraps: one line as the program wrote it."""

    __slots__ = ("_cell_offsets", "_row_offsets", "first_line", "rows", "text")

    def __init__(self, first_line: int, rows: list[LegibleRow]) -> None:
        self.first_line = first_line
        self.rows = rows
        texts = [code_table.text(row[0]) for row, code_table in rows]
        self.text = "".join(texts)
        self._row_offsets = [0, *accumulate(map(len, texts[:-1]))] if len(rows) > 1 else [0]
        self._cell_offsets: dict[int, list[int]] = {}

    def span(self, start: int, end: int) -> tuple[Position, Position]:
        """The whole cells that hold `text[start:end]`."""
        return self._cell_at(start)[0], self._cell_at(end - 1)[1]

    def offset(self, position: Position) -> int | None:
        """Where the cell at `position` starts in `text`, if anything was written there."""
        index, column = position[0] - self.first_line, position[1]
        (cells, _, _), code_table = self.rows[index]
        if column >= len(cells):
            return None
        column -= cells[column] == SPACER
        return self._row_offsets[index] + len(code_table.text(cells[:column]))

    def _cell_at(self, offset: int) -> tuple[Position, Position]:
        index = bisect_right(self._row_offsets, offset) - 1
        (cells, _, _), code_table = self.rows[index]
        line, column = self.first_line + index, offset - self._row_offsets[index]
        if not cells.isascii():
            if index not in self._cell_offsets:
                lengths = [0 if cell == SPACER else len(code_table.cluster(cell)) for cell in cells]
                self._cell_offsets[index] = list(accumulate(lengths))
            column = bisect_right(self._cell_offsets[index], column)
        width = 2 if cells[column + 1 : column + 2] == SPACER else 1
        return (line, column), (line, column + width)


class Document:
    def __init__(self, screen: "Screen") -> None:
        self._screen = screen
        self.stays_on_main = False
        """Go on reading the main screen even if the program switches to the alternate one."""
        self.reaches_back_to: int | None = None
        """Go on reading from this line even if the program clears the scrollback."""

    @property
    def is_alternate(self) -> bool:
        return self._screen.alternate and not self.stays_on_main

    @property
    def _rows(self) -> list[Row]:
        return self._screen.main_buffer.rows if self.stays_on_main else self._screen.rows

    @property
    def top_line(self) -> int:
        return self._screen.scrollback.end

    @property
    def first_line(self) -> int:
        scrollback = self._screen.scrollback
        if self.is_alternate:
            return self.top_line
        if self.reaches_back_to is None:
            return scrollback.first
        return min(max(self.reaches_back_to, scrollback.oldest), scrollback.first)

    @property
    def end_line(self) -> int:
        return self.top_line + self._screen.lines

    def row(self, line: int) -> LegibleRow:
        screen, y = self._screen, line - self.top_line
        if 0 <= y < screen.lines:
            return self._rows[y], screen.code_table
        if y < 0 and line >= self.first_line:
            return screen.scrollback.row(line)
        return BLANK_ROW, screen.code_table

    def paragraphs(self, start: int) -> Iterator[Paragraph]:
        start = max(start, self.first_line)
        visible = self._rows[max(start - self.top_line, 0) :]
        return _paragraphs(start, self._scrollback_then(start, visible))

    def paragraphs_around(self, start: int, end: int) -> Iterator[Paragraph]:
        """Yield the paragraphs that touch rows `start` to `end`. A very long one is cut short."""
        start, end = max(start, self.first_line), min(end, self.end_line)
        reach = max(_CONTEXT_CELLS // self._screen.columns, 2)
        first, last = self.paragraph_start(start, reach), self.paragraph_end(end - 1, reach)
        rows = self._scrollback_then(first, self._rows[max(first - self.top_line, 0) :])
        return _paragraphs(first, islice(rows, max(last + 1 - first, 0)))

    def paragraph_start(self, line: int, reach: int = _FARTHEST_ROWS) -> int:
        first_line = max(self.first_line, line - reach)
        while line > first_line and self.row(line - 1)[0][2]:
            line -= 1
        return line

    def paragraph_end(self, line: int, reach: int = _FARTHEST_ROWS) -> int:
        last_line = min(line + reach, self.end_line - 1)
        while line < last_line and self.row(line)[0][2]:
            line += 1
        return line

    def line_ends_from(self, line: int) -> int:
        """How many of the program's own lines end between `line` and the cursor."""
        return self._wraps_to_cursor(line).count(0)

    def line_with_ends_below(self, count: int) -> int:
        """Return the line for which `line_ends_from` gives `count`. A reflow keeps that count."""
        return self.first_line + start_of_line(self._wraps_to_cursor(self.first_line), count)

    def _wraps_to_cursor(self, line: int) -> bytes:
        rows = self._rows[max(line - self.top_line, 0) : self.cursor_line - self.top_line]
        return self._screen.scrollback.wraps(line) + bytes(row[2] for row in rows)

    @property
    def cursor_line(self) -> int:
        screen = self._screen
        left_main = self.stays_on_main and screen.alternate
        return self.top_line + (
            screen.main_buffer.cursor_when_left[0] if left_main else screen.cursor.y
        )

    @property
    def cursor_column(self) -> int | None:
        """The cursor's column, or None on the alternate screen."""
        return None if self._screen.alternate else self._screen.cursor.x

    def every_row(self) -> Iterator[tuple[int, LegibleRow]]:
        """Scrollback, the main screen, and the alternate screen if it is showing, with line
        numbers. Blank lines at the end are left out."""
        screen = self._screen
        rows = used_rows(screen.main_buffer.rows)
        if screen.alternate:
            rows += used_rows(screen.rows)
        first = screen.scrollback.first
        held_back: list[tuple[int, LegibleRow]] = []
        has_text = False
        for numbered in enumerate(self._scrollback_then(first, rows), first):
            row = numbered[1][0]
            held_back.append(numbered)
            if has_text := has_text or not is_blank(row):
                yield from held_back
                held_back.clear()
            has_text &= row[2]

    def runs(
        self, row: Row, code_table: CodeTable, width: int, flip: int = 0
    ) -> list[tuple[str, Pen]]:
        """`row` padded to `width`, with the attribute bits in `flip` inverted."""
        cells, styles, _ = crop(row, width)
        cells, styles = cells.ljust(width), _as_shown(styles)
        if not styles.strip(DEFAULT_STYLE):
            return [(code_table.drawable_text(cells), unpack(flip))]
        pens = code_table.pens.meanings
        return [
            (
                code_table.drawable_text(cells[run.start() : run.end()]),
                self.pen(pens[run[1]] ^ flip),
            )
            for run in _SAME_STYLE.finditer(styles.ljust(width, DEFAULT_STYLE))
        ]

    def hyperlinks(self, row: Row, code_table: CodeTable) -> Iterator[tuple[int, int, str]]:
        """The first column, end column and target of each OSC 8 link."""
        pens = code_table.pens.meanings
        for run in _SAME_STYLE.finditer(_as_shown(row[1])):
            if target := self._screen.hyperlinks.target(pens[run[1]] >> LINK_SHIFT):
                yield run.start(), run.end(), target

    def text_by_row(self, start: Position, end: Position, *, keeps_tabs: bool) -> Iterator[str]:
        start = max(start, (self.first_line, 0))
        end = min(end, (self.end_line - 1, self._screen.columns))
        if start >= end:
            return
        blanks = 0  # Held back, since they are dropped if their line ends with them.
        for line in range(start[0], end[0] + 1):
            (cells, styles, wrapped), code_table = self.row(line)
            if keeps_tabs:
                cells = _with_tabs(cells, styles)
            if not wrapped:
                cells = cells.rstrip(" ")
            left = max(start[1], 0) if line == start[0] else 0
            right = max(end[1], 0) if line == end[0] else len(cells)
            while left and cells[left : left + 1] == SPACER:
                left -= 1
            text = code_table.text(cells[left:right])
            if line == end[0]:
                yield " " * blanks + text
                return
            kept = text.rstrip(" ")
            yield (" " * blanks + kept if kept else "") + ("" if wrapped else "\n")
            blanks = (0 if kept else blanks) + len(text) - len(kept) if wrapped else 0

    def pen(self, packed: int) -> Pen:
        pen = unpack(packed & ALL_BUT_LINK)
        if packed > ALL_BUT_LINK:
            return pen._replace(link=self._screen.hyperlinks.target(packed >> LINK_SHIFT))
        return pen

    def _scrollback_then(self, start: int, visible: list[Row]) -> Iterator[LegibleRow]:
        for rows, code_table in self._screen.scrollback.sheets(start):
            for row in rows:
                yield row, code_table
        for row in visible:
            yield row, self._screen.code_table


def _as_shown(styles: str) -> str:
    return _TAB_STYLE.sub(DEFAULT_STYLE, styles)


def _with_tabs(cells: str, styles: str) -> str:
    """Return the cells with each whole tab's blanks replaced by a tab and spacers."""
    for tab in _WHOLE_TAB.finditer(styles):
        start, end = tab.span()
        if not cells[start:end].strip(" "):
            cells = cells[:start] + "\t".ljust(end - start, SPACER) + cells[end:]
    return cells


def _paragraphs(line: int, rows: Iterable[LegibleRow]) -> Iterator[Paragraph]:
    joined: list[LegibleRow] = []
    for legible in rows:
        joined.append(legible)
        if not legible[0][2]:
            yield Paragraph(line, joined)
            line += len(joined)
            joined = []
    if joined:
        yield Paragraph(line, joined)
