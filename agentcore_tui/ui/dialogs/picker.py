"""Choosing from a list that typing narrows down."""

import re
from dataclasses import dataclass

from agentcore_tui.outer.keys import Key
from agentcore_tui.ui.dialogs.dialog import Dialog
from agentcore_tui.ui.dialogs.field import Field
from agentcore_tui.ui.spans import Handler, Line, Span, scrolled_to_show, shorten, spread

_ROWS = 14


@dataclass(frozen=True)
class Item:
    label: str
    detail: str
    run: Handler


def closeness(word: str, text: str) -> int | None:
    """0 at the start of a word, 1 inside one, more the wider its letters lie; None if absent."""
    if word in text:
        return 0 if re.search(rf"(?<![^\W_]){re.escape(word)}", text) else 1
    start = at = text.find(word[0])
    for letter in word[1:]:
        at = text.find(letter, at + 1) if at >= 0 else at
    return None if at < 0 else 2 + at - start


class Picker(Dialog):
    width = 72
    room = _ROWS + 4

    def __init__(self, title: str, items: list[Item], empty: str = "Nothing matches.") -> None:
        super().__init__(title)
        self.items = items
        self.empty = empty
        self._field = Field()
        self._selected = self._offset = 0

    def _matching(self) -> list[Item]:
        words = self._field.text.casefold().split()
        ranked = []
        for item in self.items:
            text = f"{item.label} {item.detail}".casefold()
            scores = [closeness(word, text) for word in words]
            if None not in scores:
                starts_so = bool(words) and text.startswith(words[0])
                ranked.append(((sum(filter(None, scores)), not starts_so), item))
        return [item for _, item in sorted(ranked, key=lambda entry: entry[0])]

    def lines(self, width: int, height: int) -> list[Line]:
        items, rows = self._matching(), max(min(height - 2, _ROWS), 1)
        self._offset = scrolled_to_show(self._offset, self._selected, rows, len(items))
        count = [Span(f" {self._selected + 1}/{len(items)}" if items else "", "muted")]
        field, column = self._field.line(width - len(count[0].text))
        self.cursor = column, 0
        options = [
            self.option(
                spread(
                    [Span(item.label)],
                    [Span(shorten(f"  {item.detail}", width * 2 // 3), "muted")],
                    width,
                ),
                width,
                item.run,
                selected=index == self._selected,
            )
            for index, item in enumerate(items[self._offset : self._offset + rows], self._offset)
        ]
        nothing = [[Span(self.empty, "muted")]]
        return [spread(field, count, width), [Span("─" * width, "rule")], *(options or nothing)]

    def move(self, steps: int) -> None:
        self._selected = max(0, min(self._selected + steps, len(self._matching()) - 1))

    def paste(self, text: str) -> None:
        self._field.insert(text.strip())
        self._selected = 0

    def take_key(self, key: Key) -> None:
        if key.name != "enter":
            self._field.take_key(key)
            self._selected = 0
        elif items := self._matching():
            self.choose(items[self._selected].run)
