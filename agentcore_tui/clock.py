"""Time, behind one object that tests replace."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")

_SHORTEST_SLEEP_SECONDS = 5.0


class Clock:
    def now(self) -> float:
        """Seconds since the epoch. Keeps counting while the computer sleeps."""
        return time.time()

    def monotonic(self) -> float:
        """Seconds of running time. Stands still while the computer sleeps."""
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, event: asyncio.Event, seconds: float) -> bool:
        """Wait at most `seconds` for `event`, and say whether it is set."""
        with contextlib.suppress(TimeoutError):
            await self.within(seconds, event.wait())
        return event.is_set()

    async def within(self, seconds: float, work: Awaitable[T]) -> T:
        """The result of `work`, or TimeoutError once `seconds` have passed."""
        async with asyncio.timeout(seconds):
            return await work


class SleepWatch:
    """Notices when this process has not run for a while. Someone must keep calling `tick`."""

    def __init__(self, clock: Clock, tick_seconds: float) -> None:
        self._clock = clock
        self._tick_seconds = tick_seconds
        self._last_tick = self._lead(), time.monotonic()
        self._woke_at = -math.inf

    @property
    def awake_seconds(self) -> float:
        """How long it has run since its last sleep. Any thread may ask, even before a tick."""
        return 0 if self._slept() else self._clock.monotonic() - self._woke_at

    async def tick(self) -> int:
        """Wait for a moment, and return the seconds slept since the last tick."""
        await self._clock.sleep(self._tick_seconds)
        if slept := self._slept():
            self._woke_at = self._clock.monotonic()
        self._last_tick = self._lead(), time.monotonic()
        return slept

    def _slept(self) -> int:
        lead, ticked_at = self._last_tick
        # Sleep stops the monotonic clock and not the wall clock. In a VM, as under WSL, or after
        # SIGSTOP, both run on and the tick is just late.
        slept = round(max(self._lead() - lead, time.monotonic() - ticked_at - self._tick_seconds))
        return slept if slept > _SHORTEST_SLEEP_SECONDS else 0

    def _lead(self) -> float:
        return self._clock.now() - self._clock.monotonic()
