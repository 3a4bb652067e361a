"""A program on a real PTY, with an emulator standing in for the user's terminal."""

import asyncio
import contextlib
import fcntl
import os
import re
import shlex
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

from rich.cells import cell_len

from agentcore_tui.terminal import ClipboardWrite, Emulator, Reply
from tests.support.waiting import until

COMMAND = str(Path(sys.executable).with_name("agentcore-tui"))
PREFIX = "\x1d"
UP, DOWN, RIGHT, LEFT, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b"

_BEGIN_FRAME, _END_FRAME = b"\x1b[?2026h\x1b[?25l", b"\x1b[?2026l"


def on_terminal(slave, *command):
    """Give arguments that run `command` on a PTY. Start them in a new session.

    A session leader that opens a terminal takes it as its own. Unlike `preexec_fn`, this is safe
    in a process with threads, and does not copy a worker's large heap.
    """
    return ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(slave), *command]


class Screen:
    """Reading and clicking, for anything with `lines` and `type`."""

    @property
    def text(self):
        return "\n".join(self.lines)

    async def shows(self, *texts):
        await until(lambda: all(text in self.text for text in texts), lambda: self._lacking(texts))

    async def says(self, *texts):
        """`shows`, for text that may be wrapped inside a box, or paged in the status line."""
        pages = {}

        def is_said():
            if page := re.match(r"(?: [⚠✕])? (.*) \((\d+)/\d+\) ", self.lines[-1]):
                pages[int(page[2])] = page[1]
            said = " ".join([self.prose, *(pages[number] for number in sorted(pages))])
            return all(text in said for text in texts)

        await until(is_said, lambda: self._lacking(texts))

    @property
    def prose(self):
        boxed = [line.split("│")[-2] for line in self.lines if line.count("│") >= 2]
        return " ".join(" ".join([*boxed, self.text]).split())

    async def no_longer_shows(self, text):
        await until(lambda: text not in self.text, lambda: f"{text!r} stayed on:\n{self.text}")

    def _lacking(self, texts):
        return f"{texts!r} never showed on:\n{self.text}"

    def find(self, text):
        for y, line in enumerate(self.lines):
            if text in line:
                return cell_len(line[: line.index(text)]), y
        raise AssertionError(self._lacking([text]))

    def mouse(self, code, x, y, *, released=False):
        return self.type(f"\x1b[<{code};{x + 1};{y + 1}{'m' if released else 'M'}")

    async def click(self, text, button=0):
        await self.shows(text)
        if handled := self.click_at(*self.find(text), button):
            await handled

    def click_at(self, x, y, button=0):
        self.mouse(button, x, y)
        return self.mouse(button, x, y, released=True)

    def paste(self, data):
        return self.type(
            b"\x1b[200~" + (data.encode() if isinstance(data, str) else data) + b"\x1b[201~"
        )

    async def runs(self, command, answer):
        self.type(f"{command}\r")
        await self.shows(answer)


class Terminal(Screen):
    def __init__(self, *command, size=(120, 30), env=None, light=False, cwd=None):
        self.emulator = Emulator(*size)
        if light:
            self.emulator.set_default_colors((28, 28, 28), (255, 255, 255))
        self.received = bytearray()
        self.events = []
        self.on_output = None
        self._unsent = bytearray()
        self._half_frame = b""
        self._jobs = []
        self._loop = asyncio.get_running_loop()
        self._master, self._slave = os.openpty()
        os.set_blocking(self._master, False)
        self._set_size(*size)
        self.initial_settings = self.settings
        self.process = subprocess.Popen(
            on_terminal(self._slave, *command),
            env=os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | (env or {}),
            cwd=cwd,
            start_new_session=True,
        )
        self._loop.add_reader(self._master, self._read)

    @property
    def lines(self):
        return [line.rstrip() for line in self.emulator.display]

    @property
    def settings(self):
        return termios.tcgetattr(self._master)

    @property
    def clipboard(self):
        return [event.text for event in self.events if isinstance(event, ClipboardWrite)]

    def _read(self):
        try:
            data = os.read(self._master, 65536)
        except OSError:
            return False
        self.received += data
        self.emulator.feed(self._whole_frames(data))
        for event in self.emulator.take_events():
            self.type(event.data) if isinstance(event, Reply) else self.events.append(event)
        if self.on_output:
            self.on_output(data)
        return bool(data)

    @contextlib.contextmanager
    def stalled(self):
        """Take no output, as over a link that has frozen."""
        self._loop.remove_reader(self._master)
        try:
            yield
        finally:
            self._loop.add_reader(self._master, self._read)

    def _whole_frames(self, data):
        """As a terminal shows them. A test must not act on half a frame, as no user could."""
        data = self._half_frame + data
        start = data.rfind(_BEGIN_FRAME)
        end = start if start > data.rfind(_END_FRAME) else len(data)
        self._half_frame = data[end:]
        return data[:end]

    def type(self, data):
        self._unsent += data.encode() if isinstance(data, str) else data
        self._write()

    def _write(self):
        with contextlib.suppress(BlockingIOError):
            del self._unsent[: os.write(self._master, self._unsent[:65536])]
        if self._unsent:
            self._loop.add_writer(self._master, self._write)
        else:
            self._loop.remove_writer(self._master)

    def _set_size(self, columns, rows):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def resize(self, columns, rows):
        self.emulator.resize(columns, rows)
        self._set_size(columns, rows)

    @property
    def is_raw(self):
        return not self.settings[3] & termios.ICANON

    async def start_job(self, command):
        """Run `command` from the bash on this terminal, and give a way to SIGSTOP and `fg` it."""
        self.type(f"{shlex.join(command)}\r")
        await self.shows("~ $")
        job = os.tcgetpgrp(self._master)
        self._jobs.append(job)

        async def interrupt(resume="fg"):
            os.kill(job, signal.SIGSTOP)
            await until(lambda: os.tcgetpgrp(self._master) != job)
            await self.runs(r"stty sane; printf '\ec'; echo local$((1))", "local1")
            self.type(f"{resume}\r")

        return interrupt

    async def exit_status(self):
        await until(lambda: self.process.poll() is not None, lambda: f"still on:\n{self.text}")
        while self._read():
            pass
        return self.process.returncode

    def hang_up(self):
        if self._master is not None:
            self._loop.remove_reader(self._master)
            self._loop.remove_writer(self._master)
            os.close(self._master)
            os.close(self._slave)
            self._master = None

    def close(self):
        for job in self._jobs:
            with contextlib.suppress(ProcessLookupError):
                os.kill(job, signal.SIGKILL)
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGKILL)
        self.hang_up()
        self.process.wait()
