"""Which sessions are carried, and when each one's copies are brought up to date."""

from __future__ import annotations

import asyncio
import contextlib
import shutil
from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.background import TaskSet, cancel_once, off_loop
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.protocol.failures import Cause, FailureError
from agentcore_tui.roster import deadlines
from agentcore_tui.text import byte_size, duration, printable
from agentcore_tui.transfer import stored
from agentcore_tui.transfer.carry.store import INDEX, Store
from agentcore_tui.transfer.vm_names import folder_of_shell
from agentcore_tui.workspace.belongings import Belongings
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.helpers.helpers import why_stopped
from agentcore_tui.workspace.workspace import Workspace

if TYPE_CHECKING:  # It is not needed for the first paint.
    from agentcore_tui.transfer.carry.carrier import Carrier

_RETRY_SECONDS = 30.0
_LAST_SECONDS = 90.0


class Carrying(Belongings):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._carriers: dict[SessionKey, Carrier] = {}
        self._following: dict[SessionKey, asyncio.Task[None]] = {}
        self._retry_at: dict[SessionKey, float] = {}
        self._tasks = TaskSet()
        self._held_back: set[SessionKey] = set()
        self._stored = {path.parent for path in core.folder.glob(f"sessions/*/{INDEX}")}
        core.monitor.ticked.connect(self._review)
        core.keeping.was_let_go.connect(self.hurry)

    @property
    def is_busy(self) -> bool:
        return bool(self._following)

    def find(self, session: SessionKey) -> Carrier | None:
        """Return the session's carrier, if it has ever carried anything. Raises UserError."""
        is_stored = self._stored and stored.folder_for(self._core.folder, session) in self._stored
        return self.of(session) if is_stored else self._carriers.get(session)

    def loaded(self, session: SessionKey) -> Carrier | None:
        return self._carriers.get(session)

    def of(self, session: SessionKey) -> Carrier:
        from agentcore_tui.transfer.carry.carrier import Carrier

        if session not in self._carriers:
            store = Store(stored.folder_for(self._core.folder, session))
            self._carriers[session] = Carrier(self._core, session, store)
        return self._carriers[session]

    def hurry(self, session: SessionKey) -> None:
        """Copy soon, even if nothing keeps the VM awake, since a command has just run in it."""
        if (carrier := self._readable(session)) and carrier.carried:
            carrier.is_due = True
            carrier.is_wanted_soon.set()
            self._follow(session, carrier)

    def has_copies(self, session: SessionKey) -> bool:
        carrier = self._readable(session)
        return bool(carrier and carrier.has_copies)

    def hold_back(self, session: SessionKey) -> None:
        """Copy nothing while a new VM is being made ready."""
        self._held_back.add(session)

    def release(self, session: SessionKey) -> None:
        self._held_back.discard(session)
        self._retry_at.pop(session, None)

    async def close(self) -> None:
        self._core.monitor.ticked.disconnect(self._review)
        self._core.keeping.was_let_go.disconnect(self.hurry)
        await self._tasks.end()

    # What stopping and forgetting ask.

    def carried_folders(self, session: SessionKey) -> list[str]:
        carrier = self._readable(session)
        return list(map(printable, carrier.carried)) if carrier else []

    def uncopied_folders(self, session: SessionKey) -> list[str]:
        carrier = self._readable(session)
        folders = carrier.carried.items() if carrier else ()
        return [printable(name) for name, folder in folders if not folder.copies]

    def describe_copies(self, session: SessionKey) -> str | None:
        try:
            carrier = self.find(session)
        except UserError:
            return "its carried copies, which cannot be read"
        folders = carrier.store.folders.items() if carrier else ()
        held = [f"{name} ({byte_size(it.copies[0].size)})" for name, it in folders if it.copies]
        return printable(f"the carried copy of {', '.join(held)}") if held else None

    async def make_last_copy(self, session: SessionKey, gateway: Gateway) -> list[str]:
        core = self._core
        if why_stopped(core.roster.slots(session)):
            return []
        try:
            carrier = self.find(session)
        except UserError as error:
            return [str(error)]
        if not (carrier and carrier.carried):
            return []
        self._note_shells(session, carrier)
        await carrier.update_now(Workspace(core, gateway.caller, gateway))
        losses = []
        for name, folder in carrier.carried.items():
            if (problem := carrier.problems.get(name)) and carrier.to_put_back.get(name, True):
                at = folder.current_at if folder.copies else None
                what = (
                    f"What changed in the last {duration(core.clock.now() - at)}" if at else "All"
                )
                losses.append(printable(f"{name}: {problem} {what} would be lost."))
        return losses

    async def delete(self, session: SessionKey) -> None:
        path = stored.folder_for(self._core.folder, session)
        if task := self._following.get(session):
            cancel_once(task)
            await asyncio.wait([task])
        self._carriers.pop(session, None)
        self._stored.discard(path)
        await off_loop(shutil.rmtree, path, ignore_errors=True)

    # Inside.

    def _readable(self, session: SessionKey) -> Carrier | None:
        try:
            return self.find(session)
        except UserError:
            return None  # `carry` and `resume` say why.

    def _review(self) -> None:
        core = self._core
        for session in list(core.shells.sessions_used) if self._stored or self._carriers else ():
            carrier = self._readable(session) if session in core.roster.sessions else None
            if not (carrier and carrier.carried):
                continue
            self._note_shells(session, carrier)
            ends_at = deadlines.lifetime_deadline(core.roster.sessions[session])
            is_awake = core.helper_pool.is_awake(session)
            if not is_awake or ends_at - core.clock.now() < _LAST_SECONDS:
                carrier.is_wanted_soon.set()
            if is_awake and core.clock.monotonic() >= self._retry_at.get(session, 0):
                self._follow(session, carrier)

    def _note_shells(self, session: SessionKey, carrier: Carrier) -> None:
        """Store where each shell is, for `resume`."""
        known, shells = carrier.store.shell_folders, self._core.shells
        ids = {shell.key.shell_id for shell in self._core.roster.shells_of(session)}
        now = {shell_id: folder for shell_id, folder in known.items() if shell_id in ids}
        for shell in shells.held_in(session):
            if shell.key.shell_id in ids and (folder := folder_of_shell(shell)):
                now[shell.key.shell_id] = folder
        if now != known and session not in self._held_back:
            carrier.store.shell_folders = now
            self._tasks.start(_save_quietly(carrier))

    def _follow(self, session: SessionKey, carrier: Carrier) -> None:
        core = self._core
        gateway = core.gateways.find(session)
        is_free = session not in self._following and session not in self._held_back
        if is_free and gateway and core.helpers.is_surely_running(session):
            carrier.is_due = False
            task = self._following[session] = self._tasks.start(
                self._run(session, carrier, gateway)
            )
            task.add_done_callback(partial(self._after_following, session, carrier))

    def _after_following(
        self, session: SessionKey, carrier: Carrier, task: asyncio.Task[None]
    ) -> None:
        del self._following[session]
        if carrier.is_due and not task.cancelled():
            self._follow(session, carrier)

    async def _run(self, session: SessionKey, carrier: Carrier, gateway: Gateway) -> None:
        core = self._core
        try:
            await carrier.follow(Workspace(core, gateway.caller, gateway))
        except UserError as error:
            await _save_quietly(carrier)
            cause = error.__cause__
            is_gone = isinstance(cause, FailureError) and cause.failure.cause is Cause.GONE
            if core.helpers.is_surely_running(session) and not is_gone:
                self._retry_at[session] = core.clock.monotonic() + _RETRY_SECONDS
                if not carrier.problems:
                    text = f"Session {core.roster.sessions[session].label} is not carried. {error}"
                    core.audience.alert(session, Notice(text, Level.WARNING))
                carrier.problems |= dict.fromkeys(carrier.carried, str(error))


async def _save_quietly(carrier: Carrier) -> None:
    with contextlib.suppress(UserError):  # The next copy reports it.
        await carrier.save()
