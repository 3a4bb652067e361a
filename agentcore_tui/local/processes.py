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

FileAction = tuple[int | str, ...]

# Linux no longer enforces the limit on file locks, yet every descendant inherits it, even a daemon
# that leaves its session and clears its environment. A random value there marks a whole family.
_RLIMIT_LOCKS = 10
# posix_spawn cannot change folder or set a limit, so bash does both and then replaces itself.
_LAUNCHER = 'ulimit -S -x "$1" 2>/dev/null; shift; cd || exit; unset OLDPWD; exec -- "$@"'
_RESETTABLE_SIGNALS = set(signal.Signals) - {signal.SIGKILL, signal.SIGSTOP}


class ProcessFamily:
    """A program in a process session of its own. When it ends, so do its descendants."""

    def __init__(self, arguments: Sequence[str], home: Path, files: Sequence[FileAction]) -> None:
        self._loop = asyncio.get_running_loop()
        self._mark = 2**40 + secrets.randbits(60)
        self._reaped = False
        self.returncode: asyncio.Future[int] = self._loop.create_future()
        self.pid = os.posix_spawn(
            find_bash(),
            ["bash", "--norc", "-c", _LAUNCHER, "bash", str(self._mark), *arguments],
            _environment(home),
            file_actions=files,
            setsid=True,
            # A signal that this process ignores or blocks would otherwise disable Ctrl+C in there.
            setsigdef=_RESETTABLE_SIGNALS,
            setsigmask=(),
        )
        threading.Thread(target=self._wait, name=f"wait-{self.pid}", daemon=True).start()

    def kill(self) -> None:
        if not self._reaped:
            _kill(self.pid)

    def _wait(self) -> None:
        _, status = os.waitpid(self.pid, 0)
        self._reaped = True
        try:
            killed: set[int] = set()
            # One of them may fork between the listing and its death.
            while survivors := self.members() - killed:
                for pid in survivors:
                    _kill(pid)
                killed |= survivors
        finally:
            returncode = os.waitstatus_to_exitcode(status)
            self._loop.call_soon_threadsafe(self.returncode.set_result, returncode)

    def members(self) -> set[int]:
        parents = dict(_processes_and_parents())
        members = {pid for pid in parents if self._recognises(pid)}
        while children := {pid for pid, parent in parents.items() if parent in members} - members:
            members |= children
        return members

    def _recognises(self, pid: int) -> bool:
        with contextlib.suppress(OSError):
            if os.getsid(pid) == self.pid:
                return True
            if sys.platform == "linux":
                return resource.prlimit(pid, _RLIMIT_LOCKS)[0] == self._mark
        return False


def find_bash() -> str:
    bash = shutil.which("bash")
    if bash is None:
        raise FileNotFoundError("bash is not on the PATH")
    return bash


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


def _processes_and_parents() -> Iterator[tuple[int, int]]:
    return _listed_by_proc() if sys.platform == "linux" else _listed_by_ps()


def _listed_by_proc() -> Iterator[tuple[int, int]]:
    for folder in Path("/proc").iterdir():
        if folder.name.isdigit():
            with contextlib.suppress(OSError, IndexError):
                after_name = (folder / "stat").read_bytes().rpartition(b")")[2]
                yield int(folder.name), int(after_name.split()[1])


def _listed_by_ps() -> Iterator[tuple[int, int]]:
    listing = subprocess.run(
        ["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, check=False
    )
    for line in listing.stdout.splitlines():
        pid, parent = line.split()
        yield int(pid), int(parent)
