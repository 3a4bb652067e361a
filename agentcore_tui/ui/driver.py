"""Textual's link to the terminal, replaced so that input reaches us as the bytes that were sent.

Textual's own driver parses keys, and they cannot be turned back into the same bytes. Everything
that depends on Textual's private API is in this module.
"""

import asyncio
import signal
from collections.abc import Callable

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from agentcore_tui.outer.modes import OuterModes
from agentcore_tui.outer.reader import TokenReader
from agentcore_tui.outer.tokens import Token
from agentcore_tui.outer.traits import QUERIES
from agentcore_tui.outer.tty import Tty, terminal_size

# The alternate screen, no wrapping, bracketed paste and focus reports.
_ENTER = "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?25l"
_LEAVE = "\x1b[0m\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[?1049l\x1b[?25h"
_CLEAR = "\x1b[0m\x1b[r\x1b[2J"
_BEGIN_FRAME = "\x1b[?2026h\x1b[?25l"
_END_FRAME = "\x1b[?2026l"
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class RawInputApp(App[None]):
    """An app that takes its input as tokens, and keeps a crash for its caller to report."""

    def __init__(self) -> None:
        super().__init__(driver_class=RawDriver, ansi_color=True)
        self.crash: BaseException | None = None

    @property
    def terminal(self) -> "RawDriver":
        assert isinstance(self._driver, RawDriver)
        return self._driver

    def take_token(self, token: Token) -> None:
        raise NotImplementedError

    def guarded(self, step: Callable[[], None]) -> None:
        """Run a step that the event loop calls directly, as Textual would run a handler."""
        with self._context():
            try:
                step()
            except Exception as error:
                self.fail(error)

    def fail(self, error: BaseException) -> None:
        self.crash = self.crash or error
        self.exit(return_code=1)

    def paint_now(self, widget: Widget) -> None:
        """Draw what was refreshed, without a turn through three queues and the frame timer."""
        screen = self.screen
        if not screen._layout_required and not widget._layout_required:
            widget._repaint_required = False
            screen._compositor.update_widgets({widget})
            self._display(screen, screen._compositor.render_update())

    def _fatal_error(self) -> None:
        # Textual would print every frame's local variables, and some hold credentials.
        self.crash = self.crash or self._exception
        self._close_messages_no_wait()


class RawDriver(Driver):
    _app: RawInputApp

    def start_application_mode(self) -> None:
        app = self._app
        reader = TokenReader(lambda token: app.guarded(lambda: app.take_token(token)))
        self._tty = Tty(
            reader.feed, on_hangup=app.exit, on_resume=lambda: app.guarded(self._resume)
        )
        self._modes = OuterModes()
        self._frame: list[str] = []
        self._cursor: tuple[int, int] | None = None
        self._overdrawn = ""
        self._on_seen: Callable[[], None] | None = None
        self._is_active = True
        self._tty.start()
        self.send(_ENTER + QUERIES)
        self._loop.add_signal_handler(signal.SIGWINCH, self._announce_size)
        for number in _STOP_SIGNALS:
            self._loop.add_signal_handler(number, app.exit)
        self._announce_size()

    def _resume(self) -> None:
        # Off first, in case they are still on: the kitty flags are a stack.
        modes = self._modes
        self.set_modes(OuterModes())
        self.send(_ENTER + _CLEAR)
        self.set_modes(modes)
        self._announce_size()
        self._app.screen.refresh()

    def _announce_size(self) -> None:
        size = Size(*terminal_size())
        self._app.post_message(events.Resize(size, size))

    @property
    def drained(self) -> asyncio.Event:
        return self._tty.drained

    def send(self, sequence: str, on_seen: Callable[[], None] | None = None) -> None:
        """Write a sequence of our own making, outside any frame."""
        if self._is_active and sequence:
            self._tty.write(sequence.encode(errors="replace"), on_seen)

    def set_modes(self, modes: OuterModes) -> None:
        if modes != self._modes:
            self.send(modes.changes_from(self._modes))
            self._modes = modes

    def place_cursor(self, position: tuple[int, int] | None) -> None:
        """Show the real cursor there, or hide it, from the next flush on."""
        if position != self._cursor:
            self._cursor = position
            self._frame.append("")

    def overdraw(self, area: Region, strips: list[Strip]) -> None:
        """Draw these rows again after each frame.

        Textual cuts a widget's rows at the edges of those beneath it, and blanks a wide
        character that lies across a cut.
        """
        self._overdrawn = "".join(
            f"\x1b[{y + 1};{area.x + 1}H{strip.render(self._app.console)}"
            for y, strip in enumerate(strips, area.y)
            if len(strip.text) != strip.cell_length and y < self._app.size.height
        )

    def when_seen(self, step: Callable[[], None]) -> None:
        """Run `step` once the next frame is out, and the keys typed before it have been taken."""
        self._on_seen = step

    def write(self, data: str) -> None:
        self._frame.append(data)

    def flush(self) -> None:
        if self._frame:
            frame, self._frame = "".join(self._frame) + self._overdrawn, []
            if self._cursor:
                frame += f"\x1b[{self._cursor[1] + 1};{self._cursor[0] + 1}H\x1b[?25h"
            on_seen, self._on_seen = self._on_seen, None
            self.send(_BEGIN_FRAME + frame + _END_FRAME, on_seen)

    def disable_input(self) -> None:
        self._tty.stop_reading()

    def stop_application_mode(self) -> None:
        if self._is_active:
            self.set_modes(OuterModes())
            self.send(_LEAVE)
            self._is_active = False
            self._tty.restore()
            self._loop.remove_signal_handler(signal.SIGWINCH)
