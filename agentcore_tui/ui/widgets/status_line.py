"""The line below everything: a message, the keys that apply, or how the connection stands."""

from textual.content import Content

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Level
from agentcore_tui.roster import kept
from agentcore_tui.text import byte_size, counted
from agentcore_tui.tty.keys import key_label
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import (
    LEVEL_GLYPHS,
    LEVEL_STYLES,
    NOTHING,
    clickable,
    hint,
    joined,
    plain,
    spread,
)
from agentcore_tui.ui.keymap import Needs
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.ui.widgets.job_status import carrying_parts, job_parts, progress_parts
from agentcore_tui.ui.widgets.panes.panes import Panes
from agentcore_tui.ui.widgets.panes.title import notice_content
from agentcore_tui.ui.widgets.sidebar import rows
from agentcore_tui.ui.widgets.sidebar.sidebar import Sidebar
from agentcore_tui.ui.widgets.terminal import copy_keys
from agentcore_tui.ui.widgets.terminal.viewport import Viewport
from agentcore_tui.ui.widgets.view import StateView

_DOT = plain(" · ", "$rule")
_GAP = plain("  ")
_ON_A_SHELL = (Needs.SHELL, Needs.SHELL_OR_TARGET, Needs.ENTRY)
_ON_A_SESSION = (Needs.SESSION, Needs.ENTRY)
# What Enter does on each kind of row, and which actions to offer beside it.
_ROW_HINTS: dict[type, tuple[str, tuple[Needs, ...]]] = {
    rows.TargetRow: ("open", (Needs.SHELL_OR_TARGET,)),
    rows.RecentSessionsRow: ("list those that others started", ()),
    rows.NewSessionRow: ("start a session", ()),
    rows.MoreSessionsRow: ("list them", ()),
    rows.SessionRow: ("show", _ON_A_SESSION),
    rows.CommandRow: ("do it", _ON_A_SESSION),
    rows.FoundShellRow: ("attach", _ON_A_SHELL),
    rows.ShellRow: ("attach", _ON_A_SHELL),
}


class StatusLine(StateView):
    def __init__(self, state: WindowState, sidebar: Sidebar, panes: Panes) -> None:
        super().__init__(state)
        self._sidebar = sidebar
        self._panes = panes

    def render(self) -> Content:
        menu = _GAP + hint(self.state.keymap.prefix_label, "menu ", "app.open_menu")
        start = plain(" ")
        if self.state.tabs.is_broadcasting:
            words = f" Typing into {len(self.state.tabs.visible)} panes "
            warning = clickable(plain(words, "$warning bold reverse"), "app.perform('broadcast')")
            start = (
                warning + start + hint(self.state.keymap.keys_for("broadcast"), "ends it") + _GAP
            )
        room = self.size.width - menu.cell_length - start.cell_length
        return spread(start + self._status(room), menu, self.size.width)

    def _status(self, width: int) -> Content:
        state, tab, view = self.state, self.state.tabs.focused, self._panes.current_view
        viewport = view.viewport
        if tab and (paste := tab.shell.long_paste):
            progress = f"Pasting: {byte_size(paste.delivered)} of {byte_size(paste.total)}"
            return plain(progress, "$accent") + _GAP + hint("Esc", "cancel", "app.cancel_paste")
        if state.waiting_secrets:
            needed = f"{badges.ATTENTION} {state.waiting_secrets[0].title} needed"
            enter = hint(state.keymap.keys_for("attention"), "enter it", "app.perform('attention')")
            return plain(needed, "$warning") + _GAP + enter
        if message := state.messages.current:
            running = joined(_GAP, [*progress_parts(state), NOTHING])
            level, width = message.notice.level, width - running.cell_length
            glyph = f"{LEVEL_GLYPHS[level]} " if level > Level.INFO else ""
            text = plain(glyph + message.page(width - len(glyph)), LEVEL_STYLES[level])
            was_cut = len(glyph + message.notice.text) > width
            return running + clickable(text, f"app.read_message({was_cut})")
        if state.side and state.side.hints:
            return _as_many_as_fit(state.side.hints, width)
        if self._sidebar.has_focus_within or not tab or not viewport:
            return _as_many_as_fit(job_parts(state) + self._sidebar_hints(), width)
        if viewport.is_scrolled:
            return _as_many_as_fit(_scrollback_hints(viewport, view.finder.status), width)
        return self._connection(tab, width)

    def _connection(self, tab: Tab, width: int) -> Content:
        workspace, shell = self.state.workspace, tab.shell
        badge = badges.of_tab(tab, workspace.clock.now())
        is_attached = shell.phase is Phase.ATTACHED
        is_well = is_attached and not shell.keys_are_waiting
        parts = [plain("connected", "$muted") if is_well else plain(badge.words, badge.style)]
        if second := shell.notices.second_in_view:
            index = shell.notices.unread.index(second)
            return parts[0] + notice_content(second.notice, index, width - parts[0].cell_length)
        parts += job_parts(self.state) + carrying_parts(self.state, tab.key.session)
        if is_attached and shell.link.round_trip is not None:
            parts.append(plain(f"{shell.link.round_trip * 1000:.0f} ms", "$muted"))
        if (record := workspace.roster.shell(tab.key)) and record.started:
            slots = workspace.roster.slots(tab.key.session)
            keeping = kept.briefly(slots) or ("not kept" if slots.session.keep_off else "")
            parts += [plain(words, "$muted") for words in (keeping, slots.outlook) if words]
        return joined(_DOT, parts)

    def _sidebar_hints(self) -> list[Content]:
        if self._sidebar.is_filtering:
            return [plain("Type to filter.", "$muted"), hint("Enter", "open"), hint("Esc", "clear")]
        enter, wanted = _ROW_HINTS.get(type(self._sidebar.cursor), ("", ()))
        hints = [hint("Enter", enter, "app.simulate_key('enter')")] if enter else []
        if self.state.tabs.focused:
            hints.append(hint("Esc", "back", "screen.focus_terminal"))
        offered = [
            action
            for action in self.state.keymap
            if action.sidebar_hint and action.needs in (*wanted, Needs.NOTHING)
        ]
        offered.sort(key=lambda a: (a.needs is Needs.NOTHING, a.name not in ("filter", "help")))
        return hints + [
            hint(action.key_label, str(action.sidebar_hint), f"app.perform({action.name!r})")
            for action in offered
        ]


def _scrollback_hints(viewport: Viewport, search_status: str) -> list[Content]:
    place = f"{counted(viewport.lines_below, 'line')} up" if viewport.lines_below else "scrollback"
    if not viewport.cursor:
        back = plain("Type or click here to go back", "$muted")
        return [plain(place, "$warning"), clickable(back, "screen.copy_key('escape')")]
    keys = [copy_keys.LEAVE, copy_keys.SELECT, copy_keys.COPY, copy_keys.SEARCH]
    if viewport.query:
        place = search_status or place
        keys[:0] = [copy_keys.OLDER, copy_keys.NEWER]
    hints = [hint(key_label(k.keys[0]), k.label, f"screen.copy_key({k.keys[0]!r})") for k in keys]
    return [plain(place, "$warning"), *hints]


def _as_many_as_fit(parts: list[Content], width: int) -> Content:
    while len(parts) > 1 and sum(part.cell_length + 2 for part in parts) - 2 > width:
        parts = parts[:-1]
    return joined(_GAP, parts)
