"""The base of the widgets that show a few lines of the window's state."""

from textual.content import Content
from textual.widget import Widget

from agentcore_tui.ui.content import NOTHING
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.tabs import Tab


class StateView(Widget):
    """A widget drawn from the window's state. `sync` repaints only if `render` has changed."""

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self.state = state
        self._synced = NOTHING
        self.set_reactive(Widget.auto_links, False)  # What can be clicked keeps its own style.

    def render(self) -> Content:
        raise NotImplementedError

    def sync(self) -> None:
        if self.display and not (content := self.render()).is_same(self._synced):
            self._synced = content
            self.refresh(layout=self.styles.is_auto_height)


class TabView(StateView):
    """A `StateView` of one tab, which its pane chooses."""

    tab: Tab | None = None
