"""The server of the present home folder, and the config file."""

import contextlib
import fcntl
import os
import signal
from pathlib import Path

from agentcore_tui.control import places
from tests.support.waiting import until_blocking


def write_config(text):
    places.config_file().parent.mkdir(parents=True, exist_ok=True)
    places.config_file().write_text(text)


def server_files():
    return places.ServerFiles(places.state_folder())


def server_pid():
    """The running server's process id, unless that is this process's own."""
    pid = server_files().server_pid()
    return pid if pid != os.getpid() else None


def kill_server():
    def is_gone():
        if pid := server_pid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return server_pid() is None

    until_blocking(is_gone)


def end_server():
    """Also one that a client has only just begun to start."""
    if (start_lock := Path(server_files().start_lock)).is_file():
        with start_lock.open() as lock:
            until_blocking(lambda: kill_server() or _is_free(lock))
    kill_server()


def _is_free(lock):
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
