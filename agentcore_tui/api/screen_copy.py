"""A copy of a shell's screen in the client, so that a slow pattern or reader holds up no other."""

import re

from rich.cells import cell_len

from agentcore_tui.control import replies
from agentcore_tui.control.wire import Message
from agentcore_tui.terminal import Emulator
from agentcore_tui.terminal.picture import as_lines

_SLICE_BYTES = 8192
# More than one slice can scroll, so that no line is gone before it has been looked at.
_SCROLLBACK_LINES = 20_000


class _ScreenCopy:
    def __init__(self) -> None:
        self.emulator = Emulator(2, 1, scrollback=_SCROLLBACK_LINES)
        self.next_line = 0
        """The first that has not been dealt with."""

    @property
    def cursor_line(self) -> int:
        """The first row of the line that is being written."""
        emulator = self.emulator
        return emulator.paragraph_at(emulator.top_line + emulator.cursor.y)[0][0]

    def take(self, message: Message) -> None:
        emulator = self.emulator
        match message:
            case replies.Started(state):
                self.begin_with(state)
                self.next_line = emulator.first_line
                self.look()
            case replies.Output(data):
                for start in range(0, len(data), _SLICE_BYTES):
                    emulator.feed(data[start : start + _SLICE_BYTES])
                    emulator.take_events()
                    self.look()
            case replies.Gap(text):
                emulator.resynchronise()
                emulator.mark_gap(text)
                self.look()
            case replies.Resized(columns, rows):
                emulator.resize(columns, rows)
                self.next_line = self.cursor_line
            case replies.Finished():
                self.finish()

    def begin_with(self, state: bytes) -> None:
        self.emulator.import_state(state)

    def look(self) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """The shell has ended."""


class Matcher(_ScreenCopy):
    def __init__(self, pattern: re.Pattern[str], *, only_new: bool) -> None:
        super().__init__()
        self.found: str | None = None
        self._pattern = pattern
        self._only_new = only_new

    def begin_with(self, state: bytes) -> None:
        super().begin_with(state)
        if self._only_new:
            self.emulator.erase_text()

    def look(self) -> None:
        emulator, top = self.emulator, self.emulator.top_line
        text = as_lines(emulator, min(self.next_line, top), top + emulator.rows, styled=False)
        # Blanks at the end of a line count up to the cursor, as behind a prompt.
        row = emulator.line_text(top + emulator.cursor.y)
        row += " " * (emulator.cursor.x - cell_len(row))
        if self.found is None and (
            match := self._pattern.search(text) or self._pattern.search(row)
        ):
            self.found = match[0]
        self.next_line = emulator.paragraph_at(top)[0][0]


class LineReader(_ScreenCopy):
    """Gives each line once the cursor has left it."""

    def __init__(self, *, styled: bool) -> None:
        super().__init__()
        self._styled = styled
        self._pieces: list[str] = []

    def take_lines(self) -> str:
        pieces, self._pieces = self._pieces, []
        return "".join(pieces)

    def look(self) -> None:
        if not self.emulator.alternate:
            self._read_up_to(self.cursor_line)

    def finish(self) -> None:
        emulator = self.emulator
        self._read_up_to(emulator.top_line + emulator.cursor.y + bool(emulator.cursor.x))

    def _read_up_to(self, end: int) -> None:
        if end > self.next_line:
            self._pieces.append(as_lines(self.emulator, self.next_line, end, styled=self._styled))
            self.next_line = end
