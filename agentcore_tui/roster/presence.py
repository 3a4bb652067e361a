"""Which instances are running. Each holds a lock that the system releases however it ends."""

import contextlib
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO


def socket_path(instance: str) -> Path:
    """Where an instance answers. Not in the state folder, since a socket's path must be short."""
    return Path(f"/tmp/agentcore-tui-{instance}/control")


class Presence:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self.instance = secrets.token_hex(8)
        self._folder = folder
        self._lock: IO[bytes] | None = None

    @contextlib.contextmanager
    def one_at_a_time(self) -> Iterator[None]:
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def announce(self) -> None:
        if self._lock:
            return
        with self.one_at_a_time():
            for leftover in self._folder.iterdir():
                if not self.is_running(leftover.name):
                    leftover.unlink(missing_ok=True)
                    shutil.rmtree(socket_path(leftover.name).parent, ignore_errors=True)
            path = self._folder / self.instance
            path.touch(mode=0o600)
            path.write_text(f"{os.getpid()}\n")
            self._lock = path.open("rb")
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def withdraw(self) -> None:
        if self._lock:
            Path(self._lock.name).unlink(missing_ok=True)
            self._lock.close()

    def is_running(self, instance: str) -> bool:
        try:
            with (self._folder / instance).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False
