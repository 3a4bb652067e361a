"""The cursor's row, and what a line editor would make of it after a key."""

import re
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len, split_graphemes

from agentcore_tui.terminal import Emulator, Pen

# A key is one character: itself, or one of these.
BACKSPACE, LEFT, RIGHT, UNKNOWN = "\x7f", "\x02", "\x06", "\0"

_KEY = re.compile(r"\x1b(?:\[[0-?]*[@-~]|O?.)?|.", re.DOTALL)
_EDITS = {"\x7f": BACKSPACE, "\x1b[D": LEFT, "\x1bOD": LEFT, "\x1b[C": RIGHT, "\x1bOC": RIGHT}
# What lies beyond this many blanks is a border or a right-hand prompt, which typing does not move.
_GAP = 3

Cell = tuple[str, Pen]
"""The second cell of a wide character has no text."""


def keys_in(data: bytes) -> str:
    keys = _KEY.findall(data.decode(errors="surrogateescape"))
    return "".join(
        key if key.isprintable() and cell_len(key) else _EDITS.get(key, UNKNOWN) for key in keys
    )


class Line(NamedTuple):
    number: int
    cells: list[Cell]
    x: int
    typed_right: str = ""
    """What is known to be the user's text right of the cursor. Any other may be a hint."""

    @classmethod
    def at_cursor(cls, emulator: Emulator) -> "Line":
        number, cells = emulator.top_line + emulator.cursor.y, []
        for text, pen in emulator.runs(number):
            for start, end, width in split_graphemes(text)[0]:
                cells += _cells(text[start:end], width, pen)
        return cls(number, cells, emulator.cursor.x)

    @property
    def text(self) -> str:
        return _text(self.cells)

    @property
    def before_cursor(self) -> str:
        return _text(self.cells[: self.x])

    @property
    def runs(self) -> list[tuple[str, Pen]]:
        return [(_text(list(run)), pen) for pen, run in groupby(self.cells, lambda cell: cell[1])]

    def is_like(self, other: "Line") -> bool:
        """Whether the lines agree. Behind the cursor a program may show an unforeseen hint."""
        return (self.number, self.before_cursor) == (other.number, other.before_cursor)

    def continuing(self, before: "Line") -> "Line":
        """Return this line as a key made it of `before`. What the key pushed along is no hint."""
        right = self._right_of_cursor
        return (
            self._replace(typed_right=right) if right and right == before._right_of_cursor else self
        )

    def after(self, key: str, pen: Pen, leftmost: int) -> "Line | None":
        """Predict the line after a key, or None. What is left of `leftmost` may be a prompt."""
        cells, x, end, right = self.cells, self.x, self._end_of_input, self.typed_right
        if end is None or key == UNKNOWN or self._right_of_cursor != right.rstrip(" "):
            return None
        if key == RIGHT:
            if not right or x >= end:
                return None
            width = 1 if cells[x + 1][0] else 2
            return Line(self.number, cells, x + width, right.removeprefix(cells[x][0]))
        if key in (LEFT, BACKSPACE):
            start = x - (1 if cells[x - 1][0] else 2)
            if start < leftmost:
                return None
            if key == LEFT:
                return Line(self.number, cells, start, cells[start][0] + right)
            cells = cells[:start] + cells[x:end] + [cells[end]] * (x - start) + cells[end:]
            return Line(self.number, cells, start, right)
        typed = _cells(key, cell_len(key), pen)
        cells = cells[:x] + typed + cells[x:end] + cells[end + len(typed) :]
        return Line(self.number, cells, x + len(typed), right)

    @property
    def _right_of_cursor(self) -> str:
        return _text(self.cells[self.x : self._end_of_input]).rstrip(" ")

    @property
    def _end_of_input(self) -> int | None:
        """Find the end of input, or None near the right edge, where editors wrap differently."""
        for x in range(self.x, len(self.cells)):
            if self.cells[x][0] == " " and self.cells[x : x + _GAP] == [self.cells[x]] * _GAP:
                return x
        return None


def _cells(text: str, width: int, pen: Pen) -> list[Cell]:
    return [(text, pen), ("", pen)][:width]


def _text(cells: list[Cell]) -> str:
    return "".join([text for text, _ in cells])
