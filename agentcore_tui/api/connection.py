"""One socket to the server, read a message at a time."""

import contextlib
import socket
import threading
import time

from agentcore_tui.api.waiting import Waiter
from agentcore_tui.control.wire import Decoder, Message
from agentcore_tui.errors import TimedOutError

_READ_BYTES = 256 * 1024
# Longer than the server's pause between signs of life, so that an idle client wakes only for those.
_LOOK_SECONDS = 5.0
# Looks are counted, and not the time, since this process may be the one that stood still.
_MOST_SILENT_LOOKS = 2


class ConnectionLostError(Exception):
    pass


class SilenceError(Exception):
    pass


class Connection:
    def __init__(self, connection: socket.socket, waiter: Waiter) -> None:
        self._socket = connection
        self._waiter = waiter
        self._decoder = Decoder()
        self._sending = threading.Lock()

    def send(self, data: bytes) -> None:
        """Send from any thread. If the server has gone, the next `receive` says so."""
        with self._sending, contextlib.suppress(OSError):
            self._socket.sendall(data)

    async def receive(self, deadline: float | None = None) -> Message:
        """Return the next message. `deadline` is by the monotonic clock."""
        silent_looks = 0
        while (message := self._decoder.take()) is None:
            seconds = _LOOK_SECONDS if deadline is None else deadline - time.monotonic()
            if seconds <= 0:
                raise TimedOutError("The time is up.")
            if await self._waiter.readable(self._socket, min(seconds, _LOOK_SECONDS)):
                self._decoder.feed(self._read())
                silent_looks = 0
            elif (silent_looks := silent_looks + 1) >= _MOST_SILENT_LOOKS:
                raise SilenceError
        return message

    def _read(self) -> bytes:
        with contextlib.suppress(OSError):
            if data := self._socket.recv(_READ_BYTES):
                return data
        raise ConnectionLostError

    def close(self) -> None:
        self._socket.close()
