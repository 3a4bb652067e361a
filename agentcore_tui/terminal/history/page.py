"""Rows packed to take little memory."""

import marshal
import zlib
from collections.abc import Sequence
from itertools import repeat

from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.rows import Row

PAGE_ROWS = 256

Sheet = tuple[list[Row], CodeTable]


class Page:
    """A block of packed rows. It carries the codes that they use, so it outlives their table."""

    __slots__ = ("_cells", "_details", "_wraps", "length", "widest")

    def __init__(self, rows: Sequence[Row], code_table: CodeTable) -> None:
        cells, styles, wraps = zip(*rows, strict=True)
        joined = "\n".join(cells)
        self.length = len(rows)
        self.widest = max(map(len, cells))
        self._cells = joined.encode()
        self._wraps = bytes(wraps) if True in wraps else b""
        clusters = code_table.clusters_in(joined)
        self._details = b""
        if clusters or any(styles):
            details = (styles, code_table.pens_in(styles), clusters)
            self._details = zlib.compress(marshal.dumps(details), 1)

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
    # Equal shares, so that a few rows over a page's worth do not make a tiny page.
    size = len(rows) // max(len(rows) // PAGE_ROWS, 1) + 1
    return [Page(rows[start : start + size], code_table) for start in range(0, len(rows), size)]
