"""The one class that the rest of the program sees.

Modules that are slow to load (pyte, and patterns over much of Unicode) are imported on first use,
to keep them out of the time before the first paint.
"""

from functools import lru_cache
from typing import NamedTuple

from . import modes as mode
from .document import Document
from .events import Event
from .modes import InputModes
from .pen import REVERSE, Pen, Rgb
from .rows import Position, Row, used_rows
from .snapshot import snapshot

# A wide character must fit on a row.
MIN_COLUMNS = 2

_shared_modes = lru_cache(maxsize=64)(InputModes)


class Cursor(NamedTuple):
    x: int
    y: int
    visible: bool
    shape: int


class Emulator:
    """An xterm with no window: bytes in; rows, modes and events out.

    Lines have absolute numbers, which hold until the next `resize`. A position is a line and a
    column, in cells.
    """

    def __init__(self, columns: int, rows: int, *, scrollback: int = 10_000) -> None:
        from .safeguard import Safeguard
        from .screen import Screen
        from .stream import Stream

        self._screen = Screen(max(columns, MIN_COLUMNS), max(rows, 1), max(scrollback, 0))
        self._stream = Stream(self._screen)
        self._document = Document(self._screen)
        self._safeguard = Safeguard(self._screen)
        self._painted_rows: list[Row] = []
        self._painted_with: object = None
        self._pinned_line: int | None = None

    def feed(self, data: bytes) -> None:
        self._stream.feed(data)
        self._safeguard.check()

    def resize(self, columns: int, rows: int) -> None:
        document, pinned = self._document, self._pinned_line
        reflows = pinned is not None and columns != self.columns
        ends = document.line_ends_from(max(pinned or 0, self.first_line)) if reflows else 0
        if columns != self.columns:
            self._safeguard.forget()
        self._screen.resize(max(rows, 1), max(columns, MIN_COLUMNS))
        if reflows:
            self._pinned_line = document.line_with_ends_below(ends)

    @property
    def pinned_line(self) -> int | None:
        """A reader's place. It follows its text through a reflow, and while it is set on the main
        screen, numbered lines stay those of the main screen."""
        return self._pinned_line

    @pinned_line.setter
    def pinned_line(self, line: int | None) -> None:
        self._document.stays_on_main = line is not None and not self._document.is_alternate
        self._document.reaches_back_to = None if line is None else self.first_line
        self._pinned_line = line

    @property
    def lines_are_alternate(self) -> bool:
        return self._document.is_alternate

    @property
    def columns(self) -> int:
        return self._screen.columns

    @property
    def rows(self) -> int:
        return self._screen.lines

    @property
    def display(self) -> list[str]:
        return self._screen.display

    @property
    def title(self) -> str:
        return self._screen.title

    @property
    def working_directory(self) -> str | None:
        """The remote path last announced with OSC 7."""
        return self._screen.working_directory

    @property
    def cursor(self) -> Cursor:
        screen = self._screen
        visible = self._is_set(mode.CURSOR_VISIBLE)
        return Cursor(screen.column, screen.cursor.y, visible, screen.cursor_shape)

    @property
    def alternate(self) -> bool:
        return self._screen.alternate

    @property
    def synchronized(self) -> bool:
        """Whether the program is in the middle of a frame. The caller applies a time-out."""
        return self._is_set(mode.SYNCHRONIZED_OUTPUT)

    def end_synchronized(self) -> None:
        self._screen.reset_private_modes(mode.SYNCHRONIZED_OUTPUT)

    def take_dirty(self) -> set[int]:
        """The visible rows that differ from what they were at the last call."""
        screen, painted = self._screen, self._painted_rows
        context = (screen.legend, screen.columns, screen.lines, self._is_set(mode.REVERSE_VIDEO))
        is_comparable = context == self._painted_with
        self._painted_rows, self._painted_with = list(screen.rows), context
        return {y for y, row in enumerate(screen.rows) if not is_comparable or row != painted[y]}

    def take_events(self) -> list[Event]:
        return self._screen.events.take()

    def set_default_colors(self, foreground: Rgb, background: Rgb) -> None:
        """What to tell a program that asks."""
        self._screen.default_foreground = foreground
        self._screen.default_background = background

    @property
    def kitty_supported(self) -> bool:
        """Whether the outer terminal can encode keys by the kitty keyboard protocol."""
        return self._screen.kitty_supported

    @kitty_supported.setter
    def kitty_supported(self, supported: bool) -> None:
        self._screen.kitty_supported = supported

    @property
    def modes(self) -> InputModes:
        screen = self._screen
        return _shared_modes(
            application_cursor=self._is_set(mode.APPLICATION_CURSOR),
            application_keypad=self._is_set(mode.APPLICATION_KEYPAD),
            bracketed_paste=self._is_set(mode.BRACKETED_PASTE),
            focus_reports=self._is_set(mode.FOCUS_REPORTS),
            mouse_tracking=screen.mouse_tracking,
            mouse_encoding=screen.mouse_encoding,
            alternate_scroll=self._is_set(mode.ALTERNATE_SCROLL),
            kitty_flags=screen.shown.kitty_flags.current if screen.kitty_supported else 0,
            modify_other_keys=screen.modify_other_keys,
            alternate_screen=screen.alternate,
            cursor_visible=self._is_set(mode.CURSOR_VISIBLE),
            cursor_shape=screen.cursor_shape,
        )

    def restore_modes(self, modes: InputModes) -> None:
        """Take up the modes that a program set before this emulator existed."""
        screen = self._screen
        if modes.alternate_screen != screen.alternate:
            screen.change_private_mode(mode.ALTERNATE_SCREEN_WITH_CURSOR, modes.alternate_screen)
        for number, on in (
            (mode.APPLICATION_CURSOR, modes.application_cursor),
            (mode.APPLICATION_KEYPAD, modes.application_keypad),
            (mode.BRACKETED_PASTE, modes.bracketed_paste),
            (mode.FOCUS_REPORTS, modes.focus_reports),
            (mode.ALTERNATE_SCROLL, modes.alternate_scroll),
            (mode.CURSOR_VISIBLE, modes.cursor_visible),
        ):
            screen.change_private_mode(number, on)
        screen.mouse_tracking = modes.mouse_tracking
        screen.mouse_encoding = modes.mouse_encoding
        screen.modify_other_keys = modes.modify_other_keys
        screen.set_cursor_shape(modes.cursor_shape)
        screen.change_kitty_flags(modes.kitty_flags)

    def resynchronise(self) -> None:
        """Bytes were lost: forget whatever they would have finished."""
        self._stream.resynchronise()
        self.end_synchronized()

    def mark_gap(self, text: str) -> None:
        """End the current line, and add one that says `text` and that no redrawing can wipe."""
        self._safeguard.mark_gap("".join(filter(str.isprintable, text)))

    def begin_repaint(self) -> None:
        """The program is being made to draw again, which must not cost what it had printed."""
        self._safeguard.begin_repaint()

    def end_repaint(self) -> None:
        self._safeguard.end_repaint()

    def start_over(self, marker: str) -> None:
        """The shell is gone: keep its text above `marker` and reset everything else."""
        screen = self._screen
        old_rows = used_rows(screen.main_buffer.rows)
        if screen.alternate:
            old_rows += used_rows(screen.rows)
        self._safeguard.forget()
        screen.start_over(old_rows, "".join(filter(str.isprintable, marker)))
        self._stream.resynchronise()

    @property
    def first_line(self) -> int:
        return self._document.first_line

    @property
    def top_line(self) -> int:
        return self._document.top_line

    def runs(self, line: int) -> list[tuple[str, Pen]]:
        """Stretches of text with one pen each, exactly `columns` cells in all."""
        flip = REVERSE if self._is_set(mode.REVERSE_VIDEO) else 0
        return self._document.runs(*self._document.row(line), self.columns, flip)

    def line_text(self, line: int) -> str:
        """One row's text, without trailing blanks."""
        (cells, _, _), legend = self._document.row(line)
        return legend.text(cells.rstrip(" "))

    def is_wrapped(self, line: int) -> bool:
        """Whether the text of `line` carries on in the next."""
        return self._document.row(line)[0][2]

    def text_between(self, start: Position, end: Position) -> str:
        return self._document.text_between(start, end)

    def word_at(self, position: Position) -> tuple[Position, Position]:
        from .search import word_at

        return word_at(self._document, position)

    def search(self, text: str) -> list[tuple[Position, Position]]:
        """Oldest first. Case matters only if `text` has a capital letter."""
        from .search import search

        return search(self._document, text)

    def links(self, recent_lines: int = 2000) -> list[str]:
        """The http and https links on screen and in recent scrollback, newest first."""
        from .links import recent_links

        return recent_links(self._document, self.columns, recent_lines)

    def transcript(self) -> str:
        return "".join(f"{each.text.rstrip(' ')}\n" for each in self._document.everything())

    def snapshot(self) -> bytes:
        return snapshot(self._document)

    def _is_set(self, number: int) -> bool:
        return bool(self._screen.private_mode(number))
