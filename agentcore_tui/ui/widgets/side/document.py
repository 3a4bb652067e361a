"""Blocks as rows of one width, and the places in them."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from textual.content import Content

from agentcore_tui.ui.content import NOTHING
from agentcore_tui.ui.widgets.side.blocks import Block

_MOST_LAID_OUT = 500
_SPACE_OR_MARKUP = re.compile(r"[\s*_`~\\]+")
_LINE_BREAK = r"(?: *\n *)?"


class Place(NamedTuple):
    block: int
    row: int


class Query:
    """Text to find, even across the end of a row. A capital makes case count."""

    def __init__(self, text: str) -> None:
        words = (_LINE_BREAK.join(map(re.escape, word)) for word in text.split())
        self.pattern = re.compile(r"\s+".join(words), 0 if text != text.lower() else re.IGNORECASE)
        self._squeezed = _squeezed(text)

    def may_be_in(self, block: Block) -> bool:
        """Tell without laying the block out."""
        return self._squeezed in _squeezed(f"{getattr(block, 'name', '')} {block.text}")


def _squeezed(text: str) -> str:
    return _SPACE_OR_MARKUP.sub("", text).lower()


class Document:
    def __init__(self) -> None:
        self.blocks: Sequence[Block] = ()
        self.opened: set[Hashable] = set()
        self.width = 1
        self._rows: dict[tuple[Block, int, bool], list[Content]] = {}

    def rows(self, index: int) -> list[Content]:
        block = self.blocks[index]
        key = block, self.width, block.key in self.opened
        if key not in self._rows:
            if len(self._rows) >= _MOST_LAID_OUT:
                del self._rows[next(iter(self._rows))]
            self._rows[key] = block.rows(self.width, is_open=key[2]) or [NOTHING]
        return self._rows[key]

    def row(self, place: Place) -> Content:
        return self.rows(place.block)[place.row]

    @property
    def end(self) -> Place:
        last = len(self.blocks) - 1
        return Place(last, len(self.rows(last)) - 1)

    def moved(self, place: Place, steps: int) -> Place:
        """Return the place so many rows on, or the nearest that there is."""
        block = place.block
        row = min(place.row, len(self.rows(block)) - 1) + steps
        while row < 0 and block > 0:
            block -= 1
            row += len(self.rows(block))
        while row >= len(self.rows(block)) and block < len(self.blocks) - 1:
            row -= len(self.rows(block))
            block += 1
        return Place(block, max(0, min(row, len(self.rows(block)) - 1)))

    def places_from(self, start: Place) -> Iterator[Place]:
        for block in range(start.block, len(self.blocks)):
            first = start.row if block == start.block else 0
            yield from (Place(block, row) for row in range(first, len(self.rows(block))))

    def copied(self, index: int) -> str:
        """Return a block as it was written, with any other pieces of it."""
        blocks, first = self.blocks, index
        while first and blocks[first].goes_on:
            first -= 1
        rest = takewhile(lambda block: block.goes_on, blocks[first + 1 :])
        return "\n".join(block.copied for block in (blocks[first], *rest))

    def matches(self, index: int, query: Query) -> Iterator[tuple[int, int, int]]:
        """Yield the row, the start and the end of each piece of each match in a block."""
        lines = [row.plain for row in self.rows(index)]
        row, row_start = 0, 0
        for found in query.pattern.finditer("\n".join(lines)):
            while True:
                row_end = row_start + len(lines[row])
                if found.start() < row_end:
                    yield row, max(found.start() - row_start, 0), found.end() - row_start
                if found.end() <= row_end:
                    break
                row, row_start = row + 1, row_end + 1

    def find(self, query: Query, start: Place, step: int) -> Place | None:
        """Return the nearest row with a match beyond `start`, going round, and open its fold."""
        count = len(self.blocks)
        for distance in range(count + 1):
            index = (start.block + distance * step) % count
            if not query.may_be_in(self.blocks[index]):
                continue
            rows = sorted(self._matching_rows(index, query), reverse=step < 0)
            beyond = [row for row in rows if distance or (row - start.row) * step > 0]
            if beyond:
                return Place(index, beyond[0])
        return None

    def _matching_rows(self, index: int, query: Query) -> set[int]:
        """Return the rows in which a match begins."""
        text, key = "\n".join(row.plain for row in self.rows(index)), self.blocks[index].key
        rows = {text.count("\n", 0, found.start()) for found in query.pattern.finditer(text)}
        if not rows and self.blocks[index].can_open and key not in self.opened:
            self.opened.add(key)
            if not (rows := self._matching_rows(index, query)):
                self.opened.remove(key)
        return rows
