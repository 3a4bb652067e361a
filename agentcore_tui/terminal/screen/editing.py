"""Erasing, inserting and deleting cells."""

from collections.abc import Callable
from typing import Any

from agentcore_tui.terminal.cells.pen import BACKGROUND
from agentcore_tui.terminal.cells.rows import (
    Row,
    crop,
    delete_cells,
    insert_blanks,
    overwrite,
    used_rows,
)
from agentcore_tui.terminal.screen.grid import Grid

_TO_END, _TO_START, _ALL, _SCROLLBACK = range(4)

_Shift = Callable[[Row, int, int, str, int], Row]


class EditingGrid(Grid):
    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        # With a wrap pending, xterm erases the last column and so loses a character of top's rows
        # and of grep's coloured matches. Like tmux, this takes the cursor to be past it.
        x, y = self.cursor.x, self.cursor.y
        if how == _ALL or (how == _TO_END and not x):
            self.rows[y] = self.blank_row()
            self.cursor.x = self.column
            # Not for an erase from the first column, which readline sends inside a wrapped line.
            if how == _ALL:
                self.end_line_above(y)
        elif how == _TO_END:
            row = self.rows[y]
            if self.pen & BACKGROUND:
                self._erase(x, self.columns - x)
                self.end_line_above(y + 1)
            elif len(row[0]) > x or row[2]:
                cells, styles, _ = crop(row, x)
                self.rows[y] = (cells, styles, False)
        elif how == _TO_START:
            self._erase(0, self.column + 1)

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        y = self.cursor.y
        if how == _ALL or (how == _TO_END and not (y or self.cursor.x)):
            self.keep_screen_in_scrollback()
        if how == _TO_END:
            self.erase_in_line(_TO_END)
            self.rows[y + 1 :] = [self.blank_row()] * (self.lines - y - 1)
        elif how == _TO_START:
            self.erase_in_line(_TO_START)
            self.rows[:y] = [self.blank_row()] * y
        elif how == _ALL:
            self.cursor.x = self.column
            self.rows[:] = [self.blank_row()] * self.lines
        elif how == _SCROLLBACK:
            self.scrollback.clear()

    def keep_screen_in_scrollback(self) -> None:
        """Copy the screen to the scrollback, as tmux does, so that clearing loses no output."""
        if not self.alternate:
            self.keep_in_scrollback(used_rows(self.rows))
            self.scrollback.end_line()

    def erase_characters(self, count: int | None = None) -> None:
        x = self.cursor.x = self.column
        self._erase(x, min(count or 1, self.columns - x))
        if x + (count or 1) >= self.columns:
            self.end_line_above(self.cursor.y + 1)

    def insert_characters(self, count: int | None = None) -> None:
        self.cursor.x = self.column
        self._shift(insert_blanks, self.cursor.y, self.cursor.y, self.cursor.x, count)

    def delete_characters(self, count: int | None = None) -> None:
        self.cursor.x = self.column
        self._shift(delete_cells, self.cursor.y, self.cursor.y, self.cursor.x, count)

    def insert_columns(self, count: int = 0) -> None:
        self._shift_region(insert_blanks, self.column, count)

    def delete_columns(self, count: int = 0) -> None:
        self._shift_region(delete_cells, self.column, count)

    def scroll_right(self, count: int = 0) -> None:
        self._shift_region(insert_blanks, 0, count)

    def scroll_left(self, count: int = 0) -> None:
        self._shift_region(delete_cells, 0, count)

    def alignment_display(self) -> None:
        self.rows[:] = [("E" * self.columns, "", False)] * self.lines
        self.reset_margins()
        self.cursor_position()

    def _erase(self, x: int, count: int) -> None:
        y = self.cursor.y
        self.rows[y] = overwrite(self.rows[y], x, " " * count, self.erasing_style() * count)

    def _shift_region(self, shift: _Shift, x: int, count: int) -> None:
        if self.cursor_is_within_margins():
            self._shift(shift, *self.margins, x, count)

    def _shift(self, shift: _Shift, top: int, bottom: int, x: int, count: int | None) -> None:
        count, style = min(count or 1, self.columns - x), self.erasing_style()
        self.rows[top : bottom + 1] = [
            shift(row, x, count, style, self.columns) for row in self.rows[top : bottom + 1]
        ]
