"""Reading an emulator's text, by line number."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from agentcore_tui.terminal import modes
from agentcore_tui.terminal.cells.pen import REVERSE, Pen
from agentcore_tui.terminal.cells.rows import Position, Span
from agentcore_tui.terminal.reading.document import Document

if TYPE_CHECKING:
    from agentcore_tui.terminal.screen.screen import Screen


class Lines:
    """Scrollback and screen, as they are now.

    Lines have absolute numbers, which hold until the next resize. A position is a line and a
    column, in cells.
    """

    def __init__(self, screen: "Screen", *, stays_on_main: bool = False) -> None:
        self._screen = screen
        self._document = Document(screen)
        self._document.stays_on_main = stays_on_main

    @property
    def columns(self) -> int:
        return self._screen.columns

    @property
    def rows(self) -> int:
        return self._screen.lines

    @property
    def first_line(self) -> int:
        return self._document.first_line

    @property
    def top_line(self) -> int:
        return self._document.top_line

    @property
    def end_line(self) -> int:
        return self._document.end_line

    @property
    def is_reflowing(self) -> bool:
        """Whether older lines still have an old width. If that was wider, they show cut."""
        return self._screen.scrollback.refolding is not None

    @property
    def reflowed_from(self) -> int:
        """The first line whose number `finish_reflow` will leave unchanged."""
        return self._screen.scrollback.reflowed_from

    def finish_reflow(self) -> None:
        self._screen.scrollback.finish_reflow()

    def frozen(self) -> "Lines":
        """The text as it is now, quick to make, to be read later or by another thread."""
        frozen = Lines(self._screen.frozen(), stays_on_main=self._document.stays_on_main)
        frozen._document.reaches_back_to = self._document.reaches_back_to
        return frozen

    def runs(self, line: int) -> list[tuple[str, Pen]]:
        """Stretches of text with one pen each, exactly `columns` cells in all."""
        return self._document.runs(*self._document.row(line), self.columns, self._flip)

    def fingerprint(self, line: int) -> Hashable:
        """Return a cheap key for a line's look. Lines with equal keys have equal `runs`."""
        row, code_table = self._document.row(line)
        return row, code_table, self.columns, self._flip

    def line_text(self, line: int) -> str:
        """One row's text, without trailing blanks."""
        (cells, _, _), code_table = self._document.row(line)
        return code_table.text(cells.rstrip(" "))

    def is_wrapped(self, line: int) -> bool:
        """Whether the text of `line` carries on in the next."""
        return self._document.row(line)[0][2]

    def text_between(self, start: Position, end: Position, *, keeps_tabs: bool = False) -> str:
        return "".join(self.text_by_row(start, end, keeps_tabs=keeps_tabs))

    def text_by_row(
        self, start: Position, end: Position, *, keeps_tabs: bool = False
    ) -> Iterator[str]:
        """`text_between`, in one piece for each row."""
        return self._document.text_by_row(start, end, keeps_tabs=keeps_tabs)

    def word_at(self, position: Position) -> Span:
        from agentcore_tui.terminal.reading.words import word_at

        return word_at(self._document, position)

    def next_word(self, start: Position, *, to_end: bool, big: bool) -> Position:
        from agentcore_tui.terminal.reading.words import next_word

        return next_word(self._document, start, to_end=to_end, big=big)

    def previous_word(self, start: Position, *, big: bool) -> Position:
        from agentcore_tui.terminal.reading.words import previous_word

        return previous_word(self._document, start, big=big)

    def paragraph_at(self, line: int) -> Span:
        """The line that the program wrote, with all the rows that it wraps onto."""
        last = self._document.paragraph_end(line)
        return (self._document.paragraph_start(line), 0), (last, self.columns)

    def prompt_beside(self, line: int, *, is_older: bool) -> int | None:
        """The line of the nearest prompt before `line`, or after it."""
        if self._document.is_alternate:
            return None
        ruler, prompts = self._screen.ruler, self._screen.landmarks.prompts
        here = ruler.place_of((max(line, self._screen.scrollback.first), 0))[0]
        index = bisect_left(prompts, here) - 1 if is_older else bisect_right(prompts, here)
        found = ruler.position_of((prompts[index], 0)) if 0 <= index < len(prompts) else None
        return found[0] if found else None

    def last_output(self) -> Span | None:
        """What is left of the output of the last command that ended, on the main screen."""
        ruler, places = self._screen.ruler, self._screen.landmarks.last_output
        if not (places and (end := ruler.position_of(places[1]))):
            return None
        return ruler.position_of(places[0]) or (self._screen.scrollback.first, 0), end

    def search(
        self, text: str, lines: range | None = None, *, is_regex: bool = False
    ) -> list[Span]:
        """The matches that begin in `lines`, or anywhere, oldest first. It raises UserError for an
        expression that is bad or too slow."""
        from agentcore_tui.terminal.reading.search import search

        lines = range(self.first_line, self.end_line) if lines is None else lines
        return search(self._document, text, lines.start, lines.stop, is_regex=is_regex)

    def links(self, recent_lines: int = 2000) -> list[str]:
        """The http and https links on screen and in recent scrollback, newest first."""
        from agentcore_tui.terminal.reading.links import recent_links

        return recent_links(self._document, self.columns, recent_lines)

    def transcript(self) -> str:
        return "".join(self.transcript_pieces())

    def transcript_pieces(self) -> Iterator[str]:
        """Yield the text in small pieces, so a thread that writes it lets other threads run."""
        from agentcore_tui.terminal.reading.saving import transcript

        return transcript(self._document)

    def snapshot_pieces(self) -> Iterator[bytes]:
        from agentcore_tui.terminal.reading.saving import snapshot

        return map(str.encode, snapshot(self._document))

    @property
    def _flip(self) -> int:
        return REVERSE if self._screen.private_mode(modes.REVERSE_VIDEO) else 0


class Reader(Lines):
    """One viewer's place in an emulator's text. The emulator knows nothing of its readers."""

    def __init__(self, screen: "Screen") -> None:
        super().__init__(screen)
        self._pinned_line: int | None = None
        self._ends_below: int | None = None

    @property
    def pinned_line(self) -> int | None:
        """The top line of a view that has scrolled back, or None while it follows the output.

        While it is set on the main screen, this reader goes on reading the main screen, and keeps
        the scrollback that the program clears.
        """
        return self._pinned_line

    @pinned_line.setter
    def pinned_line(self, line: int | None) -> None:
        self._document.stays_on_main = line is not None and not self._document.is_alternate
        self._document.reaches_back_to = None if line is None else self.first_line
        self._pinned_line = line

    @property
    def is_alternate(self) -> bool:
        return self._document.is_alternate

    def remember_place(self) -> None:
        """Note the pinned line before a reflow, so that `find_place` can find its text again."""
        if self._pinned_line is not None:
            line = max(self._pinned_line, self.first_line)
            self._ends_below = self._document.line_ends_from(line)

    def find_place(self) -> None:
        if self._ends_below is not None:
            if self._document.reaches_back_to is not None:
                self._document.reaches_back_to = self._screen.scrollback.first
            self._pinned_line = self._document.line_with_ends_below(self._ends_below)
            self._ends_below = None
