"""The part of a shell's text that is in view, and what is selected or found in it."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from agentcore_tui.errors import UserError
from agentcore_tui.shell import Subscriber
from agentcore_tui.terminal import Emulator, Position

Stretch = tuple[Position, Position]


class Highlight(NamedTuple):
    start: int
    end: int
    role: str


class Query(NamedTuple):
    text: str
    is_regex: bool = False


class Viewport(Subscriber):
    """One view's scroll position, selection and search in a shell's text.

    It subscribes to the shell, so it keeps its place through a reflow even while out of view.
    """

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self.reader = emulator.reader()
        self._is_renumbered = False
        self._bookmark: Viewport | None = None
        self.leave()

    def leave(self) -> None:
        """Go back to following the output."""
        self.reader.pinned_line = None
        self._is_alternate = self.reader.is_alternate
        self.cursor: Position | None = None
        """Set while the keyboard moves about the text instead of going to the shell."""
        self.anchor: Stretch | None = None
        self.selection: Stretch | None = None
        self.query: Query | None = None
        self.match: Stretch | None = None

    def set_bookmark(self) -> None:
        self._bookmark = Viewport(self._emulator)
        self._bookmark._copy_place(self)

    def return_to_bookmark(self) -> None:
        if self._bookmark:
            self._copy_place(self._bookmark)

    def _copy_place(self, other: "Viewport") -> None:
        self.reader.pinned_line = other.reader.pinned_line
        self.cursor, self.query, self.match = other.cursor, other.query, None

    @property
    def is_plain(self) -> bool:
        return self.reader.pinned_line is None and not self.selection and not self.cursor

    @property
    def top(self) -> int:
        reader = self.reader
        if self.reader.pinned_line is None:
            return reader.top_line
        return max(reader.first_line, min(self.reader.pinned_line, reader.top_line))

    def follow_screen_switch(self) -> bool:
        """Forget positions if the reader has moved to the other screen, and return whether so."""
        if self._is_alternate == self.reader.is_alternate:
            return False
        self._is_alternate = self.reader.is_alternate
        self._forget_positions()
        return True

    def before_renumbering(self, up_to: int) -> None:
        marked = [stretch[0][0] for stretch in (self.selection, self.match) if stretch]
        self._is_renumbered = min([self.top, *marked]) < up_to
        if self.top < up_to:
            self.reader.remember_place()
        if self._bookmark:
            self._bookmark.before_renumbering(up_to)

    def renumbered(self) -> None:
        self.reader.find_place()
        if self._is_renumbered:
            self._forget_positions()
        if self._bookmark:
            self._bookmark.renumbered()

    def _forget_positions(self) -> None:
        self.anchor = self.selection = self.match = None
        if self.cursor:
            self.cursor = self.top, 0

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

    def selected_rows(self) -> Iterator[str]:
        """The selection's text as it is now, whatever happens while it is being read."""
        if not self.selection:
            return iter(())
        return self.reader.frozen().text_by_row(*self.selection, keeps_tabs=True)

    def matches(self, query: Query, lines: range) -> list[Stretch]:
        return self.reader.search(query.text, lines, is_regex=query.is_regex)

    def show_match(self, query: Query, match: Stretch) -> None:
        self.query, self.match = query, match
        if not 0 <= match[0][0] - self.top < self.reader.rows:
            self.reader.pinned_line = match[0][0] - self.reader.rows // 2
        self.move_to(match[0])

    def highlights(self) -> dict[int, list[Highlight]]:
        """Return the selection and the matches that are in view, by line."""
        if not (self.query or self.selection):
            return {}
        lines, stretches = range(self.top, self.top + self.reader.rows), []
        with contextlib.suppress(UserError):  # Too slow on this text, as the next search will say.
            for match in self.matches(self.query, lines) if self.query else []:
                stretches.append((match, "current-match" if match == self.match else "match"))
        if self.selection:
            stretches.append((self.selection, "selection"))
        found: dict[int, list[Highlight]] = {}
        for (start, end), role in stretches:
            for line in range(max(start[0], lines.start), min(end[0] + 1, lines.stop)):
                left = start[1] if start[0] == line else 0
                right = end[1] if end[0] == line else self.reader.columns
                found.setdefault(line, []).append(Highlight(left, right, role))
        return found
