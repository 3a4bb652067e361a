"""Noticing which files and folders on this computer have changed."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator

import watchfiles

from agentcore_tui.background import off_loop, spawn
from agentcore_tui.errors import UserError
from agentcore_tui.transfer.trees.ignoring import Filter

_QUIET_MILLISECONDS, _LONGEST_GATHERING_MILLISECONDS, _TICK_MILLISECONDS = 20, 500, 200


class Notifications:
    """What the system says of a folder on this computer."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._changed: set[str] = set()
        self._problem: str | None = None
        self.is_listening = asyncio.Event()
        self.has_news = asyncio.Event()
        self.ignored = Filter()
        """A change to what this leaves out is no news."""

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        stop, loop = threading.Event(), asyncio.get_running_loop()
        task = spawn(off_loop(self._listen, stop, loop))
        try:
            yield
        finally:
            stop.set()
            task.cancel()

    def take(self) -> set[str]:
        """Return the paths that have changed since the last call."""
        if self._problem:
            raise UserError(f"Cannot watch {self._root}: {self._problem}")
        self.has_news.clear()
        changed, self._changed = self._changed, set()
        return changed

    def _listen(self, stop: threading.Event, loop: asyncio.AbstractEventLoop) -> None:
        batches = watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=_LONGEST_GATHERING_MILLISECONDS,
            step=_QUIET_MILLISECONDS,
            stop_event=stop,
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            raise_interrupt=False,
            ignore_permission_denied=True,
        )
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            try:
                for batch in batches:
                    if batch or not self.is_listening.is_set():
                        loop.call_soon_threadsafe(self._note, [path for _, path in batch], None)
            except (OSError, RuntimeError) as error:
                loop.call_soon_threadsafe(self._note, [], str(error))

    def _note(self, paths: list[str], problem: str | None) -> None:
        relatives = [path[len(self._root) :].lstrip("/") for path in paths]
        self._changed.update(relatives)
        self._problem = problem
        self.is_listening.set()
        if not (relatives and all(map(self.ignored.hides, relatives))):
            self.has_news.set()
