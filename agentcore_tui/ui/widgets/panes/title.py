"""The rule above a pane, which carries its name and its tab's notice."""

from textual.content import Content

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Notice
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import (
    LEVEL_GLYPHS,
    LEVEL_STYLES,
    NOTHING,
    clickable,
    plain,
    shortened,
)
from agentcore_tui.ui.keymap import number_key
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.ui.widgets.panes.grip import Grip
from agentcore_tui.ui.widgets.view import TabView

_CLOSE = clickable(plain(f" {badges.ENDED} ", "$muted"), "app.perform('close_pane')")


class PaneTitle(TabView, Grip):
    def render(self) -> Content:
        tabs, tab, width = self.state.tabs, self.tab, self.size.width
        is_one_of_many = tab is not None and len(tabs.tiling.keys) > 1
        has_keys = tab is tabs.focused and not self.state.side_has_keys
        is_shared = is_one_of_many or self.state.side
        rule, style = ("━", "$accent") if is_shared and has_keys else ("─", "$rule")
        if tabs.is_broadcasting:
            style = "$warning"
        close = _CLOSE if is_one_of_many else NOTHING
        words = shortened(self._name_of(tab), width - 4) if tab and is_one_of_many else NOTHING
        if tab:
            words += self._news(tab, width - 1 - words.cell_length - close.cell_length)
        rest = rule * (width - 1 - words.cell_length - close.cell_length)
        return plain(rule, style) + words + plain(rest, style) + close

    def _name_of(self, tab: Tab) -> Content:
        tabs, session = self.state.tabs, tab.key.session
        record = self.state.workspace.roster.sessions.get(session)
        name = f"{number_key(tabs.of(session).index(tab) + 1)} {tab.label}"
        if record and len({key.session for key in tabs.tiling.keys}) > 1:
            name += f" · {record.label}"
        title = plain(f" {name} ", "$accent bold" if tab.is_focused else "$muted")
        if tabs.is_broadcasting:
            return plain(f" {badges.NEXT_OUT} ALL PANES ", "$warning bold reverse") + title
        if len(tabs.visible) == 1:
            why = "zoomed" if tabs.tiling.is_zoomed else "no room for the others"
            alone = plain(f"· 1 of {len(tabs.tiling.keys)}, {why} ", "$warning")
            title += clickable(alone, "app.perform('zoom')") if tabs.tiling.is_zoomed else alone
        return title

    def _news(self, tab: Tab, width: int) -> Content:
        if tab.shell.phase is Phase.EXITED:
            exit = tab.shell.state.exit
            style = "$success bold" if exit and exit.status == 0 else "$error bold"
            close = plain(f"· {self.state.keymap.keys_for('detach')} closes ", "$muted")
            ended = plain(f" {badges.ENDED} {str(exit)[:1].upper()}{str(exit)[1:]} ", style)
            return shortened(ended + clickable(close, "app.perform('detach')"), width)
        unread = tab.shell.notices.unread
        return notice_content(unread[0].notice, 0, width) if unread and width > 2 else NOTHING


def notice_content(notice: Notice, index: int, width: int) -> Content:
    """A tab's unread notice. A click dismisses it, and shows it whole if it was cut."""
    whole = plain(f"{LEVEL_GLYPHS[notice.level]} {notice.text}", LEVEL_STYLES[notice.level])
    was_cut = whole.cell_length > width - 2
    content = shortened(whole, width - 2).pad(1, 1)
    return clickable(content, f"app.read_notice({index}, {was_cut})")
