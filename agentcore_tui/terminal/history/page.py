"""Rows packed to take little memory."""

import marshal
import zlib
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TypeVar

from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.rows import Row

PAGE_ROWS = 256

T = TypeVar("T")
Sheet = tuple[list[Row], CodeTable]


class Page:
    """A block of packed rows. It carries the codes that they use, so it outlives their table."""

    __slots__ = ("_cells", "_details", "_wraps", "length", "widest")

    def __init__(self, text: str, length: int, widest: int) -> None:
        """Hold `length` plain, whole lines, of which none is wider than `widest`."""
        self.length = length
        self.widest = widest
        self._cells = text.encode()
        self._wraps = self._details = b""

    @classmethod
    def of(cls, rows: Sequence[Row], code_table: CodeTable) -> "Page":
        cells, styles, wraps = zip(*rows, strict=True)
        text = "\n".join(cells)
        page = cls(text, len(cells), max(map(len, cells)))
        if True in wraps:
            page._wraps = bytes(wraps)
        clusters = code_table.clusters_in(text)
        if clusters or any(styles):
            details = (styles, code_table.pens_in(styles), clusters)
            page._details = zlib.compress(marshal.dumps(details), 1)
        return page

    @property
    def wraps(self) -> bytes:
        """For each row, 1 if its line carries on and 0 if it ends."""
        return self._wraps or bytes(self.length)

    def fits(self, columns: int) -> bool:
        return self.widest <= columns and not self._wraps

    def open(self) -> Sheet:
        styles, pens, clusters = repeat(""), None, None
        if self._details:
            styles, pens, clusters = marshal.loads(zlib.decompress(self._details))
        wraps = map(bool, self._wraps or repeat(0))
        rows = list(zip(self._cells.decode().split("\n"), styles, wraps, strict=False))
        return rows, CodeTable(pens, clusters)


def paged(rows: list[Row], code_table: CodeTable) -> list[Page]:
    return [Page.of(share, code_table) for share in in_shares(rows)]


def in_shares(rows: list[T]) -> Iterator[list[T]]:
    """Cut into equal shares, so that a few rows over a page's worth do not make a tiny page."""
    size = len(rows) // max(len(rows) // PAGE_ROWS, 1) + 1
    return (rows[start : start + size] for start in range(0, len(rows), size))
