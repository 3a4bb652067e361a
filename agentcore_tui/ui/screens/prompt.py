"""Asking for one line of text."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Button, Static

from agentcore_tui.background import report_fault
from agentcore_tui.errors import UserError
from agentcore_tui.ui.content import hint, plain
from agentcore_tui.ui.screens.dialog import Dialog, Response, Step
from agentcore_tui.ui.widgets.field import Field


class Prompt(Dialog[Step]):
    takes_text = True

    def __init__(
        self,
        title: str,
        explanation: str,
        accept: Callable[[str], Response],
        *,
        value: str = "",
        masked: bool = False,
        classes: str | None = None,
    ) -> None:
        """If `accept` raises UserError, the prompt stays open with what was typed."""
        super().__init__(title, classes=classes)
        self._accept = accept
        self._explanation = plain(explanation, "$muted")
        self._field = Field(value, password=masked)
        self._note = Static(self._explanation)

    def compose_body(self) -> ComposeResult:
        yield from (self._field, self._note)
        with HorizontalGroup(classes="buttons"):
            yield Button(hint("Enter", "OK"), action="screen.submit", compact=True)
            yield Button(hint("Esc", "Cancel"), action="screen.cancel", compact=True)

    def on_input_changed(self) -> None:
        if self._note.content is not self._explanation:
            self._note.update(self._explanation)

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        try:
            outcome = self._accept(self._field.value)
        except UserError as error:
            self._note.update(plain(str(error), "$error"))
        except Exception as error:
            report_fault(error)
        else:
            self.dismiss(lambda: outcome)
