"""When to paint a terminal: an echo at once, and a flood no faster than leaves time for keys."""

import asyncio
from collections.abc import Callable
from time import perf_counter

from agentcore_tui.background import spawn

# After a paint, rest this many times as long.
_REST_FACTOR = 2
_LONGEST_REST_SECONDS = 0.05
_FRAME_SECONDS = 1 / 60
# An echo in the focused pane may have to wait for the paint of another.
_SIDE_FRAME_SECONDS = 1 / 20
# Behind a dialog, each frame is the whole screen's.
_COVERED_FRAME_SECONDS = 0.15


class FramePacer:
    def __init__(self, paint: Callable[[], None], drained: asyncio.Event) -> None:
        """Pace calls to `paint`. `drained` is set while the user's terminal is keeping up."""
        self._paint = paint
        self._drained = drained
        self._next: asyncio.Handle | asyncio.Task[None] | None = None
        self._rested_at = self._painted_at = 0.0
        self._awaits_echo = False

    def expect_echo(self) -> None:
        self._awaits_echo = True

    def request(self, *, is_covered: bool, is_in_front: bool) -> None:
        if self._next is None:
            frame = _FRAME_SECONDS if is_in_front else _SIDE_FRAME_SECONDS
            frame = _COVERED_FRAME_SECONDS if is_covered else frame
            due = max(self._rested_at, 0 if self._awaits_echo else self._painted_at + frame)
            self._next = asyncio.get_running_loop().call_later(due - perf_counter(), self._run)

    def cancel(self) -> None:
        if self._next:
            self._next.cancel()

    def _run(self) -> None:
        if not self._drained.is_set():
            self._next = spawn(self._run_when_drained())
            return
        self._next, self._awaits_echo, started = None, False, perf_counter()
        self._paint()
        self._painted_at = perf_counter()
        rest = min((self._painted_at - started) * _REST_FACTOR, _LONGEST_REST_SECONDS)
        self._rested_at = self._painted_at + rest

    async def _run_when_drained(self) -> None:
        await self._drained.wait()
        self._run()
