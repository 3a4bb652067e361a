"""`resume`: a new VM for a stopped session, with its folders and its shells."""

import asyncio
from dataclasses import dataclass, field

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import UserError
from agentcore_tui.model import Doubt, SessionKey, ShellKey, ShellRecord, ShellState
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.protocol.prompts import Surroundings
from agentcore_tui.roster import Slots, deadlines
from agentcore_tui.shell import AttachedShell
from agentcore_tui.shell.waiting import until
from agentcore_tui.text import counted, printable
from agentcore_tui.transfer.carry.carrier import Carrier
from agentcore_tui.transfer.new_vm.preparations import Preparations
from agentcore_tui.transfer.vm_names import folder_of_shell
from agentcore_tui.workspace.helpers.helpers import why_stopped
from agentcore_tui.workspace.outcomes import Confirm, Opened, Option, Outcome
from agentcore_tui.workspace.workspace import Workspace

_WENT_WITH_THE_VM = ShellState.STOPPED, ShellState.EXPIRED
_PROMPT_SECONDS = 15.0


def why_it_needs_resuming(workspace: Workspace, session: SessionKey) -> str | None:
    slots, shells = workspace.roster.slots(session), workspace.shells.held_in(session)
    if any(shell.phase is Phase.OPENING for shell in shells) or slots.any_shell_attached:
        return None
    if has_newer_vm(workspace, session):
        return f"Something else has started a new VM for {slots.session.label}."
    if slots.any_attached:
        return None
    if why := why_stopped(slots):
        return why
    was_cut_off = any(shell.phase is Phase.PAUSED for shell in workspace.shells.open_in(session))
    return f"The VM of {slots.session.label} may be gone." if was_cut_off else None


@dataclass
class Resumption:
    """Brings one session back in a new VM. It runs no old command again."""

    workspace: Workspace
    preparations: Preparations
    session: SessionKey
    shells: list[AttachedShell] = field(default_factory=list)
    _missing: list[str] = field(default_factory=list)
    _caches: list[str] = field(default_factory=list)

    def question(self, why: str) -> Confirm:
        slots, carried = self.workspace.roster.slots(self.session), self._to_put_back
        steps = [f", puts back {', '.join(carried)}"] if carried else []
        steps.append(f" and opens {counted(len(self._last_shells()) or 1, 'shell')}")
        is_running = has_newer_vm(self.workspace, self.session)
        first = "uses that VM" if is_running else "starts a new billed VM"
        body = [why, f"This {first}{''.join(steps)}."]
        return Confirm(f"Resume {slots.session.label}?", body, Option("Resume it", self.begin))

    def begin(self) -> Outcome:
        workspace = self.workspace
        if not why_it_needs_resuming(workspace, self.session):
            raise UserError("That session has been resumed meanwhile.")
        if has_newer_vm(workspace, self.session):
            self.preparations.expect_used_vm(self.session)
            if workspace.config.set_up_for(self.session.arn):
                self._missing.append("The set-up was not run, since the VM is in use already.")
        records = self._last_shells()
        room = ATTACHED_SHELLS - 1  # The helper needs a slot.
        if not (self._to_put_back or workspace.config.set_up_for(self.session.arn)):
            room += 1
        if left := ", ".join(record.label for record in records[room:]):
            self._missing.append(f"There was no room for the shells {left}.")
        for record in records[room:]:
            workspace.shells.close(record.key)
            workspace.roster.mark_expired(record.key)
        self._note_what_ran(records[:room])
        self._note_caches()
        keys = [record.key for record in records[:room]]
        for key in keys or [workspace.opening.record_shell(self.session, None)]:
            self._reopen(key)
        workspace.roster.keep_wanted(self.session, None)
        front = min(records[:room], key=lambda it: (not it.was_in_front, not it.pane), default=None)
        return Opened(front.key if front else self.shells[0].key)

    async def finished(self) -> list[str]:
        """Wait until the shells are ready or have failed, and say what did not come back."""
        await asyncio.gather(*map(_until_ready, self.shells))
        for shell in self.shells:
            self._check(shell)
        preparation = self.preparations.finished(self.session)
        self._missing += preparation.missing if preparation else []
        others = "Other files" if self._to_put_back else "The old VM's files"
        return list(map(printable, [*self._missing, *self._caches, f"{others} did not come back."]))

    @property
    def _carrier(self) -> Carrier | None:
        return self.preparations.carrying.find(self.session)

    @property
    def _to_put_back(self) -> list[str]:
        carried = self._carrier.carried.items() if self._carrier else ()
        return [printable(name) for name, folder in carried if folder.copies or folder.was_empty]

    def _last_shells(self) -> list[ShellRecord]:
        """Return the shells that the last VM had at its end, in the order of their tabs."""
        slots = self.workspace.roster.slots(self.session)
        began = slots.session.vm_likely_started_at or slots.session.vm_started_at or 0
        paused = _paused_without_vm(self.workspace, self.session)
        went = [it for it in _went_with_a_vm(slots) if it.changed_at >= began or it in paused]
        shells = [it for it in (*slots.living, *went) if it.doubt is not Doubt.OTHER_CLIENT]
        return sorted(shells, key=lambda it: (it.position is None, it.position or 0, it.created_at))

    def _note_what_ran(self, records: list[ShellRecord]) -> None:
        held = filter(None, (self.workspace.shells.find(record.key) for record in records))
        busy = {shell.key for shell in held if shell.emulator.activity.command}
        if names := ", ".join(record.label for record in records if record.key in busy):
            self._missing.append(f"What was running in {names} was not started again.")

    def _note_caches(self) -> None:
        """Name the old VM's caches now, since the first copy in the new one will find none."""
        for name, folder in self._carrier.carried.items() if self._carrier else ():
            if skipped := ", ".join(folder.skipped):
                self._caches.append(f"Caches were not carried: {skipped} in {name}.")

    def _reopen(self, key: ShellKey) -> None:
        shells, carrier = self.workspace.shells, self._carrier
        stored = carrier.store.shell_folders.get(key.shell_id) if carrier else None
        before = shells.find(key)
        folder = (folder_of_shell(before) if before else None) or stored
        slots = self.workspace.roster.slots(self.session)
        self.workspace.opening.reopen(key)
        shell = shells.find(key)
        assert shell
        self.shells.append(shell)
        shell.link.stream.is_known_gone = deadlines.is_certainly_over(slots.session, slots.now)
        if folder and folder != "~":
            shell.set_up.surroundings = Surroundings(folder)

    def _check(self, shell: AttachedShell) -> None:
        record = self.workspace.roster.shell(shell.key)
        if not record or shell.phase is not Phase.ATTACHED:
            self._missing.append(f"Shell {record.label if record else ''} is not connected.")
            return
        shell.notices.dismiss_arrival()  # That it is a new shell is no news.
        if shell.set_up.was_refused:
            self._missing.append(f"The folder that {record.label} was in is not in the new VM.")


async def _until_ready(shell: AttachedShell) -> None:
    def is_settled() -> bool:
        return shell.phase is not Phase.ATTACHED or not shell.set_up.is_pending

    await until(shell, lambda: shell.phase is not Phase.OPENING, None)
    await until(shell, is_settled, _PROMPT_SECONDS)


def _went_with_a_vm(slots: Slots) -> list[ShellRecord]:
    return [record for record in slots.history if record.state in _WENT_WITH_THE_VM]


def _paused_without_vm(workspace: Workspace, session: SessionKey) -> list[ShellRecord]:
    """Return the shells whose tabs are still open, though their VM has stopped."""
    paused = {it.key for it in workspace.shells.open_in(session) if it.phase is Phase.PAUSED}
    return [it for it in _went_with_a_vm(workspace.roster.slots(session)) if it.key in paused]


def has_newer_vm(workspace: Workspace, session: SessionKey) -> bool:
    """Whether a message or an `exec` has started a VM since its tabs lost theirs."""
    is_running = not why_stopped(workspace.roster.slots(session))
    return is_running and bool(_paused_without_vm(workspace, session))
