"""Recording a real program's output through a PTY, and replaying output in tmux."""

import contextlib
import fcntl
import os
import pty
import select
import shlex
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from agentcore_tui.terminal import Emulator, Reply

PATIENCE = 30.0


def _environment(home: str) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8"}


class Recording:
    """A running program. An emulator answers its queries and says what it has drawn."""

    def __init__(self, master: int, columns: int, rows: int) -> None:
        self._master = master
        self.emulator = Emulator(columns, rows)
        self.output = bytearray()

    def type(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def wait_for(self, text: str) -> None:
        self.wait_until(lambda: any(text in row for row in self.emulator.display))

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            left = max(deadline - time.monotonic(), 0)
            if not left or not select.select([self._master], [], [], left)[0]:
                raise TimeoutError("\n".join(["The program stopped at:", *self.emulator.display]))
            data = os.read(self._master, 65536)
            self.output += data
            self.emulator.feed(data)
            for event in self.emulator.take_events():
                if isinstance(event, Reply):
                    os.write(self._master, event.data)


@contextlib.contextmanager
def record(command: Sequence[str], columns: int, rows: int) -> Iterator[Recording]:
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    with tempfile.TemporaryDirectory() as home:
        process = subprocess.Popen(
            command, cwd=home, env=_environment(home), preexec_fn=lambda: os.login_tty(slave)
        )
        os.close(slave)
        try:
            yield Recording(master, columns, rows)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            os.close(master)
            process.wait()


class Tmux:
    """A tmux server on a socket of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.command = ["tmux", "-u", "-S", str(folder / "socket"), "-f", os.devnull]

    def run(self, *arguments: str) -> str:
        return subprocess.run(
            [*self.command, *arguments],
            env=_environment(str(self._folder)),
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=True,
        ).stdout

    def replay(self, output: bytes, columns: int, rows: int) -> float:
        """Show `output` in a new session. Gives the seconds that tmux took to parse it."""
        source, times = self._folder / "output", self._folder / "times"
        source.write_bytes(output)
        script = shlex.join([sys.executable, "-S", "-c", _REPLAY, str(source), str(times)])
        signal_done = shlex.join([*self.command, "wait-for", "-S", "replayed"])
        self.run(
            *("new-session", "-d", "-x", str(columns), "-y", str(rows)),
            f"{script}; {signal_done}; exec cat >/dev/null",
            *(";", "wait-for", "replayed"),
        )
        return float(times.read_text())


# tmux answers the closing version query only once it has parsed all that came before it.
_REPLAY = r"""
import os, sys, time, tty
tty.setraw(0)
output = open(sys.argv[1], "rb").read() + b"\x18\x1b[>q"
expected, replies = output.count(b"\x1b[>q") + output.count(b"\x1b[>0q"), b""
start = time.perf_counter()
sys.stdout.buffer.write(output)
sys.stdout.buffer.flush()
while replies.count(b">|tmux") < expected:
    replies += os.read(0, 4096)
with open(sys.argv[2], "w") as times:
    print(time.perf_counter() - start, file=times)
"""


@contextlib.contextmanager
def private_tmux() -> Iterator[Tmux]:
    with tempfile.TemporaryDirectory() as folder:
        tmux = Tmux(Path(folder))
        try:
            yield tmux
        finally:
            with contextlib.suppress(subprocess.CalledProcessError):
                tmux.run("kill-server")
