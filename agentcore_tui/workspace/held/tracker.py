"""Keeping a shell's roster entry true to its connection."""

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.clock import Clock
from agentcore_tui.model import Doubt, ShellRecord, ShellState
from agentcore_tui.protocol.arrival import Arrival, Continuity, Loss
from agentcore_tui.roster import Roster, evidence
from agentcore_tui.shell import AttachedShell, Subscriber
from agentcore_tui.terminal import InputModes
from agentcore_tui.workspace.held.dialer import ShellDialer

_SAVE_CONTACT_SECONDS = 10.0


class Tracker(Subscriber):
    def __init__(
        self, shell: AttachedShell, dialer: ShellDialer, roster: Roster, clock: Clock
    ) -> None:
        self.shell = shell
        self._key = shell.key
        self._dialer = dialer
        self._roster = roster
        self._clock = clock
        self._last_record = roster.require_shell(shell.key)
        self._left_at = self._last_record.changed_at
        self._take_up_modes()
        shell.subscribe(self)

    @property
    def record(self) -> ShellRecord:
        """The last one seen, if another window has removed it."""
        self._last_record = self._roster.shell(self._key) or self._last_record
        return self._last_record

    def connect(self) -> None:
        """Connect, or take the shell back, because the user asked."""
        link = self.shell.link
        if link.phase.is_active:
            link.retry_now()
        else:
            self._dialer.start_afresh(link.state.failure)
            self._look_for_other_holders()
            self._roster.claim(self._key)
            link.open()

    def roster_reloaded(self) -> None:
        if self.shell.phase.is_active and self.shell.phase is not Phase.ATTACHED:
            self._look_for_other_holders()

    def keep_current(self) -> None:
        """Now and then, while the shell is attached."""
        self._save_contact(_SAVE_CONTACT_SECONDS)
        self.save_modes()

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
        if not roster.is_held_elsewhere(self.record):
            self._left_at = self.record.changed_at

    def arrived(self, arrival: Arrival) -> None:
        roster = self._roster
        roster.shell_answered(self._key)
        roster.screen_is_here(self._key)
        if arrival.continuity is Continuity.REPLACED:
            roster.shell_replaced(self._key)
        if (attempt := self._dialer.take_attempt()) and (record := roster.shell(self._key)):
            evidence.learn_from_arrival(
                roster, record, attempt, arrival.continuity, self._clock.now()
            )

    def carried_on(self) -> None:
        self._roster.screen_is_here(self._key)
        self._left_at = self.record.changed_at
        stream = self.shell.link.stream
        if self.record.doubt is Doubt.OTHER_CLIENT and not stream.was_handed_over:
            stream.possible_loss = Loss.ELSEWHERE

    def _take_up_modes(self) -> None:
        if self.record.modes:
            self.shell.emulator.restore_modes(InputModes.from_json(self.record.modes))
        if self.record.paste_is_open and not self.shell.paste_may_be_open:
            self.shell.end_earlier_paste()

    def _look_for_other_holders(self) -> None:
        """Whoever has had the shell since we did has had its output too."""
        record = self.record
        has_moved_on = record.state.holds_slot and record.changed_at != self._left_at
        is_held = self._roster.is_held_elsewhere(record) or record.doubt is Doubt.OTHER_CLIENT
        if record.started and (has_moved_on or is_held):
            self.shell.link.stream.possible_loss = Loss.ELSEWHERE
        if has_moved_on:
            self._take_up_modes()  # Another window of ours knows them better.

    def _save_contact(self, at_least_newer_by: float = 0) -> None:
        session, contact = self._roster.sessions.get(self._key.session), self.shell.link.contact_at
        if session and contact and contact > (session.active_at or 0) + at_least_newer_by:
            self._roster.vm_heard(session.key, contact)
