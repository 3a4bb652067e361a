"""A script's side of following a shell, from one holder to the next."""

import asyncio
import re
import time
from collections.abc import Callable

from rich.cells import cell_len

from agentcore_tui.control import messages as said
from agentcore_tui.control.channel import Channel
from agentcore_tui.model import ShellKey
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.terminal import Emulator
from agentcore_tui.terminal.picture import as_lines

_SLICE_BYTES = 8192
# More than one slice can scroll, so that no line is gone before it has been looked at.
_SCROLLBACK_LINES = 20_000


class Watch:
    """Subclasses take each message, and set `is_over`."""

    def __init__(self, key: ShellKey, run: tuple[bytes, str] | None = None) -> None:
        self._request = said.Follow(key, run)
        self._offset: int | None = None
        self.is_over = False
        self.exit: said.Exited | None = None

    @property
    def has_begun(self) -> bool:
        return self._offset is not None

    @property
    def patience(self) -> float | None:
        """How long the shell must be silent for the watch to be over."""
        return None

    async def follow(self, channel: Channel) -> None:
        # The command is typed once: a later holder is asked only to go on.
        resumed = said.Follow(self._request.key, offset=self._offset)
        channel.send(resumed if self.has_begun else self._request)
        while not (self.is_over or self.exit):
            try:
                async with asyncio.timeout(self.patience) as quiet:
                    message = await channel.receive()
            except TimeoutError:
                if quiet.expired():
                    self.is_over = True
                    return
                raise
            match message:
                case said.Started(offset) | said.Gap(_, offset):
                    self._offset = offset
                case said.Output(data):
                    self._offset = (self._offset or 0) + len(data)
                case said.Exited():
                    self.exit = message
            self.take(message)

    def take(self, message: object) -> None:
        raise NotImplementedError


class RunWatch(Watch):
    def __init__(
        self, key: ShellKey, command: bytes, tag: str, write: Callable[[bytes], None]
    ) -> None:
        super().__init__(key, (command, tag))
        self._write = write
        self.reader = RunReader(tag)
        self.gap: str | None = None

    def take(self, message: object) -> None:
        match message:
            case said.Output(data):
                self._write(self.reader.feed(data))
                self.is_over = self.reader.is_over
            case said.Gap(text):
                self.gap = text
                self.reader.note_gap()
            case said.Exited():
                self._write(self.reader.finish())


class QuietWatch(Watch):
    def __init__(self, key: ShellKey, seconds: float) -> None:
        super().__init__(key)
        self._seconds = seconds
        self._heard_at = 0.0

    @property
    def patience(self) -> float | None:
        return self._heard_at + self._seconds - time.monotonic() if self.has_begun else None

    def take(self, message: object) -> None:
        if not isinstance(message, said.Resized | said.Exited):
            self._heard_at = time.monotonic()


class ScreenWatch(Watch):
    """It has an emulator of its own, so that a slow pattern or reader holds up no window."""

    def __init__(self, key: ShellKey) -> None:
        super().__init__(key)
        self.emulator = Emulator(2, 1, scrollback=_SCROLLBACK_LINES)
        self.next_line = 0
        """The first that has not been dealt with."""

    @property
    def cursor_line(self) -> int:
        """The first row of the line that is being written."""
        emulator = self.emulator
        return emulator.paragraph_at(emulator.top_line + emulator.cursor.y)[0][0]

    def take(self, message: object) -> None:
        emulator = self.emulator
        match message:
            case said.Started(_, state) if state:
                self.begin_with(state)
                self.next_line = self.first_line
                self.look()
            case said.Output(data):
                for start in range(0, len(data), _SLICE_BYTES):
                    emulator.feed(data[start : start + _SLICE_BYTES])
                    emulator.take_events()
                    self.look()
            case said.Gap(text):
                emulator.resynchronise()
                emulator.mark_gap(text)
                self.look()
            case said.Resized(columns, rows):
                emulator.resize(columns, rows)
                self.next_line = self.cursor_line

    def begin_with(self, state: bytes) -> None:
        self.emulator.import_state(state)

    @property
    def first_line(self) -> int:
        return self.emulator.top_line

    def look(self) -> None:
        raise NotImplementedError


class PatternWatch(ScreenWatch):
    def __init__(self, key: ShellKey, pattern: re.Pattern[str], *, only_new: bool) -> None:
        super().__init__(key)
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
        self.is_over |= bool(self._pattern.search(text) or self._pattern.search(row))
        self.next_line = emulator.paragraph_at(top)[0][0]


class PrintingWatch(ScreenWatch):
    """Prints each line once the cursor has left it."""

    def __init__(
        self, key: ShellKey, write: Callable[[bytes], None], *, scrollback: bool, styled: bool
    ) -> None:
        super().__init__(key)
        self._write = write
        self._scrollback = scrollback
        self._styled = styled

    @property
    def first_line(self) -> int:
        return self.emulator.first_line if self._scrollback else self.emulator.top_line

    def look(self) -> None:
        if not self.emulator.alternate:
            self._print_up_to(self.cursor_line)

    def finish(self) -> None:
        emulator = self.emulator
        self._print_up_to(emulator.top_line + emulator.cursor.y + bool(emulator.cursor.x))

    def _print_up_to(self, end: int) -> None:
        if end > self.next_line:
            text = as_lines(self.emulator, self.next_line, end, styled=self._styled)
            self.next_line = end
            self._write(text.encode(errors="replace"))
