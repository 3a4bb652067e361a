"""The app as the workspace and the actions reach the user: messages, secrets, bell, clipboard."""

import asyncio
from functools import partial

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn_in_window
from agentcore_tui.model import Attention, Level, Notice, ShellKey
from agentcore_tui.text import counted, printable
from agentcore_tui.ui import desktop
from agentcore_tui.ui.driver import RawInputApp
from agentcore_tui.ui.screens.main import MainScreen
from agentcore_tui.ui.state import SecretRequest, WindowState
from agentcore_tui.workspace.frontend import Frontend

_EXPECT_PROMPT_SECONDS = 3.0
_BELL_SECONDS = 2.0
_CALL_SECONDS = 10.0
_CALLS: dict[Attention | None, str] = {
    Attention.FINISHED: "has finished its command",
    Attention.QUIET: "has gone quiet",
}


class AppFrontend(Frontend):
    def __init__(self, app: RawInputApp, state: WindowState, screen: MainScreen) -> None:
        self._app = app
        self._state = state
        self._screen = screen
        self._clock = state.workspace.clock
        self._clipboard = desktop.SystemClipboard(app.terminal)
        self._open_secrets: list[SecretRequest] = []
        self._expects_prompt_until = 0.0
        self._rang_at = float("-inf")
        self._called_at: dict[ShellKey, float] = {}
        self._long_copy: asyncio.Task[None] | None = None
        self.last_copy = ""

    @property
    def can_ask(self) -> bool:
        return True

    def notify(self, notice: Notice) -> None:
        message = self._state.messages.record(notice)
        if self._state.tabs.focused or notice.level is Level.INFO or not self._app.is_running:
            self._state.messages.show(message)
        else:  # There is no output for a toast to cover.
            self._app.guarded(
                partial(
                    self._app.notify,
                    printable(notice.text),
                    severity="error" if notice.level is Level.ERROR else "warning",
                    timeout=message.seconds,
                    markup=False,
                )
            )
        self._screen.sync_soon()

    def ring(self) -> None:
        if self._clock.monotonic() - self._rang_at >= _BELL_SECONDS:
            self._rang_at = self._clock.monotonic()
            self._app.raw_driver.send("\a")

    def call_for(self, key: ShellKey, words: str, *, is_question: bool = False) -> None:
        """A shell wants the user, who is to hear of it even if they are in another window."""
        state, now = self._state, self._clock.monotonic()
        tab, session = state.tabs.find(key), state.workspace.roster.sessions.get(key.session)
        is_due = now - self._called_at.get(key, -_CALL_SECONDS) >= _CALL_SECONDS
        if tab and session and (is_due or is_question) and not state.tabs.window_has_focus:
            self._called_at[key] = now
            what = _CALLS.get(None if words else tab.marks.attention, "needs you")
            what = what if words else tab.marks.outcome or what
            text = f"Shell {tab.label} of session {session.label} {what}. {words}".strip()
            self._tell_desktop(text)

    def tell_of_answer(self, notice: Notice) -> None:
        if self._app.is_running and not self._state.tabs.window_has_focus:
            self._tell_desktop(notice.text)

    def _tell_desktop(self, text: str) -> None:
        workspace = self._state.workspace
        self._app.raw_driver.send(desktop.notification_sequence(text))
        workspace.core.audience.run_notify_command(workspace.caller, text)

    def expect_prompt(self) -> None:
        """The user has just asked for something that may need a secret."""
        self._expects_prompt_until = self._clock.monotonic() + _EXPECT_PROMPT_SECONDS

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        request = SecretRequest(title, explanation)
        self._app.guarded(self._put, request)
        return await asyncio.shield(request.answer)

    def _put(self, request: SecretRequest) -> None:
        view, title = self._screen.typing_view, request.title
        is_typing = view and view.shell and view.shell.phase is not Phase.OPENING
        is_unexpected = is_typing and self._clock.monotonic() >= self._expects_prompt_until
        if is_unexpected or self._is_choosing:
            # Keys on their way elsewhere would land in it, and be sent off as the secret.
            self._state.waiting_secrets.append(request)
            keys = self._state.keymap.keys_for("attention")
            self._state.messages.record(Notice(f"{title} needed. Press {keys}.", Level.WARNING))
            self._screen.sync_soon()
            self.ring()
        else:
            self._app.call_later(self._open_prompt, request)

    @property
    def _is_choosing(self) -> bool:
        return self._app.is_running and (not self._screen.is_active or self._screen.menu.display)

    async def put_prompts_aside(self) -> None:
        """Put secret prompts aside, so the next dialog takes no keys of a half-typed secret."""
        if self._open_secrets:
            await self.close_dialogs()

    def decline_secrets(self) -> None:
        """The window is going, and the connections that wait must not wait for ever."""
        for request in (*self._open_secrets, *self._state.waiting_secrets):
            if not request.answer.done():
                request.answer.set_result(None)

    def open_waiting_prompt(self) -> bool:
        if waiting := self._state.waiting_secrets:
            self._open_prompt(waiting.pop(0))
            return True
        return False

    async def close_dialogs(self) -> None:
        """Close them all, unanswered. One that a connection waits on can be opened again."""
        self._state.waiting_secrets += self._open_secrets
        self._open_secrets = []
        while not self._screen.is_active:
            await self._app.pop_screen()

    def _open_prompt(self, request: SecretRequest) -> None:
        from agentcore_tui.ui.screens.prompt import Prompt

        def closed(_: object) -> None:
            self._open_secrets.remove(request)
            if not request.answer.done():
                request.answer.set_result(None)

        self._screen.menu.close()
        self._open_secrets.append(request)
        accept = request.answer.set_result
        self._app.push_screen(
            Prompt(request.title, request.explanation, accept, masked=True), closed
        )

    async def read_image(self) -> bytes:
        return await self._app.terminal.read_image()

    def open_link(self, url: str) -> None:
        self._app.terminal.open_link(url)

    def copy(self, text: str, what: str = "") -> None:
        def copy_prepared(text: str, sequence: str) -> None:
            self.last_copy = text or self.last_copy
            self._copy(text, sequence, what, "Copied {}.", "Sent")

        async def copy_in_slices() -> None:
            copy_prepared(*await desktop.prepare_long_copy(text))

        if self._long_copy:
            self._long_copy.cancel()
        if len(text) > desktop.CHARACTERS_AT_ONCE:
            self._long_copy = spawn_in_window(copy_in_slices())
        else:
            copy_prepared(*desktop.prepare_copy(text))

    def copy_for_program(self, text: str) -> None:
        copied, sent = "This shell put {} on your clipboard.", "This shell sent"
        self._copy(*desktop.prepare_copy(text), "", copied, sent)

    def _copy(self, text: str, sequence: str, what: str, copied: str, sent: str) -> None:
        if not text:
            return
        what = what or counted(len(text), "character")

        def announce(is_copied: bool) -> None:
            advice = desktop.clipboard_advice(self._state.workspace.caller.environment.variables)
            # A terminal never says whether it took the text.
            unsure = f"{sent} {what} to the terminal's clipboard. {advice}"
            self.notify(Notice(copied.format(what) if is_copied else unsure))

        self._app.raw_driver.send(sequence)
        self._clipboard.copy(text, announce)
