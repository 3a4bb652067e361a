"""Holding a screen back from view while its program is in the middle of drawing a frame."""

import asyncio
from collections.abc import Callable

from agentcore_tui.terminal import Emulator

_LONGEST_FRAME_SECONDS = 0.3


class WholeFrames:
    def __init__(self, emulator: Emulator, on_show: Callable[[], None]) -> None:
        self._emulator = emulator
        self._on_show = on_show
        self._giving_up: asyncio.TimerHandle | None = None

    def show_when_whole(self) -> None:
        if not self._emulator.synchronized:
            self.show_now()
        elif not self._giving_up:
            loop = asyncio.get_running_loop()
            self._giving_up = loop.call_later(_LONGEST_FRAME_SECONDS, self._give_up)

    def show_now(self) -> None:
        if self._giving_up:
            self._giving_up.cancel()
            self._giving_up = None
        self._on_show()

    def _give_up(self) -> None:
        self._emulator.end_synchronized()
        self.show_now()
