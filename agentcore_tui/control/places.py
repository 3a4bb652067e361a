"""Where the user's files are, and the server's among them."""

import contextlib
import fcntl
import os
import pwd
import sys
from collections.abc import Iterator
from pathlib import Path

_NAME = "agentcore-tui"
# macOS allows 104 bytes with the final NUL, and Linux 108.
_LONGEST_SOCKET_PATH = 103


def state_folder() -> Path:
    return _base("XDG_STATE_HOME", ".local/state") / _NAME


def config_file() -> Path:
    return _base("XDG_CONFIG_HOME", ".config") / _NAME / "config.toml"


def _base(variable: str, usual: str) -> Path:
    """Return the folder that platformdirs would. Loading it would slow each command by 6 ms."""
    chosen, home = (Path(os.environ.get(name, "")) for name in (variable, "HOME"))
    if chosen.is_absolute():
        return chosen
    home = home if home.is_absolute() else Path(pwd.getpwuid(os.getuid()).pw_dir)
    return home / ("Library/Application Support" if sys.platform == "darwin" else usual)


class ServerFiles:
    """The files by which the one server of a state folder is found."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.socket = folder / "server.sock"
        self.lock = folder / "server.lock"
        """The server has it locked for as long as it runs, and writes its process id there."""
        self.start_lock = folder / "start.lock"
        """Whoever starts a server has it locked until that server answers."""

    @contextlib.contextmanager
    def socket_address(self) -> Iterator[str]:
        """Give a path to the socket that is short enough to bind or connect to."""
        if len(os.fsencode(self.socket)) <= _LONGEST_SOCKET_PATH:
            yield str(self.socket)
            return
        # Others cannot guess the name, nor replace a link of ours in a sticky folder.
        link = Path(f"/tmp/{_NAME}-{os.urandom(8).hex()}")
        link.symlink_to(self.folder)
        try:
            yield str(link / self.socket.name)
        finally:
            link.unlink(missing_ok=True)

    def server_pid(self) -> int | None:
        """Return the running server's process id, 0 if it has yet to say, or None if none runs."""
        try:
            with self.lock.open("rb") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return int(lock.read() or 0)
        except (FileNotFoundError, NotADirectoryError):
            pass
        return None


def open_lock(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
