"""Textual's link to the terminal, replaced so that input reaches us as the bytes that were sent.

Textual's own driver parses keys, and they cannot be turned back into the same bytes. Everything
that depends on Textual's private API is in this module and in `compositing`.
"""

import asyncio
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from rich.color import ColorSystem
from textual import events
from textual.app import App
from textual.css.model import RuleSet
from textual.css.stylesheet import Stylesheet
from textual.driver import Driver
from textual.geometry import Offset, Region, Size
from textual.screen import Screen
from textual.widget import Widget

from agentcore_tui.tty.modes import OuterModes
from agentcore_tui.tty.reader import TokenReader
from agentcore_tui.tty.terminal import Terminal, TerminalHandlers
from agentcore_tui.tty.tokens import Token
from agentcore_tui.tty.traits import QUERIES
from agentcore_tui.ui.color_depth import reduced
from agentcore_tui.ui.compositing import drawn_at, has_doubtful_width

# The alternate screen, no wrapping, bracketed paste, and reports of focus and of the theme.
_ENTER = "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[?25l"
_LEAVE = "\x1b[0m\x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[?1049l\x1b[?25h"
_CLEAR = "\x1b[0m\x1b[r\x1b[2J"
_BEGIN_FRAME = "\x1b[?2026h\x1b[?25l"
_END_FRAME = "\x1b[?2026l"


class SharedStylesheet(Stylesheet):
    """A style sheet that parses no text which another window has parsed in the same theme."""

    _parsed: ClassVar[dict[tuple[object, ...], list[RuleSet]]] = {}

    def _parse_rules(self, css: str, *place: Any, **options: Any) -> list[RuleSet]:
        key = css, *place, *options.values(), *self._variables.values()
        if key not in self._parsed:
            self._parsed[key] = super()._parse_rules(css, *place, **options)
        return self._parsed[key]


class RawInputApp(App[None], inherit_bindings=False):
    """An app that takes its input as tokens, and keeps a crash for its caller to report."""

    def __init__(self, terminal: Terminal) -> None:
        super().__init__(driver_class=RawDriver, ansi_color=True)
        self.terminal = terminal
        # Rich keeps a style's escape codes on the style, which all windows share. So each draws in
        # true colour, and the driver reduces that to what its own terminal can show.
        self.color_system = self.console._color_system or ColorSystem.TRUECOLOR
        self.console._color_system = ColorSystem.TRUECOLOR
        # Textual would redirect these to each app, and put back a closed window's when it ends.
        self._capture_stdout, self._capture_stderr = sys.stdout, sys.stderr  # type: ignore[assignment]

    @property
    def crash(self) -> BaseException | None:
        return self._exception

    @property
    def is_exiting(self) -> bool:
        return self._exit

    @property
    def raw_driver(self) -> "RawDriver":
        assert isinstance(self._driver, RawDriver)
        return self._driver

    def take_token(self, token: Token) -> None:
        raise NotImplementedError

    async def input_is_idle(self) -> None:
        raise NotImplementedError

    def terminal_wishes(self) -> tuple[OuterModes, Offset | None]:
        """The modes that the terminal should be in, and where its cursor should show."""
        raise NotImplementedError

    def frame_drawn(self) -> Callable[[], None] | None:
        """What to call once this frame is out, and the keys typed before it have been taken."""
        raise NotImplementedError

    def active(self) -> AbstractContextManager[None]:
        """Make this the app that widgets belong to, outside Textual's own handlers."""
        return self._context()

    def guarded(self, step: Callable[..., object], *arguments: Any) -> None:
        """Run a step that the event loop calls directly, as Textual would run a handler."""
        with self.active():
            try:
                step(*arguments)
            except Exception as error:
                self.fail(error)

    def fail(self, error: Exception) -> None:
        self._handle_exception(error)

    def paint_rows(self, widget: Widget, rows: list[int]) -> None:
        """Paint some rows of a widget that has no border or padding.

        Unless something covers it they go straight out, since a turn through three queues, the
        frame timer and every widget behind it would be most of the time that an echo takes.
        """
        left, top, width, _ = widget.region
        crops = [Region(0, y, width, 1) for y in rows]
        if not self._is_in_plain_view(widget):
            widget.refresh(*crops)
            return
        beside = self.size.width - left - width
        for crop in crops:
            (strip,) = widget.render_lines(crop)
            self.raw_driver.write(drawn_at(left, top + crop.y, strip, self.console))
            if beside and has_doubtful_width(strip):  # It may have spilt over them.
                self.screen.refresh(Region(left + width, top + crop.y, beside, 1))

    def _is_in_plain_view(self, widget: Widget) -> bool:
        region = widget.region
        for other, (other_region, clip) in self.screen._compositor.visible_widgets.items():
            if other is widget:  # They come from front to back.
                return clip.contains_region(region)
            if other_region.overlaps(region):
                break
        return False

    def _load_screen_css(self, screen: Screen[Any]) -> None:
        """Take a screen's `STYLES`, which unlike a `CSS_PATH` needs no file to be there still."""
        styles, place = getattr(screen, "STYLES", None), ("", "STYLES")
        if styles and not self.stylesheet.has_source(*place):
            # They are for that screen alone, so nothing else needs styling afresh.
            self.stylesheet.add_source(styles, read_from=place)

    def _set_pointer_shape(self, shape: str) -> None:
        """The user's terminal would keep it after we have left."""

    def _fatal_error(self) -> None:
        # Textual would print every frame's local variables, and some hold credentials.
        self._close_messages_no_wait()


class RawDriver(Driver):
    _app: RawInputApp

    def start_application_mode(self) -> None:
        app = self._app
        self.reader = TokenReader(lambda token: app.guarded(app.take_token, token))
        self._tty = app.terminal
        self._modes = OuterModes()
        self._frame: list[str] = []
        self._cursor: Offset | None = None
        self._is_active = True
        self._tty.start(
            TerminalHandlers(
                on_input=self.reader.feed,
                on_resize=lambda: app.guarded(self._announce_size),
                on_hangup=lambda: app.guarded(app.exit),
                on_resume=lambda: app.guarded(self._resume),
                until_idle=app.input_is_idle,
            )
        )
        self._tty.set_undo(_LEAVE.encode())
        self.send(_ENTER + QUERIES)
        self._announce_size()

    @property
    def drained(self) -> asyncio.Event:
        return self._tty.drained

    def send(self, sequence: str, on_seen: Callable[[], None] | None = None) -> None:
        """Write a sequence of our own making, outside any frame."""
        if self._is_active and sequence:
            self._tty.write(sequence.encode(errors="replace"), on_seen)

    def write(self, data: str) -> None:
        self._frame.append(data)

    def flush(self) -> None:
        """Send the frame, if there is one, and bring the modes and the cursor up to date."""
        if not self._is_active:
            return
        modes, cursor = self._app.terminal_wishes()
        self._set_modes(modes)
        if self._frame or cursor != self._cursor:
            on_seen = self._app.frame_drawn() if self._frame else None
            frame, self._frame, self._cursor = "".join(self._frame), [], cursor
            if cursor is not None:
                frame += f"\x1b[{cursor.y + 1};{cursor.x + 1}H\x1b[?25h"
            self.send(_BEGIN_FRAME + reduced(frame, self._app.color_system) + _END_FRAME, on_seen)

    def disable_input(self) -> None:
        self._tty.stop_reading()

    def stop_application_mode(self) -> None:
        if self._is_active:
            self._is_active = False
            self._tty.restore()

    def _set_modes(self, modes: OuterModes) -> None:
        if modes != self._modes:
            self.send(modes.changes_from(self._modes))
            self._modes = modes
            self._tty.set_undo((OuterModes().changes_from(modes) + _LEAVE).encode())

    def _resume(self) -> None:
        self._set_modes(OuterModes())  # In case they are still on: the kitty flags are a stack.
        self.send(_ENTER + _CLEAR)
        self._announce_size()
        self._app.screen.refresh()

    def _announce_size(self) -> None:
        size = self._size = Size(*self._tty.size)
        self._app.post_message(events.Resize(size, size))
