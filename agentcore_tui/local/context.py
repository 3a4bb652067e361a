"""What every part of one running service shares."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from agentcore_tui.clock import Clock
from agentcore_tui.local.journal import Journal
from agentcore_tui.local.logs import LogStore
from agentcore_tui.local.settings import Settings


@dataclass
class Context:
    settings: Settings
    clock: Clock
    journal: Journal = field(default_factory=Journal)

    def __post_init__(self) -> None:
        self.logs = LogStore(self.settings, self.clock)


class Alarm:
    """Calls `ring` once the clock reaches a deadline."""

    def __init__(self, clock: Clock, ring: Callable[[], object]) -> None:
        self._clock = clock
        self._ring = ring
        self._task: asyncio.Task[None] | None = None

    def set(self, deadline: float) -> None:
        self.cancel()
        self._task = asyncio.create_task(self._ring_at(deadline))

    def cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()
            self._task = None

    async def _ring_at(self, deadline: float) -> None:
        # The wait is worked out here, because the clock may jump before the task first runs.
        while (left := deadline - self._clock.monotonic()) > 0:
            await self._clock.sleep(left)
        self._task = None
        self._ring()
