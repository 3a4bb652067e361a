"""The tab bar, and the rule under it that carries the tab's notices."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from rich.cells import cell_len

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.shell.notices import Posted
from agentcore_tui.ui import actions
from agentcore_tui.ui.spans import (
    LEVEL_GLYPHS,
    LEVEL_ROLES,
    Line,
    Span,
    clickable,
    joined,
    shorten,
    width_of,
)
from agentcore_tui.ui.views import states
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

_LONGEST_LABEL = 24
_SHORTEST_LABEL = 4
_LABEL_SIZES = (
    *((size, size) for size in range(_LONGEST_LABEL, _SHORTEST_LABEL, -1)),
    *((size, 0) for size in range(_LONGEST_LABEL, 1, -1)),
    (0, 0),
)
# What a tab takes besides its label, and what it takes with none, the separator included.
_AROUND_LABEL, _BARE = 7, 3


def lines(stage: Stage, width: int) -> list[Line]:
    return [_bar(stage, width), _rule(stage, width)]


def _bar(stage: Stage, width: int) -> Line:
    """Labels shrink, and then give way, until every tab has a place."""
    workspace = stage.workspace
    tabs = workspace.tabs_of(workspace.selected)
    if workspace.selected not in workspace.ledger.sessions and not tabs:
        return []
    add = [
        Span(
            " + ", "muted", lambda: actions.BY_NAME["new_shell"].handler(stage, workspace.selected)
        )
    ]
    focused_size, other_size = _label_sizes(tabs, width - width_of(add))
    cells = [
        _tab(stage, number, tab, focused_size if tab.is_focused else other_size)
        for number, tab in enumerate(tabs, 1)
    ]
    return joined([*cells, add], Span("│", "rule"))


def _label_sizes(tabs: list[Tab], width: int) -> tuple[int, int]:
    """The most cells that the focused tab's label may take, and each other's."""
    labels = [(tab.is_focused, cell_len(tab.label)) for tab in tabs]
    for sizes in _LABEL_SIZES:
        allowed = ((sizes[not is_focused], length) for is_focused, length in labels)
        used = (_AROUND_LABEL + min(size, length) if size else _BARE for size, length in allowed)
        if sum(used) <= width:
            break
    return sizes


def _tab(stage: Stage, number: int, tab: Tab, label_size: int) -> Line:
    look = states.of_tab(tab, stage.workspace.clock.now())
    roles = "selected" if tab.is_focused else ""
    line = [Span(str(number % 10), f"muted {roles}"), Span(look.glyph, f"{look.role} {roles}")]
    if label_size:
        gap = Span(" ", roles)
        line = [gap, line[0], gap, Span(shorten(tab.label, label_size), roles), gap, line[1], gap]

    def offer_actions() -> None:
        stage.workspace.focus(tab)
        actions.open_context_menu(stage)

    return clickable(line, partial(stage.workspace.focus, tab), offer_actions)


def _rule(stage: Stage, width: int) -> Line:
    tab, message = stage.workspace.focused, []
    if tab and tab.link.phase is Phase.EXITED:
        exit = tab.link.state.exit
        role = "good" if exit and exit.status == 0 else "error"
        close = partial(stage.workspace.close_tab, tab)
        message = [
            Span(f" {states.ENDED} {str(exit)[:1].upper()}{str(exit)[1:]} ", f"{role} bold"),
            Span(f"· {stage.prefix_label} d closes ", "muted", close),
        ]
    elif tab and (unread := tab.shell.notices.unread):
        message = notice_line(stage, unread[0], width - 1)
    return [Span("─", "rule"), *message, Span("─" * max(width - 1 - width_of(message), 0), "rule")]


def notice_line(stage: Stage, posted: Posted, width: int) -> Line:
    """A tab's notice. A click dismisses it, and shows it whole if it was cut."""
    notice = posted.notice
    if posted.shown_at is None:
        posted.shown_at = stage.workspace.clock.now()
    text = shorten(f"{LEVEL_GLYPHS[notice.level]} {notice.text}", width - 2)

    def read() -> None:
        posted.dismissed = True
        if text.endswith("…"):
            stage.notify(notice)

    return [Span(f" {text} ", LEVEL_ROLES[notice.level], read)]
