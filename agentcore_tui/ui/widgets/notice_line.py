"""The rule under the tabs, which carries the focused tab's notice."""

from textual.content import Content

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Notice
from agentcore_tui.ui import looks
from agentcore_tui.ui.content import (
    LEVEL_GLYPHS,
    LEVEL_STYLES,
    NOTHING,
    clickable,
    plain,
    shortened,
)
from agentcore_tui.ui.widgets.view import StateView


class NoticeLine(StateView):
    def render(self) -> Content:
        tab, width, message = self.state.tabs.focused, self.size.width, NOTHING
        if tab and tab.shell.phase is Phase.EXITED:
            exit = tab.shell.state.exit
            style = "$success bold" if exit and exit.status == 0 else "$error bold"
            close = plain(f"· {self.state.keymap.keys_for('detach')} closes ", "$muted")
            message = plain(f" {looks.ENDED} {str(exit)[:1].upper()}{str(exit)[1:]} ", style)
            message += clickable(close, "app.perform('detach')")
        elif tab and (unread := tab.shell.notices.unread):
            message = notice_content(unread[0].notice, 0, width - 1)
        rest = "─" * (width - 1 - message.cell_length)
        return plain("─", "$rule") + message + plain(rest, "$rule")


def notice_content(notice: Notice, index: int, width: int) -> Content:
    """A tab's unread notice. A click dismisses it, and shows it whole if it was cut."""
    whole = plain(f"{LEVEL_GLYPHS[notice.level]} {notice.text}", LEVEL_STYLES[notice.level])
    was_cut = whole.cell_length > width - 2
    content = shortened(whole, width - 2).pad(1, 1)
    return clickable(content, f"app.read_notice({index}, {was_cut})")
