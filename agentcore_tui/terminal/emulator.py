"""The one class that the rest of the program sees.

Modules that are slow to load (pyte, and patterns over much of Unicode) are imported on first use,
to keep them out of the time before the first paint.
"""

from functools import lru_cache
from typing import NamedTuple

from agentcore_tui.terminal import modes as mode
from agentcore_tui.terminal.cells.pen import Rgb
from agentcore_tui.terminal.cells.rows import Position, used_rows
from agentcore_tui.terminal.events import Event, Reply
from agentcore_tui.terminal.modes import InputModes
from agentcore_tui.terminal.reading.reader import Lines, Reader
from agentcore_tui.terminal.screen.activity import Activity

# A wide character must fit on a row.
MIN_COLUMNS = 2

_shared_modes = lru_cache(maxsize=64)(InputModes)


class Cursor(NamedTuple):
    x: int
    y: int
    visible: bool
    shape: int


class Prompt(NamedTuple):
    """The state of the shell's prompt, as told by the marks of `protocol.prompts`."""

    prompts: int
    commands: int
    is_waiting: bool
    """No command has started since the last prompt."""
    is_untouched: bool
    """Nor has anything been printed behind it."""


class Emulator(Lines):
    """An xterm with no window: bytes in; lines, modes and events out."""

    def __init__(self, columns: int, rows: int, *, scrollback: int = 10_000) -> None:
        from agentcore_tui.terminal.parser.parser import Parser
        from agentcore_tui.terminal.screen.safeguard import Safeguard
        from agentcore_tui.terminal.screen.screen import Screen

        super().__init__(Screen(max(columns, MIN_COLUMNS), max(rows, 1), max(scrollback, 0)))
        self._parser = Parser(self._screen)
        self._safeguard = Safeguard(self._screen)

    def feed(self, data: bytes) -> None:
        self._parser.feed(data)
        self._safeguard.check()

    def feed_main_screen(self, data: bytes) -> None:
        """Feed text that came before a full-screen program started. That program's screen is
        cleared, so it must not have drawn yet."""
        screen, is_behind = self._screen, self.alternate
        if is_behind:
            screen.change_private_mode(mode.ALTERNATE_SCREEN, False)
            screen.cursor.y, screen.cursor.x = screen.main_buffer.cursor_when_left
        self.feed(data)
        if is_behind:
            screen.change_private_mode(mode.ALTERNATE_SCREEN_WITH_CURSOR, True)

    def resize(self, columns: int, rows: int, *, lazily: bool = False) -> None:
        """Change the size. `lazily` leaves the older scrollback for `reflow_a_little` to fold."""
        if columns != self.columns:
            self._safeguard.forget()
        self._screen.resize(max(rows, 1), max(columns, MIN_COLUMNS), lazily=lazily)

    def reflow_a_little(self) -> bool:
        """Fold one more page, and return whether more is left.

        Nothing shows until `finish_reflow`.
        """
        refolding = self._screen.scrollback.refolding
        return bool(refolding and refolding.step())

    def reader(self) -> Reader:
        """A view of the text with a place of its own."""
        return Reader(self._screen)

    @property
    def scrollback_limit(self) -> int:
        return self._screen.scrollback.limit

    def grow_scrollback(self, lines: int, *, at_most: int) -> None:
        scrollback = self._screen.scrollback
        scrollback.raise_limit(min(scrollback.limit + lines, at_most))

    def main_screen(self) -> tuple[Lines, Position]:
        """Return a copy of the main screen's text and cursor, even behind a full-screen program."""
        screen = self._screen
        cursor = screen.main_buffer.cursor_when_left if self.alternate else self.cursor[1::-1]
        return Lines(screen.frozen(), stays_on_main=True), (cursor[0], cursor[1])

    def export_state(self, *, scrollback: bool = True) -> bytes:
        """The whole state, for `import_state` in this version of the program or a later one.

        Without `scrollback` it is quick, however many lines there are.
        """
        from agentcore_tui.terminal.state import dump

        return dump(self._screen, self._parser, self._safeguard, scrollback=scrollback)

    def import_state(self, state: bytes) -> None:
        """Become the emulator that exported `state`, size and all, or raise ValueError.

        This one keeps its colours, its kitty support, and its scrollback limit if that is greater.
        """
        from agentcore_tui.terminal.state import load

        load(state, self._screen, self._parser, self._safeguard)

    @property
    def prompts_shown(self) -> int:
        """As `prompt.prompts`, without reading the screen."""
        return self._screen.prompt_marks[0]

    @property
    def prompt(self) -> Prompt:
        prompts, commands, at = self._screen.prompt_marks
        if at is None:
            return Prompt(prompts, commands, is_waiting=False, is_untouched=False)
        cursor = self.top_line + self._screen.cursor.y, self._screen.cursor.x
        is_untouched = at == cursor and not self.text_between(at, (at[0], self.columns))
        # A command can leave the alternate screen showing, and then the prompt comes there.
        is_waiting = is_untouched or not self.alternate
        return Prompt(prompts, commands, is_waiting=is_waiting, is_untouched=is_untouched)

    @property
    def activity(self) -> Activity:
        return self._screen.activity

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

    def take_events(self) -> list[Event]:
        return self._screen.events.take()

    def set_default_colors(
        self, foreground: Rgb, background: Rgb, palette: tuple[tuple[int, Rgb], ...] = ()
    ) -> Reply | None:
        """Set the colours that queries are answered with.

        Returns a report to send if the theme changed and the program asked to hear of that.
        """
        screen, before = self._screen, self._screen.colors.theme_report
        screen.colors = screen.colors._replace(
            foreground=foreground, background=background, palette=palette
        )
        is_news = screen.colors.theme_report != before and self._is_set(mode.THEME_REPORTS)
        return Reply(screen.colors.theme_report.encode()) if is_news else None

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
            theme_reports=self._is_set(mode.THEME_REPORTS),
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
            (mode.THEME_REPORTS, modes.theme_reports),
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
        """Drop any half-parsed sequence. Call it when bytes were lost."""
        self._parser.resynchronise()
        self.end_synchronized()

    def mark_gap(self, text: str) -> None:
        """End the current line, and add one that says `text` and that no redrawing can wipe."""
        self._safeguard.mark_gap("".join(filter(str.isprintable, text)))

    def erase_text(self) -> None:
        """Blank both screens, and leave the cursor, the modes and the scrollback as they are."""
        self._safeguard.forget()
        self._screen.erase_both_screens()

    def begin_repaint(self) -> None:
        """Protect the text on screen from the redraw that the program is about to be asked for."""
        self._safeguard.begin_repaint()

    def end_repaint(self) -> None:
        self._safeguard.end_repaint()

    def start_over(self, marker: str) -> None:
        """Reset for a new shell, keeping the old one's text above a `marker` line."""
        screen = self._screen
        old_rows = used_rows(screen.main_buffer.rows)
        if screen.alternate:
            old_rows += used_rows(screen.rows)
        self._safeguard.forget()
        screen.start_over(old_rows, "".join(filter(str.isprintable, marker)))
        self._parser.resynchronise()

    def _is_set(self, number: int) -> bool:
        return bool(self._screen.private_mode(number))
