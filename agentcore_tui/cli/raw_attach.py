"""`attach`: one shell passed straight to the user's own terminal."""

import asyncio
import signal

from agentcore_tui.aws.link_state import LinkState, Phase
from agentcore_tui.background import on_failure
from agentcore_tui.cli.output import OWN_FAILURE
from agentcore_tui.model import Level, Notice, UserError
from agentcore_tui.outer.keys import Key, first_keystroke, key_label, name_key
from agentcore_tui.outer.paste import LARGEST_PASTE_BYTES
from agentcore_tui.outer.reader import TokenReader
from agentcore_tui.outer.secret import SecretLine
from agentcore_tui.outer.tokens import Focus, Keys, Mouse, OversizedPaste, Paste, Report, Token
from agentcore_tui.outer.tty import Tty, terminal_size
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.terminal import ModeWatch, set_modes_sequence
from agentcore_tui.terminal.passthrough import PassThroughFilter
from agentcore_tui.terminal.picture import picture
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
        self._tty = Tty(TokenReader(self._take).feed, self._done.set, self._resume)
        self._modes = ModeWatch()
        self._tab: Tab
        self._told: Failure | LinkState | None = None
        self._wrote_on_screen = False
        self._secret: tuple[SecretLine, asyncio.Future[str | None]] | None = None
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
            self._show(set_modes_sequence(tab.shell.emulator.modes))
            await self._done.wait()
            state = tab.link.state
            tab.shell.report_focus(False)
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
        if self._done.is_set():
            return
        match token:
            case OversizedPaste():
                limit = LARGEST_PASTE_BYTES >> 20
                self.notify(Notice(f"Nothing was pasted: the limit is {limit} MB."))
            case Paste(data, behind):
                self._paste(data, behind)
            case Keys(raw):
                while raw and not self._done.is_set():
                    raw = self._take_keys(raw)
            case Focus(_, gained):
                self._tab.shell.catch_up()
                self._tab.shell.report_focus(gained)
            case _ if self._was_asked_for(token):
                self._tab.link.input.report(token.raw)

    def _was_asked_for(self, token: Mouse | Report) -> bool:
        """A report can still be on its way when the program that wanted it has gone."""
        if isinstance(token, Report):
            return True
        self._tab.shell.catch_up()
        return bool(self._tab.shell.emulator.modes.mouse_tracking)

    def _paste(self, data: bytes, behind: bytes) -> None:
        link = self._tab.link
        if self._secret:
            self._secret[0].paste(data + behind.removesuffix(b"\r"))
            if behind == b"\r":
                self._type_secret(Key("enter"))
        else:
            link.input.paste(data, bracketed=True)  # The terminal was asked to bracket it.
            if behind:
                link.input.keys(behind)

    def _take_keys(self, raw: bytes) -> bytes:
        """Deal with the start of `raw`, and give the rest."""
        link = self._tab.link
        keystroke, rest = first_keystroke(raw, [self._detach_key])
        key = name_key(keystroke)
        name = "" if key.released else key.name
        if name == self._detach_key:
            self._tty.stop_reading()
            self._done.set()
        elif self._secret:
            self._type_secret(Key(name))
        elif name == "ctrl+c" and not self._tab.last_arrival:
            self._done.set()
        elif name == "ctrl+c" and link.input.long_paste:
            link.input.cancel_paste()
        elif name == "ctrl+r" and link.phase in (Phase.WAITING, Phase.RECONNECTING):
            self._prompt_wanted.set()
            self._tab.connect()
        elif keystroke == b"\x1b":  # What is behind it, if anything, is the detach key.
            link.input.keys(keystroke)
        else:
            link.input.keys(raw)
            return b""
        return rest

    @property
    def _detach_key(self) -> str:
        return self._workspace.config.prefix[0]

    def _type_secret(self, key: Key) -> None:
        assert self._secret
        line, answer = self._secret
        if key.name in ("enter", "ctrl+c"):
            self._secret = None
            answer.set_result(line.text if key.name == "enter" else None)
        else:
            line.press(key)

    def _show(self, output: bytes) -> None:
        self._modes.note(output)
        self._tty.write(output)

    def _reset_terminal(self) -> None:
        self._tab.shell.catch_up()
        alternate = self._tab.shell.emulator.alternate
        self._tty.write(self._modes.reset_sequence(alternate_screen=alternate))
        self._modes = ModeWatch()

    def _resume(self) -> None:
        emulator, scroll = self._tab.shell.emulator, self._modes.scroll_sequence
        self._reset_terminal()
        self._workspace.resize(*terminal_size())
        self._show(set_modes_sequence(emulator.modes) + scroll + picture(emulator))
        if emulator.alternate:
            self._tab.link.force_repaint()  # Only the program knows its margins and its pen.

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
            and not self._workspace.gateway.login_status(tab.key.session)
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
        self._secret = SecretLine(), asyncio.get_running_loop().create_future()
        return await asyncio.shield(self._secret[1])

    # What the shell calls.

    def write(self, data: bytes, *, stale: bool) -> None:
        self._show(self._filter.filter(data, stale=stale))

    def resynchronise(self) -> None:
        self._filter.resynchronise()

    def start_over(self) -> None:
        self._filter.resynchronise()
        self._reset_terminal()

    async def drained(self) -> None:
        await self._tty.drained.wait()
