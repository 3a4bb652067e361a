"""Holding later input back until Textual has dealt with the earlier.

Every widget has a message queue of its own. Without this, the keys typed right behind a dialog's
Enter would be routed while the dialog was still open.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from time import monotonic

from textual.app import App
from textual.message_pump import MessagePump

from agentcore_tui.background import spawn_in_window
from agentcore_tui.tty.tokens import Token


class InputGate:
    def __init__(
        self,
        route_at_once: Callable[[Token], Token | None],
        route: Callable[[Token], Awaitable[None]],
        on_error: Callable[[Exception], None],
    ) -> None:
        """`route_at_once` deals with what needs no waiting, and gives what is left for `route`."""
        self._route_at_once = route_at_once
        self._route = route
        self._on_error = on_error
        self._waiting: deque[tuple[Token, float]] = deque()
        self._taken = 0
        self.received = 0
        self.arrived_at = 0.0
        """When the token that is being routed came, however long it was held back."""
        self.idle = asyncio.Event()
        """Set while nothing is held back. It is clear until `open`."""

    @property
    def current(self) -> int:
        """The number of the token that is being routed, counting from 1."""
        return self._taken

    def open(self) -> None:
        spawn_in_window(self._drain(None))

    def take(self, token: Token) -> None:
        self.received += 1
        if not self.idle.is_set():
            self._waiting.append((token, monotonic()))
            return
        self._taken += 1
        self.arrived_at = monotonic()
        if rest := self._route_at_once(token):
            self.idle.clear()
            spawn_in_window(self._drain(rest))

    async def _drain(self, first: Token | None) -> None:
        try:
            if first:
                await self._route(first)
            while self._waiting:
                self._taken += 1
                token, self.arrived_at = self._waiting.popleft()
                if rest := self._route_at_once(token):
                    await self._route(rest)
        except Exception as error:
            self._on_error(error)
        self.idle.set()


async def settle(app: App[None], *others: MessagePump) -> None:
    """Wait until what was posted has been handled, and all that followed from it."""
    quiet_rounds = 0
    # Twice, since a key goes down to the widget, up to the app's bindings, and down again.
    while quiet_rounds < 2 and app.is_running:
        screen, focused = app.screen, app.focused
        pumps = [app, *others, *(focused or screen).ancestors_with_self]
        for pump in pumps:
            await _caught_up(pump)
        is_same = app.is_running and (app.screen, app.focused) == (screen, focused)
        is_quiet = is_same and not any(pump.message_queue_size for pump in pumps)
        quiet_rounds = quiet_rounds + 1 if is_quiet else 0


async def laid_out(app: App[None]) -> None:
    """Wait until the screen has its new layout, and its widgets know their sizes."""
    await _caught_up(app.screen, after_refresh=True)


async def _caught_up(pump: MessagePump, *, after_refresh: bool = False) -> None:
    reached: asyncio.Future[None] = asyncio.Future()
    call = pump.call_after_refresh if after_refresh else pump.call_later
    if call(lambda: reached.set_result(None)):
        # A widget that is removed meanwhile never gets to it.
        ends = [pump.task] if pump.is_running and not isinstance(pump, App) else []
        await asyncio.wait([reached, *ends], return_when=asyncio.FIRST_COMPLETED)
