"""Asking for one line of text."""

from collections.abc import Callable

from agentcore_tui.model import UserError
from agentcore_tui.outer.keys import Key
from agentcore_tui.ui.dialogs.dialog import Dialog
from agentcore_tui.ui.dialogs.field import Field
from agentcore_tui.ui.spans import Line, Span, hint, wrap


class Prompt(Dialog):
    def __init__(
        self, title: str, explanation: str, accept: Callable[[str], object], *, masked: bool = False
    ) -> None:
        """If `accept` raises UserError, the prompt stays open with what was typed."""
        super().__init__(title)
        self._explanation = explanation
        self._accept = accept
        self._field = Field(masked=masked)
        self._error = ""

    def lines(self, width: int, height: int) -> list[Line]:
        line, column = self._field.line(width)
        self.cursor = column, 0
        below = wrap(self._error or self._explanation, width, "error" if self._error else "muted")
        buttons = [
            *hint("Enter", "ok", self._submit),
            Span("  "),
            *hint("Esc", "cancel", self.cancel),
        ]
        return [line, *below, buttons]

    def paste(self, text: str) -> None:
        self._field.insert(text.strip("\r\n"))
        self._error = ""

    def take_key(self, key: Key) -> None:
        self._error = ""
        if key.name == "enter":
            self._submit()
        else:
            self._field.take_key(key)

    def _submit(self) -> None:
        try:
            self._accept(self._field.text)
        except UserError as error:
            self._error = str(error)
        else:
            self.close()
