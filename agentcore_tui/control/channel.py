"""One conversation on a control socket.

Messages are pickled. That is safe, since only the user can reach the socket's folder, and right,
since the greeting shows that both ends run the same code.
"""

import asyncio
import os
import pickle
import sys
import zlib
from pathlib import Path
from typing import TypeVar

import agentcore_tui
from agentcore_tui.control.messages import Moved, Refusal, Working
from agentcore_tui.model import UserError
from agentcore_tui.roster.presence import socket_path

T = TypeVar("T")

_GREETING_SECONDS = 3.0
_SILENCE_SECONDS = 10.0
_LENGTH_BYTES = 4


def _greeting() -> bytes:
    """A version number does not change with every commit, and the classes that are sent may."""
    root = Path(agentcore_tui.__file__).parent
    files = [
        f"{folder}/{name}"
        for package in ("control", "protocol", "shell", "terminal")
        for folder, _, names in os.walk(root / package)
        for name in names
        if name.endswith(".py")
    ]
    sizes = sorted(map(os.path.getsize, [f"{root}/model.py", *files]))
    build = zlib.crc32(repr((sizes, sys.version_info[:2])).encode())
    return f"agentcore-tui {agentcore_tui.__version__} {build:08x}\n".encode()


# Now, since an upgrade may replace the files under a process that runs for hours.
GREETING = _greeting()


class HolderError(UserError):
    """The other instance cannot be talked to."""


class HolderGoneError(HolderError):
    def __init__(self) -> None:
        super().__init__("The agentcore-tui that held the shell has ended.")


class MovedError(Exception):
    pass


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def to(cls, instance: str) -> "Channel":
        path = socket_path(instance)
        try:
            if path.parent.lstat().st_uid != os.getuid():
                raise HolderGoneError
            async with asyncio.timeout(_GREETING_SECONDS):
                channel = cls(*await asyncio.open_unix_connection(path))
                try:
                    channel._check(await channel._reader.readline())
                except BaseException:
                    channel.close()
                    raise
        except TimeoutError:
            raise _hung() from None
        except OSError:
            raise HolderGoneError from None
        return channel

    def _check(self, greeting: bytes) -> None:
        if not greeting:
            raise HolderGoneError
        if greeting != GREETING:
            raise HolderError("The shell is held by another version of agentcore-tui.")

    @property
    def is_closed(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    def send(self, message: object) -> None:
        if not self._writer.is_closing():
            data = pickle.dumps(message)
            self._writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def drained(self) -> None:
        try:
            await self._writer.drain()
        except OSError:
            self.close()

    async def receive(self, patience: float | None = _SILENCE_SECONDS) -> object:
        """Raises UserError for a refusal, and MovedError if the shell is elsewhere now."""
        while isinstance(message := await self._next(patience), Working):
            pass
        if isinstance(message, Refusal):
            raise UserError(message.text)
        if isinstance(message, Moved):
            raise MovedError
        return message

    async def ask(self, request: object, reply: type[T]) -> T:
        self.send(request)
        message = await self.receive()
        assert isinstance(message, reply)
        return message

    def close(self) -> None:
        self._writer.close()

    async def _next(self, patience: float | None) -> object:
        try:
            try:
                async with asyncio.timeout(patience):
                    length = await self._reader.readexactly(_LENGTH_BYTES)
            except TimeoutError:
                # If it was this process that stood still, the message is waiting to be read.
                async with asyncio.timeout(1):
                    length = await self._reader.readexactly(_LENGTH_BYTES)
            async with asyncio.timeout(patience):
                return pickle.loads(await self._reader.readexactly(int.from_bytes(length)))
        except TimeoutError:
            raise _hung() from None
        except (OSError, asyncio.IncompleteReadError):
            raise HolderGoneError from None


def _hung() -> HolderError:
    return HolderError("The agentcore-tui that holds the shell does not answer.")
