"""One helper for each session that is using one, and when it goes."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.errors import NetworkError, UserError
from agentcore_tui.model import HelperPurpose, Notice, SessionKey
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.roster import Roster
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.helpers.helpers import Helpers
from agentcore_tui.workspace.keeping.keeping import Keeping

if TYPE_CHECKING:  # It is not needed for the first paint.
    from agentcore_tui.workspace.helpers.shared import SharedHelper

IDLE_SECONDS = 300.0
# A connection may keep a VM awake. So where nothing else does, it waits only for a script's next.
_BRIEF_IDLE_SECONDS = 3.0
_RECONNECT_SECONDS = 10.0
_CLOSING_SECONDS = 5.0


class NoPythonError(UserError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"The VM has no python3 (3.8 or later). {what} needs one: install it there, and try "
            "again."
        )


@dataclass(eq=False)
class _Use:
    purpose: HelperPurpose
    notify: Callable[[Notice], None]


@dataclass(eq=False)
class _Entry:
    helper: SharedHelper
    uses: list[_Use] = field(default_factory=list)
    used_at: float = 0


class HelperPool:
    def __init__(self, roster: Roster, helpers: Helpers, keeping: Keeping, clock: Clock) -> None:
        self._roster = roster
        self._helpers = helpers
        self._keeping = keeping
        self._clock = clock
        self._entries: dict[SessionKey, _Entry] = {}
        self._endings: dict[asyncio.Task[None], SessionKey] = {}
        self._turns = WeakValueDictionary[SessionKey, asyncio.Lock]()
        roster.changed.connect(self._end_unwanted)

    @property
    def is_busy(self) -> bool:
        return bool(self._entries or self._endings)

    def count(self, session: SessionKey, purpose: HelperPurpose) -> int:
        entry = self._entries.get(session)
        return sum(use.purpose is purpose for use in entry.uses) if entry else 0

    def is_awake(self, session: SessionKey) -> bool:
        """Whether something of the user's keeps the VM awake, so that watching it costs nothing."""
        if session not in self._roster.sessions:
            return False
        slots, entry = self._roster.slots(session), self._entries.get(session)
        is_working = entry and any(use.purpose is not HelperPurpose.WATCH for use in entry.uses)
        is_ending = slots.why_stopped or slots.session.stopping_at
        return (
            bool(slots.any_shell_attached or slots.session.is_kept or is_working) and not is_ending
        )

    @contextlib.asynccontextmanager
    async def use(
        self,
        session: SessionKey,
        purpose: HelperPurpose,
        gateway: Gateway,
        notify: Callable[[Notice], None],
    ) -> AsyncIterator[SharedHelper | Helper]:
        """Give the session's helper, or with no Python in the VM, a shell for this use alone."""
        async with self._turns.setdefault(session, asyncio.Lock()):
            found = await self._joined(session, gateway) or await self._start(
                session, purpose, gateway
            )
        if isinstance(found, Helper):
            try:
                yield found
            finally:
                await self._helpers.end(found)
            return
        found.uses.append(use := _Use(purpose, notify))
        try:
            self._show_purpose(found)
            self._keep_for_ssh(session)
            yield found.helper
        finally:
            found.uses.remove(use)
            found.used_at = self._clock.monotonic()
            self._end_unwanted()

    def review(self) -> None:
        for session, entry in list(self._entries.items()):
            self._show_purpose(entry)
            if any(use.purpose is not HelperPurpose.WATCH for use in entry.uses):
                self._roster.vm_was_busy(session, entry.helper.shell.link.contact_at or 0)
                if self._roster.is_kept(session):
                    self._keeping.note_use(session)
        self._end_unwanted()

    async def close(self) -> None:
        for session in list(self._entries):
            self._end(session)
        if self._endings:
            for task in (await asyncio.wait(self._endings, timeout=_CLOSING_SECONDS))[1]:
                task.cancel()

    async def _joined(self, session: SessionKey, gateway: Gateway) -> _Entry | None:
        if not (entry := self._entries.get(session)):
            return None
        helper = entry.helper
        entry.used_at = self._clock.monotonic()
        await self._helpers.require_login(helper.shell, gateway)
        if not helper.is_connected:
            helper.shell.link.retry_now()
            try:
                async with asyncio.timeout(_RECONNECT_SECONDS):
                    await helper.until(lambda: helper.is_connected or bool(helper.error))
            except TimeoutError:
                failure = helper.shell.link.state.failure
                raise (
                    FailureError(failure)
                    if failure
                    else NetworkError(
                        "The helper has lost its connection. Check the network, and try again."
                    )
                ) from None
        self._end_unwanted()
        return self._entries.get(session)

    async def _start(
        self, session: SessionKey, purpose: HelperPurpose, gateway: Gateway
    ) -> _Entry | Helper:
        from agentcore_tui.workspace.helpers.shared import SharedHelper

        def tell_users(notice: Notice) -> None:
            for notify in {use.notify for use in entry.uses}:
                notify(notice)

        if endings := [task for task, key in self._endings.items() if key == session]:
            await asyncio.wait(endings)  # It may have the last free slot.
        shell = await self._helpers.open(session, purpose, gateway)
        entry = _Entry(SharedHelper(shell, self._clock, tell_users))
        try:
            has_python = await entry.helper.started()
        except BaseException:
            entry.helper.let_go()
            await self._helpers.end(shell)
            raise
        if not has_python:
            entry.helper.let_go()
            return shell
        shell.connected.connect(lambda: self._keep_for_ssh(session))
        self._entries[session] = entry
        return entry

    def _keep_for_ssh(self, session: SessionKey) -> None:
        if self.count(session, HelperPurpose.SSH) and session in self._roster.sessions:
            self._keeping.note_use(session)

    def _show_purpose(self, entry: _Entry) -> None:
        present = {use.purpose for use in entry.uses}
        purpose = next((each for each in HelperPurpose if each in present), HelperPurpose.IDLE)
        self._roster.set_purpose(entry.helper.shell.key, purpose)

    def _end_unwanted(self) -> None:
        for session, entry in list(self._entries.items()):
            if entry.helper.error or not (entry.uses or self._may_wait(session, entry)):
                self._end(session)

    def _may_wait(self, session: SessionKey, entry: _Entry) -> bool:
        """Whether an idle helper may stay for the next use. It never costs a shell its slot."""
        if session not in self._roster.sessions or not entry.helper.is_connected:
            return False
        slots = self._roster.slots(session)
        if len(slots.taken) >= ATTACHED_SHELLS or slots.session.stopped:
            return False
        is_free = slots.living and self.is_awake(session)
        return self._clock.monotonic() - entry.used_at < (
            IDLE_SECONDS if is_free else _BRIEF_IDLE_SECONDS
        )

    def _end(self, session: SessionKey) -> None:
        if entry := self._entries.pop(session, None):
            entry.helper.let_go()
            task = spawn(self._helpers.end(entry.helper.shell))
            self._endings[task] = session
            task.add_done_callback(self._endings.pop)
