"""Many streams over one pipe, each with flow control of its own. Both ends run this.

Only this computer opens a stream, so the VM can start nothing here.
"""

from __future__ import annotations

import asyncio
import json
import struct
import zlib
from collections import deque
from typing import Any, Callable

from agentcore_tui.vm.pipe import Pipe

OPEN, NOTE, CANCEL, DATA, ERRORS, END, CREDIT, CLOSE = range(8)
WINDOW = 4 * 2**20
"""What a stream may have on its way. One that is not read stops at this, and holds up no other."""
PIECE_BYTES = 64 * 1024

_COMPRESSED = 0x80
_HEADER = struct.Struct("!BII")
_LENGTHS = struct.Struct("!II")
_LONGEST_PACKET = 2**20
_LONGEST_MESSAGE = 256 * 2**20
# Keys and requests are this small, and do not queue behind a copy.
_SMALL_BYTES = 1024
# What each piece costs besides its bytes, so that a window also bounds their number.
_PIECE_COST = 64
_SAMPLE_BYTES = 2048
_MOST_EARLY_NOTES = 16


class Stream:
    """Raises OSError for what went wrong at the other end, and whatever `fail` was given."""

    def __init__(self, streams: Streams, number: int) -> None:
        self.number = number
        self.is_closed = self.has_received = False
        self._streams = streams
        self._inbox: deque[tuple[int, bytes]] = deque()
        self._notes: deque[Any] = deque(maxlen=_MOST_EARLY_NOTES)
        self._on_note: Callable[[Any], object] = self._notes.append
        self._credit = self._room = WINDOW
        self._owed = 0
        self._has_ended = False
        self._result: Any = None
        self._error: Exception | None = None
        self._news = asyncio.Event()

    # Sending.

    async def write(self, data: bytes, kind: int = DATA) -> None:
        for start in range(0, len(data), PIECE_BYTES):
            piece = data[start : start + PIECE_BYTES]
            await self._until(lambda: self._credit >= PIECE_BYTES + _PIECE_COST)
            if self.is_closed:
                raise self._error or BrokenPipeError()
            self._credit -= len(piece) + _PIECE_COST
            await self._streams.put_in_turn(kind, self.number, piece)

    def write_end(self) -> None:
        self._streams.put(END, self.number)

    async def send(self, value: Any, data: bytes = b"") -> None:
        """Write a message: a value as JSON, and some bytes."""
        head = json.dumps(value, separators=(",", ":")).encode()
        await self.write(b"".join([_LENGTHS.pack(len(head), len(data)), head, data]))

    def note(self, value: Any) -> None:
        """Say something that must not wait behind the stream's bytes."""
        self._streams.put(NOTE, self.number, json.dumps(value).encode())

    def cancel(self) -> None:
        """Ask the VM to tidy up and close the stream."""
        if not self.is_closed:
            self._streams.put(CANCEL, self.number)

    # Receiving.

    async def next_piece(self) -> tuple[int, bytes]:
        """Return a kind and some bytes, or at the end no bytes."""
        await self._until(lambda: bool(self._inbox) or self._has_ended)
        if not self._inbox:
            if self._has_ended:
                return END, b""
            raise self._error or ConnectionResetError()
        kind, piece = self._inbox.popleft()
        self._owed += len(piece) + _PIECE_COST
        if self._owed >= WINDOW // 8:
            self._streams.put(CREDIT, self.number, b"%d" % self._owed)
            self._room, self._owed = self._room + self._owed, 0
        return kind, piece

    async def read(self) -> bytes:
        return (await self.next_piece())[1]

    async def receive(self) -> tuple[Any, bytes] | None:
        """Return the next message, or None at the end. Each begins a piece, and ends one."""
        if not (first := await self.read()):
            return None
        head_length, data_length = _LENGTHS.unpack(first[: _LENGTHS.size].ljust(8, b"\xff"))
        if head_length + data_length > _LONGEST_MESSAGE:
            raise ValueError("A message is too long.")
        message = bytearray(first[_LENGTHS.size :])
        while len(message) < head_length + data_length:
            if not (piece := await self.read()):
                raise ValueError("A message was cut short.")
            message += piece
        return json.loads(message[:head_length]), bytes(memoryview(message)[head_length:])

    def listen_to_notes(self, on_note: Callable[[Any], object]) -> None:
        self._on_note = on_note
        while self._notes:
            on_note(self._notes.popleft())

    async def result(self) -> Any:
        """Wait until the VM has closed the stream, and return what its work came to."""
        await self._until(lambda: False)
        if self._error:
            raise self._error
        return self._result

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (condition() or self.is_closed):
            self._news.clear()
            await self._news.wait()

    # What `Streams` calls.

    def take(self, kind: int, payload: bytes) -> None:
        if kind in (DATA, ERRORS) and payload:
            self._room -= len(payload) + _PIECE_COST
            if self._room < 0:
                raise ValueError("More came than was asked for.")
            self._inbox.append((kind, payload))
            self.has_received = True
        elif kind == CREDIT:
            self._credit += int(payload)
        elif kind == END:
            self._has_ended = True
        elif kind == NOTE and len(payload) <= _SMALL_BYTES:
            self._on_note(json.loads(payload))
        elif kind == CLOSE:
            self._result, number, reason = json.loads(payload)
            self.close(None if reason is None else OSError(int(number), str(reason)))
        self._news.set()

    def close(self, error: Exception | None) -> None:
        self.is_closed, self._error = True, error
        self._streams.open.pop(self.number, None)
        self._news.set()


class Streams:
    """The VM's end is a subclass, which also takes requests."""

    def __init__(self, pipe: Pipe, flush: Callable[[], object]) -> None:
        """`flush` is called when the pipe has something new to send."""
        self.greeting = Stream(self, 0)
        self.open = {0: self.greeting}
        self._pipe = pipe
        self._flush = flush
        self._opened = 0
        self._unparsed = bytearray()
        self._turn = asyncio.Lock()
        self._has_room = asyncio.Event()
        self._error: Exception | None = None

    def start(self, service: str, *arguments: Any) -> Stream:
        """Ask the VM for one of its services. Bytes may be written at once."""
        if self._error:
            raise self._error
        self._opened += 1
        stream = self.open[self._opened] = Stream(self, self._opened)
        self.put(OPEN, stream.number, json.dumps([service, arguments]).encode())
        return stream

    def fail(self, error: Exception) -> None:
        self._error = self._error or error
        for stream in list(self.open.values()):
            stream.close(self._error)
        self._has_room.set()

    def put(self, kind: int, number: int, payload: bytes = b"") -> None:
        if not self._error:
            self._pipe.write(_HEADER.pack(kind, number, len(payload)) + payload)
            self._flush()

    async def put_in_turn(self, kind: int, number: int, piece: bytes) -> None:
        if len(piece) <= _SMALL_BYTES:
            self.put(kind, number, piece)
            return
        async with self._turn:
            await asyncio.sleep(0)  # Compressing takes a while, and may never fill the pipe.
            if packed := _compressed(piece):
                kind, piece = kind | _COMPRESSED, packed
            while not (self._pipe.has_room or self._error):
                self._has_room.clear()
                await self._has_room.wait()
            self.put(kind, number, piece)

    @property
    def is_filling(self) -> bool:
        """Whether a writer is just about to add to the pipe."""
        return self._turn.locked() and self._pipe.has_room

    def note_room(self) -> None:
        """Let writers go on, since the pipe has sent something."""
        if self._pipe.has_room:
            self._has_room.set()

    def feed(self, received: bytes) -> None:
        """Take what came through the pipe, without waiting. Nonsense raises one of `NONSENSE`."""
        unparsed = self._unparsed
        unparsed += received
        while len(unparsed) >= _HEADER.size:
            kind, number, length = _HEADER.unpack_from(unparsed)
            if length > _LONGEST_PACKET:
                raise ValueError("A packet is too long.")
            if len(unparsed) < (end := _HEADER.size + length):
                return
            payload = bytes(unparsed[_HEADER.size : end])
            del unparsed[:end]
            if kind & _COMPRESSED:
                payload = zlib.decompressobj().decompress(payload, PIECE_BYTES)
            self.take(kind & ~_COMPRESSED, number, payload)

    def take(self, kind: int, number: int, payload: bytes) -> None:
        if kind in (OPEN, CANCEL):
            raise ValueError("The VM may ask for nothing.")
        if stream := self.open.get(number):
            stream.take(kind, payload)


NONSENSE = (ValueError, TypeError, LookupError, OverflowError, RecursionError, zlib.error)
"""What reading the VM's words raises, if they are not what was expected."""


def _compressed(piece: bytes) -> bytes | None:
    """Compress a piece, unless samples from across it show that there is little to gain."""
    third, size = len(piece) // 3, _SAMPLE_BYTES // 2
    sample = piece[third : third + size] + piece[2 * third : 2 * third + size]
    if len(zlib.compress(sample, 1)) > len(sample) * 0.9:
        return None
    return zlib.compress(piece, 1)
