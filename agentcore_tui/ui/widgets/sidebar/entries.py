"""The window's state as the entries of the sidebar's two lists."""

from collections.abc import Container, Iterator
from functools import lru_cache

from agentcore_tui.model import (
    DEFAULT_ENDPOINT,
    Arn,
    HelperPurpose,
    Kind,
    SessionKey,
    SessionRecord,
    ShellRecord,
    Target,
    most_pressing,
)
from agentcore_tui.protocol.failures import Cause
from agentcore_tui.roster import kept
from agentcore_tui.text import counted
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import Part, TwoColumns, plain
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.ui.widgets.sidebar.rows import (
    CommandRow,
    Entry,
    FoundShellRow,
    MoreSessionsRow,
    NewSessionRow,
    RecentSessionsRow,
    Row,
    SessionRow,
    ShellRow,
    TargetRow,
)
from agentcore_tui.workspace.directory import Listing
from agentcore_tui.workspace.held.captions import program_of

_UNLISTED = ""
# The rest are a row away, and the sidebar's work does not grow with the roster.
_MOST_SESSIONS = 30
_HEADINGS = {Kind.HARNESS: "HARNESSES", Kind.RUNTIME: "RUNTIMES"}
_TROUBLE = {
    Cause.DENIED: "listing denied",
    Cause.NO_CREDENTIALS: "no credentials",
    Cause.CREDENTIALS: "login needed",
    Cause.NO_REGION: "no region",
}


def _entry(row: Row | None, *left: Part, right: Part | None = None) -> Entry:
    return Entry(row, TwoColumns(left, (right,) if right else ()))


def target_entries(state: WindowState, expanded: Container[Arn], wanted: str) -> list[Entry]:
    """Return the rows of targets and their sessions that match the filter `wanted`."""
    entries, explained, wanted = [], None, wanted.strip().casefold()
    for kind, listing in state.workspace.directory.listings.items():
        rows = [
            entry
            for target in _targets(state, kind)
            for entry in _of_target(state, target, target.arn in expanded, wanted)
        ]
        entries += [_entry(None, (_HEADINGS[kind], "$muted bold")), *rows]
        if note := _listing_note(listing, has_rows=bool(rows), is_filtered=bool(wanted)):
            entries.append(_entry(None, ("  ", ""), note))
        advice = listing.failure.advice if listing.failure else None
        # With no session selected, the welcome has room for it.
        if advice and advice != explained and state.tabs.selected:
            explained = advice
            entries.append(Entry(None, plain(advice, "$muted")))
    return entries


def _targets(state: WindowState, kind: Kind) -> list[Target]:
    """Return the listed targets, and those only in the roster: shells need no right to list."""
    directory, selected = state.workspace.directory, state.tabs.selected
    listed = directory.listings[kind].targets
    in_use = {tab.key.session.arn for tab in state.tabs.all} | {selected and selected.arn}
    unlisted = set(state.workspace.roster.targets) - {target.arn for target in listed}
    return listed + [
        Target(arn, arn.name, _UNLISTED)
        for arn in sorted(unlisted, key=str)
        if arn.kind is kind
        and (
            arn in in_use
            or (arn.region == directory.region and directory.account in (None, arn.account))
        )
    ]


def _of_target(state: WindowState, target: Target, is_open: bool, wanted: str) -> Iterator[Entry]:
    arn, directory = target.arn, state.workspace.directory
    sessions = _alive(state, state.workspace.roster.sessions_of(arn))
    found = {s.key: _found_shells(state, s.key, wanted) for s in sessions} if wanted else {}
    is_open |= any(found.values())
    if wanted not in target.name.casefold():
        sessions = [
            s
            for s in sessions
            if found[s.key] or wanted in f"{s.label} {s.key.session_id}".casefold()
        ]
        if not (is_open := bool(sessions)):
            return
    right: Part | None = None
    if not is_open and (mark := _mark(state, arn)):
        right = mark
    elif target.status not in (_UNLISTED, "READY"):
        right = (f" {target.status}", "$warning")
    elif arn.region != directory.region:
        right = (f" {arn.region}", "$muted")
    elif sessions and not is_open:
        right = (f" {counted(len(sessions), 'session')}", "$muted")
    yield _target_entry(target, is_open, right)
    if not is_open:
        return
    shown = _worth_showing(state, sessions)
    for session in shown:
        yield _session_entry(state, session)
        yield from found.get(session.key, ())
    if more := len(sessions) - len(shown):
        yield _entry(MoreSessionsRow(arn), (f"    {more:,} more…", "$muted"))
    endpoints = directory.other_endpoints.get(arn, [])
    for name in (None, *endpoints):
        label = f" {name or DEFAULT_ENDPOINT}" if endpoints else ""
        yield _entry(NewSessionRow(arn, name), ("  + new session", "$accent"), (label, "$muted"))
    yield _entry(RecentSessionsRow(arn), ("  ⌕ started by others…", "$muted"))


def _alive(state: WindowState, sessions: list[SessionRecord]) -> list[SessionRecord]:
    """Return the sessions that may be running, and finished ones that the user is looking at."""
    running = state.census.running
    in_view = {state.tabs.selected, *(tab.key.session for tab in state.tabs.visible)}
    in_view |= {tab.key.session for tab in state.tabs.all if tab.shell.phase.is_active}
    in_view |= {chat.key for chat in state.workspace.core.chats.unread}
    return [session for session in sessions if session.key in running or session.key in in_view]


def _found_shells(state: WindowState, session: SessionKey, wanted: str) -> list[Entry]:
    workspace, entries = state.workspace, []
    for shell in workspace.roster.shells_of(session):
        label = workspace.shells.caption_of(shell.key)
        if wanted in label.casefold() and shell.state.holds_slot and not shell.purpose:
            badge = badges.of_entry(
                workspace.roster.slots(session), shell, state.tabs.find(shell.key)
            )
            glyph = (f"      {badge.glyph} ", badge.style)
            entries.append(_entry(FoundShellRow(shell.key), glyph, (label, "")))
    return entries


def _mark(state: WindowState, arn: Arn) -> Part | None:
    marks = [tab.marks.attention for tab in state.tabs.all if tab.key.session.arn == arn]
    marks += [chat.attention for chat in state.workspace.core.chats.all if chat.key.arn == arn]
    if not (attention := most_pressing(marks)):
        return None
    badge = badges.of_attention(attention)
    return f" {badge.glyph}", f"{badge.style} bold"


@lru_cache(maxsize=4096)
def _target_entry(target: Target, is_open: bool, right: Part | None) -> Entry:
    fold = ("▾ " if is_open else "▸ ", "$muted")
    return _entry(TargetRow(target.arn), fold, (target.name, ""), right=right)


def _worth_showing(state: WindowState, sessions: list[SessionRecord]) -> list[SessionRecord]:
    """Return the newest sessions, and older ones in use.

    They are ordered by start, since ordering by use would shuffle the rows under the pointer.
    """
    ordered = sorted(sessions, key=lambda session: -(session.vm_started_at or float("inf")))
    in_use = {tab.key.session for tab in state.tabs.all} | {state.tabs.selected}
    ids = {key.session_id for key in in_use if key}
    older = [session for session in ordered[_MOST_SESSIONS:] if session.key.session_id in ids]
    return ordered[:_MOST_SESSIONS] + older


def _session_entry(state: WindowState, session: SessionRecord) -> Entry:
    slots = state.workspace.roster.slots(session.key)
    is_selected = session.key == state.tabs.selected
    marks = [tab.marks.attention for tab in state.tabs.of(session.key)]
    chat = state.workspace.core.chats.find(session.key)
    attention = most_pressing([*marks, chat.attention if chat else None])
    right: Part | None = None
    if attention and not is_selected:  # The roster shows the selected session's marks.
        badge = badges.of_attention(attention)
        right = (f" {badge.glyph} {badge.words}", badge.style)
    elif not slots.is_watched and (words := kept.briefly(slots)):
        right = (f" {words}", "$accent")
    elif slots.why_stopped and not slots.held:
        right = (" stopped" if session.stopped else " gone?", "$muted")
    pointer = ("  ▸ " if is_selected else "    ", "$accent")
    name = (session.label, "bold" if is_selected else "")
    return _entry(SessionRow(session.key), pointer, name, right=right)


def _listing_note(listing: Listing, *, has_rows: bool, is_filtered: bool) -> Part | None:
    if listing.loading:
        return "↻ loading…", "$muted"
    if listing.failure:
        return f"⚠ {_TROUBLE.get(listing.failure.cause, 'cannot list')}", "$warning"
    if has_rows:
        return None
    return "no match" if is_filtered else "none in this region", "$muted italic"


def shell_entries(state: WindowState) -> list[Entry]:
    workspace, session = state.workspace, state.tabs.selected
    if session is None or session not in workspace.roster.sessions:
        return []
    slots, entries = workspace.roster.slots(session), []
    for shell in slots.living + slots.history:
        tab = state.tabs.find(shell.key)
        badge = badges.of_entry(slots, shell, tab)
        name = (workspace.shells.caption_of(shell.key), "" if shell.state.holds_slot else "$muted")
        style = badge.style if badge.style in ("$warning", "$error") else "$muted"
        words = (f" {badge.words or _program_in(tab, name[0])}", style)
        glyph = (f"{badge.glyph} ", badge.style)
        entries.append(_entry(ShellRow(shell.key), glyph, name, right=words))

    def command(action: str, label: str) -> Entry:
        return _entry(CommandRow(session, action), (label, "$accent"))

    commands = [*map(_helper_entry, slots.helpers), command("new_shell", "+ new shell")]
    if len(workspace.opening.reattachable(session)) > 1:
        commands.append(command("reattach_session", "↺ reattach all"))
    entries[len(slots.living) : len(slots.living)] = commands
    if slots.history:
        entries.append(command("clear_history", "  clear history"))
    return entries


def _program_in(tab: Tab | None, name: str) -> str:
    """Return the running program, unless the shell is called after it."""
    command = tab.shell.emulator.activity.command if tab else None
    program = program_of(command) if command else ""
    return "" if program == name else program


def _helper_entry(helper: ShellRecord) -> Entry:
    glyph = (f"{badges.HELPER} ", "$accent" if helper.is_held else "$muted")
    is_wanted = helper.is_held or helper.purpose is HelperPurpose.JOBS
    words = f" {helper.purpose}" if is_wanted else " left over"
    return _entry(None, glyph, (helper.label, "$muted"), right=(words, "$muted"))
