"""The processes that hold shells for the present home folder, and their config file."""

import contextlib
import os
import shutil
import signal

from agentcore_tui.cli import places
from agentcore_tui.roster.presence import Presence, socket_path
from tests.support.waiting import until_blocking


def write_config(text):
    places.config_file().parent.mkdir(parents=True, exist_ok=True)
    places.config_file().write_text(text)


def instances():
    """The process id of each that is running, but for this process's own."""
    folder, found = places.state_folder() / "instances", {}
    for path in folder.glob("*") if folder.is_dir() else ():
        with contextlib.suppress(FileNotFoundError, ValueError):
            if Presence(folder).is_running(path.name) and int(path.read_text()) != os.getpid():
                found[path.name] = int(path.read_text())
    return found


def end_instances():
    names = [path.name for path in (places.state_folder() / "instances").glob("*")]
    for pid in instances().values():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    until_blocking(lambda: not instances())
    for name in names:
        shutil.rmtree(socket_path(name).parent, ignore_errors=True)
