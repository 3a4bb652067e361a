"""A page of labelled text that scrolls."""

from collections.abc import Sequence
from functools import partial

from rich.cells import cell_len

from agentcore_tui.outer.keys import Key
from agentcore_tui.ui.dialogs.dialog import Dialog
from agentcore_tui.ui.spans import Line, Span, fit, hint, joined, scrolled_to_show, spread, wrap
from agentcore_tui.workspace.frontend import Choice

SheetRow = str | tuple[str, str]
"""A heading, or a label and its text."""


class Sheet(Dialog):
    width = 80

    def __init__(self, title: str, rows: list[SheetRow], choices: Sequence[Choice] = ()) -> None:
        super().__init__(title)
        self._rows = rows
        self._choices = choices
        self._offset = 0

    def lines(self, width: int, height: int) -> list[Line]:
        labels = [cell_len(row[0]) for row in self._rows if isinstance(row, tuple)]
        indent = min(max(labels, default=0) + 2, width // 2)
        body: list[Line] = []
        for row in self._rows:
            if isinstance(row, str):
                body += ([[]] if body else []) + wrap(row, width, "bold")
                continue
            for index, line in enumerate(wrap(row[1], width - indent)):
                body.append(fit([Span("" if index else row[0], "accent")], indent) + line)
        room = max(height - 2, 1)
        self._offset = scrolled_to_show(self._offset, None, room, len(body))
        hints = [hint(c.key, c.label, partial(self.choose, c.run)) for c in self._choices]
        buttons = joined([*hints, hint("Esc", "close", self.cancel)], Span("  "))
        has_more = self._offset + room < len(body)
        more = hint("↓", "more", partial(self.move, room)) if has_more else []
        return [*body[self._offset : self._offset + room], [], spread(buttons, more, width)]

    def move(self, steps: int) -> None:
        self._offset += steps

    def take_key(self, key: Key) -> None:
        if key.name in ("enter", "q"):
            self.cancel()
        self.move({"j": 1, "k": -1, " ": 10}.get(key.name, 0))
        for choice in self._choices:
            if choice.key == key.name:
                self.choose(choice.run)
