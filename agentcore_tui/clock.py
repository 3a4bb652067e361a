"""Time, behind one object that tests replace."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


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
