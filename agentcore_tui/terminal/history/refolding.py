"""Pages on their way to another width."""

from collections import deque
from collections.abc import Iterable
from copy import copy

from agentcore_tui.terminal.cells.code_table import CodeTable
from agentcore_tui.terminal.history.page import Page, Sheet, paged
from agentcore_tui.terminal.history.reflow import reflow


class Refolding:
    """Folds pages to a new width, one at a time.

    It starts with the oldest, since where a line breaks depends on where it starts.
    """

    def __init__(self, pages: Iterable[Page], columns: int) -> None:
        self._waiting = deque(pages)
        self._columns = columns
        self.folded: list[Page] = []
        self.unfinished: Sheet = [], CodeTable()
        """The last row so far, if its line carries on."""

    def frozen(self) -> "Refolding":
        frozen = copy(self)
        frozen._waiting, frozen.folded = self._waiting.copy(), list(self.folded)
        return frozen

    def step(self) -> bool:
        """Fold the next page that needs it. Says whether more may be left."""
        while self._waiting:
            page, (unfinished, old_table) = self._waiting.popleft(), self.unfinished
            if page.fits(self._columns) and not unfinished:
                self.folded.append(page)
                continue
            rows, code_table = page.open()
            carried = [code_table.adopt(row, old_table) for row in unfinished]
            rows = reflow(carried + rows, self._columns)
            self.unfinished = [rows.pop()] if rows[-1][2] else [], code_table
            self.folded += paged(rows, code_table)
            break
        return bool(self._waiting)

    def finish(self) -> None:
        while self.step():
            pass
