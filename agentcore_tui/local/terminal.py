"""An interactive bash on a PTY, with flow control in both directions."""

import asyncio
import fcntl
import os
import struct
import termios
from collections.abc import Callable
from pathlib import Path

from agentcore_tui.local.processes import ProcessFamily, find_bash

FIRST_SIZE = (80, 24)

# Set here because the launching bash, not being interactive, would unset PS1.
_SHELL_VARIABLES = [r"PS1=\w $ ", "HISTFILE=", "BASH_SILENCE_DEPRECATION_WARNING=1"]
_IUTF8 = 0x4000
_READ_BYTES = 32 * 1024
_MOST_FINAL_READS = 256
_MOST_QUEUED_INPUT = 64 * 1024 * 1024
# A program that prints line by line would cost one wake-up and one message for each line. While
# nobody is typing, such a trickle is left to gather for a moment.
_TRICKLE_BYTES = 1024
_GATHER_SECONDS = 0.004
_TYPING_SECONDS = 0.05


class Terminal:
    def __init__(
        self, home: Path, on_output: Callable[[bytes], None], on_exit: Callable[[int], None]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_output = on_output
        self._on_exit = on_exit
        self._input = bytearray()
        self._has_room = asyncio.Event()
        self._has_room.set()
        self._closed = self._paused = self._reading = self._writing = False
        self._gathering: asyncio.TimerHandle | None = None
        self._read_at = self._typed_at = 0.0
        self._size_in_doubt = False
        self.size = FIRST_SIZE
        # The slave stays open here, so that the master never reports a hang-up while bash lives.
        self._master, self._slave = os.openpty()
        try:
            self.family = self._start_bash(home)
        except OSError:
            self._close()
            raise
        self.family.returncode.add_done_callback(self._finish)
        self._update_reading()

    def write(self, data: bytes) -> None:
        if self._closed:
            return
        self._typed_at = self._loop.time()
        self._stop_gathering()
        self._input += data
        self._flush_input()

    async def room_for_input(self) -> None:
        await self._has_room.wait()

    def resize(self, columns: int, rows: int) -> None:
        if not self._closed:
            self.size = (columns, rows)
            self._apply_size()
            self._size_in_doubt = True

    def pause_output(self, paused: bool) -> None:
        self._paused = paused
        self._update_reading()

    def kill(self) -> None:
        self.family.kill()
        self._close()

    def _start_bash(self, home: Path) -> ProcessFamily:
        os.set_blocking(self._master, False)
        self._apply_size()
        modes = termios.tcgetattr(self._slave)
        modes[0] |= _IUTF8
        termios.tcsetattr(self._slave, termios.TCSANOW, modes)
        return ProcessFamily(
            ["env", *_SHELL_VARIABLES, find_bash(), "--noprofile", "--norc", "-i"],
            home,
            terminal=os.ttyname(self._slave),
        )

    def _apply_size(self) -> None:
        columns, rows = self.size
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def _flush_input(self) -> None:
        try:
            del self._input[: os.write(self._master, self._input)]
        except BlockingIOError:
            pass
        except OSError:
            self._input.clear()
        if self._writing != bool(self._input):
            self._writing = not self._writing
            if self._writing:
                self._loop.add_writer(self._master, self._flush_input)
            else:
                self._loop.remove_writer(self._master)
        if len(self._input) < _MOST_QUEUED_INPUT:
            self._has_room.set()
        else:
            self._has_room.clear()

    def _update_reading(self) -> None:
        wanted = not (self._closed or self._paused or self._gathering)
        if wanted != self._reading:
            self._reading = wanted
            if wanted:
                self._loop.add_reader(self._master, self._pass_output_on)
            else:
                self._loop.remove_reader(self._master)

    def _read(self) -> bytes:
        try:
            return os.read(self._master, _READ_BYTES)
        except OSError:
            return b""

    def _pass_output_on(self) -> None:
        if self._size_in_doubt:
            # Before each prompt readline reads the size and writes it back, which can undo a
            # resize that lands in between. Setting an unchanged size has no effect.
            self._size_in_doubt = False
            self._apply_size()
        data = self._read()
        now = self._loop.time()
        trickling = len(data) < _TRICKLE_BYTES and now - self._read_at < 2 * _GATHER_SECONDS
        self._read_at = now
        if trickling and now - self._typed_at > _TYPING_SECONDS:
            self._gathering = self._loop.call_later(_GATHER_SECONDS, self._stop_gathering)
            self._update_reading()
        if data:
            self._on_output(data)

    def _stop_gathering(self) -> None:
        if self._gathering is not None:
            self._gathering.cancel()
            self._gathering = None
            self._update_reading()

    def _finish(self, returncode: asyncio.Future[int]) -> None:
        if self._closed:
            return
        for _ in range(_MOST_FINAL_READS):
            if not (data := self._read()):
                break
            self._on_output(data)
        self._close()
        self._on_exit(returncode.result())

    def _close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._update_reading()
        self._loop.remove_writer(self._master)
        self._has_room.set()
        os.close(self._master)
        os.close(self._slave)
