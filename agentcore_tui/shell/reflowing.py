"""Resizing an emulator without holding the event loop, however long its scrollback."""

import asyncio
from collections.abc import Callable
from functools import partial

from agentcore_tui.background import Slices, spawn
from agentcore_tui.shell.subscriber import Subscriber
from agentcore_tui.terminal import Emulator

# The window has to be laid out and painted first.
_REPAINT_SECONDS = 0.05


class GradualReflow:
    def __init__(
        self, emulator: Emulator, publish: Callable[[Callable[[Subscriber], None]], None]
    ) -> None:
        self._emulator = emulator
        self._publish = publish
        self._task: asyncio.Task[None] | None = None

    def resize(self, columns: int, rows: int) -> None:
        emulator = self._emulator
        resize = partial(emulator.resize, columns, rows, lazily=True)
        if columns == emulator.columns:
            resize()
        else:
            self._renumber(emulator.end_line, resize)
        if emulator.is_reflowing and (not self._task or self._task.done()):
            self._task = spawn(self._fold_the_rest())

    async def _fold_the_rest(self) -> None:
        await asyncio.sleep(_REPAINT_SECONDS)
        slices = Slices()
        while self._emulator.reflow_a_little():
            await slices.pause_if_due()
        self._renumber(self._emulator.reflowed_from, self._emulator.finish_reflow)

    def _renumber(self, up_to: int, change: Callable[[], None]) -> None:
        self._publish(lambda each: each.before_renumbering(up_to))
        change()
        self._publish(lambda each: each.renumbered())
