"""One shell in the workspace, with the roster kept true to its connection."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from agentcore_tui.aws.link import Link
from agentcore_tui.aws.link_state import LinkState, Phase
from agentcore_tui.model import Doubt, Level, Notice, ShellKey, ShellRecord, ShellState
from agentcore_tui.protocol.arrival import Arrival, Continuity, Expectation, Loss
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.shell import Shell
from agentcore_tui.terminal import Bell, ClipboardWrite, Emulator, InputModes, Notification
from agentcore_tui.text import printable
from agentcore_tui.workspace import caution, inference
from agentcore_tui.workspace.replays import Replays

if TYPE_CHECKING:
    from agentcore_tui.aws.renewal import Connect
    from agentcore_tui.workspace.workspace import Workspace

_VISIBLE_TAB_HEAD_START_SECONDS = 1.0
_TURN_SECONDS = 0.05
_SAVE_CONTACT_SECONDS = 10.0


class Tab:
    def __init__(self, workspace: Workspace, record: ShellRecord, expected: Expectation) -> None:
        self._workspace = workspace
        self._ledger = workspace.ledger
        self._last_record = record
        self._attempt: inference.Attempt | None = None
        self._suspects_new_vm = False
        self.key: ShellKey = record.key
        self.has_new_output = False
        self.needs_attention = False
        self.last_arrival: tuple[float, Arrival] | None = None
        emulator = Emulator(*workspace.pane_size, scrollback=workspace.config.scrollback)
        self.shell = Shell(
            record.key,
            expected,
            emulator,
            dialer=self,
            replays=Replays(workspace.ledger, record.key.session, workspace.replay_trials),
            observer=self,
            pump=workspace.pump,
            clock=workspace.clock,
            relay=workspace.relay,
        )
        self._recorded_state = self.link.state
        self._left_at = record.changed_at
        workspace.screens.restore(record, self.shell)
        self._restore_modes()

    def _restore_modes(self) -> None:
        if self.record.modes:
            self.shell.emulator.restore_modes(InputModes.from_json(self.record.modes))

    @property
    def link(self) -> Link:
        return self.shell.link

    @property
    def record(self) -> ShellRecord:
        """Its roster entry; the last one seen, if another window has removed it."""
        self._last_record = self._ledger.shells.get(self.key, self._last_record)
        return self._last_record

    @property
    def label(self) -> str:
        return self.record.name or self.shell.emulator.title.strip() or self.record.default_name

    @property
    def is_focused(self) -> bool:
        return self._workspace.focused is self

    def connect(self) -> None:
        """Connect, or take the shell back, because the user asked."""
        self._workspace.gateway.try_afresh()
        if self.link.phase.is_active:
            self.link.retry_now()
        else:
            failure = self.link.state.failure
            self._suspects_new_vm = bool(failure and failure.cause is Cause.GONE)
            self._look_for_other_holders()
            self._ledger.claim(self.key)
            self.link.open()

    def _look_for_other_holders(self) -> None:
        """Whoever has had the shell since this tab did has had its output too."""
        self._ledger.refresh()
        record = self.record
        has_moved_on = record.state.holds_slot and record.changed_at != self._left_at
        is_held = self._ledger.is_held_elsewhere(record) or record.doubt is Doubt.OTHER_CLIENT
        if record.started and (has_moved_on or is_held):
            self.link.stream.possible_loss = Loss.ELSEWHERE
        if has_moved_on:
            self._restore_modes()  # Another window of ours knows them better.

    def keep_roster_current(self) -> None:
        """For an attached tab, now and then."""
        if self.record.holder is None:  # Another window claimed it, and then failed to connect.
            self._record_state(self.link.state)
        self._save_contact(_SAVE_CONTACT_SECONDS)
        self.save_modes()

    def save_modes(self) -> None:
        modes = self.shell.emulator.modes.to_json()
        if modes != self.record.modes and self.last_arrival:
            self._ledger.update_if_ours(self.key, modes=modes)

    def _save_contact(self, at_least_newer_by: float = 0) -> None:
        session, contact = self._ledger.sessions.get(self.key.session), self.link.contact_at
        if session and contact and contact > (session.active_at or 0) + at_least_newer_by:
            self._ledger.update(session.key, active_at=contact)

    # What the link calls.

    async def sign(self) -> Connect:
        connect = await self._workspace.gateway.sign(self.key)
        if self.key.session in self._ledger.sessions:
            now = self._workspace.clock.now()
            self._attempt = inference.begin_attempt(
                self._ledger, self.key.session, now, suspect=self._suspects_new_vm
            )
        return connect

    def check(self) -> None:
        self._look_for_other_holders()
        if reason := caution.objection(
            self._ledger, self.key, self.link, self._workspace.clock.now()
        ):
            raise FailureError(reason)

    async def wait_turn(self) -> None:
        for _ in range(int(_VISIBLE_TAB_HEAD_START_SECONDS / _TURN_SECONDS)):
            if self.is_focused:
                return
            await asyncio.sleep(_TURN_SECONDS)  # It may notice the same fault a moment later.
            visible = self._workspace.focused
            if not visible or visible.link.phase is not Phase.RECONNECTING:
                return

    # What the shell calls.

    def shell_changed(self) -> None:
        state = self.link.state
        if state is not self._recorded_state:
            self._recorded_state = state
            self._record_state(state)
            self._workspace.connection_changed(self)
        self._workspace.frontend.changed()

    def _record_state(self, state: LinkState) -> None:
        self._save_contact()
        phase, record = state.phase, self.record
        stored, note, doubt = ShellState.DETACHED, None, record.doubt
        if phase is Phase.ATTACHED:
            stored = ShellState.ATTACHED
        elif phase is Phase.EXITED:
            stored, note = ShellState.EXITED, str(state.exit)
        elif phase is Phase.KILLED:
            stored = ShellState.ENDED
        elif phase is Phase.TAKEN:
            doubt = Doubt.OTHER_CLIENT
        elif phase is Phase.FAILED and not record.started and not self.link.may_have_started:
            stored = ShellState.REFUSED
        elif not phase.is_active and not record.state.holds_slot:
            stored, note = record.state, record.note
        self._ledger.update_if_ours(
            self.key,
            state=stored,
            note=note,
            doubt=doubt,
            changed_at=record.changed_at if stored is record.state else state.since,
            holder=self._ledger.instance if phase.is_active else None,
        )
        if not self._ledger.is_held_elsewhere(self.record):
            self._left_at = self.record.changed_at

    def screen_changed(self) -> None:
        if self.is_focused:
            self._workspace.frontend.screen_changed()
        elif not self.has_new_output and not self.shell.is_repainting:
            self.has_new_output = True
            self._workspace.frontend.changed()

    def shell_arrived(self, arrival: Arrival) -> None:
        now = self._workspace.clock.now()
        self.last_arrival, self._suspects_new_vm = (now, arrival), False
        self._ledger.update(self.key, started=True)
        if arrival.continuity is Continuity.REPLACED:
            self._ledger.update(self.key, created_at=now, modes=None)
        attempt, self._attempt = self._attempt, None
        if attempt and self.key in self._ledger.shells:
            inference.learn_from_arrival(
                self._ledger, self.record, attempt, arrival.continuity, now
            )

    def shell_asked(self, request: Bell | Notification | ClipboardWrite) -> None:
        workspace = self._workspace
        if isinstance(request, ClipboardWrite):
            if self.is_focused:
                workspace.frontend.copy(request.text)
            else:
                self.shell.tell(Notice("Ignored a clipboard write while hidden", Level.WARNING))
            return
        if isinstance(request, Notification):
            self.shell.tell(Notice(f"Program says: {printable(request.text)}"))
        if not self.is_focused and not self.needs_attention:
            self.needs_attention = True
            workspace.frontend.changed()
        workspace.ring()

    def renewal_failed(self, failure: Failure) -> None:
        self._workspace.logins.report(self, failure)

    def left_undelivered(self, notice: Notice) -> None:
        self._workspace.frontend.notify(Notice(f"{self.label}: {notice.text}.", notice.level))
