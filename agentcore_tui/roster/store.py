"""The records in memory, saved to the database without blocking the event loop."""

import asyncio
import contextlib
import time

from agentcore_tui.background import off_loop, spawn
from agentcore_tui.errors import RosterError
from agentcore_tui.roster.database import Database, LockedError
from agentcore_tui.roster.records import Records, Write
from agentcore_tui.signals import Signal

# A disk that hangs must not hang those who can do without it.
_SYNC_SECONDS = 0.5
_RETRY_SECONDS = 0.05
_LOCK_PATIENCE_SECONDS = 3.0


class Store:
    """A write shows in `records` at once. It is kept until the disk has taken it."""

    def __init__(self, records: Records, database: Database | None) -> None:
        """With no `database`, writes stay in memory."""
        self._database = database
        self.records = records
        self.troubled: Signal[[RosterError]] = Signal()
        self._trouble: RosterError | None = None
        self._failing_since: float | None = None
        self._unsaved: list[Write] = []
        self._turn = asyncio.Lock()
        self._next_round: asyncio.Task[None] | None = None

    def write(self, write: Write) -> bool:
        """Apply the change and save it soon. Returns whether there was anything to apply it to."""
        is_applied = self.records.apply(write)
        if is_applied and self._database:
            self._unsaved.append(write)
            self._schedule_round()
        return is_applied

    async def sync(self) -> None:
        """Try once to save what is unsaved, and wait only briefly for that."""
        if self._unsaved:
            await asyncio.wait([self._schedule_round()], timeout=_SYNC_SECONDS)

    def retry(self) -> None:
        """Try again to save what could not be saved."""
        if self._unsaved:
            self._schedule_round()

    async def require_saved(self) -> None:
        """Raises RosterError unless everything written so far reaches the disk."""
        last = self._unsaved[-1:]
        while last and any(write is last[0] for write in self._unsaved):
            await asyncio.shield(self._schedule_round())
            if self._trouble:
                raise self._trouble
            if self._failing_since:
                await asyncio.sleep(_RETRY_SECONDS)

    async def close(self) -> None:
        with contextlib.suppress(RosterError):  # It has been reported.
            await self.require_saved()
        async with self._turn:
            database, self._database = self._database, None
            if database:
                database.close()

    def _schedule_round(self) -> asyncio.Task[None]:
        self._next_round = self._next_round or spawn(self._round())
        return self._next_round

    async def _round(self) -> None:
        async with self._turn:
            self._next_round, writes = None, tuple(self._unsaved)
            try:
                if writes and self._database:
                    await off_loop(self._database.write, writes)
            except RosterError as error:
                self._note(error)
            else:
                del self._unsaved[: len(writes)]
                self._note(None)

    def _note(self, error: RosterError | None) -> None:
        if error is None:
            self._trouble = self._failing_since = None
            return
        self._failing_since = self._failing_since or time.monotonic()
        waited = time.monotonic() - self._failing_since
        if not isinstance(error, LockedError) or waited >= _LOCK_PATIENCE_SECONDS:
            is_news, self._trouble = self._trouble is None, error
            if is_news:
                self.troubled.send(error)
