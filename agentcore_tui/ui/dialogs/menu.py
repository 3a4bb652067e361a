"""The prefix menu."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from agentcore_tui.outer.keys import Key
from agentcore_tui.ui.dialogs.dialog import Dialog
from agentcore_tui.ui.spans import Handler, Line, Span, scrolled_to_show

_COLUMN_WIDTH = 25


@dataclass(frozen=True)
class MenuItem:
    key: str
    label: str
    run: Handler
    applies: bool


class Menu(Dialog):
    width = 3 * _COLUMN_WIDTH + 5
    sits_low = True

    def __init__(self, title: str, items: list[MenuItem], run_key: Callable[[str], bool]) -> None:
        super().__init__(title)
        self._items = items
        self._run_key = run_key
        self._selected: int | None = None
        self._rows = ceil(len(items) / 3)

    def lines(self, width: int, height: int) -> list[Line]:
        columns = max(width // _COLUMN_WIDTH, 1)
        self._rows = ceil(len(self._items) / columns)
        lines: list[Line] = [[] for _ in range(self._rows)]
        for index, item in enumerate(self._items):
            text = [
                Span(f"{item.key:>5} ", "accent bold" if item.applies else "muted"),
                Span(item.label, "" if item.applies else "muted"),
            ]
            selected = index == self._selected
            lines[index % self._rows] += self.option(
                text, width // columns, item.run, selected=selected
            )
        row = None if self._selected is None else self._selected % self._rows
        return lines[scrolled_to_show(0, row, height, self._rows) :]

    def move(self, steps: int) -> None:
        start = self._selected if self._selected is not None else -steps if steps > 0 else 0
        self._selected = (start + steps) % len(self._items)

    def take_key(self, key: Key) -> None:
        if key.name in ("left", "right"):
            self.move(self._rows if key.name == "right" else -self._rows)
        elif key.name == "enter":
            self.choose(self.close if self._selected is None else self._items[self._selected].run)
        elif not self._run_key(key.name):
            # Ctrl is often still down from the prefix.
            self._run_key(key.name.removeprefix("ctrl+"))
