"""A clock that runs beside real sockets and can be pushed forward."""

import asyncio
import contextlib
import time

from agentcore_tui.clock import Clock


class SkippingClock(Clock):
    """Real time at `rate` times its speed, plus whatever a test has skipped."""

    def __init__(self, rate=1.0):
        self._rate = rate
        self._real_start = time.monotonic()
        self._epoch = time.time()
        self._skipped = 0.0
        self._suspended = 0.0
        self._sleepers = set()

    def monotonic(self):
        return (time.monotonic() - self._real_start) * self._rate + self._skipped

    def now(self):
        return self._epoch + self.monotonic() + self._suspended

    async def sleep(self, seconds):
        due = self.monotonic() + seconds
        await asyncio.sleep(0)
        while (left := due - self.monotonic()) > 0:
            skipped = asyncio.Event()
            self._sleepers.add(skipped)
            try:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(left / self._rate):
                        await skipped.wait()
            finally:
                self._sleepers.discard(skipped)

    async def within(self, seconds, work):
        async with asyncio.timeout(None) as deadline:

            async def expire():
                await self.sleep(seconds)
                deadline.reschedule(0)

            timer = asyncio.create_task(expire())
            try:
                return await work
            finally:
                timer.cancel()

    def advance(self, seconds):
        """Let `seconds` pass with the computer running."""
        self._skipped += seconds
        for sleeper in self._sleepers:
            sleeper.set()

    def stop_running(self):
        """From now on it moves only when pushed, however slow the machine is."""
        self._skipped, self._real_start, self._rate = self.monotonic(), time.monotonic(), 1e-6

    def suspend(self, seconds):
        """Let `seconds` pass with the computer asleep: only the wall clock moves."""
        self._suspended += seconds
