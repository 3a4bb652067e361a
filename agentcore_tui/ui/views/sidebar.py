"""The sidebar: targets and sessions above, and the selected session's roster below."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.model import Kind, SessionKey
from agentcore_tui.protocol.failures import Cause
from agentcore_tui.text import age
from agentcore_tui.ui import sidebar_input
from agentcore_tui.ui.sidebar import (
    UNLISTED,
    CommandRow,
    NewSessionRow,
    Pane,
    Row,
    SessionRow,
    ShellRow,
    TargetRow,
)
from agentcore_tui.ui.spans import Line, Span, clickable, fit, spread, styled, wrap
from agentcore_tui.ui.views import states
from agentcore_tui.workspace.directory import DEFAULT_ENDPOINT, Listing
from agentcore_tui.workspace.slots import Slots, Standing

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

Entry = Row | Line
"""A row that can be chosen, or a line that only informs."""

_HEADINGS = {Kind.HARNESS: "HARNESSES", Kind.RUNTIME: "RUNTIMES"}
_COMMANDS = {
    "new_shell": "+ new shell",
    "reattach_session": "↺ reattach all",
    "clear_history": "  clear history",
}
_TROUBLE = {
    Cause.DENIED: "listing denied",
    Cause.NO_CREDENTIALS: "no credentials",
    Cause.CREDENTIALS: "login needed",
    Cause.NO_REGION: "no region",
}
_SLOT_LOOKS = {
    Standing.HERE: (states.ATTACHED, "good"),
    Standing.ELSEWHERE: (states.ELSEWHERE, "accent"),
    Standing.DETACHED: (states.DETACHED, ""),
    Standing.PROBABLY_GONE: (states.GONE, "muted"),
}
_FEWEST_TREE_ROWS = 7
_USUAL_TREE_ROWS = 12


def lines(stage: Stage, width: int, height: int) -> list[Line]:
    sidebar, workspace, inner = stage.sidebar, stage.workspace, width - 1
    tree, roster = _tree(stage, inner), sidebar.roster_rows()
    rows = [entry for entry in tree if not isinstance(entry, list)] + roster
    cursor = sidebar.cursor_among(rows) if stage.sidebar_has_focus else None
    top: list[Line] = []
    if sidebar.filter or sidebar.is_filtering:
        top = [[Span(" / ", "accent bold"), Span(sidebar.filter), Span("▏" * sidebar.is_filtering)]]
    head = (
        _roster_head(workspace.slots(workspace.selected), inner)
        if roster and workspace.selected
        else []
    )
    room = max(height - len(top) - len(head), 0)
    # With room kept for the targets, the roster stays under the pointer when they have loaded.
    wanted = max(len(tree), min(room // 2 + 1, _USUAL_TREE_ROWS))
    tree_height = min(wanted, max(room - len(roster), min(_FEWEST_TREE_ROWS, room // 2)))
    body = [
        *top,
        *_window(stage, sidebar.tree, tree, cursor, inner, tree_height),
        *head,
        *_window(stage, sidebar.roster, list(roster), cursor, inner, room - tree_height),
    ]
    edge = Span("┃", "accent") if stage.sidebar_has_focus else Span("│", "rule")
    return [[*fit(line, inner), edge] for line in body + [[]] * (height - len(body))]


def _window(
    stage: Stage, pane: Pane, entries: list[Entry], cursor: Row | None, width: int, height: int
) -> list[Line]:
    index = entries.index(cursor) if cursor and cursor in entries else None
    window = pane.window(index, height, len(entries))
    shown = []
    for place, entry in enumerate(entries[window], window.start):
        line = entry if isinstance(entry, list) else [Span(" "), *_row(stage, entry, width - 2)]
        more = " "
        if place == window.start > 0:
            more = "↑"
        elif place == window.stop - 1 < len(entries) - 1:
            more = "↓"
        line = [*fit(line, width - 1), Span(more, "accent")]
        if not isinstance(entry, list):
            line = clickable(
                styled(line, "selected") if place == index else line,
                partial(sidebar_input.activate, stage, entry),
                partial(sidebar_input.open_context_menu, stage, entry),
            )
        shown.append(line)
    return shown + [[]] * (height - len(shown))


def _tree(stage: Stage, width: int) -> list[Entry]:
    entries: list[Entry] = []
    explained = None
    for kind, listing in stage.workspace.directory.listings.items():
        rows = stage.sidebar.tree_rows(kind)
        entries.append([Span(f" {_HEADINGS[kind]}", "muted bold")])
        entries += rows
        advice = listing.failure.advice if listing.failure else None
        if note := _listing_note(listing, bool(rows), bool(stage.sidebar.filter)):
            entries.append([Span("   "), note])
        if advice and advice != explained and stage.workspace.selected:
            explained = advice
            entries += [[Span("   "), *line] for line in wrap(advice, width - 4, "muted")]
    return entries


def _listing_note(listing: Listing, has_rows: bool, is_filtered: bool) -> Span | None:
    if listing.loading:
        return Span("↻ loading…", "muted")
    if listing.failure:
        return Span(f"⚠ {_TROUBLE.get(listing.failure.cause, 'cannot list')}", "warning")
    if has_rows:
        return None
    return Span("no match" if is_filtered else "none in this region", "muted italic")


def _roster_head(slots: Slots, width: int) -> list[Line]:
    order = list(_SLOT_LOOKS)
    next_out = slots.eviction_candidates[:1]
    kept = sorted(slots.kept, key=lambda s: (order.index(slots.standing(s)), s in next_out))
    marks = [Span(*_SLOT_LOOKS[slots.standing(shell)]) for shell in kept]
    if next_out:
        marks[-1] = (
            Span(states.NEXT_OUT, "warning")
            if slots.is_full
            else Span(states.DETACHED, "underline")
        )
    marks.append(Span(states.FREE * (slots.capacity - len(kept)), "muted"))
    count = Span(f"{len(kept)}/{slots.capacity}", "warning bold" if slots.is_full else "")
    return [
        [],
        [Span(" ROSTER · ", "muted bold"), Span(slots.session.label, "bold")],
        spread(
            [Span(" "), *marks], [count, Span(" " * (len(count.text) < 5 or width > 27))], width
        ),
        [Span(" known to this machine", "muted italic")],
    ]


def _row(stage: Stage, row: Row, width: int) -> Line:
    workspace = stage.workspace
    right: Line = []
    match row:
        case TargetRow(arn, target):
            left = [
                Span("▾ " if arn in stage.sidebar.expanded else "▸ ", "muted"),
                Span(target.name),
            ]
            if any(
                tab.needs_attention and tab.key.session.arn == arn for tab in workspace.all_tabs
            ):
                right = [Span(f" {states.ATTENTION}", "warning bold")]
            if target.status != UNLISTED:
                right.append(
                    Span(f" {target.status}", "muted" if target.status == "READY" else "warning")
                )
            elif arn.region != workspace.directory.region:
                right.append(Span(f" {arn.region}", "muted"))
        case NewSessionRow(arn, qualifier):
            has_several = bool(workspace.directory.other_endpoints.get(arn))
            left = [Span("  + new session", "accent")]
            right = [Span(f" {qualifier or DEFAULT_ENDPOINT}", "muted")] * has_several
            return fit(left + right, width)
        case SessionRow(session):
            left, right = _session(stage, session)
        case ShellRow(key):
            shell = workspace.ledger.shells[key]
            look = states.of_entry(workspace.slots(key.session), shell, workspace.open_tab(key))
            name = Span(workspace.label_of(key), "" if shell.state.holds_slot else "muted")
            left = [Span(f"{look.glyph} ", look.role), name]
            right = [Span(f" {look.words}", look.role if look.role == "warning" else "muted")]
        case CommandRow(_, action):
            left = [Span(_COMMANDS[action], "accent")]
    return spread(left, right, width)


def _session(stage: Stage, key: SessionKey) -> tuple[Line, Line]:
    workspace, slots = stage.workspace, stage.workspace.slots(key)
    is_selected = key == workspace.selected
    left = [
        Span("  ▸ " if is_selected else "    ", "accent"),
        Span(slots.session.label, "bold" * is_selected),
    ]
    if any(tab.needs_attention for tab in workspace.tabs_of(key)):
        return left, [Span(f" {states.ATTENTION} needs you", "warning")]
    if slots.held:
        state = f"{len(slots.held)}/10"
    elif slots.why_stopped:
        state = "stopped" if slots.session.stopped else "gone?"
    else:
        state = "idle"
    started = slots.session.vm_started_at
    return left, [Span(f" {state} {age(slots.now - started) if started else '':>3}", "muted")]
