"""`attach`: one shell passed straight to the user's own terminal."""

import asyncio
import contextlib

from agentcore_tui.aws.link.state import LinkState, Phase
from agentcore_tui.background import spawn
from agentcore_tui.model import Level, Notice
from agentcore_tui.protocol.arrival import Arrival, Continuity
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.server.holdings import Holdings
from agentcore_tui.shell import AttachedShell, FocusChange, Pasted, Reported, Subscriber, Typed
from agentcore_tui.terminal import ModeWatch, set_modes_sequence
from agentcore_tui.terminal.passthrough import PassThroughFilter
from agentcore_tui.terminal.picture import history, picture
from agentcore_tui.text import printable
from agentcore_tui.tty.keys import Key, first_keystroke, key_label, name_key
from agentcore_tui.tty.paste import LARGEST_PASTE_BYTES
from agentcore_tui.tty.reader import TokenReader
from agentcore_tui.tty.secret import SecretLine
from agentcore_tui.tty.terminal import Terminal, TerminalHandlers
from agentcore_tui.tty.tokens import Focus, Keys, Mouse, OversizedPaste, Paste, Report, Token
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.workspace import Workspace

_SLOW_START_SECONDS = 2.0
# A terminal that takes nothing for this long is skipped, so that the shell runs on for others.
_STALLED_SECONDS = 3.0
# Before the first connection these pass by themselves. Anything else is for the user to fix.
_WORTH_WAITING_OUT = (Cause.CONFLICT, Cause.THROTTLED, Cause.SERVICE)


class RawAttachment(Frontend, Subscriber):
    """Joins a raw terminal to a shell, as its caller's frontend and the shell's subscriber."""

    def __init__(
        self, holdings: Holdings, workspace: Workspace, shell: AttachedShell, terminal: Terminal
    ) -> None:
        self._holdings = holdings
        self._workspace = workspace
        self._shell = shell
        self._tty = terminal
        self._filter = PassThroughFilter()
        self._done = asyncio.Event()
        self._modes = ModeWatch()
        self._told: Failure | LinkState | None = None
        self._is_skipping = False
        self._wrote_on_screen = False
        self._secret: tuple[SecretLine, asyncio.Future[str | None]] | None = None
        self._prompt_wanted = asyncio.Event()

    @property
    def is_real_terminal(self) -> bool:
        """Whether it answers the program, as only the view that was typed into last does."""
        return self._shell.sized_by is self and not self._is_skipping

    @property
    def can_ask(self) -> bool:
        return True

    async def run(self, after: str | None) -> int | None:
        """Return the shell's exit status if known, or 0 if the user detached.

        `after` is the server whose output the terminal has had, until a restart.
        """
        shell, workspace, reader = self._shell, self._workspace, TokenReader(self._take)
        self._tty.start(
            TerminalHandlers(reader.feed, self._resize, self._done.set, self._resume, _at_once)
        )
        self._catch_up(after)
        unsubscribe = shell.subscribe(self)
        try:
            with (
                workspace.frontend.on_top(self),
                workspace.changed.connected(self._report),
                workspace.core.monitor.ticked.connected(self._report),
            ):
                shell.fit(self, self._tty.size, takes_over=True)
                shell.send(FocusChange(True))
                self._report()
                await self._done.wait()
        finally:
            self._done.set()
            unsubscribe()
            self._decline_secrets()
            self._reset_terminal()
            self._tty.write(b"\r\n" if shell.emulator.cursor.x else b"")
            self._tty.set_undo(b"")
            self._tty.restore()
        state = shell.state
        if state.exit:
            return state.exit.shell_status
        if state.failure and self._is_hopeless(state):
            workspace.shells.close(shell.key)
            raise FailureError(state.failure)
        return 0

    def _catch_up(self, after: str | None) -> None:
        shell, emulator = self._shell, self._shell.emulator
        shell.catch_up()
        self._workspace.shells.marks_of(shell).clear()
        if after:
            self._modes.note(set_modes_sequence(emulator.modes))
            self._holdings.recordings.play(shell, after, self)
        elif shell.has_screen:
            shell.resize(*self._tty.size)
            self._show(history(emulator) + set_modes_sequence(emulator.modes))
            self._show(picture(emulator) if emulator.alternate else b"")
            self._wrote_on_screen = True  # Only a full-screen program knows its margins and pen.
        else:
            self._show(set_modes_sequence(emulator.modes))
        self.screen_changed()

    def _decline_secrets(self) -> None:
        """The connections that wait must not wait for ever."""
        self._prompt_wanted.set()
        if self._secret:
            self._type_secret(Key("ctrl+c"))

    def _resize(self) -> None:
        self._shell.fit(self, self._tty.size)

    def _is_hopeless(self, state: LinkState) -> bool:
        if state.phase is Phase.WAITING and state.failure and not self._shell.last_arrival:
            return state.failure.cause not in _WORTH_WAITING_OUT
        return not state.phase.is_active

    def _take(self, token: Token) -> None:
        if self._done.is_set():
            return
        if isinstance(token, Keys | Paste) and self._shell.sized_by is not self:
            self._take_size()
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
                self._shell.catch_up()
                self._shell.send(FocusChange(gained))
            case _ if self._was_asked_for(token):
                self._shell.send(Reported(token.raw))

    def _take_size(self) -> None:
        emulator = self._shell.emulator
        was_drawn_for_another = (emulator.columns, emulator.rows) != self._tty.size
        self._shell.fit(self, self._tty.size, takes_over=True)
        if was_drawn_for_another:
            self._resume()

    def _was_asked_for(self, token: Mouse | Report) -> bool:
        """A report can still be on its way when the program that wanted it has gone."""
        if isinstance(token, Report):
            return True
        self._shell.catch_up()
        return bool(self._shell.emulator.modes.mouse_tracking)

    def _paste(self, data: bytes, behind: bytes) -> None:
        if self._secret:
            self._secret[0].paste(data + behind.removesuffix(b"\r"))
            if behind == b"\r":
                self._type_secret(Key("enter"))
        else:
            self._shell.send(Pasted(data, bracketed=True))  # The terminal was asked to.
            if behind:
                self._shell.send(Typed(behind))

    def _take_keys(self, raw: bytes) -> bytes:
        """Deal with the start of `raw`, and give the rest."""
        shell = self._shell
        keystroke, rest = first_keystroke(raw, [self._detach_key])
        key = name_key(keystroke)
        name = "" if key.released else key.name
        if name == self._detach_key:
            self._tty.stop_reading()
            self._done.set()
        elif self._secret:
            self._type_secret(Key(name))
        elif name == "ctrl+c" and not self._shell.last_arrival:
            self._done.set()
        elif name == "ctrl+c" and shell.long_paste:
            shell.cancel_paste()
        elif name == "ctrl+r" and shell.phase in (Phase.WAITING, Phase.RECONNECTING):
            self._prompt_wanted.set()
            self._workspace.shells.connect(shell.key, self._workspace.gateway)
        elif keystroke == b"\x1b":  # What is behind it, if anything, is the detach key.
            shell.send(Typed(keystroke))
        else:
            shell.send(Typed(raw))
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
        self._shell.catch_up()
        alternate = self._shell.emulator.alternate
        self._tty.write(self._modes.reset_sequence(alternate_screen=alternate))
        self._modes = ModeWatch()

    def _resume(self) -> None:
        emulator, scroll = self._shell.emulator, self._modes.scroll_sequence
        self._reset_terminal()
        self._resize()
        self._show(set_modes_sequence(emulator.modes) + scroll + picture(emulator))
        if emulator.alternate:
            self._shell.link.force_repaint()  # Only the program knows its margins and its pen.

    # What the workspace calls.

    def _report(self) -> None:
        shell, detach = self._shell, key_label(self._detach_key)
        state = shell.state
        if self._holdings.is_giving_way:
            return
        if self._done.is_set() or self._is_hopeless(state):
            self._done.set()
            return
        self._resize()
        for posted in shell.notices.unread:
            posted.dismissed = True
            self.notify(posted.notice)
        is_slow = self._workspace.clock.now() - state.since > _SLOW_START_SECONDS
        if (
            state.phase is Phase.OPENING
            and is_slow
            and self._told is not state
            and not self._secret
            and not self._workspace.gateway.login_status(shell.key.session)
        ):
            self._told = state
            self.notify(Notice(f"Connecting. A new VM can take minutes; {detach} gives up."))
        elif state.phase is Phase.WAITING and state.failure and not self._was_told(state.failure):
            self._told = state.failure
            text = f"{FailureError(state.failure)} Retrying; Ctrl+R now, {detach} detaches."
            self.notify(Notice(text, Level.WARNING))
        elif state.phase is Phase.ATTACHED:
            self._told = None
            if self._wrote_on_screen and shell.emulator.alternate:
                shell.link.force_repaint()
            self._wrote_on_screen = False

    def _was_told(self, failure: Failure) -> bool:
        return isinstance(self._told, Failure) and self._told.summary == failure.summary

    def notify(self, notice: Notice) -> None:
        self._wrote_on_screen = True
        fresh_line = "\r\n" if self._shell.emulator.cursor.x else "\r"
        self._tty.write(f"{fresh_line}[agentcore-tui: {printable(notice.text)}]\r\n".encode())

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        if self._shell.last_arrival:
            # Keys meant for the shell must not land in a prompt that has just appeared.
            self.notify(Notice(f"{title} needed. Once the connection has ended, press Ctrl+R."))
            self._prompt_wanted = asyncio.Event()
            await self._prompt_wanted.wait()
        while self._secret:
            await asyncio.wait([self._secret[1]])
        if self._done.is_set():
            return None
        self.notify(Notice(f"{title}. {explanation} Then press Enter; nothing is shown."))
        self._secret = SecretLine(), asyncio.get_running_loop().create_future()
        return await asyncio.shield(self._secret[1])

    # What the shell calls.

    def output(self, data: bytes, *, stale: bool) -> None:
        if not self._is_skipping:
            is_another_answering = self._shell.sized_by not in (self, None)
            self._show(self._filter.filter(data, stale=stale or is_another_answering))

    async def drained(self) -> None:
        if self._is_skipping or self._tty.drained.is_set():
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_STALLED_SECONDS):
                await self._tty.drained.wait()
                return
        self._shell.catch_up()  # The terminal has the queries so far, and will answer them.
        self._is_skipping = True
        spawn(self._draw_again_when_drained())

    async def _draw_again_when_drained(self) -> None:
        await self._tty.drained.wait()
        if not self._done.is_set():
            self._shell.catch_up()  # The emulator answers the queries that were skipped.
            self._is_skipping = False
            self._filter.resynchronise()
            self.notify(Notice("This terminal stalled, and missed output. `capture` has it."))
            self._resume()

    def screen_changed(self) -> None:
        alternate = self._shell.emulator.alternate
        self._tty.set_undo(self._modes.reset_sequence(alternate_screen=alternate) + b"\r\n")

    def gap(self, text: str, *, cuts_output: bool) -> None:
        if cuts_output:
            self._filter.resynchronise()

    def arrived(self, arrival: Arrival) -> None:
        self._shell.catch_up()  # A notice starts on a new line if the cursor needs one.
        if arrival.continuity is Continuity.REPLACED:
            self._filter.resynchronise()
            self._reset_terminal()

    def repaint_requested(self) -> None:
        emulator = self._shell.emulator
        self._shell.catch_up()
        if emulator.cursor.x and not emulator.alternate:
            # A real terminal cannot put back what a redrawn prompt wipes.
            self.output(b"\r\n", stale=False)


async def _at_once() -> None:
    """Return at once. Keys are passed on as they come, so none is ever waiting."""
