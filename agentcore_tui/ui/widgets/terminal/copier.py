"""Gathering a selection's text, in slices that leave time for everything else."""

import asyncio
from collections.abc import Callable, Iterator
from itertools import islice

from agentcore_tui.background import Slices, spawn_in_window

_ROWS_AT_ONCE = 256


class Copier:
    def __init__(self, on_copied: Callable[[str], object]) -> None:
        self._on_copied = on_copied
        self._task: asyncio.Task[None] | None = None

    def start(self, rows: Iterator[str]) -> None:
        """Copy the text of `rows`, in place of any copy that is still being gathered."""
        first = list(islice(rows, _ROWS_AT_ONCE))
        is_short = len(first) < _ROWS_AT_ONCE
        if is_short and not any(first):
            return
        if self._task:
            self._task.cancel()
        if is_short:  # At once, since the next key may paste it.
            self._on_copied("".join(first))
        else:
            self._task = spawn_in_window(self._gather(first, rows))

    async def _gather(self, block: list[str], rows: Iterator[str]) -> None:
        slices, blocks = Slices(), []
        while block:
            blocks.append("".join(block))
            await slices.pause_if_due()
            block = list(islice(rows, _ROWS_AT_ONCE))
        self._on_copied("".join(blocks))
