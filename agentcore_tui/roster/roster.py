"""The roster's one writer. Every change to it is one of the transitions here."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentcore_tui.clock import Clock
from agentcore_tui.model import (
    Attention,
    Auth,
    Doubt,
    HelperPurpose,
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellRecord,
    ShellState,
    TargetDetails,
)
from agentcore_tui.protocol.pulse import PulseReport
from agentcore_tui.roster import deadlines, namesakes
from agentcore_tui.roster.database import Database
from agentcore_tui.roster.queries import Queries
from agentcore_tui.roster.records import Add, Change, Remove, Write
from agentcore_tui.roster.slots import Slots
from agentcore_tui.roster.store import Store
from agentcore_tui.signals import Signal

HISTORY_LENGTH = 10
# Idle times are shown in minutes.
_BUSY_SECONDS = 20


class Roster(Queries):
    """The queries, and the transitions. A transition shows at once, and is saved later.

    Only `rename` can fail. A transition for a record that has been removed does nothing.
    """

    def __init__(self, store: Store, clock: Clock) -> None:
        super().__init__(store, clock)
        self.sync, self.retry, self.require_saved = store.sync, store.retry, store.require_saved
        self.close, self.troubled = store.close, store.troubled
        self.changed: Signal[[]] = Signal()

    @classmethod
    def open(cls, folder: Path, clock: Clock) -> "Roster":
        """Open it for writing, as only the server may."""
        database = Database(folder)
        try:
            roster = cls(Store(database.read(), database), clock)
        except BaseException:
            database.close()
            raise
        roster._release_all()
        return roster

    @classmethod
    def copy_of(cls, folder: Path, *, is_served: bool) -> "Roster":
        """Read it as it is now, and leave the file as it is. `is_served`: a server is running."""
        with contextlib.closing(Database(folder, is_copy=True)) as database:
            roster = cls(Store(database.read(), None), Clock())
        if not is_served:
            roster._release_all()
        return roster

    def _release_all(self) -> None:
        """Undo what a server that has died was doing."""
        for session in list(self.sessions.values()):
            if session.is_kept:
                self.keeping_dropped(session.key)
            for shell in self.shells_of(session.key):
                if shell.state is ShellState.ATTACHED:
                    since = max(shell.changed_at, session.active_at or 0)
                    self._change(shell.key, state=ShellState.DETACHED, changed_at=since)
                if shell.is_held:
                    self._change(shell.key, is_held=False)

    # Either kind of record.

    def add(self, record: SessionRecord | ShellRecord) -> None:
        """Add a record. Await `require_saved` before starting what only this record could find."""
        self._write(Add(record))

    def remove(self, key: SessionKey | ShellKey) -> None:
        self._write(Remove(key))

    def forget(self, key: SessionKey | ShellKey) -> None:
        """Remove it. A session that was never reached goes with its last shell."""
        self.remove(key)
        if isinstance(key, ShellKey):
            self.forget_if_never_reached(key.session)

    def forget_if_never_reached(self, key: SessionKey) -> None:
        session = self.sessions.get(key)
        if session and session.active_at is None and not self.shells_of(key):
            self.remove(key)

    def rename(self, key: SessionKey | ShellKey, name: str) -> None:
        """Name it, or with "" bring back its automatic name. Raises if that name is taken."""
        if record := self._store.records.find(key):
            renamed = replace(record, name=namesakes.cleaned(name) or None)
            if renamed.label != record.label:
                within = key.session if isinstance(key, ShellKey) else None
                self.require_free_name(renamed.label, within)
            self._change(key, name=renamed.name)

    # A session's settings.

    def mark_used(self, key: SessionKey) -> None:
        self._change(key, used_at=self._clock.now())

    def settle_endpoint(self, key: SessionKey, endpoint: str) -> None:
        self._change(key, endpoint=endpoint)

    def settle_auth(self, key: SessionKey, auth: Auth) -> None:
        self._change(key, auth=auth)

    def login_worked(self, key: SessionKey, auth: Auth | None, profile: str | None) -> None:
        self._change(key, auth=auth, profile=profile)

    def target_described(self, key: SessionKey, details: TargetDetails) -> None:
        self._change(
            key,
            idle_seconds=details.lifecycle.idle_seconds,
            lifetime_seconds=details.lifecycle.lifetime_seconds,
            lifecycle_assumed=details.lifecycle.assumed,
            storage=details.storage,
        )

    def replay_learnt(self, key: SessionKey, *, repeats: bool) -> None:
        self._change(key, replay_repeats=repeats)

    def carry_was_offered(self, key: SessionKey) -> None:
        self._change(key, carry_offered=True)

    # A session's VM.

    def vm_requested(self, key: SessionKey) -> None:
        """A request that starts the session's first VM is about to be made."""
        self._change(key, vm_started_at=self._clock.now())

    def vm_answered(self, key: SessionKey, at: float) -> None:
        self._change(key, stopped=False)
        self.vm_heard(key, at)

    def vm_heard(self, key: SessionKey, at: float) -> None:
        """Note that a VM which was known to run was still there at this time."""
        if session := self.sessions.get(key):
            self._change(key, active_at=self._last_contact(session, at))
            if session.stopping_at and not deadlines.stop_is_in_doubt(self.sessions[key]):
                self._change(key, stopping_at=None)

    def _last_contact(self, session: SessionRecord, at: float) -> float:
        """Return the later of two contacts. One is in the future if the clock has been put back."""
        return min(max(at, session.active_at or 0), self._clock.now())

    def vm_was_busy(self, key: SessionKey, at: float) -> None:
        if (session := self.sessions.get(key)) and at > (session.busy_at or 0) + _BUSY_SECONDS:
            self._change(key, busy_at=at)

    def vm_replaced(self, key: SessionKey, started_at: float, *, may_be_older: bool) -> None:
        self._change(key, vm_started_at=started_at, vm_likely_started_at=None, joined=may_be_older)

    def vm_dated(self, key: SessionKey, *, latest: float, likely: float | None) -> None:
        """Note that the VM started no later than `latest`, and at `likely` if never replaced."""
        self._change(key, vm_started_at=latest, vm_likely_started_at=likely)

    def stop_requested(self, key: SessionKey) -> None:
        self._change(key, stopping_at=self._clock.now())

    def stop_failed(self, key: SessionKey) -> None:
        self._change(key, stopping_at=None)

    def stop_doubted(self, key: SessionKey) -> None:
        """Note that a request which starts a VM may have landed since the stop."""
        self._change(key, stopped=False)

    def vm_stopped(self, key: SessionKey) -> None:
        self._change(key, stopped=True, stopping_at=None, keep_until=None)
        self.keeping_ended(key)
        for shell in self.shells_of(key):
            if shell.state.holds_slot:
                self._change(shell.key, state=ShellState.STOPPED, changed_at=self._clock.now())

    # Keeping a session awake.

    def keep_wanted(self, key: SessionKey, until: float | None) -> None:
        self._change(key, keep_off=False, keep_until=until, idle_until=None)

    def keep_refused(self, key: SessionKey) -> None:
        self._change(key, keep_off=True, keep_until=None)
        self.keeping_ended(key)

    def keep_undone(self, before: SessionRecord) -> None:
        """Put back what the user had wanted, since the new wish cannot be met."""
        session = self.sessions.get(before.key)
        if session and (session.keep_off or session.stopped):  # That wish is the later.
            return
        self._change(
            before.key,
            keep_off=before.keep_off,
            keep_until=before.keep_until,
            idle_until=before.idle_until,
        )
        if not before.is_kept:
            self._change(before.key, is_kept=False, pulsed_at=before.pulsed_at)

    def keeping_began(self, key: SessionKey, awake_at: float | None) -> None:
        self._change(key, is_kept=True, pulsed_at=awake_at)

    def keeping_dropped(self, key: SessionKey) -> None:
        """The server is ending, and the next may take it up."""
        self._change(key, is_kept=False)

    def keeping_ended(self, key: SessionKey) -> None:
        self._change(key, is_kept=False, pulsed_at=None, idle_until=None, is_busy=False)

    def pulse_answered(self, key: SessionKey, sent_at: float, report: PulseReport) -> None:
        if session := self.sessions.get(key):
            shows_shells = session.shows_shells or bool(report.terminals)
            cannot_tell = not (shows_shells and report.vm_id) and bool(self.slots(key).living)
            # Nobody has used it since it was seen to be idle.
            is_known_idle = session.idle_until is not None and not session.is_busy
            self._change(
                key,
                pulsed_at=sent_at,
                active_at=self._last_contact(session, sent_at),
                vm_id=report.vm_id or session.vm_id,
                shows_shells=shows_shells,
                refuses_commands=False,
                is_busy=bool(report.jobs) or (cannot_tell and not is_known_idle),
                busy_at=sent_at if report.jobs else session.busy_at,
            )

    def pulse_failed(self, key: SessionKey) -> None:
        """Note a failed pulse. The VM is taken to be busy, unless it was seen to be idle."""
        if (session := self.sessions.get(key)) and session.idle_until is None:
            self._change(key, is_busy=True)

    def vm_id_doubted(self, key: SessionKey) -> None:
        """The user has connected to what may be a new VM."""
        self._change(key, vm_id=None, is_busy=False, refuses_commands=False)

    def commands_refused(self, key: SessionKey) -> None:
        self._change(key, refuses_commands=True, idle_until=None)

    def set_idle_until(self, key: SessionKey, until: float | None) -> None:
        """Set when idle keeping ends. It is None while something runs in it, or it is in use."""
        if (session := self.sessions.get(key)) and session.idle_until != until:
            self._change(key, idle_until=until)

    # A shell's connection, and its place in the windows.

    def claim(self, key: ShellKey) -> None:
        self._change(key, is_held=True)

    def mark_connecting(self, key: ShellKey) -> None:
        self._enter(key, ShellState.DETACHED, is_held=True, note=None)

    def mark_attached(self, key: ShellKey) -> None:
        self._enter(key, ShellState.ATTACHED, is_held=True, note=None)

    def mark_detached(self, key: ShellKey) -> None:
        """Mark a shell as detached, unless it is listed as finished."""
        shell = self.shell(key)
        if shell and shell.state.holds_slot:
            self._enter(key, ShellState.DETACHED, is_held=False)
        else:
            self._change(key, is_held=False)

    def mark_taken(self, key: ShellKey) -> None:
        self._enter(key, ShellState.DETACHED, is_held=False, doubt=Doubt.OTHER_CLIENT)
        self._change(key, in_background=False)

    def mark_finished(self, key: ShellKey, state: ShellState, note: str | None = None) -> None:
        self._enter(key, state, is_held=False, note=note)
        self.trim_history(key.session)

    def save_modes(self, key: ShellKey, modes: str, *, paste_is_open: bool) -> None:
        self._change(key, modes=modes, paste_is_open=paste_is_open)

    def save_tab_order(self, keys: Sequence[ShellKey]) -> None:
        for position, key in enumerate(keys):
            if (shell := self.shell(key)) and shell.position != position:
                self._change(key, position=position)

    def leave_tab_order(self, key: ShellKey) -> None:
        self._change(key, position=None, in_background=False, pane=None, attention=None)

    def save_pane(self, key: ShellKey, pane: str | None) -> None:
        if (shell := self.shell(key)) and shell.pane != pane:
            self._change(key, pane=pane)

    def save_attention(self, key: ShellKey, attention: Attention | None) -> None:
        if (shell := self.shell(key)) and shell.attention is not attention:
            self._change(key, attention=attention)

    def set_background(self, key: ShellKey, *, in_background: bool) -> None:
        if (shell := self.shell(key)) and shell.in_background != in_background:
            self._change(key, in_background=in_background)

    def set_purpose(self, key: ShellKey, purpose: HelperPurpose) -> None:
        if (shell := self.shell(key)) and shell.purpose is not purpose:
            self._change(key, purpose=purpose)

    def left_in_front(self, key: ShellKey | None) -> None:
        """A window is closing, and the next one is to show this shell."""
        for shell in list(self.all_shells()):
            if shell.was_in_front != (shell.key == key):
                self._change(shell.key, was_in_front=shell.key == key)

    def prompts_marked(self, key: ShellKey) -> None:
        self._change(key, marks_prompts=True)

    # What is learnt of any shell.

    def shell_answered(self, key: ShellKey) -> None:
        self._change(key, started=True)

    def shell_may_be_new(self, key: ShellKey) -> None:
        self._change(key, created_at=self._clock.now())

    def shell_replaced(self, key: ShellKey) -> None:
        now = self._clock.now()
        self._change(key, created_at=now, modes=None, paste_is_open=False, marks_prompts=False)

    def shell_seen(self, key: ShellKey, state: ShellState) -> None:
        """Note that the shell is there, whatever was concluded about it a moment ago."""
        self._change(key, state=state, doubt=None)

    def set_doubt(self, key: ShellKey, doubt: Doubt | None) -> None:
        self._change(key, doubt=doubt)

    def mark_expired(self, key: ShellKey) -> None:
        self._change(key, state=ShellState.EXPIRED, changed_at=self._clock.now(), doubt=None)

    def mark_evicted(self, key: ShellKey, doubt: Doubt | None) -> None:
        self._change(key, state=ShellState.EVICTED, changed_at=self._clock.now(), doubt=doubt)

    def mark_gone_already(self, key: ShellKey) -> None:
        self._change(key, note="It was gone already")

    def still_finished(self, before: ShellRecord) -> None:
        """Connecting to make sure did not work, so it is listed as it was."""
        self._change(before.key, state=before.state, changed_at=before.changed_at)

    def hand_out(self, key: ShellKey) -> None:
        """Note that another client has been given the means to connect to the shell."""
        self._change(key, doubt=Doubt.OTHER_CLIENT)
        if (shell := self.shell(key)) and not shell.state.holds_slot:
            self._change(key, state=ShellState.DETACHED, changed_at=self._clock.now(), note=None)

    def trim_history(self, session: SessionKey) -> None:
        finished = [shell for shell in self.shells_of(session) if not shell.state.holds_slot]
        for shell in sorted(finished, key=lambda shell: shell.changed_at)[:-HISTORY_LENGTH]:
            self.remove(shell.key)

    def _enter(self, key: ShellKey, state: ShellState, **fields: Any) -> None:
        if shell := self.shell(key):
            since = shell.changed_at if state is shell.state else self._clock.now()
            self._change(key, state=state, changed_at=since, **fields)

    def _change(self, key: SessionKey | ShellKey, **fields: Any) -> None:
        self._write(Change(key, fields))

    def _write(self, write: Write) -> None:
        key = write.record.key if isinstance(write, Add) else write.key
        session = key.session if isinstance(key, ShellKey) else key
        before = self.slots(session) if session in self.sessions else None
        if self._store.write(write):
            if before and session in self.sessions:
                self._keep_names_apart(before, self.slots(session))
            self.changed.send()

    def _keep_names_apart(self, before: Slots, after: Slots) -> None:
        """Give a number to whatever has just come to life under a name that is in use."""
        session = after.session
        is_revived = after.may_be_running and not before.may_be_running
        if is_revived and len(self._living_sessions_called(session.label)) > 1:
            taken = {each.label for each in self.sessions.values()}
            name = namesakes.numbered(session.label, taken)
            self._store.write(Change(session.key, {"name": name}))
        for key, name in namesakes.shell_renamings(before, after):
            self._store.write(Change(key, {"name": name}))
