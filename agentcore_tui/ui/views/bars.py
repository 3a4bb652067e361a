"""The line above everything and the line below."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import Level
from agentcore_tui.outer.keys import key_label
from agentcore_tui.text import byte_size, counted
from agentcore_tui.ui import actions, commands, copy_mode, sidebar_input
from agentcore_tui.ui.actions import Needs
from agentcore_tui.ui.sidebar import CommandRow, NewSessionRow, SessionRow, ShellRow, TargetRow
from agentcore_tui.ui.spans import Line, Span, hint, joined, spread, width_of
from agentcore_tui.ui.viewport import Viewport
from agentcore_tui.ui.views import states, tabs
from agentcore_tui.workspace.gateway import profile_label
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage, Toast

_DOT = Span(" · ", "rule")
_GAP = Span("  ")
_MENU_HINT_WIDTH = 18
_ENTER = {
    TargetRow: "open",
    NewSessionRow: "start a session",
    SessionRow: "show",
    ShellRow: "attach",
    CommandRow: "do it",
}


def header(stage: Stage, width: int) -> Line:
    workspace, directory = stage.workspace, stage.workspace.directory
    selected = workspace.selected and workspace.ledger.sessions.get(workspace.selected)
    own = selected and (selected.profile, selected.key.arn.account, selected.key.arn.region)
    account = directory.account or (own[1] if own and own[0] == directory.profile else None)
    place = [
        [Span(profile_label(directory.profile), "", partial(commands.pick_profile, stage))],
        *([[Span(account, "muted")]] if account else []),
        [Span(directory.region or "no region", "", partial(commands.pick_region, stage))],
    ]
    name = [Span(" agentcore-tui  ", "accent bold")]
    if stage.demo:
        right = [Span(" DEMO: shells run on this computer ", "warning bold")]
        return spread(name + joined(place[1:], _DOT), right, width)
    left, right = name + joined(place, _DOT), []
    if own and own != (directory.profile, account, directory.region):
        # The shell in view is not where the sidebar points, and the shell matters more.
        right = [Span(f"session: {profile_label(own[0])} · {own[1]} · {own[2]} ", "warning")]
        if width_of(left + right) >= width:
            left = [Span(" "), *joined([place[0], place[-1]], _DOT)]
    return spread(left, right, width)


def brief_toast(stage: Stage) -> Toast | None:
    """The latest message, if it is slight and short enough for the status line."""
    toasts = stage.toasts
    room = stage.layout.width - _MENU_HINT_WIDTH
    is_brief = (
        toasts and toasts[-1].notice.level is Level.INFO and len(toasts[-1].notice.text) < room
    )
    return toasts[-1] if is_brief else None


def status(stage: Stage, width: int) -> Line:
    tab, viewport = stage.workspace.focused, stage.viewport
    menu = [_GAP, *hint(stage.prefix_label, "menu ", partial(actions.open_menu, stage))]
    room = width - width_of(menu) - 1
    if tab and (paste := tab.link.input.long_paste):
        progress = f"Pasting: {byte_size(paste.delivered)} of {byte_size(paste.total)}"
        left = [Span(progress, "accent"), _GAP, *hint("Esc", "cancel", tab.link.input.cancel_paste)]
    elif stage.waiting_prompts:
        needed = Span(f"{states.ATTENTION} {stage.waiting_prompts[0].title} needed", "warning")
        left = [
            needed,
            _GAP,
            *hint(f"{stage.prefix_label} a", "enter it", stage.open_waiting_prompt),
        ]
    elif toast := brief_toast(stage):
        left = [Span(toast.notice.text, "accent", toast.dismiss)]
    elif stage.sidebar_has_focus or not tab or not viewport:
        left = _as_many_as_fit(_sidebar_hints(stage), room)
    elif viewport.is_scrolled:
        left = _as_many_as_fit(_scrollback_hints(stage, viewport), room)
    else:
        left = _connection(stage, tab, room)
    return spread([Span(" "), *left], menu, width)


def _as_many_as_fit(parts: list[Line], width: int) -> Line:
    while len(parts) > 1 and width_of(joined(parts, _GAP)) > width:
        parts = parts[:-1]
    return joined(parts, _GAP)


def _connection(stage: Stage, tab: Tab, width: int) -> Line:
    workspace, link = stage.workspace, tab.link
    look = states.of_tab(tab, workspace.clock.now())
    is_well = link.phase is Phase.ATTACHED and not tab.shell.keys_are_waiting
    parts = [[Span("connected" if is_well else look.words, look.role)]]
    # The line under the tabs has room for one notice. A second that matters goes here.
    for posted in tab.shell.notices.unread[1:]:
        if posted.notice.level > Level.INFO:
            return parts[0] + tabs.notice_line(stage, posted, width - width_of(parts[0]))
    if link.phase is Phase.ATTACHED and link.round_trip is not None:
        parts.append([Span(f"{link.round_trip * 1000:.0f} ms", "muted")])
    if tab.key.session in workspace.ledger.sessions and tab.record.started:
        parts.append([Span(workspace.slots(tab.key.session).outlook, "muted")])
    return joined(parts, _DOT)


def _sidebar_hints(stage: Stage) -> list[Line]:
    sidebar, row = stage.sidebar, stage.sidebar.cursor
    if sidebar.is_filtering:
        return [[Span("Type to filter.", "muted")], hint("Enter", "open"), hint("Esc", "clear")]
    hints = (
        [hint("Enter", _ENTER[type(row)], partial(sidebar_input.activate, stage, row))]
        if row
        else []
    )
    if stage.workspace.focused:
        hints.append(hint("Esc", "back", stage.tab_chosen))
    wanted: tuple[Needs, ...] = (Needs.NOTHING,)
    if isinstance(row, ShellRow):
        wanted = (Needs.SHELL, Needs.ENTRY, Needs.NOTHING)
    elif isinstance(row, SessionRow | CommandRow):
        wanted = (Needs.SESSION, Needs.ENTRY, Needs.NOTHING)
    offered = [a for a in actions.ACTIONS if a.sidebar_hint and a.needs in wanted]
    offered.sort(key=lambda a: (a.needs is Needs.NOTHING, a.name not in ("filter", "help")))
    return hints + [hint(a.key_label, str(a.sidebar_hint), partial(a.run, stage)) for a in offered]


def _scrollback_hints(stage: Stage, viewport: Viewport) -> list[Line]:
    place = f"{counted(viewport.lines_below, 'line')} up" if viewport.lines_below else "scrollback"
    if not viewport.cursor:
        return [
            [Span(place, "warning")],
            [Span("Type or click here to go back", "muted", viewport.leave)],
        ]
    keys = [copy_mode.LEAVE, copy_mode.SELECT, copy_mode.COPY, copy_mode.SEARCH]
    if viewport.matches:
        place = f"match {viewport.current_match + 1:,} of {len(viewport.matches):,}"
        keys[:0] = [copy_mode.OLDER, copy_mode.NEWER]
    hints = [hint(key_label(k.keys[0]), k.label, partial(k.run, stage, viewport)) for k in keys]
    return [[Span(place, "warning")], *hints]
