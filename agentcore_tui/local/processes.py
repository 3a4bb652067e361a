"""Starting a program in a session's folder, and ending everything that it started."""

import asyncio
import contextlib
import os
import resource
import secrets
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

# Linux no longer enforces the limit on file locks, yet every descendant inherits it, even a daemon
# that leaves its session and clears its environment. A random value there marks a whole family.
_RLIMIT_LOCKS = 10
# bash sets that limit, opens the terminal and changes folder, and then replaces itself. Opening a
# terminal by name makes it the new session's controlling terminal.
_LAUNCHER = (
    'ulimit -S -x "$1" 2>/dev/null; [ -z "$2" ] || exec <>"$2" >&0 2>&0 || exit; '
    'shift 2; cd || exit; unset OLDPWD; exec -- "$@"'
)
_RESET_BY_POPEN = {signal.SIGPIPE, signal.SIGXFSZ}
_RESET_SIGNALS = """
import os, signal, sys
for number in set(signal.Signals) - {signal.SIGKILL, signal.SIGSTOP}:
    signal.signal(number, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_SETMASK, ())
os.execv(sys.argv[1], sys.argv[1:])
"""


class ProcessFamily:
    """A program in a process session of its own. When it ends, so do its descendants."""

    def __init__(
        self,
        arguments: Sequence[str],
        home: Path,
        *,
        terminal: str = "",
        stdout: int = subprocess.DEVNULL,
        stderr: int = subprocess.DEVNULL,
    ) -> None:
        """Start it on the `terminal` of that path, or else with no input and these two outputs."""
        self._loop = asyncio.get_running_loop()
        self._mark = 2**40 + secrets.randbits(60)
        self._reaped = False
        self.returncode: asyncio.Future[int] = self._loop.create_future()
        launcher = [find_bash(), "--norc", "-c", _LAUNCHER, "bash", str(self._mark), terminal]
        # Not os.posix_spawn, which cannot start a session on the Pythons of conda-forge and uv.
        self._process = subprocess.Popen(
            [*_signal_resetter(), *launcher, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=_environment(home),
            start_new_session=True,
        )
        self.pid = self._process.pid
        threading.Thread(target=self._wait, name=f"wait-{self.pid}", daemon=True).start()

    def kill(self) -> None:
        if not self._reaped:
            _kill(self.pid)

    def _wait(self) -> None:
        returncode = self._process.wait()
        self._reaped = True
        try:
            killed: set[int] = set()
            # One of them may fork between the listing and its death.
            while survivors := self.members() - killed:
                for pid in survivors:
                    _kill(pid)
                killed |= survivors
        finally:
            self._loop.call_soon_threadsafe(self.returncode.set_result, returncode)

    def members(self) -> set[int]:
        members = set(filter(self._recognises, _process_ids()))
        parents = dict(_processes_and_parents()) if members else {}  # They are slow to read.
        while children := {pid for pid, parent in parents.items() if parent in members} - members:
            members |= children
        return members

    def _recognises(self, pid: int) -> bool:
        with contextlib.suppress(OSError):
            if os.getsid(pid) == self.pid:
                return True
            if hasattr(resource, "prlimit"):  # Not on macOS, nor in conda-forge's older builds.
                return resource.prlimit(pid, _RLIMIT_LOCKS)[0] == self._mark
        return False


def find_bash() -> str:
    bash = shutil.which("bash")
    if bash is None:
        raise FileNotFoundError("bash is not on the PATH")
    return bash


def _signal_resetter() -> list[str]:
    """Return a command prefix that gives a child default signals, or none if it gets them anyway.

    A child inherits what this process ignores or blocks, as under nohup, and bash cannot undo that.
    """
    ignored = {number for number in signal.Signals if signal.getsignal(number) is signal.SIG_IGN}
    if ignored <= _RESET_BY_POPEN and not signal.pthread_sigmask(signal.SIG_BLOCK, ()):
        return []
    return [sys.executable, "-I", "-S", "-c", _RESET_SIGNALS]


def _environment(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "PATH": os.environ.get("PATH", os.defpath),
        "SHELL": find_bash(),
        "TERM": "xterm-256color",
        "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
    }


def _kill(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


def _process_ids() -> list[int]:
    if sys.platform == "linux":
        return [int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit()]
    return [pid for pid, _ in _listed_by_ps()]


def _processes_and_parents() -> Iterator[tuple[int, int]]:
    return _listed_by_proc() if sys.platform == "linux" else _listed_by_ps()


def _listed_by_proc() -> Iterator[tuple[int, int]]:
    for pid in _process_ids():
        with contextlib.suppress(OSError, IndexError):
            after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
            yield pid, int(after_name.split()[1])


def _listed_by_ps() -> Iterator[tuple[int, int]]:
    listing = subprocess.run(
        ["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, check=False
    )
    for line in listing.stdout.splitlines():
        pid, parent = line.split()
        yield int(pid), int(parent)
