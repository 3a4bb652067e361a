"""Stopping, keeping, forgetting and pruning several sessions at once."""

import asyncio
from collections.abc import Sequence
from functools import partial

from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey, SessionRecord
from agentcore_tui.roster import Slots, deadlines
from agentcore_tui.roster.storage import what_outlives
from agentcore_tui.text import counted
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.operations.ending import Ending
from agentcore_tui.workspace.outcomes import Confirm, Done, Option, Outcome, Pending

_STOPS_AT_ONCE = 8


class Bulk:
    def __init__(self, core: Core, gateway: Gateway, ending: Ending) -> None:
        self._roster = core.roster
        self._shells = core.shells
        self._keeping = core.keeping
        self._belongings = core.belongings
        self._underway = core.underway
        self._gateway = gateway
        self._ending = ending

    def stoppable(self) -> list[SessionKey]:
        """List the sessions that may be running. Asking costs nothing, so doubtful ones count."""
        every = self._roster.all_slots()
        return [it.session.key for it in every if not _is_over(it) or self._is_in_demand(it)]

    def _is_in_demand(self, slots: Slots) -> bool:
        """Whether something is trying to reach it, and so may be starting a VM for it now."""
        return bool(slots.held) or self._underway.has_call(slots.session.key)

    def stop(self, keys: Sequence[SessionKey], *, is_forced: bool = False) -> Outcome:
        named = map(self._roster.slots, keys)
        running = (it for it in named if not it.session.stopped or self._is_in_demand(it))
        keys = [slots.session.key for slots in running] or keys
        if len(keys) == 1:
            return self._ending.stop_session(keys[0], is_forced=is_forced)
        every = list(map(self._roster.slots, keys))
        shells = counted(sum(len(slots.living) for slots in every if slots.may_be_running), "shell")
        body = [
            f"{_names(every)}.",
            f"{shells} will die, and so will any that other machines opened. The VMs' files are "
            "lost, except perhaps under a /mnt mount.",
        ]
        stopping = Notice(f"Stopping {counted(len(keys), 'session')}…")
        stop = Option("Stop them", partial(Pending, partial(self._stop, keys, is_forced), stopping))
        return Confirm(f"Stop {counted(len(keys), 'session')}?", body, stop)

    async def _stop(self, keys: Sequence[SessionKey], is_forced: bool) -> Done:
        turn, failures, remains = asyncio.Semaphore(_STOPS_AT_ONCE), [], []

        async def stop(key: SessionKey) -> None:
            try:
                async with turn:
                    before = self._roster.slots(key).session
                    await self._ending.stop(key, is_forced=is_forced)
                # A throwaway session leaves the roster when its command ends.
                remains.extend(what_outlives(self._roster.sessions.get(key, before)))
            except UserError as error:
                failures.append(error)

        await asyncio.gather(*map(stop, keys))
        if failures:
            stopped = f"Stopped {len(keys) - len(failures)} of {counted(len(keys), 'session')}."
            raise UserError("\n".join([stopped, *map(str, failures), *remains])) from failures[0]
        text = "\n".join([f"Stopped {counted(len(keys), 'session')}.", *remains])
        return Done(Notice(text, Level.WARNING if remains else Level.INFO))

    def toggle_keeping(self, keys: Sequence[SessionKey]) -> Outcome:
        """Keep those that can be kept; or, if they all are, let them go."""
        if not (every := [it for it in map(self._roster.slots, keys) if it.may_be_running]):
            raise UserError("Only a session whose VM is running can be kept.")
        if unkept := [slots for slots in every if not slots.session.is_kept]:
            body = [f"{_names(unkept)}.", "A VM that is kept awake is billed."]
            keep = Option("Keep", partial(self._toggle, unkept, "Keeping"))
            return Confirm(f"Keep {counted(len(unkept), 'session')} awake?", body, keep)
        body = [f"{_names(every)}.", "Shells end when their VM idles out."]
        let_go = Option("Let go", partial(self._toggle, every, "Let go of"))
        return Confirm(f"Let {counted(len(every), 'session')} go?", body, let_go)

    def _toggle(self, every: list[Slots], verb: str) -> Done:
        failures = []
        for slots in every:
            try:
                if slots.session.is_kept:
                    self._keeping.let_go(slots.session.key)
                else:
                    self._keeping.keep(slots.session.key, self._gateway)
            except UserError as error:
                failures.append(str(error))
        done = f"{verb} {counted(len(every) - len(failures), 'session')}."
        text = " ".join([done, *dict.fromkeys(failures)])
        return Done(Notice(text, Level.ERROR if failures else Level.INFO))

    def forget(self, keys: Sequence[SessionKey]) -> Outcome:
        if len(keys) == 1:
            return self._ending.forget(keys[0])
        every = list(map(self._roster.slots, keys))
        body = [
            f"{_names(every)}.",
            "They leave this machine's roster. The service is told nothing.",
        ]
        if running := [slots for slots in every if slots.may_be_running]:
            body.append(f"Still running, and then listed nowhere: {_names(running)}.")
        if remains := [line for slots in every for line in what_outlives(slots.session)]:
            body += [*remains, "Nothing else records those ids."]
        body += self._deletions(every)
        forget = Option("Forget them", partial(Pending, partial(self._drop, every, "Forgot")))
        return Confirm(f"Forget {counted(len(keys), 'session')}?", body, forget)

    def prune(self, *, with_storage: bool) -> Outcome:
        over = [slots for slots in self._roster.all_slots() if _is_over(slots)]
        stored = [it for it in over if it.session.storage is None or what_outlives(it.session)]
        spared = [] if with_storage else stored
        dropped = [slots for slots in over if slots not in spared]
        drop = Pending(partial(self._drop, dropped, "Dropped", spared))
        deletions = self._deletions(dropped)
        if with_storage and stored:
            remains = (line for it in stored for line in what_outlives(it.session))
            body = [f"{_names(stored)}.", *remains, *deletions]
            go_on = Option("Drop them too", lambda: drop)
            return Confirm("Drop the ids that may still reach stored files?", body, go_on)
        if deletions:
            return Confirm("Delete carried copies?", deletions, Option("Delete them", lambda: drop))
        return drop

    def _deletions(self, every: list[Slots]) -> list[str]:
        described = ((it.session, self._belongings.describe_copies(it.session.key)) for it in every)
        return [f"Of {session.label}, this deletes {what}." for session, what in described if what]

    async def _drop(self, every: list[Slots], verb: str, spared: Sequence[Slots] = ()) -> Done:
        known = [it.session for it in every if it.session.key in self._roster.sessions]
        fresh = [(it, self._roster.slots(it.key)) for it in known]
        if revived := [now for was, now in fresh if _is_revived(was, now)]:
            raise UserError(f"Nothing was dropped: {_names(revived)} came into use meanwhile.")
        for session in known:
            self._shells.forget(session.key)
        await self._roster.require_saved()
        for session in known:
            await self._belongings.delete(session.key)
        lines = [f"{verb} {counted(len(every), 'session')}."]
        lines += (line for slots in every for line in what_outlives(slots.session))
        if spared:
            lines.append(
                f"Left {_names(spared)}, since stored files may still come back under the id. "
                "--stored drops such sessions too."
            )
        return Done(Notice("\n".join(lines)))


def _is_over(slots: Slots) -> bool:
    is_certain = deadlines.is_certainly_over(slots.session, slots.now) and not slots.is_shared
    return not slots.held and (is_certain or slots.session.stopped or slots.never_started)


def _is_revived(was: SessionRecord, now: Slots) -> bool:
    return deadlines.is_certainly_over(was, now.now) and not _is_over(now)


def _names(every: Sequence[Slots]) -> str:
    return ", ".join(slots.session.label for slots in every)
