"""The line above everything: where the keys go, what is running, and who waits."""

from functools import lru_cache

from textual.content import Content

from agentcore_tui.model import SessionRecord, most_pressing
from agentcore_tui.text import counted
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, clickable, joined, plain, shortened, spread
from agentcore_tui.ui.widgets.view import StateView

_DOT = plain(" · ", "$rule")
_GAP = plain("   ")
_APP_NAME = plain(" agentcore-tui", "$accent bold")
_DEMO = plain(" DEMO: shells run on this computer ", "$warning bold")
_SHORTEST_TARGET = 12


class Header(StateView):
    """The top line. When room is short, who waits comes first, then the session, then the rest."""

    def render(self) -> Content:
        selected, width = self.state.tabs.selected, self.size.width
        session = self.state.workspace.roster.sessions.get(selected) if selected else None
        demo, waiting = _DEMO if self.state.is_demo else NOTHING, self._waiting()
        room = width - demo.cell_length - waiting.cell_length
        left = self._name_of(session, room - 1) if session else _APP_NAME
        left += _first_that_fits(self._places(session), room - left.cell_length)
        counts = [self._vm_count(words) for words in (" running", "")]
        running = _first_that_fits(counts, room - left.cell_length)
        return spread(left, demo + running + waiting, width)

    def _name_of(self, session: SessionRecord, width: int) -> Content:
        tabs = self.state.tabs
        name = plain(" › ", "$muted") + plain(session.label, "$accent bold")
        others = {tab.key.session for tab in tabs.visible} - {session.key}
        if tabs.is_broadcasting and others:
            name += plain(f" and {counted(len(others), 'other session')}", "$warning bold")
        target = plain(f" {session.key.arn.name}", "bold")
        target = shortened(target, max(width - name.cell_length, _SHORTEST_TARGET))
        return clickable(shortened(target + name, width), "app.perform('sessions')")

    def _places(self, session: SessionRecord | None) -> list[Content]:
        """Return ways to say the profile and the region, the fullest first."""
        directory = self.state.workspace.directory
        browsed = self._place(directory.profile, directory.account, directory.region)
        briefly = self._place(directory.profile, None, directory.region)
        if not session:
            return [_GAP + browsed, _GAP + briefly]
        arn = session.key.arn
        own = _GAP + self._place(session.profile, None, arn.region)
        is_same_login = session.profile == directory.profile
        if is_same_login and directory.region in (None, arn.region):
            is_same_account = directory.account in (None, arn.account)
            in_full = _GAP + self._place(session.profile, arn.account, arn.region)
            return [own] if is_same_account else [in_full, own]
        sidebar = _GAP + plain("sidebar: ", "$warning")
        return [own + sidebar + browsed, own + sidebar + briefly, sidebar + briefly, own]

    def _place(self, profile: str | None, account: str | None, region: str | None) -> Content:
        label = self.state.workspace.profiles.label(profile)
        parts = [] if self.state.is_demo else [_switch(label, "profile")]
        if account:
            parts.append(plain(account, "$muted"))
        is_loading = any(each.loading for each in self.state.workspace.directory.listings.values())
        if region or not is_loading:
            parts.append(_switch(region or "no region", "region"))
        return joined(_DOT, parts)

    def _vm_count(self, state: str) -> Content:
        count = len(self.state.census.running)
        words = plain(f" {counted(count, 'VM')}{state} ", "$muted")
        return clickable(words, "app.perform('sessions')") if count else NOTHING

    def _waiting(self) -> Content:
        waiting = [tab.marks.attention for tab in self.state.tabs.waiting]
        waiting += [chat.attention for chat in self.state.workspace.core.chats.unread]
        if not (attention := most_pressing(waiting)):
            return NOTHING
        badge = badges.of_attention(attention)
        is_alike = all(mark is attention for mark in waiting)
        words = badge.words if is_alike else "waiting"
        words = words.replace("needs", "need") if len(waiting) > 1 else words
        mark = plain(f" {badge.glyph} {len(waiting)} {words} ", f"{badge.style} bold")
        return clickable(mark, "app.perform('attention')")


@lru_cache
def _switch(words: str, action: str) -> Content:
    return clickable(plain(words, "$muted"), f"app.perform({action!r})")


def _first_that_fits(wordings: list[Content], width: int) -> Content:
    return next((each for each in wordings if each.cell_length < width), NOTHING)
