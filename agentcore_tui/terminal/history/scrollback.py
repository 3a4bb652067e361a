"""The rows that have left the top of the screen."""

import marshal
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import repeat

from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.rows import Row
from agentcore_tui.terminal.history.reflow import reflow

PAGE_ROWS = 256
_OPEN_PAGES = 3

Sheet = tuple[list[Row], CodeTable]


class Page:
    """Rows packed with the part of the code table that they use, so that they outlive it."""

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

    def fits(self, columns: int) -> bool:
        return self.widest <= columns and not self._wraps

    def open(self) -> Sheet:
        styles, pens, clusters = repeat(""), None, None
        if self._details:
            styles, pens, clusters = marshal.loads(zlib.decompress(self._details))
        wraps = map(bool, self._wraps or repeat(0))
        rows = list(zip(self._cells.decode().split("\n"), styles, wraps, strict=False))
        return rows, CodeTable(pens, clusters)


class Scrollback:
    """Rows by absolute line number, from `first` up to but not including `end`.

    The screen appends to `recent`, in the codes of `code_table`, and calls `pack` now and then.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.code_table = CodeTable()
        self.recent: list[Row] = []
        self._recent_start = 0
        self._pages: list[Page] = []
        self._page_starts: list[int] = []
        self._open_pages: dict[Page, Sheet] = {}
        self._first_when_settled = 0
        self._end_when_settled = 0
        self._cleared_at = 0
        self.ignores_clearing = False

    @property
    def end(self) -> int:
        return self._recent_start + len(self.recent)

    @property
    def first(self) -> int:
        return max(self.oldest, self._cleared_at)

    @property
    def oldest(self) -> int:
        """Cleared rows stay until the limit pushes them out, for whoever is reading them."""
        # Narrowing can leave more rows than the limit. Dropping them at once would lose text
        # that widening should bring back, so each new row drops two until the excess is gone.
        gradual = self._first_when_settled + 2 * (self.end - self._end_when_settled)
        return max(self._first_when_settled, min(gradual, self.end - self.limit))

    def raise_limit(self, limit: int) -> None:
        if limit > self.limit:
            self._settle(self.oldest)  # What has gone stays gone.
            self.limit = limit

    def frozen(self) -> "Scrollback":
        """A copy for reading. Pages never change, so they are shared."""
        frozen = copy(self)
        frozen.recent, frozen._open_pages = list(self.recent), {}
        frozen._pages, frozen._page_starts = list(self._pages), list(self._page_starts)
        return frozen

    def row(self, line: int) -> tuple[Row, CodeTable]:
        if line >= self._recent_start:
            return self.recent[line - self._recent_start], self.code_table
        index = bisect_right(self._page_starts, line) - 1
        rows, code_table = self._open(self._pages[index])
        return rows[line - self._page_starts[index]], code_table

    def sheets(self, start: int) -> Iterator[Sheet]:
        """All rows from line `start` on."""
        for index in range(max(bisect_right(self._page_starts, start) - 1, 0), len(self._pages)):
            page_start, page = self._page_starts[index], self._pages[index]
            if page_start + page.length > start:
                rows, code_table = self._open(page)
                yield rows[max(start - page_start, 0) :], code_table
        yield self.recent[max(start - self._recent_start, 0) :], self.code_table

    def pack(self) -> None:
        """Move the recent rows into pages, and drop the pages that are past the limit."""
        first = self.oldest
        expired = max(first - self._recent_start, 0)
        self._recent_start += expired
        self._add_pages(self.recent[expired:], self.code_table)
        self.recent.clear()
        kept = bisect_right(self._page_starts, first) - 1 if first < self.end else len(self._pages)
        if kept > 0:
            del self._pages[:kept], self._page_starts[:kept]

    def clear(self) -> None:
        if not self.ignores_clearing:
            self._cleared_at = self.end

    def end_line(self) -> None:
        """The screen was cleared, so it no longer continues the last row."""
        if self.end > self.first and self.row(self.end - 1)[0][2]:
            self._unpack(1)
            cells, styles, _ = self.recent[-1]
            self.recent[-1] = (cells, styles, False)

    def take_last(self, count: int) -> list[Row]:
        """Remove up to `count` rows from the end, for the screen to show again."""
        first = self.first
        count = min(count, self.end - first)
        self._unpack(count)
        taken = self.recent[len(self.recent) - count :]
        del self.recent[len(self.recent) - count :]
        self._settle(first)
        return taken

    def extend_for_resize(self, rows: Sequence[Row]) -> None:
        """Take the rows that no longer fit on the screen, dropping nothing to make room."""
        first = self.first
        self.recent += rows
        self._settle(first)

    def reflow(self, columns: int) -> list[Row]:
        """Fold everything to a new width. Gives back a last row that the screen continues."""
        self.pack()
        first = self.first
        pages = list(zip(self._page_starts, self._pages, strict=True))
        self._restart_at(first)
        unfinished: list[Row] = []
        previous_code_table = self.code_table
        for start, page in pages:
            if page.fits(columns) and start >= first and not unfinished:
                self._add_page(page)
                continue
            rows, code_table = page.open()
            carried = [code_table.adopt(row, previous_code_table) for row in unfinished]
            rows = reflow(carried + rows[max(first - start, 0) :], columns)
            unfinished = [rows.pop()] if rows and rows[-1][2] else []
            previous_code_table = code_table
            self._add_pages(rows, code_table)
        self._settle(first)
        return [self.code_table.adopt(row, previous_code_table) for row in unfinished]

    def _unpack(self, count: int) -> None:
        while len(self.recent) < count:
            rows, code_table = self._pages.pop().open()
            self._recent_start = self._page_starts.pop()
            self.recent[:0] = [self.code_table.adopt(row, code_table) for row in rows]

    def _add_pages(self, rows: list[Row], code_table: CodeTable) -> None:
        # Equal shares, so that a few rows over a page's worth do not make a tiny page.
        size = len(rows) // max(len(rows) // PAGE_ROWS, 1) + 1
        for start in range(0, len(rows), size):
            self._add_page(Page(rows[start : start + size], code_table))

    def _add_page(self, page: Page) -> None:
        self._pages.append(page)
        self._page_starts.append(self._recent_start)
        self._recent_start += page.length

    def _open(self, page: Page) -> Sheet:
        if page not in self._open_pages:
            if len(self._open_pages) >= _OPEN_PAGES:
                del self._open_pages[next(iter(self._open_pages))]
            self._open_pages[page] = page.open()
        return self._open_pages[page]

    def _restart_at(self, line: int) -> None:
        self.recent.clear()
        self._pages.clear()
        self._page_starts.clear()
        self._open_pages.clear()
        self._recent_start = line

    def _settle(self, first: int) -> None:
        self._first_when_settled = first
        self._end_when_settled = self.end
