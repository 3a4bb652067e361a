"""The shells' panes, and beside them the selected session's agent or logs."""

from typing import TYPE_CHECKING, Literal

from textual.widget import Widget

from agentcore_tui.model import SessionKey
from agentcore_tui.ui.state import SideView, WindowState
from agentcore_tui.ui.widgets.panes.panes import Panes

if TYPE_CHECKING:
    from agentcore_tui.ui.widgets.side.side_pane import SidePane

# With less room than this, a side pane covers the shells while it has the keys.
_LEAST_WIDTH, _LEAST_HEIGHT = 72, 14


class WorkArea(Widget):
    """Holds the panes, and for each session one side pane that shows while it is selected."""

    def __init__(self, state: WindowState, panes: Panes) -> None:
        super().__init__(panes)
        self._state = state
        self.sides: dict[SessionKey, SidePane] = {}

    @property
    def side(self) -> "SidePane | None":
        selected = self._state.tabs.selected
        return self.sides.get(selected) if selected else None

    @property
    def side_with_keys(self) -> "SidePane | None":
        return self.side if self.side and self.side.has_keys else None

    async def open(self, session: SessionKey, kind: Literal["agent", "logs"]) -> "SidePane":
        # Not needed for the first paint.
        from agentcore_tui.ui.widgets.side.agent_pane import AgentPane
        from agentcore_tui.ui.widgets.side.logs_pane import LogsPane

        if (side := self.sides.get(session)) and side.kind == kind:
            return side
        self.close(session)
        side = (AgentPane if kind == "agent" else LogsPane)(self._state, session)
        await self.mount(side)
        self.sides[session] = side
        return side

    def close(self, session: SessionKey) -> None:
        if side := self.sides.pop(session, None):
            self._hide(side)
            side.remove()

    def sync(self) -> None:
        for session in self.sides.keys() - self._state.workspace.roster.sessions.keys():
            self.close(session)
        self._state.side = None
        for side in self.sides.values():
            if side is self.side:
                self._place(side)
            else:
                self._hide(side)
            side.sync()

    def _place(self, side: "SidePane") -> None:
        has_no_shell, (width, height) = not self._state.tabs.focused, self.size
        is_cramped = width < _LEAST_WIDTH if side.kind == "agent" else height < _LEAST_HEIGHT
        is_whole = side.is_zoomed or has_no_shell or is_cramped
        side.set_class(is_whole, "-whole")
        side.display = side.has_keys or not is_whole
        if side.display:
            self._state.side = SideView(side.kind, side.hints if side.has_keys else None)

    def _hide(self, side: "SidePane") -> None:
        if side.has_keys:
            self.screen.set_focus(None)
        side.display = False

    def on_resize(self) -> None:
        self.sync()
