"""Raw, non-blocking access to the terminal, on the event loop."""

import asyncio
import contextlib
import errno
import os
import select
import signal
import termios
import tty
from collections.abc import Callable
from typing import Any, NamedTuple

_INPUT, _OUTPUT = 0, 1
_READ_BYTES = 64 * 1024
_LAST_WRITE_SECONDS = 0.3


def terminal_size() -> tuple[int, int]:
    try:
        columns, rows = os.get_terminal_size(_OUTPUT)
    except OSError:
        columns = rows = 0
    return columns or 80, rows or 24


class TtyHandlers(NamedTuple):
    on_input: Callable[[bytes], None]
    on_resize: Callable[[], None]
    on_hangup: Callable[[], None]
    on_resume: Callable[[], None]
    """Follows a stop, during which others may have done anything to the screen."""


class Tty:
    """The user's terminal.

    Writes never block, so a stalled one cannot stall the shells' sockets.
    """

    def __init__(self, handlers: TtyHandlers) -> None:
        self._handlers = handlers
        self._on_seen: Callable[[], None] | None = None
        self._loop = asyncio.get_running_loop()
        self._backlog = bytearray()
        self._settings: list[Any] | None = None
        self.drained = asyncio.Event()
        self.drained.set()

    @property
    def size(self) -> tuple[int, int]:
        return terminal_size()

    def start(self) -> None:
        self._settings = self._settings or termios.tcgetattr(_INPUT)
        tty.setraw(_INPUT, termios.TCSANOW)
        os.set_blocking(_OUTPUT, False)
        self._loop.add_reader(_INPUT, self._read)
        self._loop.add_signal_handler(signal.SIGCONT, self._resume)
        self._loop.add_signal_handler(signal.SIGWINCH, self._handlers.on_resize)

    def _resume(self) -> None:
        try:
            self.start()  # After `bg`, this stops the process again until `fg`.
        except termios.error as error:
            # The SIGCONT of that `fg` interrupts it, and leads here again.
            if error.args[0] != errno.EINTR:
                self._hang_up()
        else:
            self._handlers.on_resume()

    def _hang_up(self) -> None:
        self.stop_reading()
        self._handlers.on_hangup()

    def stop_reading(self) -> None:
        self._loop.remove_signal_handler(signal.SIGCONT)
        self._loop.remove_signal_handler(signal.SIGWINCH)
        self._loop.remove_reader(_INPUT)

    def restore(self) -> None:
        self.stop_reading()
        while self._backlog and select.select([], [_OUTPUT], [], _LAST_WRITE_SECONDS)[1]:
            self._flush()
        self._loop.remove_writer(_OUTPUT)
        settings, self._settings = self._settings, None
        if settings:
            with contextlib.suppress(OSError, termios.error):  # The terminal may have closed.
                os.set_blocking(_OUTPUT, True)
                termios.tcflush(_INPUT, termios.TCIFLUSH)
                termios.tcsetattr(_INPUT, termios.TCSANOW, settings)

    def write(self, data: bytes, on_seen: Callable[[], None] | None = None) -> None:
        """Queue `data`. `on_seen` is called once it is out and all earlier typing has been read."""
        self._on_seen = on_seen or self._on_seen
        self._backlog += data
        if self.drained.is_set():
            self._flush()

    def _flush(self) -> None:
        # Before the write, or a quick answer to it would count as typed ahead.
        is_caught_up = self._on_seen and not _has_input()
        try:
            del self._backlog[: os.write(_OUTPUT, self._backlog)]
        except BlockingIOError:
            pass
        except OSError:
            self._backlog.clear()
        if self._backlog and self.drained.is_set():
            self.drained.clear()
            self._loop.add_writer(_OUTPUT, self._flush)
        elif not self._backlog and not self.drained.is_set():
            self.drained.set()
            self._loop.remove_writer(_OUTPUT)
        if is_caught_up:
            self._report_seen()

    def _report_seen(self) -> None:
        if self._on_seen and not self._backlog:
            on_seen, self._on_seen = self._on_seen, None
            on_seen()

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
            self._handlers.on_input(data)
            if self._on_seen and not _has_input():
                self._report_seen()
        else:
            self._hang_up()


def _is_in_background() -> bool:
    try:
        return os.tcgetpgrp(_INPUT) not in (os.getpgrp(), 0)
    except OSError:
        return False


def _has_input() -> bool:
    return bool(select.select([_INPUT], [], [], 0)[0])
