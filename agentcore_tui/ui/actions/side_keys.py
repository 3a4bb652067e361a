"""What the keys for panes and text do where a side pane is in view."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from agentcore_tui.errors import UserError
from agentcore_tui.ui.frontend import AppFrontend
from agentcore_tui.ui.screens.dialog import Step
from agentcore_tui.ui.screens.main import MainScreen

if TYPE_CHECKING:
    from agentcore_tui.ui.widgets.side.side_pane import SidePane

_WAY_IN = {"agent": "pane_right", "logs": "pane_down"}
_WAY_OUT = {"agent": "pane_left", "logs": "pane_up"}
_ARROWS = *_WAY_IN.values(), *_WAY_OUT.values()


def step_for(action: str, screen: MainScreen, frontend: AppFrontend) -> Step | None:
    """Return what to do in the place of an action, if it concerns the side pane."""
    if not (side := screen.work_area.side):
        return None
    if side.has_keys:
        return _from_inside(side, screen, frontend).get(action)
    return _from_a_shell(action, side, screen) if side.display and side.state.tabs.focused else None


def _from_inside(side: "SidePane", screen: MainScreen, frontend: AppFrontend) -> dict[str, Step]:
    def zoom() -> None:
        side.is_zoomed ^= True

    def go_round() -> None:
        tabs = side.state.tabs
        if tabs.focused and (first := tabs.find(tabs.tiling.keys[0])):
            tabs.focus(first)
        screen.on_side_pane_left()

    def paste() -> None:
        if not frontend.last_copy:
            raise UserError("Nothing has been copied here yet.")
        side.insert(frontend.last_copy)

    steps: dict[str, Callable[[], None]] = {
        **dict.fromkeys(_ARROWS, _stay),
        _WAY_OUT[side.kind]: screen.on_side_pane_left,
        "next_pane": go_round,
        "close_pane": screen.action_close_side,
        "zoom": zoom,
        "paste": paste,
    }
    return {**steps, **side.own_actions}


def _from_a_shell(action: str, side: "SidePane", screen: MainScreen) -> Step | None:
    tiling = side.state.tabs.tiling
    towards = (1, 0) if side.kind == "agent" else (0, 1)
    if action == _WAY_IN[side.kind] and not tiling.neighbours(*towards):
        return screen.action_focus_side
    if action == "next_pane" and tiling.current == tiling.keys[-1]:
        return screen.action_focus_side
    return _stay if action in _ARROWS and len(tiling.keys) == 1 else None


def _stay() -> None:
    """Do nothing, as an arrow does at the window's edge."""
