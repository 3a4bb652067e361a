"""What keys and clicks do in the sidebar."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentcore_tui.model import Notice
from agentcore_tui.outer.keys import Key
from agentcore_tui.text import printable
from agentcore_tui.ui import actions, commands
from agentcore_tui.ui.dialogs.field import Field
from agentcore_tui.ui.sidebar import CommandRow, NewSessionRow, Row, SessionRow, ShellRow, TargetRow
from agentcore_tui.workspace import opening

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

_FAR = 10**6
_MOVES = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10, "home": -_FAR, "end": _FAR}
_VI_KEYS = {"k": "up", "j": "down"}


def press(stage: Stage, key: Key) -> None:
    sidebar = stage.sidebar
    if sidebar.is_filtering and _filter_takes(stage, key):
        return
    name, row = _VI_KEYS.get(key.name, key.name), sidebar.cursor
    sidebar.is_filtering &= name in _MOVES
    if name in _MOVES:
        sidebar.move(_MOVES[name])
    elif name == "enter" and row:
        activate(stage, row)
    elif name in ("left", "right"):
        _fold(stage, is_open=name == "right")
    elif name in ("tab", "shift+tab"):
        _switch_list(stage, row)
    elif name == "escape" and sidebar.filter:
        sidebar.filter = ""
    elif name == "escape":
        stage.tab_chosen()
    elif name in ("q", "ctrl+c"):
        stage.notify(Notice(f"To quit, press {stage.prefix_label} and then q."))
    elif action := actions.for_key(name, in_sidebar=True):
        action.run(stage)


def _filter_takes(stage: Stage, key: Key) -> bool:
    """Only a key that plainly leaves the filter does, or the next letters would be commands."""
    sidebar = stage.sidebar
    if key.name in (*_MOVES, "escape", "tab", "shift+tab"):
        return False
    if key.name == "enter":
        return sidebar.cursor is None
    field = Field()
    field.insert(sidebar.filter)
    field.take_key(Key("ctrl+u") if key.name == "ctrl+c" else key)
    if field.text != sidebar.filter:
        _filter(stage, field.text)
    return True


def paste(stage: Stage, text: str) -> None:
    if stage.sidebar.is_filtering:
        _filter(stage, stage.sidebar.filter + printable(text.strip())[:80])
    else:
        commands.join_session(stage, text)


def _filter(stage: Stage, text: str) -> None:
    stage.sidebar.filter = text
    stage.sidebar.point_at(None)


def _switch_list(stage: Stage, row: Row | None) -> None:
    selected = stage.workspace.selected
    if selected and isinstance(row, ShellRow | CommandRow):
        stage.sidebar.reveal(selected.arn)
        stage.sidebar.point_at(SessionRow(selected))
    else:
        stage.sidebar.point_at_roster()


def _fold(stage: Stage, *, is_open: bool) -> None:
    sidebar, arn = stage.sidebar, stage.sidebar.subject.arn
    if arn is None or isinstance(sidebar.cursor, ShellRow | CommandRow):
        return
    if is_open:
        commands.expand_target(stage, arn)
    else:
        sidebar.expanded.discard(arn)
        commands.point_at_target(stage, arn)


def activate(stage: Stage, row: Row) -> None:
    workspace, sidebar = stage.workspace, stage.sidebar
    stage.focus_sidebar()
    sidebar.point_at(row)
    match row:
        case TargetRow(arn) if arn in sidebar.expanded:
            sidebar.expanded.remove(arn)
        case TargetRow(arn):
            commands.expand_target(stage, arn)
        case NewSessionRow(arn, qualifier):
            opening.new_session(workspace, arn, qualifier)
        case SessionRow(session):
            commands.show_session(stage, session)
        case ShellRow(shell):
            opening.reattach(workspace, shell)
        case CommandRow(_, action):
            actions.BY_NAME[action].run(stage)


def open_context_menu(stage: Stage, row: Row) -> None:
    stage.focus_sidebar()
    stage.sidebar.point_at(row)
    actions.open_context_menu(stage)
