"""The line above everything: where the sidebar points, what is running, and who waits."""

from textual.content import Content

from agentcore_tui.model import most_pressing
from agentcore_tui.text import counted
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, clickable, joined, plain, spread
from agentcore_tui.ui.widgets.view import StateView

_DOT = plain(" · ", "$rule")
_NAME = plain(" agentcore-tui  ", "$accent bold")


class Header(StateView):
    def render(self) -> Content:
        width = self.size.width
        waiting = self._waiting()
        left, notice = self._place(width - waiting.cell_length)
        room = width - (left + notice + waiting).cell_length
        counts = (self._vm_count(words) for words in (" running", ""))
        running = next((count for count in counts if count.cell_length < room), NOTHING)
        return spread(left, notice + running + waiting, width)

    def _place(self, width: int) -> tuple[Content, Content]:
        workspace, selected = self.state.workspace, self.state.tabs.selected
        directory, session = (
            workspace.directory,
            selected and workspace.roster.sessions.get(selected),
        )
        own = session and (session.profile, session.key.arn.account, session.key.arn.region)
        account = directory.account or (own[1] if own and own[0] == directory.profile else None)
        profile = clickable(
            plain(workspace.profiles.label(directory.profile)), "app.perform('profile')"
        )
        region = clickable(plain(directory.region or "no region"), "app.perform('region')")
        place = [plain(account, "$muted"), region] if account else [region]
        if self.state.is_demo:
            warning = plain(" DEMO: shells run on this computer ", "$warning bold")
            return _NAME + joined(_DOT, place), warning
        left, right = _NAME + joined(_DOT, [profile, *place]), NOTHING
        if own and own != (directory.profile, account, directory.region):
            # The shell in view is not where the sidebar points, and the shell matters more.
            right = plain(
                f"session: {workspace.profiles.label(own[0])} · {own[1]} · {own[2]} ", "$warning"
            )
            if left.cell_length + right.cell_length >= width:
                left = plain(" ") + joined(_DOT, [profile, region])
        return left, right

    def _vm_count(self, state: str) -> Content:
        count = len(self.state.census.running)
        words = plain(f" {counted(count, 'VM')}{state} ", "$muted")
        return clickable(words, "app.perform('sessions')") if count else NOTHING

    def _waiting(self) -> Content:
        waiting = self.state.tabs.waiting
        if not (attention := most_pressing(tab.marks.attention for tab in waiting)):
            return NOTHING
        badge = badges.of_attention(attention)
        is_alike = all(tab.marks.attention is attention for tab in waiting)
        words = badge.words if is_alike else "waiting"
        words = words.replace("needs", "need") if len(waiting) > 1 else words
        mark = plain(f" {badge.glyph} {len(waiting)} {words} ", f"{badge.style} bold")
        return clickable(mark, "app.perform('attention')")
