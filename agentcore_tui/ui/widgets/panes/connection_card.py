"""A box over a tab that is not connected, saying why. It takes no keys."""

from textual.content import Content

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.protocol.failures import Failure, Recovery
from agentcore_tui.text import duration
from agentcore_tui.transfer.new_vm.preparation import Preparation
from agentcore_tui.tty.keys import key_label
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, hint, plain, shortened
from agentcore_tui.ui.keymap import RETRY_KEY
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.ui.widgets.view import TabView

# A card that flashes up for a hiccup would be worse than none.
_GRACE_SECONDS = 0.7
_RETRY_LABELS = {Phase.PAUSED: "reconnect", Phase.TAKEN: "take it back", Phase.FAILED: "try again"}
_OUTPUT_LINES, _OUTPUT_WIDTH = 3, 54
_NEW_LINE = Content("\n")


class ConnectionCard(TabView):
    def sync(self) -> None:
        tab, now = self.tab, self.state.workspace.clock.now()
        self.display = bool(tab and self._is_due(tab))
        if tab and self.display:
            state, badge = tab.shell.state, badges.of_tab(tab, now)
            words = badge.words.capitalize()
            if state.phase is Phase.OPENING:
                words = f"Connecting · {duration(now - state.since)}"
            if self.border_title != f"{badge.glyph} {words}":
                self.border_title = plain(f"{badge.glyph} {words}")
            emulator = tab.shell.emulator
            self.set_class(emulator.cursor.y >= emulator.rows // 2, "-above")
            self.set_class(badge.style == "$warning", "-warning")
            self.set_class(badge.style == "$error", "-error")
        super().sync()

    def _is_due(self, tab: Tab) -> bool:
        state = tab.shell.state
        is_recent = self.state.workspace.clock.now() - state.since < _GRACE_SECONDS
        if state.phase is Phase.OPENING or state.failure is None:
            return state.phase is Phase.OPENING and not is_recent and self.screen.is_active
        is_hiccup = is_recent and state.failure.recovery is Recovery.AT_ONCE
        return not (state.phase is Phase.RECONNECTING and is_hiccup)

    def render(self) -> Content:
        if not (tab := self.tab):
            return NOTHING
        failure = tab.shell.state.failure
        return _NEW_LINE.join(self._trouble(tab, failure) if failure else self._opening(tab))

    def _opening(self, tab: Tab) -> list[Content]:
        workspace, text = self.state.workspace, "What you type is kept for the shell."
        session = workspace.roster.sessions.get(tab.key.session)
        if (
            preparation := self.state.jobs.preparations.under_way(tab.key.session)
        ) and preparation.step:
            return self._preparing(preparation)
        if login := self._login_status(tab):
            text = login
        elif session and (not session.active_at or workspace.roster.slots(session.key).why_stopped):
            text = f"A new VM can take a few minutes to start. {text}"
        return [plain(text), self._close("cancel")]

    def _preparing(self, preparation: Preparation) -> list[Content]:
        lines = [plain(f"{preparation.step}…", "bold")]
        latest = preparation.last_lines(_OUTPUT_LINES)
        lines += (shortened(plain(line, "$muted"), _OUTPUT_WIDTH) for line in latest)
        if preparation.state != "running":
            return [*lines, self._close("cancel")]
        skip = hint(self.state.keymap.keys_for("retry"), "skip", "app.perform('retry')")
        return [*lines, skip + "  " + self._close("cancel")]

    def _trouble(self, tab: Tab, failure: Failure) -> list[Content]:
        phase, (summary, *rest) = tab.shell.phase, failure.lines
        login = self._login_status(tab)
        if login and phase is Phase.RECONNECTING:
            rest = [login]
        label = _RETRY_LABELS.get(phase, "retry now")
        tabs = self.state.tabs.of(tab.key.session)
        paused = sum(other.shell.phase is Phase.PAUSED for other in tabs)
        if phase is Phase.PAUSED and paused > 1:
            label += f" all {paused}"
        if phase is Phase.PAUSED and self.state.jobs.carrying.carried_folders(tab.key.session):
            label = "resume"
        retry = hint(key_label(RETRY_KEY), label, "app.perform('retry')")
        return [plain(summary, "bold"), *map(plain, rest), retry + "  " + self._close("close tab")]

    def _login_status(self, tab: Tab) -> str | None:
        workspace, session = self.state.workspace, tab.key.session
        gateways = filter(None, [workspace.gateway, workspace.core.gateways.find(session)])
        return next(filter(None, (each.login_status(session) for each in gateways)), None)

    def _close(self, label: str) -> Content:
        return hint(self.state.keymap.keys_for("detach"), label, "app.perform('detach')")
