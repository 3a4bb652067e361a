"""Showing a run as the plain command, in the place of the line that was typed for it."""

import asyncio
from collections.abc import Callable

from agentcore_tui.protocol import hiding, prompts

_SILENCE_SECONDS = 5.0
_MOST_HIDDEN_BYTES = 2**20


class RunEcho:
    """Holds output back from the typing of a run until its start mark."""

    def __init__(self, show: Callable[[bytes], None]) -> None:
        self._show = show
        self._command = self._start = b""
        self._hidden = bytearray()
        self._timer: asyncio.TimerHandle | None = None

    def expect(self, command: bytes, tag: str) -> None:
        self._command, self._start = command, prompts.start_mark(tag)

    def filter(self, data: bytes) -> bytes:
        """Return what is to be shown now."""
        if not (self._start and data):
            return data
        self._hidden += data
        at = self._hidden.find(self._start)
        if at >= 0:
            hidden = self._take()
            return hiding.as_plain_command(hidden[:at], self._command) + hidden[at:]
        if prompts.BEFORE_PROMPT_MARK in self._hidden or len(self._hidden) > _MOST_HIDDEN_BYTES:
            return self._take()  # It will not start.
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_SILENCE_SECONDS, self.give_up)
        return b""

    def give_up(self) -> None:
        """Show what was held back as it is."""
        self._show(self._take())

    def _take(self) -> bytes:
        if self._timer:
            self._timer.cancel()
        hidden, self._start = bytes(self._hidden), b""
        self._hidden.clear()
        return hidden
