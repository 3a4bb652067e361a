"""The terminal's whole state: the grid, its modes, the alternate screen and resizing."""

from copy import copy
from typing import Any, NamedTuple

from pyte.modes import DECAWM, DECOM, DECTCEM, IRM, LNM

from agentcore_tui.terminal import modes
from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.pen import ALL_BUT_LINK, REVERSE
from agentcore_tui.terminal.cells.rows import BLANK_ROW, Position, Row, crop, is_blank
from agentcore_tui.terminal.events import Bell, EventQueue
from agentcore_tui.terminal.history.page import PAGE_ROWS
from agentcore_tui.terminal.history.reflow import reflow_with_cursor
from agentcore_tui.terminal.history.scrollback import Scrollback
from agentcore_tui.terminal.screen.activity import Activity
from agentcore_tui.terminal.screen.charsets import DEFAULT_CHARSETS, Charsets
from agentcore_tui.terminal.screen.colors import Colors
from agentcore_tui.terminal.screen.grid import TAB_WIDTH, private
from agentcore_tui.terminal.screen.hyperlinks import Hyperlinks
from agentcore_tui.terminal.screen.keyboard import KittyFlags
from agentcore_tui.terminal.screen.landmarks import Landmarks, Place, Ruler
from agentcore_tui.terminal.screen.writing import WritingGrid

CODE_TABLE_GROWTH = 8192
MAX_SAVED_TITLES = 10

ANSI_MODES = (IRM, LNM)
SWITCHES = frozenset(
    (
        modes.APPLICATION_CURSOR,
        modes.REVERSE_VIDEO,
        modes.AUTOWRAP,
        modes.CURSOR_VISIBLE,
        modes.ALLOW_COLUMNS_132,
        modes.REVERSE_WRAP,
        modes.APPLICATION_KEYPAD,
        modes.FOCUS_REPORTS,
        modes.ALTERNATE_SCROLL,
        modes.EXTENDED_REVERSE_WRAP,
        modes.BRACKETED_PASTE,
        modes.SYNCHRONIZED_OUTPUT,
        modes.THEME_REPORTS,
    )
)
_SCREEN_MODES = (
    modes.ALTERNATE_SCREEN,
    modes.ALTERNATE_SCREEN_CLEARED_ON_EXIT,
    modes.ALTERNATE_SCREEN_WITH_CURSOR,
)
_CLEARED_BY_SOFT_RESET = frozenset(
    (
        IRM,
        DECOM,
        private(modes.APPLICATION_CURSOR),
        private(modes.APPLICATION_KEYPAD),
        private(modes.REVERSE_WRAP),
        private(modes.EXTENDED_REVERSE_WRAP),
    )
)


class SavedCursor(NamedTuple):
    position: Position = (0, 0)
    pen: int = 0
    charsets: Charsets = DEFAULT_CHARSETS
    origin_mode: bool = False


class Buffer:
    """The state that the main and the alternate screen do not share."""

    def __init__(self, lines: int) -> None:
        self.rows: list[Row] = [BLANK_ROW] * lines
        self.saved_cursor = SavedCursor()
        self.kitty_flags = KittyFlags()
        self.cursor_when_left: Position = (0, 0)


class PromptMarks(NamedTuple):
    prompts: int = 0
    commands: int = 0
    input_at: Position | None = None
    """Where the prompt ends, until a command starts."""


class Screen(WritingGrid):
    def __init__(self, columns: int, lines: int, scrollback: int) -> None:
        self.events = EventQueue()
        self.hyperlinks = Hyperlinks()
        self.prompt_marks = PromptMarks()
        self.activity = Activity()
        self.landmarks = Landmarks()
        self.kitty_supported = True
        self.colors = Colors()
        self.unfinished_notification = ""
        self._code_table_limit = CODE_TABLE_GROWTH
        super().__init__(columns, lines, Scrollback(scrollback))
        self.mode.add(private(modes.ALTERNATE_SCROLL))

    def frozen(self) -> "Screen":
        """A copy for reading. Rows never change and code tables only grow, so both are shared."""
        frozen = copy(self)
        frozen.rows, frozen.cursor, frozen.mode = list(self.rows), copy(self.cursor), set(self.mode)
        frozen.main_buffer = copy(self.main_buffer)
        frozen.main_buffer.rows = list(self.main_buffer.rows)
        frozen.scrollback = self.scrollback.frozen()
        return frozen

    @property
    def display(self) -> list[str]:
        return [
            self.code_table.drawable_text(cells.ljust(self.columns)) for cells, _, _ in self.rows
        ]

    @property
    def ruler(self) -> Ruler:
        return Ruler(self.scrollback, self.main_buffer.rows, self.columns, self.landmarks.anchor)

    def anchor_at(self, position: Position) -> Place:
        """Count places from here on, which keeps the counting short. Returns this one."""
        place = self.ruler.place_of(position)
        self.landmarks = self.landmarks._replace(anchor=(position[0], place[0]))
        return place

    def reset(self) -> None:
        super().reset()
        self.reset_margins()
        self.mode.add(private(modes.ALTERNATE_SCROLL))
        self.main_buffer, self.alternate_buffer = Buffer(self.lines), Buffer(self.lines)
        self._show(self.main_buffer)
        self.pen = 0
        self.charsets = DEFAULT_CHARSETS
        self.mouse_tracking = self.mouse_encoding = 0
        self.modify_other_keys = self.cursor_shape = 0
        self.working_directory: str | None = None
        self.saved_modes: dict[int, bool] = {}
        self.saved_titles: list[str] = []

    def erase_both_screens(self) -> None:
        for buffer in (self.main_buffer, self.alternate_buffer):
            buffer.rows[:] = [BLANK_ROW] * len(buffer.rows)

    def full_reset(self) -> None:
        self._show(self.main_buffer)
        self.keep_screen_in_scrollback()
        self.reset()

    def soft_reset(self) -> None:
        self.mode -= _CLEARED_BY_SOFT_RESET
        self.mode |= {DECAWM, DECTCEM}
        self.reset_margins()
        self.pen = self.modify_other_keys = self.cursor_shape = 0
        self.charsets = DEFAULT_CHARSETS
        self.shown.saved_cursor = SavedCursor()

    def start_over(self, old_rows: list[Row], marker: str) -> None:
        """Reset, then lay out `old_rows` and a marker line above the cursor."""
        self.reset()
        self.prompt_marks = self.prompt_marks._replace(input_at=None)
        self.activity = Activity(ended=self.activity.ended)
        for row in old_rows:
            self.rows[self.cursor.y] = row
            self.next_line()
        self.pen = REVERSE
        self.draw(marker)
        self.pen = 0
        self.next_line()

    def bell(self, *args: Any) -> None:
        self.events.add(Bell())

    def save_cursor(self) -> None:
        self.shown.saved_cursor = SavedCursor(
            (self.cursor.y, self.column), self.pen & ALL_BUT_LINK, self.charsets, DECOM in self.mode
        )

    def restore_cursor(self) -> None:
        (self.cursor.y, self.cursor.x), pen, self.charsets, origin_mode = self.shown.saved_cursor
        self.pen = self.pen & ~ALL_BUT_LINK | pen
        self._switch(DECOM, origin_mode)
        self.ensure_hbounds()
        self.ensure_vbounds()

    def set_mode(self, *numbers: int, **kwargs: Any) -> None:
        self.mode.update(number for number in numbers if number in ANSI_MODES)

    def reset_mode(self, *numbers: int, **kwargs: Any) -> None:
        self.mode.difference_update(number for number in numbers if number in ANSI_MODES)

    def ansi_mode(self, number: int) -> bool | None:
        """Return whether an ANSI mode is set, or None if it is not supported."""
        return number in self.mode if number in ANSI_MODES else None

    def private_mode(self, number: int) -> bool | None:
        """Return whether a DEC private mode is set, or None if it is not supported."""
        if number in SWITCHES or number == modes.ORIGIN:
            return private(number) in self.mode
        if number in modes.MOUSE_TRACKING or number in modes.MOUSE_ENCODINGS:
            return number in (self.mouse_tracking, self.mouse_encoding)
        return self.alternate if number in _SCREEN_MODES else None

    def set_private_modes(self, *numbers: int) -> None:
        for number in numbers:
            if number in SWITCHES:
                self.mode.add(private(number))
            else:
                self.change_private_mode(number, True)

    def reset_private_modes(self, *numbers: int) -> None:
        for number in numbers:
            if number in SWITCHES:
                self.mode.discard(private(number))
            else:
                self.change_private_mode(number, False)

    def save_private_modes(self, *numbers: int) -> None:
        for number in numbers:
            if (state := self.private_mode(number)) is not None:
                self.saved_modes[number] = state

    def restore_private_modes(self, *numbers: int) -> None:
        for number in numbers:
            if number in self.saved_modes:
                self.change_private_mode(number, self.saved_modes[number])

    def change_private_mode(self, number: int, on: bool) -> None:
        if number in SWITCHES:
            self._switch(private(number), on)
        elif number in modes.MOUSE_TRACKING:
            self.mouse_tracking = number if on else 0
        elif number in modes.MOUSE_ENCODINGS:
            if on or number == self.mouse_encoding:
                self.mouse_encoding = number if on else 0
        elif number in _SCREEN_MODES:
            self._change_screen(number, on)
        elif number == modes.SAVE_CURSOR:
            (self.save_cursor if on else self.restore_cursor)()
        elif number == modes.ORIGIN:
            self._switch(DECOM, on)
            self.cursor_position()
        elif number == modes.COLUMNS_132 and private(modes.ALLOW_COLUMNS_132) in self.mode:
            # The width belongs to the user's window, but programs rely on the side effects.
            self.reset_margins()
            self.cursor_position()
            self.erase_in_display(2)

    def set_cursor_shape(self, shape: int = 0) -> None:
        if shape in modes.CURSOR_SHAPES:
            self.cursor_shape = shape

    def set_key_modifier_option(self, resource: int = 0, level: int | None = None) -> None:
        resets_all = not resource and level is None
        if resets_all or (resource == 4 and (level or 0) in modes.MODIFY_OTHER_KEYS_LEVELS):
            self.modify_other_keys = level or 0

    def disable_key_modifier_option(self, resource: int = 0) -> None:
        if resource == 4:
            self.modify_other_keys = 0

    def push_kitty_flags(self, flags: int = 0) -> None:
        self.shown.kitty_flags.push(flags)

    def pop_kitty_flags(self, count: int = 0) -> None:
        self.shown.kitty_flags.pop(count or 1)

    def change_kitty_flags(self, flags: int = 0, how: int = 0) -> None:
        self.shown.kitty_flags.change(flags, how)

    def save_title(self) -> None:
        self.saved_titles = [*self.saved_titles, self.title][-MAX_SAVED_TITLES:]

    def restore_title(self) -> None:
        if self.saved_titles:
            self.set_title(self.saved_titles.pop())

    def tidy(self) -> None:
        """Keep memory bounded. The codes in rows may change, so none may be held across it."""
        if len(self.code_table) > self._code_table_limit:
            self.scrollback.pack()
            old = self.code_table
            self.code_table = self.scrollback.code_table = CodeTable()
            for buffer in (self.main_buffer, self.alternate_buffer):
                buffer.rows[:] = [self.code_table.adopt(row, old) for row in buffer.rows]
            self.last_written, _, _ = self.code_table.adopt((self.last_written, "", False), old)
            self._code_table_limit = len(self.code_table) + CODE_TABLE_GROWTH
        elif len(self.scrollback.recent) >= PAGE_ROWS:
            self.scrollback.pack()

    def resize(
        self, lines: int | None = None, columns: int | None = None, *, lazily: bool = False
    ) -> None:
        lines, columns = lines or self.lines, columns or self.columns
        if (lines, columns) == (self.lines, self.columns):
            return
        self.shown.cursor_when_left = (self.cursor.y, self.cursor.x)
        self._resize_main_buffer(lines, columns, lazily)
        self._resize_alternate_buffer(lines, columns)
        self.tabstops.update(x for x in range(self.columns, columns) if not x % TAB_WIDTH)
        self.lines, self.columns = lines, columns
        self.cursor.y, self.cursor.x = self.shown.cursor_when_left
        self.reset_margins()
        self.tidy()

    def _resize_main_buffer(self, lines: int, columns: int, lazily: bool) -> None:
        buffer = self.main_buffer
        y, x = old_position = buffer.cursor_when_left
        rows = list(buffer.rows)
        while len(rows) > y + 1 and is_blank(rows[-1]):
            rows.pop()
        was_full = len(rows) == self.lines
        number = self.anchor_at((self.scrollback.end + y, 0))[0] if self.landmarks.prompts else None
        if columns != self.columns:
            above = self.scrollback.reflow(columns, lazily=lazily)
            rows, (y, x) = reflow_with_cursor(above + rows, columns, (y + len(above), x))
        if len(rows) > lines:
            excess = len(rows) - lines
            self.scrollback.extend_for_resize(rows[:excess])
            rows, y = rows[excess:], max(y - excess, 0)
        elif was_full:
            above = self.scrollback.take_last(lines - len(rows))
            rows, y = above + rows, y + len(above)
        buffer.rows[:] = rows + [BLANK_ROW] * (lines - len(rows))
        buffer.cursor_when_left = (y, x)
        if number is not None:
            self.landmarks = self.landmarks._replace(anchor=(self.scrollback.end + y, number))
        saved_y, saved_x = buffer.saved_cursor.position
        if (saved_y, saved_x) == (old_position[0], min(old_position[1], self.columns - 1)):
            buffer.saved_cursor = buffer.saved_cursor._replace(position=(y, min(x, columns - 1)))

    def _resize_alternate_buffer(self, lines: int, columns: int) -> None:
        """Crop or pad the alternate screen. It is not reflowed, since its program will repaint."""
        buffer = self.alternate_buffer
        y, x = buffer.cursor_when_left
        excess = max(y + 1 - lines, 0)
        rows = [crop(row, columns) for row in buffer.rows[excess : excess + lines]]
        buffer.rows[:] = rows + [BLANK_ROW] * (lines - len(rows))
        buffer.cursor_when_left = (y - excess, min(x, columns - 1))

    def _change_screen(self, number: int, alternate: bool) -> None:
        with_cursor = number == modes.ALTERNATE_SCREEN_WITH_CURSOR
        if alternate and with_cursor:
            self.save_cursor()
        if self.alternate and not alternate and number == modes.ALTERNATE_SCREEN_CLEARED_ON_EXIT:
            self.erase_in_display(2)
        self.shown.cursor_when_left = (self.cursor.y, self.cursor.x)
        self._show(self.alternate_buffer if alternate else self.main_buffer)
        if with_cursor and alternate:
            self.erase_in_display(2)
        elif with_cursor:
            self.restore_cursor()

    def _show(self, buffer: Buffer) -> None:
        self.shown = buffer
        self.rows = buffer.rows
        self.alternate = buffer is self.alternate_buffer

    def _switch(self, mode: int, on: bool) -> None:
        if on:
            self.mode.add(mode)
        else:
            self.mode.discard(mode)
