"""The server's lock and its socket."""

import asyncio
import contextlib
import fcntl
import os
import socket
from collections.abc import Callable
from pathlib import Path

from agentcore_tui.control.places import ServerFiles, open_lock
from agentcore_tui.errors import ServerError

_WAITING_CLIENTS = 512
_LOCK_TRIES = 200
_LOOK_SECONDS = 0.005

Accept = Callable[[asyncio.StreamReader, asyncio.StreamWriter], None]


class Listener:
    """The server's socket, which only its owner can reach, and its lock."""

    def __init__(self, files: ServerFiles, accept: Accept) -> None:
        self._files = files
        self._socket_file = Path(files.socket)
        self._accept = accept
        self._lock: int | None = None
        self._server: asyncio.Server | None = None
        self._socket_id: tuple[int, int] | None = None

    async def lock(self) -> None:
        """Become the one server of the folder."""
        lock = open_lock(self._files.lock)
        for _ in range(_LOCK_TRIES):  # A client that looks whether we run holds it for a moment.
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await asyncio.sleep(_LOOK_SECONDS)
        else:
            os.close(lock)
            raise ServerError("Another server is running for this state folder.")
        self.unlock()
        self._lock = lock
        os.ftruncate(lock, 0)
        with contextlib.suppress(OSError):  # A full disk must not stand in the way of a stop.
            os.write(lock, f"{os.getpid()}\n".encode())

    def unlock(self) -> None:
        if self._lock is not None:
            with contextlib.suppress(OSError):
                os.ftruncate(self._lock, 0)
            os.close(self._lock)
            self._lock = None

    async def listen(self) -> None:
        self.stop_listening()
        path, listener = self._socket_file, socket.socket(socket.AF_UNIX)
        try:
            path.unlink(missing_ok=True)
            with self._files.socket_address() as address:
                listener.bind(address)
            path.chmod(0o600)  # Nobody can connect until it listens.
        except OSError as error:
            listener.close()
            raise ServerError(
                f"Cannot make the server's socket at {path}: {error.strerror}. Set XDG_STATE_HOME "
                "to a folder on a local disk."
            ) from None
        self._socket_id = _identity(path)
        self._server = await asyncio.start_unix_server(
            self._accept, sock=listener, backlog=_WAITING_CLIENTS
        )

    def stop_listening(self) -> None:
        if self._server:
            if self._has_socket_file:
                self._socket_file.unlink(missing_ok=True)
            self._server.close()
            self._server = None

    @property
    def needs_mending(self) -> bool:
        return bool(self._server) and not (self._has_lock_file and self._has_socket_file)

    async def mend(self) -> None:
        """Raises OSError if the folder is gone, and ServerError if another server has it now."""
        if not self._has_lock_file:
            await self.lock()
        if not self._has_socket_file:
            await self.listen()

    @property
    def _has_lock_file(self) -> bool:
        ours = None if self._lock is None else os.fstat(self._lock)
        return ours is not None and _identity(Path(self._files.lock)) == (ours.st_dev, ours.st_ino)

    @property
    def _has_socket_file(self) -> bool:
        return _identity(self._socket_file) == self._socket_id


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
