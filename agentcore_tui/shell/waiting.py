"""Waiting for something to become true of a shell."""

import asyncio
import contextlib
from collections.abc import Callable

from agentcore_tui.shell.attached_shell import AttachedShell
from agentcore_tui.shell.subscriber import Subscriber

# A prompt also becomes certain by time passing alone.
_LOOK_SECONDS = 0.1


async def until(shell: AttachedShell, condition: Callable[[], bool], seconds: float | None) -> None:
    """Wait at most `seconds` for the condition, and return either way."""
    if condition():
        return
    watch = _Watch()
    unsubscribe = shell.subscribe(watch)
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await watch.next_change()
    finally:
        unsubscribe()


class _Watch(Subscriber):
    def __init__(self) -> None:
        self._changed = asyncio.Event()

    async def next_change(self) -> None:
        self._changed.clear()
        timer = asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._changed.set)
        try:
            await self._changed.wait()
        finally:
            timer.cancel()

    def link_changed(self) -> None:
        self._changed.set()

    def screen_changed(self) -> None:
        self._changed.set()
