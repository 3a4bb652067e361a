"""Splitting the window into panes, and working with them."""

from functools import partial

from agentcore_tui.errors import UserError
from agentcore_tui.model import ShellKey
from agentcore_tui.ui import badges
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.outcomes import Opened, Outcome, when_opened


def split(context: Context, tab: Tab, *, is_beside: bool) -> Outcome:
    _require_room(context, is_beside=is_beside)
    new_shell = context.workspace.opening.new_shell_beside(tab.key)
    return when_opened(new_shell, partial(context.tabs.layouts.split, is_beside=is_beside))


def split_with_tab(context: Context, _: Tab) -> Response:
    from agentcore_tui.ui.screens.picker import Picker
    from agentcore_tui.ui.screens.question import Question

    tabs, sessions = context.tabs, context.workspace.roster.sessions

    def show(key: ShellKey, is_beside: bool) -> Opened:
        if not tabs.find(key):
            raise UserError("That tab has closed.")
        _require_room(context, is_beside=is_beside)
        tabs.layouts.split(key, is_beside=is_beside)
        return Opened(key)

    def ask_where(tab: Tab) -> Response:
        ways = [("Beside this pane", True, "|"), ("Below it", False, "-")]
        choices = [Choice(label, partial(show, tab.key, way), key) for label, way, key in ways]
        return Question(tab.label, [], choices, harmless=True, suggests_first=True)

    def detail(tab: Tab) -> str:
        badge = badges.of_tab(tab, context.workspace.clock.now())
        return f"{badge.glyph} {sessions[tab.key.session].label}"

    choices = [
        Choice(tab.label, partial(ask_where, tab), detail=detail(tab))
        for tab in tabs.all
        if tab.key not in tabs.tiling.keys and tab.key.session in sessions
    ]
    return Picker("Give which tab a pane?", choices, empty="No other tab is open.")


def _require_room(context: Context, *, is_beside: bool) -> None:
    if not context.tabs.tiling.can_split(is_beside=is_beside):
        raise UserError("There is no room for another pane. Close one, or make the window larger.")


def _require_several(context: Context) -> list[ShellKey]:
    if len(keys := context.tabs.tiling.keys) < 2:
        raise UserError(
            f"There is only one pane. {context.state.keymap.keys_for('beside')} splits it."
        )
    return keys


def _require_several_in_view(context: Context) -> None:
    _require_several(context)
    if len(context.tabs.visible) < 2:
        way = "Leave the zoom" if context.tabs.tiling.is_zoomed else "Make the window larger"
        raise UserError(f"Only one pane is in view. {way} first.")


def next_pane(context: Context, tab: Tab) -> None:
    keys, tabs = _require_several(context), context.tabs
    tabs.tiling.is_zoomed = False
    context.go_to(tabs.find(keys[(keys.index(tab.key) + 1) % len(keys)]) or tab)


def go_to_pane(across: int, down: int, context: Context, _: Tab) -> None:
    """Of several panes that way, the one used last. At the window's edge nothing changes."""
    _require_several(context)
    tabs = context.tabs
    if neighbour := tabs.latest_of(tabs.tiling.neighbours(across, down)):
        tabs.tiling.is_zoomed = False
        context.go_to(neighbour)


def zoom(context: Context, tab: Tab) -> None:
    _require_several(context)
    context.tabs.tiling.is_zoomed ^= True
    context.go_to(tab)


def close_pane(context: Context, tab: Tab) -> None:
    _require_several(context)
    context.tabs.tiling.remove(tab.key)
    context.tabs.retile()


def resize(context: Context, _: Tab) -> Response:
    from agentcore_tui.ui.screens.resize_bar import ResizeBar

    _require_several_in_view(context)
    return ResizeBar(context.tabs.tiling, context.screen.sync)


def toggle_broadcast(context: Context, tab: Tab) -> None:
    _require_several_in_view(context)
    context.tabs.is_broadcasting ^= True
    context.go_to(tab)
