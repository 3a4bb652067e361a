"""One line of text being typed."""

import re

from rich.cells import cell_len

from agentcore_tui.outer.keys import Key
from agentcore_tui.text import printable
from agentcore_tui.ui.spans import Line, Span

_LONGEST = 16_384
_LEAD = "› "


class Field:
    def __init__(self, *, masked: bool = False) -> None:
        self._before = self._after = ""
        self._masked = masked

    @property
    def text(self) -> str:
        return self._before + self._after

    def insert(self, text: str) -> None:
        self._before += printable(text[: max(_LONGEST - len(self.text), 0)])

    def take_key(self, key: Key) -> None:
        before, after = self._before, self._after
        edits = {
            "backspace": (before[:-1], after),
            "delete": (before, after[1:]),
            "left": (before[:-1], before[-1:] + after),
            "right": (before + after[:1], after[1:]),
            "home": ("", before + after),
            "end": (before + after, ""),
            "ctrl+u": ("", after),
            "ctrl+k": (before, ""),
        }
        name = {"ctrl+a": "home", "ctrl+e": "end", "alt+backspace": "ctrl+w"}.get(
            key.name, key.name
        )
        if name == "ctrl+w":
            self._before = re.sub(r"\S+$", "", before.rstrip())
        elif name in edits:
            self._before, self._after = edits[name]
        else:
            self.insert(key.text)

    def line(self, width: int) -> tuple[Line, int]:
        """The part around the cursor, and the cursor's column."""
        room = max(width - len(_LEAD) - 1, 1)
        before, after = self._before[-room:], self._after[:width]
        if self._masked:
            before, after = "•" * len(before), "•" * len(after)
        while cell_len(before) > room:
            before = before[1:]
        return [Span(_LEAD, "accent bold"), Span(before + after)], len(_LEAD) + cell_len(before)
