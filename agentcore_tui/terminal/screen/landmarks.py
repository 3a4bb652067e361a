"""Where the prompts and the last command's output are, in a form that survives a reflow."""

from typing import NamedTuple

from agentcore_tui.terminal.cells.rows import Position, Row
from agentcore_tui.terminal.history.reflow import start_of_line
from agentcore_tui.terminal.history.scrollback import Scrollback

Place = tuple[int, int]
"""The number of one of the program's own lines, however it is folded, and a cell of that."""

MOST_PROMPTS = 2000


class Landmarks(NamedTuple):
    anchor: tuple[int, int] = (0, 0)
    """A row's line number, and the number that it has as a `Place`. Others count from it."""
    prompts: tuple[int, ...] = ()
    input_from: Place | None = None
    output_from: Place | None = None
    last_output: tuple[Place, Place] | None = None


class Ruler:
    """Converts between positions on the main screen, as it is now, and places."""

    def __init__(
        self, scrollback: Scrollback, rows: list[Row], columns: int, anchor: tuple[int, int]
    ) -> None:
        self._scrollback = scrollback
        self._rows = rows
        self._columns = columns
        self._line, self._number = anchor
        if self._line < scrollback.first:  # It has gone, and so has all that came before it.
            self._line, self._number = scrollback.first, self._number + 1

    def place_of(self, position: Position) -> Place:
        line, column = position
        if line >= self._line:
            number = self._number + self._wraps(self._line, line).count(0)
        else:
            number = self._number - self._wraps(line, self._line).count(0)
        on_screen = self._wraps(self._scrollback.end, line)
        return number, column + self._columns * (len(on_screen) - on_screen.rfind(0) - 1)

    def position_of(self, place: Place) -> Position | None:
        """Return None if it is no longer in the text."""
        first, end = self._scrollback.first, self._scrollback.end + len(self._rows)
        ends_below = self.place_of((end, 0))[0] - place[0]
        near = max(self._scrollback.end, first)
        wraps = self._wraps(near, end)
        if wraps.count(0) <= ends_below:
            near, wraps = first, self._wraps(first, end)
        if not 0 <= ends_below <= wraps.count(0):
            return None
        rows, column = divmod(place[1], self._columns)
        return near + start_of_line(wraps, ends_below) + rows, column

    def _wraps(self, start: int, end: int) -> bytes:
        top = self._scrollback.end
        above = self._scrollback.wraps(start) if start < top else b""
        on_screen = bytes(row[2] for row in self._rows[max(start - top, 0) : max(end - top, 0)])
        return (above + on_screen)[: max(end - start, 0)]
