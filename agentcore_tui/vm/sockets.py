"""Carrying a socket over a stream, which both ends do, and the VM's connecting and listening.

An address is a host and a port, or the path of a Unix socket and None.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import itertools
import os
import shutil
import socket
import struct
import tempfile
from pathlib import Path
from typing import Any, Protocol

from agentcore_tui.vm.streams import PIECE_BYTES, Stream
from agentcore_tui.vm.tasks import readable, together, write_all

LOOPBACK = "127.0.0.1"

_NO_IPV6 = errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT, errno.EADDRNOTAVAIL
_TRIES_FOR_ANY_PORT = 20
_PAUSE_SECONDS = 0.1


class Duplex(Protocol):
    """Bytes both ways. Each direction ends by itself."""

    async def read(self) -> bytes: ...

    async def write(self, data: bytes) -> None: ...

    def write_end(self) -> None: ...


async def join(one: Duplex, other: Duplex) -> None:
    """Pass bytes both ways until both have ended."""
    await together(pass_on(one, other), pass_on(other, one))


async def pass_on(source: Duplex, target: Duplex) -> None:
    while data := await source.read():
        await target.write(data)
    target.write_end()


class Socket:
    """A connected socket. Use it as `with`."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self._has_ended = False
        connected.setblocking(False)
        with contextlib.suppress(OSError):  # A Unix socket has no such option.
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self) -> Socket:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._has_ended:  # A clean close would pass a cut-off reply for a whole one.
            with contextlib.suppress(OSError):
                no_linger = struct.pack("ii", 1, 0)
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        self._socket.close()

    async def read(self) -> bytes:
        await asyncio.sleep(0)  # A sender that never pauses must not hold the loop.
        while True:
            try:
                return self._socket.recv(PIECE_BYTES)
            except BlockingIOError:
                await readable(self._socket.fileno())

    async def write(self, data: bytes) -> None:
        await write_all(self._socket.fileno(), data)

    def write_end(self) -> None:
        self._has_ended = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)


async def dial(host: str, port: int | None) -> Socket:
    """Connect to the first of a host's addresses that answers. Raises the first one's error."""
    loop, errors = asyncio.get_running_loop(), []
    for family, address in await _addresses(host, port):
        try:
            with contextlib.ExitStack() as on_failure:
                attempt = on_failure.enter_context(socket.socket(family))
                attempt.setblocking(False)
                await loop.sock_connect(attempt, address)
                on_failure.pop_all()
            return Socket(attempt)
        except OSError as error:
            errors.append(_plain(error))
    raise errors[0]


async def _addresses(host: str, port: int | None) -> list[tuple[int, Any]]:
    if port is None:
        return [(socket.AF_UNIX, host)]
    if host == "localhost":  # A server there may have either, and an image may lack /etc/hosts.
        return [(socket.AF_INET, (LOOPBACK, port)), (socket.AF_INET6, ("::1", port))]
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [(family, address) for family, _, _, _, address in found]


def bind(host: str, port: int) -> list[socket.socket]:
    """Listen at a port, where 0 is any. `localhost` and `*` stand for IPv4 and IPv6 alike.

    A port that is taken on either is refused, or one name would lead to two programs.
    """
    hosts = {"localhost": [LOOPBACK, "::1"], "*": ["0.0.0.0", "::"]}.get(host, [host])
    tries = 1 if port else _TRIES_FOR_ANY_PORT
    while True:
        try:
            return _bind_each(hosts, port)
        except OSError as error:
            tries -= 1
            if not tries or error.errno != errno.EADDRINUSE:
                raise _plain(error) from None


def _bind_each(hosts: list[str], port: int) -> list[socket.socket]:
    listeners: list[socket.socket] = []
    for host in hosts:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listeners.append(socket.create_server((host, port), family=family))
        except OSError as error:
            if listeners and error.errno in _NO_IPV6:
                break
            for listener in listeners:
                listener.close()
            raise
        port = listeners[0].getsockname()[1]
    return listeners


def _plain(error: OSError) -> OSError:
    """Return the error with the system's own words, to which Python adds the address."""
    number = error.errno or 0
    return OSError(number, os.strerror(number)) if number > 0 else error


async def accepted(listener: socket.socket) -> Socket:
    listener.setblocking(False)
    while True:
        await readable(listener.fileno())
        try:
            return Socket(listener.accept()[0])
        except OSError:  # The client has gone, or there is no descriptor to spare just now.
            await asyncio.sleep(_PAUSE_SECONDS)


# The VM's services.


async def connect(stream: Stream, host: str, port: int | None) -> None:
    """Connect, say so in a message, and then carry the connection."""
    with await dial(host, port) as connection:
        await stream.send(True)
        await join(stream, connection)


class Listeners:
    """A listener tells of each connection by a number, for which the client opens a stream."""

    def __init__(self) -> None:
        self._waiting: dict[int, Socket] = {}
        self._numbers = itertools.count()

    async def listen(self, stream: Stream, host: str, port: int | None) -> None:
        """The first message is the port or the path. An empty path asks for a private one."""
        with contextlib.ExitStack() as stack:
            if port is None:
                listeners = [_bind_path(host, stack)]
            else:
                listeners = [stack.enter_context(each) for each in bind(host, port)]
            address = listeners[0].getsockname()
            await stream.send(address if port is None else address[1])
            await together(*(self._announce(stream, listener) for listener in listeners))

    async def accept(self, stream: Stream, number: int, is_wanted: bool) -> None:
        with self._waiting.pop(number) as connection:
            if is_wanted:
                await join(stream, connection)

    async def _announce(self, stream: Stream, listener: socket.socket) -> None:
        while True:
            number = next(self._numbers)
            self._waiting[number] = await accepted(listener)
            await stream.send(number)


def _bind_path(path: str, stack: contextlib.ExitStack) -> socket.socket:
    if not path:
        folder = tempfile.mkdtemp(prefix="ssh-")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        path = f"{folder}/agent"
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(path)
    stack.callback(Path(path).unlink, missing_ok=True)
    Path(path).chmod(0o600)  # Nobody can connect until it listens.
    listener.listen()
    return listener
