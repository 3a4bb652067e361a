"""One pane."""

from dataclasses import dataclass

from textual.geometry import Size
from textual.message import Message
from textual.widget import Widget

from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.ui.widgets.panes.connection_card import ConnectionCard
from agentcore_tui.ui.widgets.panes.title import PaneTitle
from agentcore_tui.ui.widgets.terminal.view import TerminalView, Viewports


class Pane(Widget):
    @dataclass
    class Pressed(Message):
        tab: Tab

    def __init__(self, state: WindowState, viewports: Viewports) -> None:
        self.tab: Tab | None = None
        self.view = TerminalView(viewports=viewports, predict=state.workspace.config.predict)
        self._title, self._card = PaneTitle(state), ConnectionCard(state)
        super().__init__(self._title, self.view, self._card)

    def show(self, tab: Tab | None, size: Size) -> None:
        self.tab = self._title.tab = self._card.tab = tab
        self.view.show(tab.shell if tab else None, size - (0, 1))
        self.view.is_in_front = bool(tab and tab.is_focused)
        self._title.sync()
        self._card.sync()

    def on_mouse_down(self) -> None:
        if self.tab:
            self.post_message(self.Pressed(self.tab))
