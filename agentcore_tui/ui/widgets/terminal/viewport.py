"""The part of a shell's text that is in view, and what is selected or found in it."""

from bisect import bisect_left
from typing import NamedTuple

from agentcore_tui.terminal import Emulator, Position

Stretch = tuple[Position, Position]


class Highlight(NamedTuple):
    start: int
    end: int
    role: str


class Viewport:
    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self.reader = emulator.reader()
        self.leave()

    def leave(self) -> None:
        """Go back to following the output."""
        self.reader.pinned_line = None
        self._shape = self._current_shape()
        self.cursor: Position | None = None
        """Set while the keyboard moves about the text instead of going to the shell."""
        self.anchor: Stretch | None = None
        self.selection: Stretch | None = None
        self.query = ""
        self.matches: list[Stretch] = []
        self.current_match = 0

    def _current_shape(self) -> tuple[int, bool]:
        return self.reader.columns, self.reader.is_alternate

    @property
    def is_plain(self) -> bool:
        return self.reader.pinned_line is None and not self.selection and not self.cursor

    @property
    def top(self) -> int:
        reader = self.reader
        if self.reader.pinned_line is None:
            return reader.top_line
        return max(reader.first_line, min(self.reader.pinned_line, reader.top_line))

    def follow_renumbering(self) -> None:
        """A reflow or a change of screen gives every line a new number."""
        if self._shape == self._current_shape():
            return
        self._shape = self._current_shape()
        self.anchor = self.selection = None
        if self.cursor:
            self.cursor = self.top, 0
        if self.query:
            self.matches = self.reader.search(self.query)
            self.current_match = min(self.current_match, len(self.matches) - 1)

    @property
    def lines_below(self) -> int:
        return self.reader.top_line - self.top

    @property
    def is_scrolled(self) -> bool:
        return self.reader.pinned_line is not None

    @property
    def cursor_in_view(self) -> tuple[int, int] | None:
        own = self._emulator.cursor
        line, column = self.cursor or (self.reader.top_line + own.y, own.x)
        shows = (self.cursor or own.visible) and 0 <= line - self.top < self.reader.rows
        return (column, line - self.top) if shows else None

    def scroll(self, lines: int) -> None:
        top = max(self.reader.first_line, min(self.top + lines, self.reader.top_line))
        self.reader.pinned_line = None if top == self.reader.top_line and not self.cursor else top
        if self.cursor:
            line = max(top, min(self.cursor[0], top + self.reader.rows - 1))
            self.move_to((line, self.cursor[1]))

    def hold_still(self) -> None:
        self.reader.pinned_line = self.top

    def start_browsing(self) -> None:
        self.hold_still()
        own = self._emulator.cursor
        line = min(self.reader.top_line + own.y, self.top + self.reader.rows - 1)
        self.cursor = self.cursor or (line, own.x)

    def move_to(self, position: Position) -> None:
        line, column = self.cursor = self._clamped(position)
        self.reader.pinned_line = max(min(self.top, line), line - self.reader.rows + 1)
        self.extend_selection(((line, column), (line, column + 1)))

    def _clamped(self, position: Position) -> Position:
        reader = self.reader
        line = max(reader.first_line, min(position[0], reader.top_line + reader.rows - 1))
        return line, max(0, min(position[1], reader.columns - 1))

    def whole_line(self, line: int) -> Stretch:
        return (line, 0), (line, self.reader.columns)

    def extend_selection(self, reach: Stretch) -> None:
        if self.anchor:
            if self.anchor == self.whole_line(self.anchor[0][0]):
                reach = self.whole_line(reach[0][0])
            self.selection = min(self.anchor[0], reach[0]), max(self.anchor[1], reach[1])

    @property
    def selected_text(self) -> str:
        return self.reader.text_between(*self.selection) if self.selection else ""

    def find(self, query: str) -> bool:
        """Go to the latest match, if there is one."""
        matches = self.reader.search(query)
        if matches:
            self.query = query
            self._show_match(len(matches) - 1, matches)
        else:
            self.query, self.matches = "", []
        return bool(matches)

    def step_match(self, direction: int) -> None:
        """Searches again, because output may have come or scrolled away since."""
        matches = self.reader.search(self.query) if self.query else []
        if matches and self.cursor:
            index = bisect_left(matches, self.cursor, key=lambda match: match[0])
            on_one = index < len(matches) and matches[index][0] == self.cursor
            self._show_match(
                (index + (direction if on_one else min(direction, 0))) % len(matches), matches
            )

    def _show_match(self, index: int, matches: list[Stretch]) -> None:
        self.matches, self.current_match = matches, index
        start = matches[index][0]
        if not 0 <= start[0] - self.top < self.reader.rows:
            self.reader.pinned_line = start[0] - self.reader.rows // 2
        self.move_to(start)

    def highlights(self, line: int) -> list[Highlight]:
        if not self.matches and not self.selection:
            return []
        stretches = []
        index = bisect_left(self.matches, line, key=lambda match: match[1][0])
        while index < len(self.matches) and self.matches[index][0][0] <= line:
            role = "current-match" if index == self.current_match else "match"
            stretches.append((self.matches[index], role))
            index += 1
        if self.selection:
            stretches.append((self.selection, "selection"))
        return [
            Highlight(
                start[1] if start[0] == line else 0,
                end[1] if end[0] == line else self.reader.columns,
                role,
            )
            for (start, end), role in stretches
            if start[0] <= line <= end[0]
        ]
