"""What stands in the terminal's place while no shell is open there."""

from textual.content import Content

from agentcore_tui.model import SessionKey
from agentcore_tui.text import counted
from agentcore_tui.ui.content import NOTHING, assembled, clickable, hint, plain
from agentcore_tui.ui.widgets.view import StateView


class Welcome(StateView):
    def sync(self) -> None:
        self.display = self.state.tabs.focused is None and not self.state.side_has_keys
        super().sync()

    def render(self) -> Content:
        selected = self.state.tabs.selected
        is_known = selected in self.state.workspace.roster.sessions
        lines = self._session(selected) if selected and is_known else self._first_steps()
        quit_hint = hint(self.state.keymap.keys_for("quit"), " Quit", "app.perform('quit')")
        return Content("\n").join([*lines, NOTHING, quit_hint])

    def _offer(self, name: str, label: str = "") -> Content:
        action = self.state.keymap[name]
        line = assembled([(f"{action.key_label}  ", "$accent bold"), (label or action.label, "")])
        return clickable(line, f"app.perform_on_session({name!r})")

    def _session(self, key: SessionKey) -> list[Content]:
        workspace = self.state.workspace
        slots = workspace.roster.slots(key)
        lines = [
            assembled([(slots.session.label, "bold"), (f"  {key.arn.name}", "$muted")]),
            plain(f"No shell is attached here. {slots.outlook and slots.outlook + '.'}", "$muted"),
            NOTHING,
        ]
        if slots.session.is_kept:
            lines.insert(2, plain(workspace.keeping.describe(key), "$muted"))
        if waiting := workspace.opening.reattachable(key):
            label = f"Reattach {counted(len(waiting), 'shell')}"
            lines.append(self._offer("reattach_session", label))
        lines.append(self._offer("new_shell"))
        if not slots.why_stopped and workspace.config.keep:
            label = " Let it go" if slots.session.is_kept else " Keep it awake"
            action = "app.perform_on_session('keep')"
            lines.append(hint(self.state.keymap.keys_for("keep"), label, action))
        if not slots.why_stopped:
            lines.append(self._offer("stop"))
        return [*lines, self._offer("help")]

    def _first_steps(self) -> list[Content]:
        directory = self.state.workspace.directory
        listings = directory.listings.values()
        failure = next((listing.failure for listing in listings if listing.failure), None)
        if any(listing.targets for listing in listings):
            title = "Pick a harness"
            texts = [
                "Open one in the sidebar and start a new session. Nothing connects until then."
            ]
        elif failure:
            title, *texts = failure.lines
            texts.append("A shell needs no right to list: join with its target's ARN.")
        elif any(listing.loading for listing in listings):
            title, texts = "Loading harnesses and runtimes…", []
        else:
            title = f"No harnesses or runtimes in {directory.region}"
            texts = ["Try another region or profile, or deploy an agent first."]
        offers = map(self._offer, ("join", "profile", "region", "help"))
        return [plain(title, "bold"), *(plain(text, "$muted") for text in texts), NOTHING, *offers]
