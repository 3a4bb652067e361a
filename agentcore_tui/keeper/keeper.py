"""Holding shells and keeping sessions awake with no window, until nothing is left to keep."""

import asyncio
from dataclasses import dataclass

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import contained, off_loop, spawn
from agentcore_tui.config import LONGEST_SCROLLBACK
from agentcore_tui.keeper.news import News
from agentcore_tui.keeper.notifying import run_notify_command
from agentcore_tui.keeper.server import ControlServer
from agentcore_tui.model import Notice, SessionKey
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.shell import AttachedShell, ProgramRequest, Subscriber
from agentcore_tui.terminal import ClipboardWrite, Notification
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.workspace import Workspace

_LOOK_SECONDS = 1.0
# So that a script's next command finds the screen, even in a session that is not kept.
_LINGER_SECONDS = 3.0
_BELL_SECONDS = 60.0
_MOST_UNSEEN_BYTES = 16 * 2**20
_OF_NO_MORE_USE = Phase.TAKEN, Phase.EXITED


class Keeper(Frontend):
    """The frontend while nobody looks."""

    def __init__(self, workspace: Workspace, server: ControlServer) -> None:
        self._workspace = workspace
        self._roster = workspace.roster
        self._shells = workspace.shells
        self._clock = workspace.clock
        self._server = server
        self._news = News(workspace.folder)
        self._telling: set[asyncio.Task[None]] = set()

    @property
    def has_work(self) -> bool:
        """It keeps a session, or has the screen of a shell in one that another instance keeps."""
        ours = self._roster.instance
        return bool(self._workspace.keeping.sessions) or any(
            ours in (shell.holder, shell.screen_at)
            for session in filter(self._is_kept, self._shells.sessions_used)
            for shell in self._roster.slots(session).living
        )

    def take_over(self) -> None:
        """From the window, which has gone."""
        self._shells.move_to_background()
        self._shells.created.connect(self._listen_to)
        self._shells.opened.connect(lambda shell: self._leave_a_slot_free(shell.key.session))
        for session in self._shells.sessions_used:
            for shell in self._shells.held_in(session):
                self._listen_to(shell)
        self._sort_out()

    async def run(self) -> None:
        with self._workspace.frontend.on_top(self):
            self._workspace.start()
            while self.has_work or self._is_wanted_by_scripts:
                await self._clock.sleep(_LOOK_SECONDS)
                with contained():
                    self._sort_out()
            await asyncio.gather(*self._telling, return_exceptions=True)

    def alert(self, notice: Notice) -> None:
        self._tell(notice.text)

    def call_for(self, shell: AttachedShell, words: str | None) -> None:
        if record := self._roster.shell(shell.key):
            session = self._roster.sessions[shell.key.session]
            self._tell(f"Shell {record.label} of session {session.label} needs you.", words)

    @property
    def _is_wanted_by_scripts(self) -> bool:
        is_recent = self._clock.monotonic() - self._server.used_at < _LINGER_SECONDS
        return self._server.is_busy or is_recent

    def _is_kept(self, key: SessionKey) -> bool:
        session = self._roster.sessions.get(key)
        return bool(session and session.kept_by)

    def _sort_out(self) -> None:
        for shell in self._shells.all_open:
            is_wanted = self._is_kept(shell.key.session) or self._is_wanted_by_scripts
            is_over = shell.phase in _OF_NO_MORE_USE or not self._roster.shell(shell.key)
            if (is_over or not is_wanted) and not self._server.is_using(shell.key):
                self._shells.close(shell.key)
        for session in {shell.key.session for shell in self._shells.all_open}:
            self._leave_a_slot_free(session)

    def _leave_a_slot_free(self, session: SessionKey) -> None:
        """A handover needs one, as does anybody else who wants to connect."""
        shells = self._shells.open_in(session)
        spare = [
            s for s in shells if s.phase is Phase.ATTACHED and not self._server.is_using(s.key)
        ]
        if len(shells) >= ATTACHED_SHELLS and spare:
            quietest = min(spare, key=lambda shell: shell.link.busy_at)
            self._shells.close(quietest.key, keeps_place=True)

    def _listen_to(self, shell: AttachedShell) -> None:
        shell.subscribe(_Listener(shell, self, self._workspace))

    def _tell(self, text: str, programs_words: str | None = None) -> None:
        """What a program says is terminal text, so it goes to the command and not to the disk."""

        def tell() -> None:
            self._news.add(text, self._clock.now())
            if command := self._workspace.config.notify_command:
                said = f"{text} {programs_words}" if programs_words else text
                if problem := run_notify_command(command, said):
                    self._news.add(problem, self._clock.now())

        task = spawn(off_loop(tell))
        self._telling.add(task)
        task.add_done_callback(self._telling.discard)


@dataclass
class _Listener(Subscriber):
    shell: AttachedShell
    keeper: Keeper
    workspace: Workspace
    called_at: float = float("-inf")
    unseen_bytes: int = 0

    def output(self, data: bytes, *, stale: bool) -> None:
        """What nobody has seen must push nothing out of the scrollback."""
        self.unseen_bytes += len(data)
        if self.unseen_bytes <= _MOST_UNSEEN_BYTES and self.workspace.config.scrollback:
            emulator = self.shell.emulator
            rows = data.count(b"\n") + len(data) // emulator.columns + 1
            emulator.grow_scrollback(rows, at_most=LONGEST_SCROLLBACK)

    def requested(self, request: ProgramRequest) -> None:
        now = self.workspace.clock.monotonic()
        if not isinstance(request, ClipboardWrite) and now - self.called_at >= _BELL_SECONDS:
            self.called_at = now
            words = request.text if isinstance(request, Notification) else None
            self.keeper.call_for(self.shell, words)

    def link_changed(self) -> None:
        record, state = self.workspace.roster.shell(self.shell.key), self.shell.state
        if record and state.phase is Phase.EXITED:
            self.keeper.alert(Notice(f"Shell {record.label} has ended ({state.exit})."))
