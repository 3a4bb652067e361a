"""Detaching, ending and forgetting shells, and stopping sessions."""

import asyncio
from functools import partial

from agentcore_tui.aws.link.link import KILL_SECONDS
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import GoneError, UserError
from agentcore_tui.model import (
    Doubt,
    Level,
    Notice,
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellState,
)
from agentcore_tui.protocol.arrival import Continuity, Expectation
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.roster import Standing, deadlines, names
from agentcore_tui.roster.storage import what_outlives
from agentcore_tui.shell import AttachedShell
from agentcore_tui.text import counted
from agentcore_tui.workspace.belongings import UncopiedError
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.helpers.helpers import why_stopped
from agentcore_tui.workspace.operations import stopping
from agentcore_tui.workspace.outcomes import Confirm, Done, Option, Outcome, Pending

# The service never told us of these: they were worked out.
_INFERRED = (ShellState.EVICTED, ShellState.EXPIRED)


async def _try_to_kill(shell: AttachedShell) -> str | None:
    """Why it did not work, or None if it did."""
    try:
        if await shell.link.kill():
            return None
    except TimeoutError:
        return (
            f"The service did not answer within {KILL_SECONDS:.0f} s, so it may still be running. "
            "Try again, or stop its session."
        )
    if shell.state.failure:
        return str(FailureError(shell.state.failure))
    return "It was detached before the service answered, so it may still be running."


class Ending:
    def __init__(self, core: Core, gateway: Gateway) -> None:
        self._core = core
        self._roster = core.roster
        self._shells = core.shells
        self._belongings = core.belongings
        self._keeping = core.keeping
        self._gateway = gateway
        self._frontend = gateway.caller.frontend

    def detach(self, key: ShellKey) -> Outcome:
        shell = self._shells.find(key)
        was_attached = shell and shell.phase.is_active
        self._shells.close(key, spares_users=True)
        self._gateway.withdraw_proposal(key.session)
        if was_attached and key.session in self._roster.sessions:
            slots = self._roster.slots(key.session)
            if not slots.is_watched and slots.session.is_kept:
                return Done(Notice(self._keeping.describe(key.session)))
            if not slots.held:
                return Done(Notice(deadlines.idle_warning([slots.session]), Level.WARNING))
        return Done()

    def end_shell(self, key: ShellKey) -> Outcome:
        shell = self._roster.shell(key)
        if self._shells.is_open(key) and (shell is None or not shell.state.holds_slot):
            return self.detach(key)
        if shell is None or not (shell.state.holds_slot or shell.state in _INFERRED):
            raise GoneError("That shell has ended already.")
        slots, name = self._roster.slots(key.session), self._shells.label_of(key)
        standing = slots.standing(shell)
        if not shell.is_held and deadlines.cannot_be_alive(shell, slots.session, slots.now):
            why = "was stopped" if slots.session.stopped else "has passed its lifetime"
            gone = f"{name} is gone already: its VM {why}."
            forget = Option("Forget it", partial(self._forget, key, gone))
            return Confirm(f"Forget {name}?", [gone], forget)
        if not shell.is_held and slots.places_left <= 0:
            raise UserError(
                f"Ending a detached shell means attaching to it, and all {ATTACHED_SHELLS} slots "
                "for attached shells are taken. Detach one first."
            )
        if standing is Standing.FINISHED and slots.is_full:
            raise UserError(
                f"{name} is listed as {shell.state}, and the session is full, so connecting to "
                "make sure could evict another shell. End another first."
            )
        body, only_forget = ["This kills the shell and everything running in it."], None
        if self._shells.is_in_use(key):
            body.append("`attach` or a script is using it.")
        elif shell.doubt is Doubt.OTHER_CLIENT:
            body.append("Another client may be using it.")
        if slots.why_stopped and not shell.is_held:
            why = slots.why_stopped
            body.append(f"Its VM probably {why}. If so, connecting starts a billed one.")
            only_forget = Option("Only forget it", partial(self._forget, key))
        elif slots.session.active_at is None and standing is Standing.DETACHED:
            body.append("Its VM may never have started, and then connecting starts a billed one.")

        def end() -> Outcome:
            # The question may have stayed open through a sleep.
            if not slots.why_stopped and self._roster.slots(key.session).why_stopped:
                return self.end_shell(key)
            return Pending(partial(self.kill, key))

        return Confirm(f"End {name}?", body, Option("End it", end), only_forget)

    async def kill(self, key: ShellKey) -> Done:
        """Connect if need be and end the shell. If that fails, it is left as it was."""
        roster, before = self._roster, self._roster.require_shell(key)
        if (held := self._shells.find(key)) and held.phase.is_over:
            self._shells.close(key)
            return Done(Notice(f"{before.label} had ended already."))
        shell = self._shells.hold(key, Expectation.EXISTING, self._gateway.caller.config)
        name, last_arrival = before.label, shell.last_arrival  # What is said may reach the disk.
        vm_was_running = roster.slots(key.session).any_attached
        if shell.phase is not Phase.ATTACHED:
            self._shells.connect(key, self._gateway, is_for_work=False)
        with self._shells.using(key, lingers=False):
            why_not = await _try_to_kill(shell)
        if why_not:
            failure = shell.state.failure
            if not self._shells.is_open(key):
                shell.link.detach()
            if not before.state.holds_slot:
                roster.still_finished(before)
            cause = FailureError(failure) if failure else None
            raise UserError(f"Could not end {name}. {why_not}") from cause
        arrival = None if shell.last_arrival is last_arrival else shell.last_arrival
        found = arrival.continuity if arrival else Continuity.SAME
        if found.is_new:
            roster.mark_gone_already(key)
            text = f"{name} was gone already."
        elif found is Continuity.UNKNOWN and not vm_was_running:
            text = f"{name} is gone now. The service does not say whether it was still there."
        else:
            return Done(Notice(f"Ended {name}."))
        if not vm_was_running and key.session in roster.sessions:
            # It is not stopped unasked: the shell may just have exited, in a VM that holds work.
            text += (
                " If its VM had stopped, connecting started a new one, billed until it idles out "
                f"in {deadlines.idle_time(roster.sessions[key.session])}. "
                f"{names.stop_command(roster, key.session)} stops it."
            )
        return Done(Notice(text, Level.WARNING))

    def forget(self, key: SessionKey | ShellKey) -> Outcome:
        session = key.session if isinstance(key, ShellKey) else key
        slots = self._roster.slots(session)
        kept = [shell for shell in slots.living if key in (shell.key, session)]
        if any(self._shells.is_in_use(shell.key) for shell in kept):
            raise UserError("`attach` or a script is using it. End that first.")
        if isinstance(key, ShellKey) and not kept:
            return self._forget(key)
        body = ["It leaves this machine's roster. The service is told nothing."]
        if kept and not slots.why_stopped:
            body.append(
                f"{counted(len(kept), 'shell')} will keep running, and nothing can list them."
            )
        if key == session and (remains := what_outlives(slots.session)):
            body += [*remains, "Nothing else records that id."]
        if key == session and (copies := self._belongings.describe_copies(session)):
            body.append(f"This deletes {copies}.")
        forget = Option("Forget it", partial(self._forget, key))
        return Confirm(f"Forget {self._name(key)}?", body, forget)

    def _name(self, key: SessionKey | ShellKey) -> str:
        if isinstance(key, ShellKey):
            return self._shells.label_of(key)
        return f"session {self._roster.slots(key).session.label}"

    def _forget(self, key: SessionKey | ShellKey, *why: str) -> Outcome:
        name = self._name(key)
        session = self._roster.slots(key.session if isinstance(key, ShellKey) else key).session
        self._shells.forget(key)
        remains = [] if session.key in self._roster.sessions else what_outlives(session)
        text = " ".join([*why, f"Forgot {name}.", *remains])

        async def say_so_once_saved() -> Outcome:
            await self._roster.require_saved()
            if key == session.key:
                await self._belongings.delete(session.key)
            return Done(Notice(text, Level.WARNING if remains else Level.INFO))

        return Pending(say_so_once_saved)

    def clear_history(self, session: SessionKey) -> None:
        for shell in self._roster.slots(session).history:
            self._shells.forget(shell.key)

    def stop_session(self, session: SessionKey, *, is_forced: bool = False) -> Outcome:
        slots = self._roster.slots(session)
        if listed := ", ".join(self._shells.label_of(shell.key) for shell in slots.living):
            body = [f"These shells will die: {listed}. So will any that other machines opened."]
        else:
            body = ["This machine knows no shell in it. Any that other machines opened will die."]
        if slots.session.storage is None:
            body.append("The VM's files are lost, except perhaps under a /mnt mount.")
        elif slots.session.storage.mounts:
            body.append("The VM's files are lost, except perhaps those on its mounts.")
        else:
            body.append("The VM's files are lost.")
        body += what_outlives(slots.session)
        folders, doubt = ", ".join(self._belongings.carried_folders(session)), why_stopped(slots)
        if folders and doubt:
            body.append(f"{doubt} So no last copy is made of {folders}, and the one before stays.")
        elif folders:
            body.append(f"A last copy is made of {folders} first.")
        if uncopied := ", ".join(self._belongings.uncopied_folders(session)):
            body.append(f"No file has been seen in {uncopied}, so is your work somewhere else?")
        stop = Option("Stop it", partial(Pending, partial(self._stop_or_ask, session, is_forced)))
        return Confirm(f"Stop session {slots.session.label}?", body, stop)

    async def _stop_or_ask(self, key: SessionKey, is_forced: bool) -> Outcome:
        try:
            return await self.stop(key, is_forced=is_forced)
        except UncopiedError as error:
            if not self._gateway.caller.viewer:  # A script's --yes must not answer this.
                raise
            stop = Option("Stop it anyway", partial(Pending, partial(self._stop_vm, key)))
            return Confirm("The last copy failed", error.losses, stop)

    async def stop(self, key: SessionKey, *, is_forced: bool = False) -> Done:
        label = self._roster.slots(key).session.label
        self._gateway.try_afresh()
        if losses := await self._belongings.make_last_copy(key, self._gateway):
            if not is_forced:
                raise UncopiedError(label, names.session_argument(self._roster, key), losses)
            self._frontend.notify(Notice(" ".join(losses), Level.WARNING))
        return await self._stop_vm(key)

    async def _stop_vm(self, key: SessionKey) -> Done:
        session = self._roster.slots(key).session
        try:
            settled = await self._gateway.settle(session)
            was_running = await stopping.stop_vm(self._core, self._gateway, settled)
        except FailureError as error:
            raise UserError(f"Session {session.label} {self._fate(session)}. {error}") from error
        except asyncio.CancelledError:
            text = (
                f"Stopping was interrupted, so session {session.label} may still be running. "
                "Stop it again to make sure."
            )
            self._frontend.notify(Notice(text, Level.WARNING))
            raise
        remains = what_outlives(self._roster.sessions.get(key, session))
        text = f"Stopped session {session.label}."
        if not was_running:
            text = f"Session {session.label} was not found: it had stopped already."
        level = Level.INFO if was_running and not remains else Level.WARNING
        return Done(Notice(" ".join([text, *remains]), level))

    def _fate(self, before: SessionRecord) -> str:
        """Say what became of a session whose stop failed."""
        roster, key = self._roster, before.key
        if key not in roster.sessions or not roster.sessions[key].stopping_at:
            return "was not stopped"
        if before.is_kept and not (roster.is_kept(key) or roster.slots(key).is_watched):
            return "may still be running, and is no longer kept awake"
        return "may still be running"
