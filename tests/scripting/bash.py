"""A real interactive bash on a PTY, to type into or to `run` in."""

import fcntl
import os
import select
import struct
import subprocess
import termios

from agentcore_tui.protocol.prompts import PROBE, READY, Surroundings, run_line, set_up
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.terminal import Emulator
from tests.support.terminal import on_terminal
from tests.support.waiting import PATIENCE

# readline turns bracketed paste on for each line, whatever has become of the prompt and its hooks.
_READING, _HAS_READ = b"\x1b[?2004h", b"\x1b[?2004l\r"


class Bash:
    def __init__(self, folder):
        folder.mkdir()
        (folder / "inputrc").write_text("set enable-bracketed-paste on\n")
        self._pty, child = os.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        self._process = subprocess.Popen(
            on_terminal(child, "bash", "--norc", "+H"),
            stdin=child,  # So that the terminal stays open until bash has it.
            cwd=folder,
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(folder),
                "INPUTRC": str(folder / "inputrc"),
                "TERM": "xterm-256color",
                "HISTFILE": "",
            },
            start_new_session=True,
        )
        os.close(child)
        self.emulator = Emulator(200, 24)
        self._unread = b""
        self._runs = 0
        self.read_past(_READING)

    @property
    def exit_status(self):
        return self._process.returncode

    def close(self):
        os.close(self._pty)
        self._process.kill()
        self._process.wait()

    def set_up(self):
        self.press(PROBE)
        self.read_past(READY)
        self.press(set_up(Surroundings()))
        self.read_past(b"\x1b]133;S;0\x07")
        self.reach_marked_prompt()

    def press(self, keys):
        while keys:
            keys = keys[os.write(self._pty, keys[:512]) :]
            while select.select([self._pty], [], [], 0)[0] and self._read():
                pass

    def type(self, command):
        """Give all that comes between Enter and the next prompt."""
        self.press(b"\x1b[200~%s\x1b[201~\r" % command.encode())
        self.read_past(_HAS_READ)
        return self.read_past(_READING).replace(b"\r\n", b"\n")

    def begin_run(self, command):
        self._runs += 1
        self.press(run_line(command.encode(), f"t{self._runs}"))

    def finish_run(self):
        reader = RunReader(f"t{self._runs}")
        output = b""
        while True:
            data, self._unread = self._unread, b""
            output += reader.feed(data)
            if reader.is_over:
                self._unread = reader.rest
                self.reach_marked_prompt()
                return reader.status, output
            if not self._read():
                return self.exit_status, output + reader.finish()

    def run(self, command):
        self.begin_run(command)
        return self.finish_run()

    def reach_marked_prompt(self):
        self.read_past(_READING)
        self.wait_for_mark()

    def wait_for_mark(self):
        while not self.emulator.prompt.is_waiting:
            assert self._read(), "bash has ended"

    def wait_for(self, sign):
        while sign not in self._unread and self._read():
            pass

    def read_past(self, sign):
        self.wait_for(sign)
        before, _, self._unread = self._unread.partition(sign)
        return before

    def _read(self):
        assert select.select([self._pty], [], [], PATIENCE)[0], self.emulator.transcript()
        try:
            data = os.read(self._pty, 65536)
        except OSError:
            data = b""
        if not data:
            self._process.wait()
        self._unread += data
        self.emulator.feed(data)
        return bool(data)
