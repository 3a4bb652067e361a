"""The visible rows, with the cursor's movements and scrolling.

As in pyte, the cursor's column equals the width when the next character is due to wrap.
"""

import pyte
from pyte.modes import DECAWM, DECOM, LNM
from pyte.screens import Margins

from agentcore_tui.terminal import modes
from agentcore_tui.terminal.cells.pen import BACKGROUND
from agentcore_tui.terminal.cells.rows import BLANK_ROW, DEFAULT_STYLE, TAB_STYLES, Row
from agentcore_tui.terminal.history.page import PAGE_ROWS
from agentcore_tui.terminal.history.scrollback import Scrollback

TAB_WIDTH = 8


def private(mode: int) -> int:
    """A DEC private mode as pyte keeps it, apart from the ANSI mode of the same number."""
    return mode << 5


class Grid(pyte.Screen):
    """The screen's rows and cursor movement.

    `rows` replaces pyte's `buffer`, which has an object for every cell.
    """

    rows: list[Row]
    margins: Margins
    pen: int
    alternate: bool

    def __init__(self, columns: int, lines: int, scrollback: Scrollback) -> None:
        self.scrollback = scrollback
        self.code_table = scrollback.code_table
        super().__init__(columns, lines)
        self.reset_margins()

    @property
    def column(self) -> int:
        return min(self.cursor.x, self.columns - 1)

    def erasing_style(self) -> str:
        """The style of erased cells: the pen's background and nothing else."""
        return self.code_table.pens[self.pen & BACKGROUND]

    def blank_row(self) -> Row:
        if self.pen & BACKGROUND:
            return " " * self.columns, self.erasing_style() * self.columns, False
        return BLANK_ROW

    def reset_margins(self) -> None:
        self.margins = Margins(0, self.lines - 1)

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        top, bottom = top or 1, min(bottom or self.lines, self.lines)
        if top < bottom:
            self.margins = Margins(top - 1, bottom - 1)
            self.cursor_position()

    def cursor_position(self, line: int | None = None, column: int | None = None) -> None:
        cursor = self.cursor
        y = line - 1 if line else 0
        x = column - 1 if column else 0
        cursor.x = x if x < self.columns else self.columns - 1
        if DECOM in self.mode:
            cursor.y = min(y + self.margins.top, self.margins.bottom)
        else:
            cursor.y = y if y < self.lines else self.lines - 1

    def cursor_to_line(self, line: int | None = None) -> None:
        self.cursor_position(line, self.cursor.x + 1)

    def cursor_up(self, count: int | None = None) -> None:
        cursor, top = self.cursor, self.margins.top
        cursor.y = max(cursor.y - (count or 1), top if cursor.y >= top else 0)
        if cursor.x == self.columns:
            cursor.x -= 1

    def cursor_down(self, count: int | None = None) -> None:
        cursor, bottom = self.cursor, self.margins.bottom
        cursor.y = min(cursor.y + (count or 1), bottom if cursor.y <= bottom else self.lines - 1)
        if cursor.x == self.columns:
            cursor.x -= 1

    def cursor_forward(self, count: int | None = None) -> None:
        x = self.cursor.x + (count or 1)
        self.cursor.x = x if x < self.columns else self.columns - 1

    def line_position_forward(self, count: int = 0) -> None:
        """Move the cursor down. Unlike `cursor_down`, it passes the margins outside origin mode."""
        self.cursor.x = self.column
        self.cursor.y += count or 1
        self.ensure_vbounds()

    def cursor_back(self, count: int | None = None) -> None:
        crosses_any_line = private(modes.EXTENDED_REVERSE_WRAP) in self.mode
        wraps = crosses_any_line or private(modes.REVERSE_WRAP) in self.mode
        if not wraps or DECAWM not in self.mode:
            super().cursor_back(count)
            return
        cursor, (top, bottom) = self.cursor, self.margins
        x = cursor.x - min(count or 1, self.columns * self.lines)
        while x < 0 and (crosses_any_line or (cursor.y > top and self.rows[cursor.y - 1][2])):
            cursor.y = bottom if cursor.y in (top, 0) else cursor.y - 1
            x += self.columns
        cursor.x = max(x, 0)

    def set_tab_stop(self) -> None:
        self.tabstops.add(self.column)

    def tab(self, count: int = 0) -> None:
        x, last = self.cursor.x, self.columns - 1
        count = count or 1
        while count and x < last:
            x += 1
            count -= x in self.tabstops
        self.cursor.x = x

    def write_tab(self) -> None:
        """Move to the next tab stop, and remember the tab so that it can be copied as one."""
        start, y = self.cursor.x, self.cursor.y
        self.tab()
        (cells, styles, wrapped), end = self.rows[y], self.cursor.x
        # A full-screen program sends tabs only to move the cursor.
        is_text = len(cells) <= start and not self.alternate
        if is_text and 0 < end - start <= len(TAB_STYLES):
            styles = styles[:start].ljust(start, DEFAULT_STYLE) + TAB_STYLES[start - end :]
            self.rows[y] = cells.ljust(end), styles, wrapped

    def tab_back(self, count: int = 0) -> None:
        x = self.column
        count = count or 1
        while count and x > 0:
            x -= 1
            count -= x in self.tabstops
        self.cursor.x = x

    def index(self) -> None:
        x = self.column
        self.next_line()
        self.cursor.x = x

    def linefeed(self) -> None:
        if LNM in self.mode:
            self.next_line()
        else:
            self.index()

    def next_line(self) -> None:
        cursor = self.cursor
        cursor.x = 0
        top, bottom = self.margins
        if cursor.y == bottom:
            rows = self.rows
            lost = rows.pop(top)
            rows.insert(bottom, self.blank_row() if self.pen else BLANK_ROW)
            if not (top or self.alternate):
                self.scrollback.recent.append(lost)
        elif cursor.y < self.lines - 1:
            cursor.y += 1

    def reverse_index(self) -> None:
        if self.cursor.y == self.margins.top:
            self.scroll_down()
            self.cursor.x = self.column
        else:
            self.cursor_up()

    def scroll_up(self, count: int = 0) -> None:
        top = self.margins.top
        lost = self._pull_rows_up(top, count or 1)
        if not top:
            self.keep_in_scrollback(lost)

    def scroll_down(self, count: int = 0) -> None:
        self._push_rows_down(self.margins.top, count or 1)

    def insert_lines(self, count: int | None = None) -> None:
        if self.cursor_is_within_margins():
            self._push_rows_down(self.cursor.y, count or 1)
            self.cursor.x = 0

    def delete_lines(self, count: int | None = None) -> None:
        if self.cursor_is_within_margins():
            self._pull_rows_up(self.cursor.y, count or 1)
            self.end_line_above(self.cursor.y)
            self.cursor.x = 0

    def cursor_is_within_margins(self) -> bool:
        return self.margins.top <= self.cursor.y <= self.margins.bottom

    def keep_in_scrollback(self, rows: list[Row]) -> None:
        if not self.alternate:
            self.scrollback.recent += rows
            if len(self.scrollback.recent) >= 16 * PAGE_ROWS:
                self.scrollback.pack()

    def end_line_above(self, y: int) -> None:
        """Mark the row above `y` as not wrapped, once row `y` has been replaced."""
        if y and self.rows[y - 1][2]:
            cells, styles, _ = self.rows[y - 1]
            self.rows[y - 1] = (cells, styles, False)

    def _pull_rows_up(self, top: int, count: int) -> list[Row]:
        end = self.margins.bottom + 1
        lost = self.rows[top : min(top + count, end)]
        self.rows[end:end] = [self.blank_row()] * len(lost)
        del self.rows[top : top + len(lost)]
        return lost

    def _push_rows_down(self, top: int, count: int) -> None:
        end = self.margins.bottom + 1
        count = min(count, end - top)
        del self.rows[end - count : end]
        self.rows[top:top] = [self.blank_row()] * count
        self.end_line_above(top)
        self.end_line_above(end)
