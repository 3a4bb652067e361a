"""The Textual app. It puts the parts together, and passes the widgets' messages to the actions."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING

from textual.app import App
from textual.geometry import Offset

from agentcore_tui.background import spawn_in_window
from agentcore_tui.model import Level, Notice
from agentcore_tui.transfer.jobs import Jobs
from agentcore_tui.tty.modes import OuterModes
from agentcore_tui.tty.terminal import Terminal
from agentcore_tui.tty.tokens import Token
from agentcore_tui.tty.traits import COLOR_QUERIES, THEME_CHANGE, Traits
from agentcore_tui.ui import themes
from agentcore_tui.ui.actions import agent, choosing, shells
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.actions.table import ACTIONS
from agentcore_tui.ui.driver import RawInputApp, SharedStylesheet
from agentcore_tui.ui.frontend import AppFrontend
from agentcore_tui.ui.input.gate import laid_out, settle
from agentcore_tui.ui.input.modes import outer_modes
from agentcore_tui.ui.input.router import Router
from agentcore_tui.ui.keymap import Keymap, Subject
from agentcore_tui.ui.messages import Messages
from agentcore_tui.ui.screens.dialog import Step
from agentcore_tui.ui.screens.main import MainScreen
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.tabs import Tabs
from agentcore_tui.ui.widgets.panes.pane import Pane
from agentcore_tui.ui.widgets.sidebar.row_list import RowList
from agentcore_tui.ui.widgets.sidebar.sidebar import Sidebar
from agentcore_tui.ui.widgets.tab_bar import TabBar
from agentcore_tui.ui.widgets.terminal.view import TerminalView
from agentcore_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agentcore_tui.ui.widgets.field import Field
    from agentcore_tui.ui.widgets.side.agent_pane import AgentPane
    from agentcore_tui.ui.widgets.side.reader import Reader


class AgentCoreApp(RawInputApp, inherit_bindings=False):
    # Read now, since an upgrade may replace the files under a running server.
    CSS = files(__package__).joinpath("app.tcss").read_text(encoding="utf-8")
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(
        self,
        workspace: Workspace,
        jobs: Jobs,
        terminal: Terminal,
        first_steps: Sequence[Step] = (),
        *,
        is_demo: bool = False,
    ) -> None:
        with workspace.caller.environment.applied():  # Textual reads NO_COLOR and COLORTERM.
            super().__init__(terminal)
        self.animation_level = "none"
        self._first_steps = first_steps
        self._has_begun = False
        self._traits = Traits()
        tabs = Tabs(workspace)
        keymap = Keymap(ACTIONS, workspace.config.prefix)
        messages, census = Messages(workspace.clock), workspace.core.census
        self.state = WindowState(workspace, tabs, keymap, messages, jobs, census, is_demo)
        self.main = MainScreen(self.state)
        self.frontend = tabs.desktop = AppFrontend(self, self.state, self.main)
        self.context = Context(self.state, self.main, self.frontend)
        self.router = Router(self, self.context, self._learn)
        for theme in themes.THEMES:
            self.register_theme(theme)
        # Not by its watcher, which would parse the style sheet a second time.
        self.set_reactive(App.theme, self._fitting_theme)
        self.stylesheet = SharedStylesheet(variables=self.get_css_variables())
        self._learn(b"")

    async def serve(self) -> None:
        """Run until the user quits, as its caller's frontend."""
        answered = self.state.workspace.core.chats.answered_unseen
        with (
            self.state.workspace.frontend.on_top(self.frontend),
            answered.connected(self.frontend.tell_of_answer),
        ):
            try:
                await self.run_async()
            finally:
                self.state.tabs.close()
                self.state.workspace.changed.disconnect(self.main.sync_soon)
                self.state.workspace.core.monitor.ticked.disconnect(self.main.pass_time)
                self.state.workspace.directory.close()
                self.frontend.decline_secrets()
        if crash := self.crash:
            raise crash

    @property
    def is_steady(self) -> bool:
        """Whether it has its tabs and takes keys, and has not been told to quit."""
        return self._has_begun and not self.is_exiting

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_load(self) -> None:
        # Textual makes tasks eager from Python 3.12, and the core expects them to start later.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        spawn_in_window(self._begin())

    async def _begin(self) -> None:
        """Begin the window's work, once the terminal has its size and the first paint is out."""
        workspace = self.state.workspace
        await laid_out(self)
        await settle(self, self.main.panes)
        self.state.tabs.add_those_open()
        for step in self._first_steps:
            await self.context.attempt(step)
            await settle(self)
        self.state.tabs.layouts.restore([tab.key for tab in self.state.tabs.all])
        await self.main.panes.make_enough()
        self.state.tabs.claim_all()
        self.router.gate.open()
        self._has_begun = True
        workspace.directory.browse(workspace.directory.profile, workspace.directory.region)

    @property
    def _fitting_theme(self) -> str:
        setting, is_light = self.state.workspace.config.theme, self._traits.is_light
        return themes.choose_theme(setting, terminal_is_light=is_light, no_color=self.no_color)

    def _learn(self, report: bytes) -> None:
        """Take in an answer from the real terminal."""
        traits = self._traits = self._traits.learning(report)
        if THEME_CHANGE.fullmatch(report):
            self.raw_driver.send(COLOR_QUERIES)
        self.theme = self._fitting_theme
        if colors := themes.painted_colors(self.current_theme):
            traits = replace(traits, foreground=colors[0], background=colors[1])
        self.state.workspace.shells.adopt_traits(traits)

    # What the driver calls.

    def take_token(self, token: Token) -> None:
        self.router.gate.take(token)

    async def input_is_idle(self) -> None:
        await self.router.gate.idle.wait()

    def terminal_wishes(self) -> tuple[OuterModes, Offset | None]:
        main, config = self.main, self.state.workspace.config
        view = main.typing_view
        modes = outer_modes(view.shell if view else None, mouse=config.mouse)
        return modes, main.terminal.cursor_on_screen if main.terminal_has_keyboard else None

    def frame_drawn(self) -> Callable[[], None] | None:
        return self.router.frame_drawn()

    def copy_to_clipboard(self, text: str) -> None:
        self.frontend.copy(text)

    # What clicks on hints run.

    async def action_perform(self, name: str) -> None:
        self.main.menu.close()
        await self.context.perform(self.state.keymap[name])

    async def action_perform_on_session(self, name: str) -> None:
        selected = self.state.tabs.selected
        subject = Subject.of(selected) if selected else None
        await self.context.perform(self.state.keymap[name], subject)

    async def action_open_menu(self) -> None:
        await self.router.open_menu()

    def action_cancel_paste(self) -> None:
        if tab := self.state.tabs.focused:
            tab.shell.cancel_paste()

    def action_read_notice(self, index: int, was_cut: bool) -> None:
        tab = self.state.tabs.focused
        for posted in tab.shell.notices.unread[index : index + 1] if tab else []:
            posted.dismissed = True
            if was_cut:
                self.frontend.notify(posted.notice)

    async def action_read_message(self, was_cut: bool) -> None:
        self.state.messages.dismiss()
        if was_cut:
            await self.action_perform("messages")

    # What the widgets post.

    async def on_tab_bar_clicked(self, message: TabBar.Clicked) -> None:
        await self.context.attempt(partial(self.context.go_to, message.tab))
        if message.wants_menu:
            await self.context.attempt(partial(choosing.open_context_menu, self.context))

    async def on_pane_pressed(self, message: Pane.Pressed) -> None:
        await self.context.attempt(partial(self.context.go_to, message.tab))

    async def on_row_list_clicked(self, _: RowList.Clicked) -> None:
        await self.context.attempt(partial(choosing.open_context_menu, self.context))

    async def on_sidebar_chosen(self, message: Sidebar.Chosen) -> None:
        await self.context.attempt(partial(choosing.open_row, self.context, message.row))

    async def on_sidebar_action_key_pressed(self, message: Sidebar.ActionKeyPressed) -> None:
        await self.context.perform(message.action)

    async def on_sidebar_pasted(self, message: Sidebar.Pasted) -> None:
        await self.context.attempt(partial(shells.join_session, self.context, message.text))

    def on_sidebar_tried_to_quit(self) -> None:
        self.frontend.notify(Notice(f"To quit, press {self.state.keymap.prefix_label} and then q."))

    async def on_agent_pane_submitted(self, message: "AgentPane.Submitted") -> None:
        send = partial(agent.send, self.context, message.session, message.text, message.on_sent)
        await self.context.attempt(send)

    def on_field_refused(self, message: "Field.Refused") -> None:
        self.context.notify(Notice(message.text, Level.WARNING))

    def on_reader_copied(self, message: "Reader.Copied") -> None:
        self.frontend.copy(message.text)

    def on_terminal_view_copied(self, message: TerminalView.Copied) -> None:
        self.frontend.copy(message.text)

    async def on_terminal_view_search_wanted(self) -> None:
        await self.action_perform("search")
