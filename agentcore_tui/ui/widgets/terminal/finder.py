"""Searching from the reader's place, in slices that leave time for everything else."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator

from agentcore_tui.background import Slices, spawn_in_window
from agentcore_tui.errors import UserError
from agentcore_tui.terminal import Position
from agentcore_tui.text import printable
from agentcore_tui.ui.widgets.terminal.viewport import Query, Stretch, Viewport

OLDER, NEWER = -1, 1

_BLOCK_CELLS = 4096
# The keys behind a search wait this long for it, so that they act on what it finds.
_PATIENCE_SECONDS = 0.4
_MOST_COUNTED = 1000


class Finder:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._task: asyncio.Task[None] | None = None
        self.settled = asyncio.Event()
        self.settled.set()
        self.problem = ""
        self._count = ""
        self._columns = 0
        self._renumbered = asyncio.Event()

    @property
    def is_searching(self) -> bool:
        return not self.settled.is_set()

    @property
    def status(self) -> str:
        return "searching…" if self.is_searching else self.problem or self._count

    def start(self, viewport: Viewport, query: Query, origin: Position, direction: int) -> None:
        """Go to the nearest match beyond `origin`, going round at the end."""
        self.cancel()
        self.settled.clear()
        self._columns = viewport.reader.columns
        self._task = spawn_in_window(self._find(viewport, query, origin, direction), self.cancel)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
        self._task, self.problem, self._count = None, "", ""
        self.settled.set()

    def renumbered(self, columns: int) -> None:
        """Wake a search that waits for a reflow, or drop one that began at another width."""
        if columns == self._columns:
            self._renumbered.set()
        else:
            self.cancel()

    async def wait_briefly(self) -> None:
        waiting = asyncio.ensure_future(self.settled.wait())
        await asyncio.wait([waiting], timeout=_PATIENCE_SECONDS)
        waiting.cancel()

    async def _find(self, viewport: Viewport, query: Query, origin: Position, step: int) -> None:
        while viewport.reader.is_reflowing:  # The older lines are about to move.
            self._renumbered.clear()
            await self._renumbered.wait()
            origin = origin if origin[0] >= viewport.reader.reflowed_from else (viewport.top, 0)
        try:
            match = await _nearest(viewport, query, origin, step)
            if match:
                viewport.show_match(query, match)
            else:
                self.problem = f"No match for '{printable(query.text)}'."
            self.settled.set()
            self._on_change()
            if match:
                self._count = await _counted(viewport, query, match)
        except UserError as error:
            self.problem = str(error)
            self.settled.set()
        self._on_change()


async def _nearest(viewport: Viewport, query: Query, origin: Position, step: int) -> Stretch | None:
    beyond_the_end = None
    async for matches in _scan(viewport, query, origin[0], step):
        for match in matches:
            is_beyond = match[0] > origin if step == NEWER else match[0] < origin
            if is_beyond or match[0][0] != origin[0]:
                return match
            beyond_the_end = beyond_the_end or match
    return beyond_the_end


async def _counted(viewport: Viewport, query: Query, current: Stretch) -> str:
    older = total = 0
    async for matches in _scan(viewport, query, viewport.reader.first_line, NEWER):
        older, total = older + sum(match < current for match in matches), total + len(matches)
        if total > _MOST_COUNTED:
            return f"over {_MOST_COUNTED:,} matches"
    return f"match {older + 1:,} of {max(total, older + 1):,}"


async def _scan(
    viewport: Viewport, query: Query, line: int, step: int
) -> AsyncIterator[list[Stretch]]:
    slices = Slices()
    for lines in _blocks(viewport, line, step):
        yield viewport.matches(query, lines)[::step]
        await slices.pause_if_due()


def _blocks(viewport: Viewport, line: int, step: int) -> Iterator[range]:
    """Every line once, starting with `line`."""
    reader = viewport.reader
    size, first, end = max(_BLOCK_CELLS // reader.columns, 1), reader.first_line, reader.end_line
    if step == NEWER:
        for start, stop in (line, end), (first, line):
            yield from (range(at, min(at + size, stop)) for at in range(start, stop, size))
    else:
        for start, stop in (first, line + 1), (line + 1, end):
            yield from (range(max(at - size, start), at) for at in range(stop, start, -size))
