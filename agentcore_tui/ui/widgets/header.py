"""The line above everything: where the sidebar points, and where the shell in view is."""

from textual.content import Content

from agentcore_tui.ui.content import NOTHING, clickable, joined, plain, spread
from agentcore_tui.ui.widgets.view import StateView
from agentcore_tui.workspace.gateway import profile_label

_DOT = plain(" · ", "$rule")
_NAME = plain(" agentcore-tui  ", "$accent bold")


class Header(StateView):
    def render(self) -> Content:
        workspace, selected, width = self.state.workspace, self.state.tabs.selected, self.size.width
        directory, session = (
            workspace.directory,
            selected and workspace.roster.sessions.get(selected),
        )
        own = session and (session.profile, session.key.arn.account, session.key.arn.region)
        account = directory.account or (own[1] if own and own[0] == directory.profile else None)
        profile = clickable(plain(profile_label(directory.profile)), "app.perform('profile')")
        region = clickable(plain(directory.region or "no region"), "app.perform('region')")
        place = [plain(account, "$muted"), region] if account else [region]
        if self.state.is_demo:
            warning = plain(" DEMO: shells run on this computer ", "$warning bold")
            return spread(_NAME + joined(_DOT, place), warning, width)
        left, right = _NAME + joined(_DOT, [profile, *place]), NOTHING
        if own and own != (directory.profile, account, directory.region):
            # The shell in view is not where the sidebar points, and the shell matters more.
            right = plain(f"session: {profile_label(own[0])} · {own[1]} · {own[2]} ", "$warning")
            if left.cell_length + right.cell_length >= width:
                left = plain(" ") + joined(_DOT, [profile, region])
        return spread(left, right, width)
