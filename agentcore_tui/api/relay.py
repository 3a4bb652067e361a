"""Relaying this process's terminal to the server, which draws on it."""

import contextlib
import errno
import os
import select
import signal
import socket
import termios
import time
import tty
from collections.abc import Callable
from typing import Any

from agentcore_tui.api.waiting import Waiter
from agentcore_tui.control import requests

_INPUT, _OUTPUT = 0, 1
_READ_BYTES = 64 * 1024
_LAST_WRITE_SECONDS = 0.3
_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_SIGNALS = *_ENDING_SIGNALS, signal.SIGWINCH, signal.SIGCONT


def terminal_size() -> tuple[int, int]:
    try:
        columns, rows = os.get_terminal_size(_OUTPUT)
    except OSError:
        columns = rows = 0
    return columns or 80, rows or 24


class Relay(Waiter):
    """Passes on keys and sizes, and writes what is to be drawn, while it waits for the server.

    It reads the server only while the terminal keeps up, and keys flow even when that has stalled.
    """

    def __init__(
        self, send: Callable[[requests.FollowUp], None], cancel: Callable[[], None]
    ) -> None:
        self.undo = b""
        """What puts the terminal's modes back if the server does not."""
        self.ended_by: int | None = None
        """The signal that asked this process to end."""
        self._send = send
        self._cancel = cancel
        self._backlog = bytearray()
        self._settings: list[Any] | None = None
        self._is_reading = False
        self._sent_bytes = 0
        self._recent_input = bytearray()
        """What was sent while the server's word to stop may have been waiting, unread."""
        self._input_for_next_server = b""
        self._receipts_owed = 0
        self._signals = -1
        self._restoring = contextlib.ExitStack()

    def enter(self) -> None:
        """Make the terminal raw. After a restart of the server it is so already."""
        if self._settings is None:
            self._catch_signals()
            self._settings = termios.tcgetattr(_INPUT)
            self._make_raw()
        self._is_reading = True
        self._send(requests.Resize(*terminal_size()))
        left_over, self._input_for_next_server = self._input_for_next_server, b""
        self._sent_bytes = 0
        if left_over:
            self._send_input(left_over)

    def stop_reading(self) -> None:
        self._is_reading = False
        # The server takes receipts in order, and is waiting for this one.
        for _ in range(self._receipts_owed + 1):
            self._send(requests.Seen())
        self._receipts_owed = 0

    def keep_input_after(self, taken: int) -> None:
        """Keep what the server did not take, for the one that comes after it."""
        if untaken := self._sent_bytes - taken:
            self._input_for_next_server = bytes(self._recent_input[-untaken:])

    def draw(self, data: bytes, *, wants_receipt: bool) -> None:
        self._backlog += data
        self._receipts_owed += wants_receipt
        self._flush()

    def leave(self) -> None:
        """Give the terminal back as it was, whatever has happened."""
        settings, self._settings, self._is_reading = self._settings, None, False
        if settings is None:
            return
        self._backlog += self.undo
        while self._backlog and select.select([], [_OUTPUT], [], _LAST_WRITE_SECONDS)[1]:
            self._flush()
        self._backlog.clear()
        with contextlib.suppress(OSError, termios.error):  # The terminal may have closed.
            os.set_blocking(_OUTPUT, True)
            termios.tcflush(_INPUT, termios.TCIFLUSH)
            termios.tcsetattr(_INPUT, termios.TCSANOW, settings)

    def close(self) -> None:
        self.leave()
        self._restoring.close()

    async def readable(self, connection: socket.socket, seconds: float) -> bool:
        if self._settings is None:
            return await super().readable(connection, seconds)
        ends_at = time.monotonic() + seconds
        while True:
            is_behind = bool(self._backlog) and self.ended_by is None
            sources = [self._signals]
            if self._is_reading:
                sources.append(_INPUT)
            if not is_behind:
                sources.append(connection.fileno())
            wait = None if is_behind else max(ends_at - time.monotonic(), 0)
            ready, has_room, _ = select.select(sources, [_OUTPUT] if is_behind else [], [], wait)
            if self._is_reading and not is_behind and connection.fileno() not in ready:
                self._recent_input.clear()
            if self._signals in ready:
                self._take_signals()
            elif _INPUT in ready:
                self._read()
            if has_room:
                self._flush()
            if connection.fileno() in ready:
                return True
            if not (ready or has_room):
                return False

    def _catch_signals(self) -> None:
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        for descriptor in (self._signals, wakeup):
            self._restoring.callback(os.close, descriptor)
        self._restoring.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(wakeup))
        for number in _SIGNALS:
            self._restoring.callback(signal.signal, number, signal.signal(number, lambda *_: None))

    def _take_signals(self) -> None:
        for number in os.read(self._signals, _READ_BYTES):
            if number in _ENDING_SIGNALS:
                self._end(number)
            elif number == signal.SIGWINCH:
                self._send(requests.Resize(*terminal_size()))
            elif number == signal.SIGCONT:
                self._resume()

    def _end(self, number: int) -> None:
        self.ended_by, self._is_reading = self.ended_by or number, False
        self._cancel()

    def _make_raw(self) -> None:
        tty.setraw(_INPUT, termios.TCSANOW)
        os.set_blocking(_OUTPUT, False)

    def _resume(self) -> None:
        try:
            self._make_raw()  # After `bg`, this stops the process again until `fg`.
        except termios.error as error:
            # The SIGCONT of that `fg` interrupts it, and leads here again.
            if error.args[0] != errno.EINTR:
                self._end(signal.SIGHUP)
        else:
            self._send(requests.Resize(*terminal_size(), was_stopped=True))

    def _read(self) -> None:
        if _is_in_background():
            # A read would stop us too, but would then wait for a key after `fg`.
            os.kill(os.getpid(), signal.SIGTTIN)
            return
        try:
            data = os.read(_INPUT, _READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._send_input(data)
        else:
            self._end(signal.SIGHUP)

    def _send_input(self, data: bytes) -> None:
        self._sent_bytes += len(data)
        self._recent_input += data
        self._send(requests.Input(data))

    def _flush(self) -> None:
        # Keys that wait now were typed ahead. Those that come after the write may be an answer.
        while self._receipts_owed and self._is_reading and select.select([_INPUT], [], [], 0)[0]:
            self._read()
        self._write()
        while self._receipts_owed and not self._backlog:
            self._receipts_owed -= 1
            self._send(requests.Seen())

    def _write(self) -> None:
        try:
            del self._backlog[: os.write(_OUTPUT, self._backlog)]
        except BlockingIOError:
            pass
        except OSError:
            self._backlog.clear()


def _is_in_background() -> bool:
    try:
        return os.tcgetpgrp(_INPUT) not in (os.getpgrp(), 0)
    except OSError:
        return False
