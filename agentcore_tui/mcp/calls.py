"""The work that is going on for a coding agent, and what it has to be told on the side."""

import asyncio
from collections.abc import Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

from agentcore_tui.background import cancel_once

T = TypeVar("T")

# A client kills its server within seconds of leaving. Our server tidies up whether we wait or not.
_TIDYING_SECONDS = 1.0


class Calls:
    def __init__(self) -> None:
        self.is_closed = False
        self._tasks: set[asyncio.Task[Any]] = set()
        self._notes = ContextVar[list[str]]("notes")

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a task that ends when the client leaves."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        if self.is_closed:
            cancel_once(task)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # Whoever still wants it has the task. Otherwise it is of no interest.

    async def carry_out(self, work: Coroutine[Any, Any, T], notes: list[str]) -> T:
        """Do one tool's work, and gather its notes.

        It has a task of its own, because the SDK cancels a call at every `await`, and the API
        needs to wait while it tidies up after being cancelled once.
        """
        self._notes.set(notes)
        task = self.spawn(work)
        try:
            return await asyncio.shield(task)
        finally:
            cancel_once(task)

    def note(self, text: str) -> None:
        """Add to the reply of the call that is being carried out, if there is one."""
        if text:
            self._notes.get([]).append(text)

    async def close(self) -> None:
        self.is_closed = True
        for task in self._tasks:
            cancel_once(task)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_TIDYING_SECONDS)
