"""Boxes laid over the terminal that take no keys: a tab's connection trouble, and messages."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import Level
from agentcore_tui.outer.keys import key_label
from agentcore_tui.protocol.failures import Recovery
from agentcore_tui.text import duration
from agentcore_tui.ui import actions, commands
from agentcore_tui.ui.spans import (
    LEVEL_GLYPHS,
    LEVEL_ROLES,
    Line,
    Span,
    boxed,
    clickable,
    hint,
    wrap,
)
from agentcore_tui.ui.views import bars, states
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

# A card that flashes up for a hiccup would be worse than none.
_GRACE_SECONDS = 0.7
_RETRY_LABELS = {Phase.PAUSED: "reconnect", Phase.TAKEN: "take it back", Phase.FAILED: "try again"}


def connection(stage: Stage, tab: Tab, width: int) -> list[Line]:
    workspace, state = stage.workspace, tab.link.state
    now, inner = workspace.clock.now(), width - 4
    look = states.of_tab(tab, now)
    detach = partial(workspace.detach, tab)
    login = workspace.gateway.login_status(tab.key.session)
    if state.phase is Phase.OPENING and now - state.since >= _GRACE_SECONDS and not stage.dialogs:
        text = "What you type is kept for the shell."
        session = workspace.ledger.sessions.get(tab.key.session)
        if login:
            text = login
        elif session and (not session.active_at or workspace.slots(session.key).why_stopped):
            text = f"A new VM can take a few minutes to start. {text}"
        lines = [*wrap(text, inner), hint(f"{stage.prefix_label} d", "cancel", detach)]
        return boxed(f"{look.glyph} Connecting · {duration(now - state.since)}", lines, width)
    failure = state.failure
    if failure is None:
        return []
    is_hiccup = failure.recovery is Recovery.AT_ONCE and now - state.since < _GRACE_SECONDS
    if state.phase is Phase.RECONNECTING and is_hiccup:
        return []
    summary, *rest = failure.lines
    if login and state.phase is Phase.RECONNECTING:
        rest = [login]
    lines = wrap(summary, inner, "bold") + [line for text in rest for line in wrap(text, inner)]
    label = _RETRY_LABELS.get(state.phase, "retry now")
    tabs = workspace.tabs_of(tab.key.session)
    paused = sum(other.link.phase is Phase.PAUSED for other in tabs)
    if state.phase is Phase.PAUSED and paused > 1:
        label += f" all {paused}"
    retry = hint(key_label(actions.RETRY_KEY), label, partial(commands.retry, stage, tab))
    lines.append([*retry, Span("  "), *hint(f"{stage.prefix_label} d", "close tab", detach)])
    return boxed(f"{look.glyph} {look.words.capitalize()}", lines, width, look.role)


def toasts(stage: Stage, width: int, height: int) -> list[Line]:
    """The latest messages that there is room for, and always the very latest."""
    lines: list[Line] = []
    brief = bars.brief_toast(stage)
    for toast in reversed(stage.toasts):
        level = toast.notice.level
        if toast is brief or (level is Level.INFO and toast is not stage.toasts[-1]):
            continue
        text = wrap(toast.notice.text, width - 4)
        box = boxed(LEVEL_GLYPHS[level], text, width, LEVEL_ROLES[level])
        if lines and len(lines) + len(box) > height // 2:
            break
        lines[:0] = [clickable(line, toast.dismiss) for line in box]
    return lines
