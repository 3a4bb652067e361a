"""Finding a helper a slot, and ending those that a crash or a dead network left behind."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Iterable
from functools import partial
from math import inf

from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.errors import NoRoomError, UserError
from agentcore_tui.model import Doubt, HelperPurpose, SessionKey, ShellKey, ShellRecord
from agentcore_tui.protocol.failures import Failure
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.roster import Roster, Slots, deadlines
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.outcomes import Confirm, Done, Option
from agentcore_tui.workspace.session_gateways import SessionGateways
from agentcore_tui.workspace.underway import Underway

_RETRY_SECONDS = 60.0
_CLOSING_SECONDS = 5.0
_JUST_NOW_SECONDS = 5.0
_NEW_VM = "Connecting to a stopped session starts a new billed VM, with none of the old files."


class Helpers:
    def __init__(
        self,
        roster: Roster,
        shells: HeldShells,
        gateways: SessionGateways,
        underway: Underway,
        clock: Clock,
    ) -> None:
        self._roster = roster
        self._shells = shells
        self._gateways = gateways
        self._underway = underway
        self._clock = clock
        self._at_work: list[Helper] = []
        self._allowed: set[SessionKey] = set()
        self._sweeps: dict[SessionKey, tuple[asyncio.Task[None], float]] = {}

    def ask_first(self, session: SessionKey) -> Confirm | Done:
        """A helper that might start a VM opens only once the user has agreed to this."""
        if not (why := why_stopped(self._roster.slots(session))):
            return Done()
        go_on = Option("Go on", partial(self.allow_new_vm, session))
        return Confirm("Start a new VM?", [why, _NEW_VM], go_on)

    def allow_new_vm(self, session: SessionKey) -> Done:
        self._allowed.add(session)
        return Done()

    def forbid_new_vm(self, session: SessionKey) -> None:
        self._allowed.discard(session)

    def is_surely_running(self, session: SessionKey) -> bool:
        """Whether a helper that nobody asked for would find the VM, and not start another."""
        if session not in self._roster.sessions:
            return False
        slots = self._roster.slots(session)
        record, idle_seconds = slots.session, slots.session.idle_seconds
        idles_at = (deadlines.idles_out_at(record) or 0) - deadlines.margin(idle_seconds)
        is_in_time = slots.now < min(idles_at, deadlines.lifetime_deadline(record))
        return is_in_time and not (why_stopped(slots) or record.stopping_at)

    async def open(self, session: SessionKey, purpose: HelperPurpose, gateway: Gateway) -> Helper:
        """Return a new helper, which starts to connect. The caller must `end` it."""
        roster = self._roster
        if sweep := self._sweeps.get(session):
            await asyncio.wait([sweep[0]])  # It may be looking in on a helper that can be used.
        self._underway.require_no_unconfirmed_stop(session)
        if (why := why_stopped(roster.slots(session))) and session not in self._allowed:
            raise UserError(f"{why} {_NEW_VM} Begin again if you want that.")
        if key := self._holding_jobs(session):
            roster.set_purpose(key, purpose)
        else:
            key = await self._new_record(session, purpose, gateway)
        gateway.try_afresh()
        roster.claim(key)
        helper = self._connect(key, gateway)
        helper.connected.connect(lambda: self._sweep_soon(session))
        helper.connected.connect(lambda: self.forbid_new_vm(session))
        self._at_work.append(helper)
        return helper

    async def require_login(self, helper: Helper, gateway: Gateway) -> None:
        """Raise if a caller who wants to share a helper has no login of its own."""
        own = self._gateways.find(helper.key.session)
        if not (own and own.login is gateway.login):
            await gateway.sign(helper.key)

    async def end(self, helper: Helper) -> None:
        self._at_work.remove(helper)
        await helper.end()

    def give_up(self, session: SessionKey, failure: Failure) -> None:
        for helper in self._at_work:
            if helper.key.session == session:
                helper.link.give_up(failure)

    def wake(self) -> None:
        for helper in self._at_work:
            helper.link.wake()

    def retry(self, session: SessionKey) -> None:
        for helper in self._at_work:
            failure = helper.link.state.failure
            if helper.key.session == session and failure and failure.needs_login:
                helper.link.retry_now()

    def review(self) -> None:
        """End leftover helpers wherever a VM is certainly running, so that this starts none."""
        in_touch = (shell for shell in self._shells.all_open if shell.link.is_in_touch)
        for session in {shell.key.session for shell in in_touch} | set(self._just_pulsed()):
            self._sweep_soon(session)

    async def close(self) -> None:
        if sweeps := [task for task, _ in self._sweeps.values()]:
            _, unfinished = await asyncio.wait(sweeps, timeout=_CLOSING_SECONDS)
            for task in unfinished:
                task.cancel()
            await asyncio.wait(sweeps)

    def _holding_jobs(self, session: SessionKey) -> ShellKey | None:
        """Return an earlier helper's shell that stayed for the user's jobs, if it can be used."""
        slots = self._roster.slots(session)
        for record in self._leftovers(session):
            is_there = record.state.holds_slot and not (record.doubt or slots.why_stopped)
            if record.purpose is HelperPurpose.JOBS and is_there and slots.places_left > 0:
                return record.key
        return None

    async def _new_record(
        self, session: SessionKey, purpose: HelperPurpose, gateway: Gateway
    ) -> ShellKey:
        roster, now = self._roster, self._clock.now()
        if _why_no_room(roster.slots(session), wanted=1):
            await self._sweep(session, gateway)
            await self._shells.make_place(session)
        key = ShellKey(session, f"helper-{secrets.token_hex(8)}")
        roster.add(ShellRecord(key, "helper", created_at=now, changed_at=now, purpose=purpose))
        roster.claim(key)
        try:
            if reason := _why_no_room(roster.slots(session), wanted=0):
                raise NoRoomError(reason)
            await roster.require_saved()
        except BaseException:
            roster.remove(key)
            raise
        return key

    def _just_pulsed(self) -> Iterable[SessionKey]:
        for key in filter(self._roster.is_kept, self._shells.sessions_used):
            session = self._roster.sessions[key]
            if session.vm_id and self._clock.now() - (session.pulsed_at or 0) < _JUST_NOW_SECONDS:
                yield key

    def _connect(self, key: ShellKey, asked_by: Gateway | None) -> Helper:
        helper = Helper(key, self._roster, self._gateways, self._clock, asked_by)
        helper.link.open()
        return helper

    def _leftovers(self, session: SessionKey) -> list[ShellRecord]:
        ours = {helper.key for helper in self._at_work}
        shells = self._roster.shells_of(session)
        return [each for each in shells if each.purpose and not (each.is_held or each.key in ours)]

    def _sweep_soon(self, session: SessionKey) -> None:
        task, began_at = self._sweeps.get(session, (None, 0.0))
        is_due = task is None or (task.done() and self._clock.now() - began_at > _RETRY_SECONDS)
        if is_due and self._leftovers(session):
            self._sweeps[session] = spawn(self._sweep(session)), self._clock.now()

    async def _sweep(self, session: SessionKey, asked_by: Gateway | None = None) -> None:
        from agentcore_tui.workspace.helpers.launching import farewell

        for record in self._leftovers(session):
            if record not in self._leftovers(session):
                continue
            slots = self._roster.slots(session)
            is_over = deadlines.cannot_be_alive(record, slots.session, slots.now)
            if is_over or slots.why_stopped or not record.state.holds_slot:
                self._roster.remove(record.key)
            elif slots.places_left > 0:
                self._roster.claim(record.key)
                helper = self._connect(record.key, asked_by)
                helper.farewell = farewell(helper.tag)
                await helper.end(is_leftover=True)


def why_stopped(slots: Slots) -> str | None:
    """Say why a helper might start a VM, if it might."""
    if slots.why_stopped:
        why = slots.why_stopped if slots.session.stopped else f"probably {slots.why_stopped}"
    elif (deadlines.likely_ends_at(slots.session) or inf) <= slots.now and not slots.any_attached:
        why = deadlines.reached_lifetime(slots.session)
    elif _may_be_gone(slots) and not slots.any_attached:
        why = "may be gone"
    elif slots.session.active_at is None and not slots.held:
        why = "was never reached from here"
    else:
        return None
    return f"The VM of {slots.session.label} {why}."


def _may_be_gone(slots: Slots) -> bool:
    """Whether all its shells may be, or the last that we heard of it was a helper being closed."""
    heard_at = (slots.session.active_at or 0) - _JUST_NOW_SECONDS
    was_closed = any(each.doubt and each.changed_at > heard_at for each in slots.helpers)
    return was_closed or {shell.doubt for shell in slots.living} == {Doubt.MAYBE_GONE}


def _why_no_room(slots: Slots, wanted: int) -> str | None:
    needs = f"This needs a helper shell in session {slots.session.label}"
    if slots.places_left < wanted:
        return f"{needs}, which has {ATTACHED_SHELLS} attached already. Detach one first."
    if len(slots.taken) + wanted > slots.capacity and not slots.why_stopped:
        return f"{needs}, whose {slots.capacity} slots are all taken. End a shell first."
    return None
