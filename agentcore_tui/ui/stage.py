"""What the app is showing and who has the keyboard. It is the workspace's frontend."""

import asyncio
import os
from dataclasses import dataclass, replace
from typing import Protocol
from weakref import WeakKeyDictionary

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import Level, Notice, UserError
from agentcore_tui.outer.keys import key_label
from agentcore_tui.outer.modes import OuterModes
from agentcore_tui.outer.traits import Traits
from agentcore_tui.terminal import InputModes
from agentcore_tui.terminal.modes import MOUSE_DRAGS, MOUSE_MOTION
from agentcore_tui.text import counted, fit_for_clipboard
from agentcore_tui.ui import desktop
from agentcore_tui.ui.dialogs.dialog import Dialog
from agentcore_tui.ui.dialogs.prompt import Prompt
from agentcore_tui.ui.dialogs.question import QuestionBox
from agentcore_tui.ui.layout import Layout
from agentcore_tui.ui.sidebar import SessionRow, Sidebar, Subject
from agentcore_tui.ui.spans import Handler
from agentcore_tui.ui.theme import Theme, choose_theme
from agentcore_tui.ui.viewport import Viewport
from agentcore_tui.workspace.frontend import Frontend, Question
from agentcore_tui.workspace.tab import Tab
from agentcore_tui.workspace.workspace import Workspace

_TOAST_SECONDS = {Level.INFO: 4, Level.WARNING: 10, Level.ERROR: 12}
_READING_SECONDS_A_CHARACTER = 0.05
_KEPT_MESSAGES = 50
_EXPECT_PROMPT_SECONDS = 3.0


class Display(Protocol):
    def redraw(self, *, chrome: bool) -> None: ...

    def send(self, sequence: str) -> None: ...

    def quit(self) -> None: ...


@dataclass
class Toast:
    notice: Notice
    at: float
    until: float

    def dismiss(self) -> None:
        self.until = 0


class Stage(Frontend):
    def __init__(
        self, workspace: Workspace, display: Display, size: tuple[int, int], *, demo: bool
    ) -> None:
        self.workspace = workspace
        self.display = display
        self.demo = demo
        self.dialogs: list[Dialog] = []
        self.waiting_prompts: list[Dialog] = []
        self._shown: Dialog | None = None
        self._clipboard = desktop.SystemClipboard()
        self._expects_prompt_until = 0.0
        self.sidebar = Sidebar(workspace)
        self.messages: list[Toast] = []
        self.layout = Layout(*size, wants_sidebar=True)
        self._sidebar_chosen = False
        self._viewports: WeakKeyDictionary[Tab, Viewport] = WeakKeyDictionary()
        self._traits = Traits()
        self.theme: Theme
        self.learn(b"")
        self.resize(*size)

    @property
    def prefix_label(self) -> str:
        return key_label(self.workspace.config.prefix[0])

    @property
    def sidebar_has_focus(self) -> bool:
        return self._sidebar_chosen or not self.workspace.focused

    @property
    def viewport(self) -> Viewport | None:
        tab = self.workspace.focused
        if tab and tab not in self._viewports:
            self._viewports[tab] = Viewport(tab.shell.emulator)
        return self._viewports[tab] if tab else None

    @property
    def typing_tab(self) -> Tab | None:
        """The tab that keys go to, if they go to one."""
        viewport = self.viewport
        if self.dialogs or self._sidebar_chosen or not viewport or viewport.cursor:
            return None
        return self.workspace.focused

    @property
    def awaits_showing(self) -> bool:
        """Whether the top dialog is a question that the user cannot have read yet."""
        top = self.dialogs[-1] if self.dialogs else None
        return bool(top and top.must_be_seen and top is not self._shown)

    def shown(self, dialog: Dialog) -> None:
        self._shown = dialog

    @property
    def subject(self) -> Subject:
        """What an action is about: the sidebar's row if it has the focus, or else the tab."""
        tab = self.workspace.focused
        return self.sidebar.subject if self.sidebar_has_focus or not tab else Subject.of(tab.key)

    @property
    def toasts(self) -> list[Toast]:
        now = self.workspace.clock.monotonic()
        return [toast for toast in self.messages if toast.until > now]

    @property
    def outer_modes(self) -> OuterModes:
        """The focused program's modes, so that the real terminal encodes keys as it expects."""
        tab = self.typing_tab
        modes = tab.shell.emulator.modes if tab else InputModes()
        wants_mouse = self.workspace.config.mouse or modes.mouse_tracking
        tracking = MOUSE_MOTION if modes.mouse_tracking == MOUSE_MOTION else MOUSE_DRAGS
        return OuterModes(
            modes.application_cursor,
            modes.application_keypad,
            modes.kitty_flags,
            modes.modify_other_keys,
            tracking if wants_mouse else 0,
            modes.cursor_shape,
        )

    @property
    def cursor(self) -> tuple[int, int] | None:
        """Where on the screen the terminal's cursor shows."""
        viewport, pane = self.viewport, self.layout.pane
        place = viewport and not self.sidebar_has_focus and viewport.cursor_in_view
        return (pane.x + place[0], pane.y + place[1]) if place else None

    def resize(self, width: int, height: int) -> None:
        self._lay_out(replace(self.layout, width=width, height=height))

    def toggle_sidebar(self) -> None:
        self._sidebar_chosen = False
        self._lay_out(replace(self.layout, wants_sidebar=not self.layout.wants_sidebar))

    def _lay_out(self, layout: Layout) -> None:
        self.layout = layout
        self.workspace.resize(*layout.pane.size)
        self.changed()

    def focus_sidebar(self) -> None:
        self._sidebar_chosen = True

    def learn(self, report: bytes) -> None:
        """Take in an answer from the real terminal."""
        traits = self._traits = self._traits.learning(report)
        self.theme = choose_theme(
            self.workspace.config.theme,
            terminal_is_light=traits.is_light,
            no_color=bool(os.environ.get("NO_COLOR")),
        )
        if self.theme.paints_background:
            foreground, background = self.theme.default_colors
            traits = replace(traits, foreground=foreground, background=background)
        self.workspace.adopt_traits(traits)
        self.changed()

    def attempt(self, step: Handler) -> None:
        """Do something for the user, and say why if it cannot be done."""
        try:
            step()
        except UserError as error:
            self.notify(Notice(str(error), Level.ERROR))
        self.changed()

    def expect_prompt(self) -> None:
        """The user has just asked for something that may need a secret."""
        self._expects_prompt_until = self.workspace.clock.monotonic() + _EXPECT_PROMPT_SECONDS

    def open_waiting_prompt(self) -> bool:
        if not self.waiting_prompts:
            return False
        self.open(self.waiting_prompts.pop(0))
        return True

    def clear_dialogs(self) -> None:
        """Close them all. One that something waits on can be opened again."""
        self.waiting_prompts += [dialog for dialog in self.dialogs if dialog.on_cancel]
        self.dialogs.clear()

    def open(self, dialog: Dialog) -> None:
        dialog.stack = self.dialogs
        self.dialogs.append(dialog)
        self._shown = None
        self.changed()

    # What the workspace calls.

    def changed(self) -> None:
        self.display.redraw(chrome=True)

    def screen_changed(self) -> None:
        self.display.redraw(chrome=False)

    def tab_chosen(self) -> None:
        self._sidebar_chosen = False
        if self.workspace.selected:
            self.sidebar.reveal(self.workspace.selected.arn)
            self.sidebar.point_at(SessionRow(self.workspace.selected))

    def notify(self, notice: Notice) -> None:
        clock = self.workspace.clock
        seconds = _TOAST_SECONDS[notice.level] + len(notice.text) * _READING_SECONDS_A_CHARACTER
        earlier = [toast for toast in self.messages[-_KEPT_MESSAGES:] if toast.notice != notice]
        self.messages = [*earlier, Toast(notice, clock.now(), clock.monotonic() + seconds)]
        self.changed()

    def ask(self, question: Question) -> None:
        self.open(QuestionBox(question))

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        prompt = Prompt(title, explanation, answer.set_result, masked=True)
        prompt.on_cancel = lambda: answer.set_result(None)
        tab = self.typing_tab
        is_expected = self.workspace.clock.monotonic() < self._expects_prompt_until
        if tab and tab.link.phase is not Phase.OPENING and not is_expected:
            # Keys on their way to a shell would land in it, and be sent off as the secret.
            self.waiting_prompts.append(prompt)
            self.notify(Notice(f"{title} needed. Press {self.prefix_label} a.", Level.WARNING))
            self.workspace.ring()
        else:
            self.open(prompt)
        return await asyncio.shield(answer)

    def ring(self) -> None:
        self.display.send("\a")

    def copy(self, text: str) -> None:
        self._copy(text, "", "This shell put {} on your clipboard.", "This shell sent")

    def copy_for_user(self, text: str, what: str = "") -> None:
        self._copy(text, what, "Copied {}.", "Sent")

    def _copy(self, text: str, what: str, copied: str, sent: str) -> None:
        if not (text := fit_for_clipboard(text)):
            return
        what = what or counted(len(text), "character")

        def announce(is_copied: bool) -> None:
            # A terminal never says whether it took the text.
            unsure = f"{sent} {what} to the terminal's clipboard. {desktop.clipboard_advice()}"
            self.notify(Notice(copied.format(what) if is_copied else unsure))

        self.display.send(desktop.clipboard_sequence(text))
        self._clipboard.copy(text, announce)
