"""Many TCP connections over one byte stream. Both ends run this same code.

The VM's copy is sent as text, so it imports nothing of ours and keeps to Python 3.7.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import socket
import struct
import sys
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

# The number in a header is a length for DATA, bytes for CREDIT, a port for OPEN, and an errno for
# REFUSED. SENT never leaves its own end.
READY, OPEN, REFUSED, DATA, CREDIT, END, RESET, SENT = range(8)
_HEADER = struct.Struct("!BII")
# What a connection may have on its way. One that is not read stops at this, and holds up no other.
WINDOW = 2 * 2**20
_READ_BYTES = 64 * 1024


class _Connection:
    def __init__(self, port: int) -> None:
        self.port = port
        self.inbox: asyncio.Queue[tuple[int, bytes]] = asyncio.Queue()
        self.credit = self.room = WINDOW
        self.has_credit = asyncio.Event()


class Relay:
    def __init__(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        self._write = write
        self._connections: dict[int, _Connection] = {}
        self._numbers = itertools.count()
        self._tasks: set[asyncio.Task[None]] = set()
        self._unparsed = bytearray()
        self.is_ready = False

    async def send(self, kind: int, number: int = 0, value: int = 0, data: bytes = b"") -> None:
        await self._write(_HEADER.pack(kind, number, value) + data)

    def accept(self, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Carry a connection to `port` at the other end."""
        number = next(self._numbers)
        self._connections[number] = _Connection(port)
        self._start(self._carry(number, reader, writer, opens=True))

    def feed(self, received: bytes) -> None:
        """Take frames without waiting, so that no connection stalls the rest.

        May raise ValueError.
        """
        unparsed = self._unparsed
        unparsed += received
        while len(unparsed) >= _HEADER.size:
            kind, number, value = _HEADER.unpack_from(unparsed)
            end = _HEADER.size + (value if kind == DATA else 0)
            if kind >= SENT or end > _HEADER.size + _READ_BYTES:
                raise ValueError(kind)
            if len(unparsed) < end:
                return
            data = bytes(unparsed[_HEADER.size : end])
            del unparsed[:end]
            self._take(kind, number, value, data)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def asked_to_open(self, number: int, port: int) -> None:
        """Open a port, at the VM's end only: the VM must not reach this computer's ports."""
        raise ValueError(port)

    def refused(self, port: int, error_number: int) -> None:
        """The other end could not connect."""

    def _take(self, kind: int, number: int, value: int, data: bytes) -> None:
        connection = self._connections.get(number)
        if kind == READY:
            self.is_ready = True
        elif kind == OPEN:
            self.asked_to_open(number, value)
        elif connection and kind == CREDIT:
            connection.credit += value
            connection.has_credit.set()
        elif connection:
            connection.room -= len(data) or 1
            if connection.room < -2:
                raise ValueError(number)
            if kind == REFUSED:
                self.refused(connection.port, value)
            connection.inbox.put_nowait((kind, data))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled():
                task.exception()  # The stream has broken, which its reader reports.

        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(finish)

    async def _carry(
        self, number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, opens: bool
    ) -> None:
        connection, sending, is_whole = self._connections[number], None, False
        try:
            if opens:
                await self.send(OPEN, number, connection.port)
            sending = asyncio.ensure_future(self._send_from(number, connection, reader))
            is_whole = await self._deliver(number, connection, writer)
        except OSError:
            await self.send(RESET, number)
        finally:
            del self._connections[number]
            if sending and not sending.cancel():
                sending.exception()
            if not is_whole:
                _reset(writer)  # A clean close would pass a cut-off reply for a whole one.
            writer.close()

    async def _send_from(
        self, number: int, connection: _Connection, reader: asyncio.StreamReader
    ) -> None:
        try:
            while True:
                while not connection.credit:
                    connection.has_credit.clear()
                    await connection.has_credit.wait()
                data = await reader.read(min(connection.credit, _READ_BYTES))
                if not data:
                    break
                connection.credit -= len(data)
                await self.send(DATA, number, len(data), data)
        except OSError:
            await self.send(RESET, number)
            connection.inbox.put_nowait((RESET, b""))
        else:
            await self.send(END, number)
            connection.inbox.put_nowait((SENT, b""))

    async def _deliver(
        self, number: int, connection: _Connection, writer: asyncio.StreamWriter
    ) -> bool:
        """Deliver until both directions end, and say whether the other end sent all that it had."""
        ended: set[int] = set()
        owed = 0
        while len(ended) < 2:
            kind, data = await connection.inbox.get()
            if kind == DATA:
                writer.write(data)
                await writer.drain()
                owed += len(data)
                if owed >= WINDOW // 8:
                    connection.room += owed
                    await self.send(CREDIT, number, owed)
                    owed = 0
            elif kind in (END, SENT):
                ended.add(kind)
                if kind == END:
                    writer.write_eof()
            else:
                break
        return END in ended


class _VmRelay(Relay):
    def asked_to_open(self, number: int, port: int) -> None:
        self._connections[number] = _Connection(port)
        self._start(self._connect(number, port))

    async def _connect(self, number: int, port: int) -> None:
        errors = []
        for host in ("127.0.0.1", "::1"):  # A server on `localhost` may have either.
            try:
                reader, writer = await asyncio.open_connection(host, port)
            except OSError as error:
                errors.append(error.errno or 0)
            else:
                await self._carry(number, reader, writer, opens=False)
                return
        del self._connections[number]
        await self.send(REFUSED, number, errors[0])


def _reset(writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
    writer.transport.abort()


async def _serve() -> None:
    loop, reader, turn = asyncio.get_running_loop(), asyncio.StreamReader(), asyncio.Lock()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    output = os.fdopen(1, "wb")

    def write_out(data: bytes) -> None:
        output.write(data)
        output.flush()

    async def write(data: bytes) -> None:
        async with turn:
            await loop.run_in_executor(None, write_out, data)

    relay = _VmRelay(write)
    await relay.send(READY)
    while not reader.at_eof():
        relay.feed(await reader.read(_READ_BYTES))


if __name__ == "__main__":
    asyncio.run(_serve())
