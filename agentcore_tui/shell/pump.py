"""Feeding every shell's output to its emulator in turn, without starving the keyboard."""

import asyncio
from collections import deque
from collections.abc import Callable
from time import perf_counter

from agentcore_tui.background import Slices, contained, spawn

_SLICE_SECONDS = 0.002
_CHUNK_SECONDS = 0.001
_CHUNK_BYTES = range(512, 32 * 1024)
# Of parsing alone. With pauses, painting and the socket's own buffers, about half a second.
_QUEUE_SECONDS = 0.1
_END_OF_FRAME = b"\x1b[?2026l"
_QUEUE_BYTES = range(16 * 1024, 1024 * 1024)


class Pump:
    """Gives each queue that has output a short turn, and pauses between slices of turns."""

    def __init__(self) -> None:
        self._turns: deque[OutputQueue] = deque()
        self._running = False

    @property
    def busy_queues(self) -> int:
        return len(self._turns)

    def schedule(self, queue: "OutputQueue") -> None:
        if queue not in self._turns:
            self._turns.append(queue)
        if not self._running:
            self._running = True
            spawn(self._run())

    async def _run(self) -> None:
        slices = Slices(_SLICE_SECONDS)
        while self._turns:
            queue = self._turns.popleft()
            with contained():
                queue.feed_chunk()
            if queue and queue not in self._turns:
                self._turns.append(queue)
            if self._turns:
                await slices.pause_if_due()
            else:
                await slices.pause()  # So that a steady trickle leaves pauses too.
        self._running = False


class OutputQueue:
    """One shell's unparsed output, bounded by how fast its emulator has been going."""

    def __init__(self, pump: Pump, feed: Callable[[bytes, bool], None]) -> None:
        self._pump = pump
        self._feed = feed
        self._items: deque[tuple[bytearray, bool] | Callable[[], None]] = deque()
        self._size = 0
        self._bytes_a_second = 2e6
        self._has_room = asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._items)

    def put(self, data: bytes, *, stale: bool) -> None:
        last = self._items[-1] if self._items else None
        if isinstance(last, tuple) and last[1] == stale:
            last[0].extend(data)
        else:
            self._items.append((bytearray(data), stale))
        self._size += len(data)
        self._pump.schedule(self)

    def then(self, step: Callable[[], None]) -> None:
        """Run `step` once everything queued so far has been fed."""
        self._items.append(step)
        self._pump.schedule(self)

    async def room(self) -> None:
        while self._is_full():
            self._has_room.clear()
            await self._has_room.wait()

    def _is_full(self) -> bool:
        share = self._bytes_a_second / max(self._pump.busy_queues, 1)
        return self._size > _within(share * _QUEUE_SECONDS, _QUEUE_BYTES)

    def feed_chunk(self) -> None:
        if not self._items:
            return
        item = self._items[0]
        if not isinstance(item, tuple):
            self._items.popleft()
            item()
            return
        waiting, stale = item
        length = _within(self._bytes_a_second * _CHUNK_SECONDS, _CHUNK_BYTES)
        # Stopping between frames lets a paint see a whole one, even during a flood.
        if (frame_end := waiting.rfind(_END_OF_FRAME, 0, length)) >= 0:
            length = frame_end + len(_END_OF_FRAME)
        chunk = bytes(waiting[:length])
        del waiting[:length]
        if not waiting:
            self._items.popleft()
        self._size -= len(chunk)
        started = perf_counter()
        self._feed(chunk, stale)
        if len(chunk) >= _CHUNK_BYTES.start:
            # Averaging the time, not the speed, lets one slow chunk shrink the next at once.
            seconds_a_byte = (perf_counter() - started) / len(chunk)
            self._bytes_a_second = 2 / (seconds_a_byte + 1 / self._bytes_a_second)
        if not self._is_full():
            self._has_room.set()

    def drain(self) -> None:
        while self:
            self.feed_chunk()


def _within(value: float, bounds: range) -> int:
    return max(bounds.start, min(int(value), bounds.stop))
