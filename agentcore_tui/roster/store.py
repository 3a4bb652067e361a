"""The records in memory, kept in step with the database without blocking the event loop."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

from agentcore_tui.background import off_loop, spawn
from agentcore_tui.roster.database import Database, LockedError, RosterError
from agentcore_tui.roster.records import Records, Write
from agentcore_tui.signals import Signal

# A disk that hangs must not hang those who only wanted to be up to date.
_SYNC_SECONDS = 0.5
_RETRY_SECONDS = 0.05
_LOCK_PATIENCE_SECONDS = 3.0


class Store:
    """A write shows in `records` at once. It is kept until the disk has taken it."""

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder)
        self.instance = self._database.instance
        self.records = self._database.read_if_changed() or Records()
        self.reloaded: Signal[[]] = Signal()
        """Other instances' changes have come in."""
        self.troubled: Signal[[RosterError]] = Signal()
        self._trouble: RosterError | None = None
        self._failing_since: float | None = None
        self._unsaved: list[Write] = []
        self._turn = asyncio.Lock()
        self._next_round: asyncio.Task[None] | None = None
        self._is_closed = False

    def write(self, write: Write) -> bool:
        """Says whether there was anything to apply it to."""
        if is_applied := self.records.apply(write):
            self._unsaved.append(write)
            self._schedule_round()
        return is_applied

    async def sync(self) -> None:
        """Try once to save what is unsaved, and take in what other instances did."""
        await asyncio.wait([self._schedule_round()], timeout=_SYNC_SECONDS)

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
            self.close_unchanged()

    def close_unchanged(self) -> None:
        """For one that was only read, which needs no event loop."""
        self._is_closed = True
        self._database.close()

    def _schedule_round(self) -> asyncio.Task[None]:
        self._next_round = self._next_round or spawn(self._round())
        return self._next_round

    async def _round(self) -> None:
        async with self._turn:
            self._next_round, writes = None, tuple(self._unsaved)
            if self._is_closed:
                self._unsaved.clear()
                return
            saved, records, error = await off_loop(self._exchange, writes)
            del self._unsaved[:saved]
            self._note(error)
            if records:
                for write in self._unsaved:
                    records.apply(write)
                self.records = records
                self.reloaded.send()

    def _exchange(self, writes: Sequence[Write]) -> tuple[int, Records | None, RosterError | None]:
        saved, records, failure = 0, None, None
        try:
            if writes:
                self._database.write(writes)
            saved = len(writes)
        except RosterError as error:
            failure = error
        try:
            records = self._database.read_if_changed()
        except RosterError as error:
            failure = failure or error
        return saved, records, failure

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
