"""Keeping a shell's roster entry true to its connection."""

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Doubt, ShellRecord, ShellState
from agentcore_tui.protocol.arrival import Arrival, Continuity, Loss
from agentcore_tui.roster import Roster, evidence
from agentcore_tui.shell import AttachedShell, Input, Subscriber
from agentcore_tui.terminal import Activity, InputModes
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.dialer import Prepare, ShellDialer

_SAVE_CONTACT_SECONDS = 10.0


class Tracker(Subscriber):
    def __init__(self, shell: AttachedShell, dialer: ShellDialer, roster: Roster) -> None:
        self.shell = shell
        self._key = shell.key
        self._dialer = dialer
        self._roster = roster
        self._last_record = roster.require_shell(shell.key)
        self._may_have_new_modes = True
        self._take_up_modes()
        shell.subscribe(self)

    @property
    def record(self) -> ShellRecord:
        """Its record, or the last one if it has been removed."""
        self._last_record = self._roster.shell(self._key) or self._last_record
        return self._last_record

    def connect(self, asked_by: Gateway | None, prepare: Prepare | None) -> None:
        """Connect, or take the shell back, because the user asked."""
        link = self.shell.link
        if link.phase.is_active:
            link.retry_now()
        else:
            self._dialer.start_afresh(link.state.failure, asked_by, prepare)
            if self.record.started and self.record.doubt is Doubt.OTHER_CLIENT:
                link.stream.possible_loss = Loss.ELSEWHERE
            self._roster.claim(self._key)
            link.open()

    def keep_current(self) -> None:
        """Update the shell's record. Call it now and then while the shell is attached."""
        self._save_contact(_SAVE_CONTACT_SECONDS)
        if self._may_have_new_modes:
            self.save_modes()
            self._may_have_new_modes = self.shell.paste_may_be_open

    def screen_changed(self) -> None:
        self._may_have_new_modes = True

    def input_sent(self, sent: Input) -> None:
        self._may_have_new_modes = True

    def save_modes(self) -> None:
        modes, is_open = self.shell.emulator.modes.to_json(), self.shell.paste_may_be_open
        is_news = (modes, is_open) != (self.record.modes, self.record.paste_is_open)
        if is_news and self.shell.last_arrival:
            self._roster.save_modes(self._key, modes, paste_is_open=is_open)

    def link_changed(self) -> None:
        self._save_contact()
        roster, key, state = self._roster, self._key, self.shell.state
        match state.phase:
            case Phase.ATTACHED:
                roster.mark_attached(key)
            case phase if phase.is_active:
                roster.mark_connecting(key)
            case Phase.EXITED:
                roster.mark_finished(key, ShellState.EXITED, str(state.exit))
            case Phase.KILLED:
                roster.mark_finished(key, ShellState.ENDED)
            case Phase.TAKEN:
                roster.mark_taken(key)
            case Phase.FAILED if not (self.record.started or self.shell.link.may_have_started):
                roster.mark_finished(key, ShellState.REFUSED)
            case _:
                roster.mark_detached(key)

    def arrived(self, arrival: Arrival) -> None:
        roster = self._roster
        roster.shell_answered(self._key)
        if arrival.continuity is Continuity.REPLACED:
            roster.shell_replaced(self._key)
        if (attempt := self._dialer.take_attempt()) and (record := roster.shell(self._key)):
            evidence.learn_from_arrival(
                roster, record, attempt, arrival.continuity, self.shell.link.contact_at_arrival
            )

    def activity_changed(self, before: Activity) -> None:
        if self.shell.emulator.activity.home is not None and not self.record.marks_prompts:
            self._roster.prompts_marked(self._key)

    def _take_up_modes(self) -> None:
        if self.record.modes:
            self.shell.emulator.restore_modes(InputModes.from_json(self.record.modes))
        if self.record.paste_is_open and not self.shell.paste_may_be_open:
            self.shell.end_earlier_paste()

    def _save_contact(self, at_least_newer_by: float = 0) -> None:
        session, contact = self._roster.sessions.get(self._key.session), self.shell.link.contact_at
        if session and contact and contact > (session.active_at or 0) + at_least_newer_by:
            self._roster.vm_heard(session.key, contact)
