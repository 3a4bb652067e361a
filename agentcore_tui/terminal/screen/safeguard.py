"""Text that must outlast a program's redrawing: gap markers, and output under a repaint."""

from collections.abc import Iterable
from dataclasses import dataclass

from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.pen import REVERSE
from agentcore_tui.terminal.cells.rows import BLANK_ROW, DEFAULT_STYLE, Row, is_blank
from agentcore_tui.terminal.cells.widths import measure
from agentcore_tui.terminal.history.reflow import fold
from agentcore_tui.terminal.screen.screen import Screen

_MOST_WATCHED_MARKERS = 16


@dataclass
class _Marker:
    text: str
    cells: set[str]
    """Those of each of its rows."""
    on_screen_at: int
    """The end of the scrollback when the marker was last seen whole on the screen."""


@dataclass(frozen=True)
class GuardedLine:
    number: int
    cells: str
    styles: str
    code_table: CodeTable


class Safeguard:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._markers: list[_Marker] = []
        self.line: GuardedLine | None = None

    @property
    def markers(self) -> tuple[tuple[str, int], ...]:
        """The text and `on_screen_at` of each gap marker that is still guarded."""
        return tuple((marker.text, marker.on_screen_at) for marker in self._markers)

    def guard(self, markers: Iterable[tuple[str, int]], line: GuardedLine | None) -> None:
        """Take over the `markers` and `line` of another safeguard."""
        self._markers = [
            _Marker(text, {row[0] for row in self._marker_rows(text)}, on_screen_at)
            for text, on_screen_at in markers
        ]
        self.line = line

    def mark_gap(self, text: str) -> None:
        """Put a line of our own under the main screen's text, and the cursor under that."""
        screen, buffer = self._screen, self._screen.main_buffer
        y = buffer.cursor_when_left[0] if screen.alternate else screen.cursor.y
        used = [index + 1 for index, row in enumerate(buffer.rows) if not is_blank(row)]
        y = max([y, *used])
        if y:
            buffer.rows[y - 1] = (*buffer.rows[y - 1][:2], False)
        rows, end_before = self._marker_rows(text), screen.scrollback.end
        y = self._insert(y, [*rows, BLANK_ROW], y + len(rows))
        if screen.alternate:
            buffer.cursor_when_left = y, 0
            buffer.saved_cursor = buffer.saved_cursor._replace(position=(y, 0))
        else:
            screen.cursor.y, screen.cursor.x = y, 0
        marker = _Marker(text, {row[0] for row in rows}, end_before)
        self._markers = [*self._markers[-_MOST_WATCHED_MARKERS:], marker]
        self.line = None

    def begin_repaint(self) -> None:
        self._screen.scrollback.ignores_clearing = True
        self.line = None if self._screen.alternate else self._cursor_line()

    def end_repaint(self) -> None:
        self._screen.scrollback.ignores_clearing = False
        self.line = None

    def forget(self) -> None:
        """Stop protecting anything. Call it when the rows have been laid out anew."""
        self._markers, self.line = [], None

    def check(self) -> None:
        """Put back whatever the latest output has wiped."""
        if self._markers:
            self._markers = [marker for marker in self._markers if self._keep(marker)]
        if self.line and not self._screen.alternate:
            self._keep_line(self.line)

    def _keep(self, marker: _Marker) -> bool:
        """Put a wiped marker in the scrollback. Return whether it is still on screen to protect."""
        scrollback = self._screen.scrollback
        gone = marker.cells - {row[0] for row in self._screen.main_buffer.rows}
        if not gone:
            marker.on_screen_at = scrollback.end
            return True
        if marker.on_screen_at < scrollback.first:
            return False
        sheets = scrollback.sheets(marker.on_screen_at)
        if gone - {row[0] for rows, _ in sheets for row in rows}:
            scrollback.end_line()
            scrollback.recent += self._marker_rows(marker.text)
            return False
        return gone != marker.cells

    def _keep_line(self, old: GuardedLine) -> None:
        """Restore output that a redrawn prompt has overwritten.

        A shell redraws its prompt from the first column, over output with no final newline.
        """
        screen, new = self._screen, self._cursor_line()
        before = old.code_table.text(old.cells).rstrip(" ")
        after = screen.code_table.text(new.cells).rstrip(" ")
        if new.number != old.number or not after or after == before or not before.endswith(after):
            return
        length = len(old.cells.rstrip(" ")) - len(new.cells.rstrip(" "))
        wiped = screen.code_table.adopt(
            (old.cells[:length], old.styles[:length], False), old.code_table
        )
        rows = fold(wiped[0], wiped[1], screen.columns)
        y = new.number - screen.scrollback.end
        screen.cursor.y = self._insert(y, rows, screen.cursor.y + len(rows))
        self.line = None

    def _cursor_line(self) -> GuardedLine:
        screen = self._screen
        first = last = screen.cursor.y
        while first and screen.rows[first - 1][2]:
            first -= 1
        rows = screen.rows[first : last + 1]
        return GuardedLine(
            screen.scrollback.end + first,
            "".join(cells for cells, _, _ in rows),
            "".join(styles.ljust(len(cells), DEFAULT_STYLE) for cells, styles, _ in rows),
            screen.code_table,
        )

    def _marker_rows(self, text: str) -> list[Row]:
        cells = measure(text)
        return fold(cells, self._screen.code_table.pens[REVERSE] * len(cells), self._screen.columns)

    def _insert(self, y: int, inserted: list[Row], cursor_y: int) -> int:
        """Add rows to the main screen, scrolling if need be. Gives where `cursor_y` is then."""
        screen, rows = self._screen, self._screen.main_buffer.rows
        rows[y:y] = inserted
        while len(rows) > max(screen.lines, cursor_y + 1) and is_blank(rows[-1]):
            rows.pop()
        excess = len(rows) - screen.lines
        screen.scrollback.recent += rows[:excess]
        del rows[:excess]
        return max(cursor_y - excess, 0)
