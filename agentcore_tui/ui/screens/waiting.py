"""A dialog that stands in for one whose text has to be fetched."""

import asyncio
from collections.abc import Awaitable, Callable

from textual.app import ComposeResult
from textual.widgets import Static

from agentcore_tui.ui.content import hint
from agentcore_tui.ui.screens.dialog import Dialog, Response, Step


class Waiting(Dialog[Step]):
    """Holds the keyboard until the real dialog opens, which could else take a shell's keys."""

    def __init__(self, title: str, fetch: Callable[[], Awaitable[Response]]) -> None:
        super().__init__(title)
        self._fetch = fetch
        self._fetching: asyncio.Future[Response] | None = None

    def compose_body(self) -> ComposeResult:
        yield Static(hint("Esc", "Cancel"))

    def on_mount(self) -> None:
        self._fetching = asyncio.ensure_future(self._fetch())
        self._fetching.add_done_callback(lambda _: self.call_later(self._hand_over))

    def on_screen_resume(self) -> None:
        self._hand_over()  # A prompt for an MFA code may have covered it.

    def on_unmount(self) -> None:
        if self._fetching:
            self._fetching.cancel()

    def _hand_over(self) -> None:
        if self._fetching and self._fetching.done() and self.is_active:
            fetched, self._fetching = self._fetching, None
            self.dismiss(fetched.result)
