"""One connection's traffic: paced input out, events in, and heartbeats to tell if it is alive."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.protocol import frames
from agentcore_tui.protocol.outbox import Outbox
from agentcore_tui.protocol.pacing import Mark, Pacer
from agentcore_tui.protocol.policy import NORMAL_CLOSE

if TYPE_CHECKING:
    from agentcore_tui.aws.link.socket import ShellSocket

HEARTBEAT_SECONDS = 7.0
ANSWER_SECONDS = 10.0
"""With the heartbeat's interval, this stays under the 20 s in which silence must be noticed."""
# Once it has heartbeats, a connection is silent for longer only if nobody reads it, as in a sleep.
_LONGEST_SILENCE_SECONDS = 20.0
HOLD_SECONDS = 1.0
# A heartbeat, TCP, TLS and the handshake. Keys let go sooner are lost in the takeover.
_HOLD_ROUND_TRIPS = 6
# Programs compare sizes when they get round to the signal, so the detour must last a moment.
_REPAINT_SECONDS = 0.15
_STEP_SECONDS = 0.005
_LEAVING_STEPS = 80
_GRACE_STEPS = 20


@dataclass
class _Heartbeat:
    payload: bytes
    sent_at: float
    sent_at_monotonic: float
    mark: Mark
    input_bytes: int
    on_echo: Callable[[], None] | None


class Connection:
    """One WebSocket, from its handshake to its close. A link goes through many."""

    def __init__(
        self, socket: ShellSocket, outbox: Outbox, clock: Clock, dialled_at: float
    ) -> None:
        self._socket = socket
        self._outbox = outbox
        self._clock = clock
        self._pacer = Pacer(outbox.pace)
        if size := outbox.pace.receive_buffer_bytes:
            socket.limit_receive_buffer(size)
        self._controls: deque[bytes | Callable[[], None] | None] = deque()
        self._size: tuple[int, int] | None = None
        self._heartbeats: deque[_Heartbeat] = deque()
        self._serials = itertools.count()
        self._has_work = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._holds: set[object] = set()
        self._listening_since = clock.monotonic()
        self._waiting_for_room = False
        self._closing = False
        self.is_watched = False

        self.request_id = socket.request_id
        self.opened_at = self.busy_at = clock.now()
        self.heard_at = dialled_at
        self.round_trip: float | None = None
        self.fell_silent = False
        self.closed_by_us = False
        self.is_killing = False
        self.left = False
        """Closed for good, with no other to follow."""
        self.closed = asyncio.Event()
        self.had_output = asyncio.Event()
        self.output_bytes = 0

    @property
    def is_overdue(self) -> bool:
        """The service has been silent for longer than heartbeats allow."""
        return self.fell_silent or self._clock.now() - self.heard_at > HEARTBEAT_SECONDS + 1

    @property
    def alive_until(self) -> float:
        return self.heard_at if self.is_overdue else self._clock.now()

    async def run(
        self, handle: Callable[[frames.Event], None], room: Callable[[], Awaitable[None]]
    ) -> int:
        """Pass each event to `handle` until the connection ends, and give the close code."""
        self.run_beside(self._write())
        try:
            while not isinstance(event := await self._socket.receive(), int):
                if not isinstance(event, frames.CloseNotice):  # The VM may have stopped.
                    self._note_contact()
                if isinstance(event, frames.HeartbeatEcho):
                    self._take_echo(event.payload)
                elif event:
                    self.busy_at = self._clock.now()
                    if isinstance(event, frames.Output):
                        self.output_bytes += len(event.data)
                        self.had_output.set()
                    handle(event)
                if not self._closing:
                    self._waiting_for_room = True
                    await room()
                    self._waiting_for_room = False
                self._listening_since = self._clock.monotonic()
            if self.closed_by_us and event == NORMAL_CLOSE:
                self._outbox.acknowledge(self._outbox.sent_bytes)
            return event
        finally:
            self.closed.set()
            self._socket.abort()
            for task in self._tasks:
                task.cancel()

    def run_beside(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` for as long as this connection lasts. A fault in it ends the connection."""
        task = spawn(work, self.abort)
        self._tasks = [*(other for other in self._tasks if not other.done()), task]
        if self.closed.is_set():
            task.cancel()

    def hold_input(self) -> Callable[[], None]:
        """Keep input in the outbox until the returned function is called."""
        hold = object()
        self._holds.add(hold)

        def release() -> None:
            self._holds.discard(hold)
            self.flush()

        return release

    def hold_input_briefly(self, seconds: float = HOLD_SECONDS) -> Callable[[], None]:
        """Hold input for a short time, for work that matters less than a Ctrl+C getting through."""
        release = self.hold_input()

        async def release_in_time() -> None:
            await self._clock.sleep(seconds)
            await self._clock.sleep(_HOLD_ROUND_TRIPS * min(self.round_trip or 0, HOLD_SECONDS))
            release()

        self.run_beside(release_in_time())
        return release

    def flush(self) -> None:
        self._has_work.set()

    def resize(self, columns: int, rows: int) -> None:
        self._size = columns, rows
        self.flush()

    def force_repaint(self, size: Callable[[], tuple[int, int]]) -> None:
        """Resize one row away and back, the only way to make a remote program draw again."""
        release_input = self.hold_input_briefly()

        async def detour() -> None:
            columns, rows = size()
            self.resize(columns, rows - 1 if rows > 1 else 2)
            await self.fence(ANSWER_SECONDS)
            await self._clock.sleep(_REPAINT_SECONDS)
            self.resize(*size())
            release_input()

        self.run_beside(detour())

    def kill(self) -> None:
        self.is_killing = True
        self._controls.append(frames.KILL)
        self.flush()

    def heartbeat(self, on_echo: Callable[[], None] | None = None) -> None:
        """Send a heartbeat.

        `on_echo` runs in order with the events, so it marks a place in them.
        """
        self._controls.append(on_echo)
        self.flush()

    async def fence(self, seconds: float) -> bool:
        """Whether the service shows, in time, that it has everything sent so far.

        An echo that waited here through a sleep is not in time.
        """
        echoed = asyncio.Event()
        self.heartbeat(echoed.set)
        return await self._clock.wait(echoed, seconds) and not self.is_overdue

    def watch_for_silence(self) -> None:
        async def watch() -> None:
            while True:
                await self.check_alive(ANSWER_SECONDS)
                # All connections beat together, so that an idle computer is woken less often.
                past_the_beat = self._clock.monotonic() % HEARTBEAT_SECONDS
                await self._clock.sleep(HEARTBEAT_SECONDS - past_the_beat)

        if not self.is_watched:
            self.is_watched = True
            self.run_beside(watch())

    async def check_alive(self, seconds: float) -> None:
        """End the connection if the service says nothing for `seconds` after a heartbeat."""
        echoed = asyncio.Event()
        self.heartbeat(echoed.set)
        left = seconds
        while not await self._clock.wait(echoed, left):
            # If it was this process that stood still, the answer is waiting to be read.
            for _ in range(_GRACE_STEPS):
                await asyncio.sleep(_STEP_SECONDS)
            left = seconds - (self._clock.monotonic() - self._listening_since)
            if self._waiting_for_room:
                left = seconds
            elif left <= 0 and not echoed.is_set():
                self.fell_silent = True
                self.abort()
                return

    def leave(self, seconds: float) -> None:
        """Send the keys that still wait, and then close."""

        async def leave() -> None:
            for _ in range(_LEAVING_STEPS):
                if self._outbox:
                    await asyncio.sleep(_STEP_SECONDS)
            await self.close(seconds)

        self.left = True
        self.run_beside(leave())

    async def close(self, seconds: float) -> None:
        """Close without killing the shell, and read the output to its end."""
        self._closing = self.closed_by_us = True
        self.hold_input()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._socket.close()
                await self.closed.wait()
        self.abort()

    def abort(self) -> None:
        self._closing = True
        self._socket.abort()

    def _note_contact(self) -> None:
        """Count what was just read as contact, unless it may have waited here through a sleep.

        The VM may have stopped since, so only the echo of a new heartbeat can end such a silence.
        """
        now = self._clock.now()
        if now - self.heard_at <= _LONGEST_SILENCE_SECONDS:
            self.heard_at = now

    async def _write(self) -> None:
        # The service counts real seconds, whatever the clock says.
        real_time = asyncio.get_running_loop().time
        while await self._has_work.wait():
            while delay := self._pacer.delay(real_time()):
                await asyncio.sleep(delay)
            if message := self._next_message():
                self._pacer.note_sent(len(message), real_time())
                await self._socket.send(message)
            else:
                self._has_work.clear()

    def _next_message(self) -> bytes | None:
        if self._size and not self._pacer.window_is_full:
            size, self._size = self._size, None
            return frames.encode_resize(*size)
        if self._controls:
            control = self._controls.popleft()
            return control if isinstance(control, bytes) else self._new_heartbeat(control)
        if self._pacer.receipt_is_due:
            return self._new_heartbeat(None)
        # The end of a paste is a few bytes, and may be the last chance to send anything.
        has_room = not self._pacer.window_is_full or self._outbox.must_close_paste
        if self._outbox and not self._holds and has_room:
            self.busy_at = self._clock.now()
            return frames.encode_input(self._outbox.take())
        if self._outbox.awaits_receipt and not self._heartbeats:
            return self._new_heartbeat(None)
        return None

    def _new_heartbeat(self, on_echo: Callable[[], None] | None) -> bytes:
        payload = b"%d" % next(self._serials)
        mark, sent_bytes = self._pacer.ask_for_receipt(), self._outbox.sent_bytes
        now, monotonic = self._clock.now(), self._clock.monotonic()
        self._heartbeats.append(_Heartbeat(payload, now, monotonic, mark, sent_bytes, on_echo))
        return frames.encode_heartbeat(payload)

    def _take_echo(self, payload: bytes) -> None:
        sent = [heartbeat.payload for heartbeat in self._heartbeats]
        if not sent or (payload and payload not in sent):
            return
        for _ in range(sent.index(payload) + 1 if payload else 1):
            heartbeat = self._heartbeats.popleft()
            self.round_trip = self._clock.monotonic() - heartbeat.sent_at_monotonic
            self.heard_at = max(self.heard_at, heartbeat.sent_at)
            self._pacer.acknowledge(heartbeat.mark, asyncio.get_running_loop().time())
            self._outbox.acknowledge(heartbeat.input_bytes)
            if heartbeat.on_echo:
                heartbeat.on_echo()
        self.flush()
