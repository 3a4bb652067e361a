"""Searching as the user types, in the status line's place."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Button, Static

from agentcore_tui.ui.content import hint, plain
from agentcore_tui.ui.screens.dialog import Dialog, Step
from agentcore_tui.ui.widgets.field import Field
from agentcore_tui.ui.widgets.terminal.finder import OLDER
from agentcore_tui.ui.widgets.terminal.view import TerminalView
from agentcore_tui.ui.widgets.terminal.viewport import Query

_LOOK_SECONDS = 0.05


class SearchBar(Dialog[Step]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+r", "switch_regex")]

    takes_text = True

    def __init__(self, view: TerminalView) -> None:
        super().__init__("")
        assert view.viewport
        self._view, self._viewport = view, view.viewport
        view.viewport.set_bookmark()
        self._query = Query("", bool(view.viewport.query and view.viewport.query.is_regex))
        self._is_submitted = self._is_accepted = False
        self._field = Field(placeholder="a capital makes case count")
        self._status = Static(classes="status")
        self._switch = Button(action="screen.switch_regex", compact=True)
        self._switch.can_focus = False

    def compose_body(self) -> ComposeResult:
        yield Static(plain("Search ", "$accent bold"), classes="label")
        yield from (self._field, self._status, self._switch)

    def on_mount(self) -> None:
        self._show_status()
        self.set_interval(_LOOK_SECONDS, self._show_status)

    def on_unmount(self) -> None:
        if not self._is_accepted:
            self._go_back()

    def on_input_changed(self) -> None:
        self._search(self._query._replace(text=self._field.value))

    def action_switch_regex(self) -> None:
        self._search(Query(self._field.value, not self._query.is_regex))

    async def on_input_submitted(self) -> None:
        self.on_input_changed()
        self._is_submitted = True
        await self._view.finder.wait_briefly()
        self._show_status()

    def _go_back(self) -> None:
        self._view.finder.cancel()
        self._viewport.return_to_bookmark()
        self._view.screen_changed()

    def _search(self, query: Query) -> None:
        if query == self._query:
            return
        self._query, self._is_submitted, viewport = query, False, self._viewport
        self._go_back()
        if query.text and self._view.viewport is viewport:
            last_in_view = viewport.top + viewport.reader.rows - 1, viewport.reader.columns
            self._view.finder.start(viewport, query, viewport.cursor or last_in_view, OLDER)
        self._show_status()

    def _show_status(self) -> None:
        finder = self._view.finder
        status = plain(f" {finder.status} ", "$error" if finder.problem else "$muted")
        switch = hint("Ctrl+R", f"regex {'on' if self._query.is_regex else 'off'}")
        if status != self._status.content:
            self._status.update(status)
        if switch != self._switch.label:
            self._switch.label = switch
            self._switch.refresh(layout=True)
        if self._is_submitted and not (finder.is_searching or finder.problem) and self.is_active:
            self._is_submitted, self._is_accepted = False, bool(self._query.text)
            self.dismiss(None)
