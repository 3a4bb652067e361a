"""Looking after the open shells that no window or `attach` has claimed."""

from dataclasses import dataclass

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.clock import Clock
from agentcore_tui.config import LONGEST_SCROLLBACK
from agentcore_tui.model import Level, Notice, SessionKey, ShellKey
from agentcore_tui.roster import Roster
from agentcore_tui.shell import AttachedShell, ProgramRequest, Subscriber
from agentcore_tui.terminal import ClipboardWrite, Notification
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.viewers import Viewers

_BELL_SECONDS = 60.0
_MOST_UNSEEN_BYTES = 16 * 2**20


class Unattended:
    """Detaches shells with no viewer, unless their session is kept or a script is using them."""

    def __init__(
        self, roster: Roster, shells: HeldShells, viewers: Viewers, audience: Audience, clock: Clock
    ) -> None:
        self._roster = roster
        self._shells = shells
        self._viewers = viewers
        self._audience = audience
        self._clock = clock
        shells.created.connect(lambda shell: shell.subscribe(_Listener(shell, self, clock)))
        shells.failed.connect(self._tell_of_failure)

    def review(self) -> None:
        for shell in self._shells.all_open:
            key = shell.key
            if self.is_attended(key) or self._shells.is_in_use(key):
                continue
            session = self._roster.sessions.get(key.session)
            if not (shell.phase.is_active and session and self._roster.shell(key)):
                # One that went with its VM keeps its place, for `resume`.
                is_wanted = shell.phase is Phase.PAUSED or self._shells.marks_of(shell).is_unread
                self._shells.close(key, keeps_place=is_wanted)
            elif not (session.is_kept or self._shells.is_expected_back(key)):
                self._shells.close(key, keeps_place=True)

    def let_go(self, session: SessionKey) -> None:
        """Detach a session's shells at once, even if a script has only just used them."""
        for shell in self._shells.open_in(session):
            self._shells.expect_back(shell.key, 0)
        self.review()

    def is_attended(self, key: ShellKey) -> bool:
        return self._viewers.is_claimed(key)

    def tell_of_call(self, key: ShellKey, words: str | None) -> None:
        if record := self._roster.shell(key):
            session = self._roster.sessions[key.session]
            text = f"Shell {record.label} of session {session.label} needs you."
            notice = Notice(text, Level.WARNING)
            self._audience.alert(key.session, notice, words=words, is_marked=True)

    def _tell_of_failure(self, shell: AttachedShell) -> None:
        key, activity, arrival = shell.key, shell.emulator.activity, shell.last_arrival
        # What a caller's own connection replays is old, or is about to be read.
        is_replayed = arrival and arrival.asked_for and shell.is_repainting
        if (record := self._roster.shell(key)) and not (self.is_attended(key) or is_replayed):
            where = f"Shell {record.label} of session {self._roster.sessions[key.session].label}"
            notice = Notice(f"{where} failed with status {activity.last_status}.", Level.WARNING)
            self._audience.alert(key.session, notice, words=activity.last_command, is_marked=True)

    def tell_of_exit(self, shell: AttachedShell) -> None:
        if record := self._roster.shell(shell.key):
            text = f"Shell {record.label} has ended ({shell.state.exit})."
            self._audience.alert(shell.key.session, Notice(text, Level.WARNING))


@dataclass
class _Listener(Subscriber):
    shell: AttachedShell
    unattended: Unattended
    clock: Clock
    called_at: float = float("-inf")
    unseen_bytes: int = 0
    is_active: bool = False

    def output(self, data: bytes, *, stale: bool) -> None:
        """Grow the scrollback, so that what nobody has seen pushes nothing out of it."""
        if self.unattended.is_attended(self.shell.key):
            return
        self.unseen_bytes += len(data)
        emulator = self.shell.emulator
        if self.unseen_bytes <= _MOST_UNSEEN_BYTES and emulator.scrollback_limit:
            rows = data.count(b"\n") + len(data) // emulator.columns + 1
            emulator.grow_scrollback(rows, at_most=LONGEST_SCROLLBACK)

    def requested(self, request: ProgramRequest) -> None:
        key, now = self.shell.key, self.clock.monotonic()
        is_due = now - self.called_at >= _BELL_SECONDS and not self.unattended.is_attended(key)
        if is_due and not isinstance(request, ClipboardWrite):
            self.called_at = now
            words = request.text if isinstance(request, Notification) else None
            self.unattended.tell_of_call(key, words)

    def link_changed(self) -> None:
        was_active, self.is_active = self.is_active, self.shell.phase.is_active
        has_exited = was_active and self.shell.phase is Phase.EXITED
        if has_exited and not self.unattended.is_attended(self.shell.key):
            self.unattended.tell_of_exit(self.shell)
