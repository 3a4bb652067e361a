"""Where the user's files are, and the server's among them.

A short command needs only the server's socket. So that is found without pathlib or platformdirs,
which would take it 10 ms to load.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import pwd
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

_NAME = "agentcore-tui"
# macOS allows 104 bytes with the final NUL, and Linux 108.
_LONGEST_SOCKET_PATH = 103


def state_folder() -> Path:
    return ServerFiles().folder


def config_file() -> Path:
    from pathlib import Path

    return Path(_own_folder("XDG_CONFIG_HOME", ".config"), "config.toml")


def _own_folder(variable: str, usual: str) -> str:
    """Return the folder that platformdirs would."""
    base, home = (os.environ.get(name, "") for name in (variable, "HOME"))
    if not os.path.isabs(base):
        home = home if os.path.isabs(home) else pwd.getpwuid(os.getuid()).pw_dir
        usual = "Library/Application Support" if sys.platform == "darwin" else usual
        base = os.path.join(home, usual)
    return os.path.join(base, _NAME)


class ServerFiles:
    """The files by which the one server of a state folder is found."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        """With no `folder`, they are those of the user's own server."""
        folder = folder or _own_folder("XDG_STATE_HOME", ".local/state")
        self._folder = folder if os.path.isabs(folder) else os.path.join(os.getcwd(), folder)
        self.socket = os.path.join(self._folder, "server.sock")
        self.lock = os.path.join(self._folder, "server.lock")
        """The server has it locked for as long as it runs, and writes its process id there."""
        self.start_lock = os.path.join(self._folder, "start.lock")
        """Whoever starts a server has it locked until that server answers."""

    @property
    def folder(self) -> Path:
        from pathlib import Path

        return Path(self._folder)

    @contextlib.contextmanager
    def socket_address(self) -> Iterator[str]:
        """Give a path to the socket that is short enough to bind or connect to."""
        if len(os.fsencode(self.socket)) <= _LONGEST_SOCKET_PATH:
            yield self.socket
            return
        # Others cannot guess the name, nor replace a link of ours in a sticky folder.
        link = f"/tmp/{_NAME}-{os.urandom(8).hex()}"
        os.symlink(self._folder, link)
        try:
            yield os.path.join(link, os.path.basename(self.socket))
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(link)

    def server_pid(self) -> int | None:
        """Return the running server's process id, 0 if it has yet to say, or None if none runs."""
        try:
            with open(self.lock, "rb") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return int(lock.read() or 0)
        except (FileNotFoundError, NotADirectoryError):
            pass
        return None


def open_lock(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
