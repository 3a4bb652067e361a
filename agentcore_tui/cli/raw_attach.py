"""`attach`: one shell passed straight to the user's own terminal."""

import asyncio
import signal

from agentcore_tui.aws.link_state import LinkState, Phase
from agentcore_tui.background import on_failure
from agentcore_tui.cli.output import OWN_FAILURE
from agentcore_tui.model import Level, Notice, UserError
from agentcore_tui.outer.keys import first_keystroke, key_label, name_key
from agentcore_tui.outer.reader import TokenReader
from agentcore_tui.outer.tokens import LARGEST_PASTE_BYTES, Keys, OversizedPaste, Paste, Token
from agentcore_tui.outer.tty import Tty, terminal_size
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.terminal import RESET_MODES, set_modes_sequence
from agentcore_tui.terminal.passthrough import PassThroughFilter
from agentcore_tui.text import printable
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.tab import Tab
from agentcore_tui.workspace.workspace import Workspace

_SLOW_START_SECONDS = 2.0
_DETACH_SECONDS = 0.9
# Before the first connection these pass by themselves. Anything else is for the user to fix.
_WORTH_WAITING_OUT = (Cause.CONFLICT, Cause.THROTTLED, Cause.SERVICE)


class RawAttachment(Frontend):
    """The workspace's frontend and the shell's relay, while the terminal is raw."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._filter = PassThroughFilter()
        self._done = asyncio.Event()
        self._tty = Tty(TokenReader(self._take).feed, on_hangup=self._done.set)
        self._tab: Tab
        self._told: Failure | LinkState | None = None
        self._wrote_on_screen = False
        self._secret: tuple[bytearray, asyncio.Future[str | None]] | None = None
        self._prompt_wanted = asyncio.Event()
        self._crash: BaseException | None = None
        workspace.relay = self
        workspace.resize(*terminal_size())

    async def run(self, tab: Tab) -> int | None:
        """The shell's exit status, or None if the user detached."""
        self._tab, workspace, loop = tab, self._workspace, asyncio.get_running_loop()
        console, workspace.frontend = workspace.frontend, self
        on_failure(self._fail)
        loop.add_signal_handler(signal.SIGWINCH, lambda: workspace.resize(*terminal_size()))
        workspace.start()
        self._tty.start()
        try:
            self._tty.write(set_modes_sequence(tab.shell.emulator.modes))
            await self._done.wait()
            state = tab.link.state
            tab.link.detach()
            await tab.link.settled(_DETACH_SECONDS)
        finally:
            workspace.frontend, workspace.relay = console, None
            self._reset_terminal()
            self._tty.write(b"\r\n" if tab.shell.emulator.cursor.x else b"")
            self._tty.restore()
        if self._crash:
            raise self._crash
        if state.exit:
            return OWN_FAILURE if state.exit.shell_status is None else state.exit.shell_status
        if state.failure and self._is_hopeless(state):
            raise UserError(str(FailureError(state.failure)))
        return None

    def _fail(self, error: BaseException) -> None:
        self._crash = error
        self._done.set()

    def _is_hopeless(self, state: LinkState) -> bool:
        if state.phase is Phase.WAITING and state.failure and not self._tab.last_arrival:
            return state.failure.cause not in _WORTH_WAITING_OUT
        return not state.phase.is_active

    def _take(self, token: Token) -> None:
        link = self._tab.link
        if isinstance(token, OversizedPaste):
            self.notify(Notice(f"Nothing was pasted: the limit is {LARGEST_PASTE_BYTES >> 20} MB."))
        elif isinstance(token, Paste) and self._secret:
            self._secret[0].extend(token.data)
        elif isinstance(token, Paste):
            link.input.paste(token.data, bracketed=True)  # The terminal was asked to bracket it.
        elif not isinstance(token, Keys):
            link.input.report(token.raw)
        elif (key := name_key(first_keystroke(token.raw)[0]).name) == self._detach_key:
            self._tty.stop_reading()
            self._done.set()
        elif self._secret:
            self._type_secret(key, token.raw)
        elif key == "ctrl+c" and not self._tab.last_arrival:
            self._done.set()
        elif key == "ctrl+c" and link.input.long_paste:
            link.input.cancel_paste()
        elif key == "ctrl+r" and link.phase in (Phase.WAITING, Phase.RECONNECTING):
            self._prompt_wanted.set()
            self._tab.connect()
        elif not self._done.is_set():
            link.input.keys(token.raw)

    @property
    def _detach_key(self) -> str:
        return self._workspace.config.prefix[0]

    def _type_secret(self, key: str, raw: bytes) -> None:
        assert self._secret
        typed, answer = self._secret
        if key in ("enter", "ctrl+c"):
            self._secret = None
            answer.set_result(None if key == "ctrl+c" else typed.decode(errors="replace"))
        elif key == "backspace":
            del typed[-1:]
        elif not raw.startswith(b"\x1b"):
            typed.extend(raw)

    def _reset_terminal(self) -> None:
        self._tab.shell.catch_up()
        leave_screen = b"\x1b[?1049l" if self._tab.shell.emulator.alternate else b""
        self._tty.write(leave_screen + RESET_MODES)

    # What the workspace calls.

    def changed(self) -> None:
        tab, detach = self._tab, key_label(self._detach_key)
        state = tab.link.state
        if self._is_hopeless(state):
            self._done.set()
            return
        for posted in tab.shell.notices.unread:
            posted.dismissed = True
            self.notify(posted.notice)
        is_slow = self._workspace.clock.now() - state.since > _SLOW_START_SECONDS
        if (
            state.phase is Phase.OPENING
            and is_slow
            and self._told is not state
            and not self._secret
        ):
            self._told = state
            self.notify(Notice(f"Connecting. A new VM can take minutes; {detach} gives up."))
        elif state.phase is Phase.WAITING and state.failure and not self._was_told(state.failure):
            self._told = state.failure
            text = f"{FailureError(state.failure)} Retrying; Ctrl+R now, {detach} detaches."
            self.notify(Notice(text, Level.WARNING))
        elif state.phase is Phase.ATTACHED:
            self._told = None
            if self._wrote_on_screen and tab.shell.emulator.alternate:
                tab.link.force_repaint()
            self._wrote_on_screen = False

    def _was_told(self, failure: Failure) -> bool:
        return isinstance(self._told, Failure) and self._told.summary == failure.summary

    def notify(self, notice: Notice) -> None:
        self._wrote_on_screen = True
        fresh_line = "\r\n" if self._tab.shell.emulator.cursor.x else "\r"
        self._tty.write(f"{fresh_line}[agentcore-tui: {printable(notice.text)}]\r\n".encode())

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        if self._tab.last_arrival:
            # Keys meant for the shell must not land in a prompt that has just appeared.
            self.notify(Notice(f"{title} needed. Once the connection has ended, press Ctrl+R."))
            self._prompt_wanted = asyncio.Event()
            await self._prompt_wanted.wait()
        while self._secret:
            await asyncio.wait([self._secret[1]])
        self.notify(Notice(f"{title}. {explanation} Then press Enter; nothing is shown."))
        self._secret = bytearray(), asyncio.get_running_loop().create_future()
        return await asyncio.shield(self._secret[1])

    # What the shell calls.

    def write(self, data: bytes, *, stale: bool) -> None:
        self._tty.write(self._filter.filter(data, stale=stale))

    def resynchronise(self) -> None:
        self._filter.resynchronise()

    def start_over(self) -> None:
        self._filter.resynchronise()
        self._reset_terminal()

    async def drained(self) -> None:
        await self._tty.drained.wait()
