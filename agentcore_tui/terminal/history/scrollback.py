"""The rows that have left the top of the screen."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import accumulate

from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.cells.rows import Row
from agentcore_tui.terminal.history.page import PAGE_ROWS, Page, Sheet, in_shares, paged
from agentcore_tui.terminal.history.reflow import start_of_line
from agentcore_tui.terminal.history.refolding import Refolding

_OPEN_PAGES = 3
_ROWS_FOLDED_AT_ONCE = PAGE_ROWS


class Scrollback:
    """Rows by absolute line number, from `first` up to but not including `end`.

    The screen appends to `recent`, in the codes of `code_table`, and calls `pack` now and then.
    After a lazy `reflow`, the older rows keep their old width until `finish_reflow`.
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
        self.refolding: Refolding | None = None
        self.reflowed_from = 0
        """The lines from here on had their number, and their width, when `reflow` returned."""

    @property
    def end(self) -> int:
        return self._recent_start + len(self.recent)

    @property
    def first(self) -> int:
        return max(self.oldest, self._cleared_at)

    @property
    def oldest(self) -> int:
        """The number of the oldest row still stored. Cleared rows stay, for anyone reading them."""
        # Narrowing can leave more rows than the limit. Dropping them at once would lose text
        # that widening should bring back, so each new row drops two until the excess is gone.
        gradual = self._first_when_settled + 2 * (self.end - self._end_when_settled)
        return max(self._first_when_settled, min(gradual, self.end - self.limit))

    def number_from(self, line: int) -> None:
        """Give the first row this number. There must be no rows yet."""
        self._recent_start = self._cleared_at = line
        self._settle(line)

    def raise_limit(self, limit: int) -> None:
        if limit > self.limit:
            self.set_limit(limit)

    def set_limit(self, limit: int) -> None:
        """Change the limit. What has gone stays gone, and any excess goes gradually."""
        self._settle(self.oldest)
        self.limit = limit

    def frozen(self) -> "Scrollback":
        """A copy for reading. Pages never change, so they are shared."""
        frozen = copy(self)
        frozen.recent, frozen._open_pages = list(self.recent), {}
        frozen._pages, frozen._page_starts = list(self._pages), list(self._page_starts)
        frozen.refolding = self.refolding and self.refolding.frozen()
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

    def wraps(self, start: int) -> bytes:
        """`Page.wraps` of all rows from line `start` on. It opens no page."""
        index = max(bisect_right(self._page_starts, start) - 1, 0)
        wraps = b"".join([page.wraps for page in self._pages[index:]])
        wraps += bytes(row[2] for row in self.recent)
        return wraps[max(len(wraps) - (self.end - start), 0) :]

    def pack(self) -> None:
        """Move the recent rows into pages, and drop the pages that are past the limit."""
        first = self.oldest
        expired = max(first - self._recent_start, 0)
        self._recent_start += expired
        self._add_pages(paged(self.recent[expired:], self.code_table))
        self.recent.clear()
        kept = bisect_right(self._page_starts, first) - 1 if first < self.end else len(self._pages)
        if kept > 0:
            del self._pages[:kept], self._page_starts[:kept]

    def add_plain(self, lines: list[str], widest: int) -> None:
        """Add whole lines of unstyled ASCII straight to pages, which is quicker than as rows."""
        self.pack()
        self._add_pages(Page("\n".join(share), len(share), widest) for share in in_shares(lines))

    def clear(self) -> None:
        if not self.ignores_clearing:
            self._cleared_at = self.end

    def end_line(self) -> None:
        """Mark the last row as not wrapped, once the screen no longer continues it."""
        if self._rows_to_give and self.row(self.end - 1)[0][2]:
            self._unpack(1)
            cells, styles, _ = self.recent[-1]
            self.recent[-1] = (cells, styles, False)

    def take_last(self, count: int) -> list[Row]:
        """Remove up to `count` rows from the end, for the screen to show again."""
        first = self.first
        count = min(count, self._rows_to_give)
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

    def reflow(self, columns: int, *, lazily: bool) -> list[Row]:
        """Fold to a new width. Gives back a last row that the screen continues."""
        self.pack()
        first = self.first
        start = self._line_start_from(self.end - _ROWS_FOLDED_AT_ONCE) if lazily else first
        oldest, newer = self._break_page_at(first), self._break_page_at(start)
        at_once = Refolding(self._pages[newer:], columns)
        at_once.finish()
        self.refolding = Refolding(self._pages[oldest:newer], columns) if start > first else None
        self.reflowed_from = self._recent_start = start
        self._pages, self._page_starts = self._pages[oldest:newer], self._page_starts[oldest:newer]
        self._add_pages(at_once.folded)
        self._settle(first)
        unfinished, code_table = at_once.unfinished
        return [self.code_table.adopt(row, code_table) for row in unfinished]

    def finish_reflow(self) -> None:
        """Fold what a lazy `reflow` left. The lines before `reflowed_from` get new numbers."""
        refolding, self.refolding = self.refolding, None
        if not refolding or self.first >= self.reflowed_from:  # Pushed out, or cleared.
            return
        refolding.finish()
        pages = refolding.folded + paged(*refolding.unfinished)
        line_ends = self.wraps(self.first).count(0)
        older = bisect_left(self._page_starts, self.reflowed_from)
        start = self.reflowed_from - sum(page.length for page in pages)
        self._page_starts[:older] = accumulate((page.length for page in pages[:-1]), initial=start)
        self._pages[:older] = pages
        self._cleared_at = start
        self._settle(start + start_of_line(self.wraps(start), line_ends))

    @property
    def _rows_to_give(self) -> int:
        """How many rows can go back to the screen. Rows that still have an old width cannot."""
        return self.end - max(self.first, self.reflowed_from if self.refolding else self.first)

    def _line_start_from(self, line: int) -> int:
        """A row near `line` where one of the program's lines starts. A very long one is cut."""
        # Most pages start with a line, and then none has to be broken.
        if line > self.first:
            line = self._page_starts[bisect_right(self._page_starts, line) - 1]
        if line <= self.first:
            return self.first
        return line + max(self.wraps(line - 1).find(0, 0, PAGE_ROWS), 0)

    def _break_page_at(self, line: int) -> int:
        """Split a page so that one starts at `line`, and return that one's index."""
        index = bisect_left(self._page_starts, line)
        if (
            index
            and 0 < (at := line - self._page_starts[index - 1]) < self._pages[index - 1].length
        ):
            rows, code_table = self._pages[index - 1].open()
            self._pages[index - 1 : index] = [
                Page.of(it, code_table) for it in (rows[:at], rows[at:])
            ]
            self._page_starts.insert(index, line)
        return index

    def _unpack(self, count: int) -> None:
        while len(self.recent) < count:
            rows, code_table = self._pages.pop().open()
            self._recent_start = self._page_starts.pop()
            self.recent[:0] = [self.code_table.adopt(row, code_table) for row in rows]

    def _add_pages(self, pages: Iterable[Page]) -> None:
        for page in pages:
            self._pages.append(page)
            self._page_starts.append(self._recent_start)
            self._recent_start += page.length

    def _open(self, page: Page) -> Sheet:
        if page not in self._open_pages:
            if len(self._open_pages) >= _OPEN_PAGES:
                del self._open_pages[next(iter(self._open_pages))]
            self._open_pages[page] = page.open()
        return self._open_pages[page]

    def _settle(self, first: int) -> None:
        self._first_when_settled = first
        self._end_when_settled = self.end
