"""Connecting to the server, and starting it if none runs. Every call here blocks."""

import contextlib
import fcntl
import os
import socket
import sys
import time
from collections.abc import Iterator, Sequence

from agentcore_tui import errors
from agentcore_tui.control.places import ServerFiles, open_lock
from agentcore_tui.control.replies import Done, Failed
from agentcore_tui.control.wire import Decoder
from agentcore_tui.errors import ServerError, UserError

_LOOK_SECONDS = 0.005
_PATIENCE_SECONDS = 10.0
# A restart waits for copies to end, and passes every screen on.
_START_SECONDS = 120.0
# What Python needs to run. A login must stay out, since the server has many callers.
_INHERITED = ("HOME", "PATH", "LANG", "LC_", "TZ", "TMPDIR", "PYTHON", "LD_", "DYLD_")


def try_to_connect(files: ServerFiles) -> socket.socket | None:
    """Connect to a server that is listening now."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        if os.stat(files.socket).st_uid != os.getuid():
            raise ServerError(
                f"{files.socket} belongs to another user, so your login was not sent to it. "
                "Use a state folder of your own: check HOME and XDG_STATE_HOME."
            )
        with files.socket_address() as address:
            connection.settimeout(_PATIENCE_SECONDS)
            connection.connect(address)
    except BaseException as error:
        connection.close()
        if isinstance(error, OSError):
            return None
        raise
    return connection


def connect_if_running(files: ServerFiles) -> socket.socket | None:
    """Connect, waiting for a server that is starting, ending or replacing a lost socket."""
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while not (connection := try_to_connect(files)) and files.server_pid() is not None:
        if time.monotonic() > give_up_at:
            raise not_answering(files)
        time.sleep(_LOOK_SECONDS)
    return connection


def connect_or_start(files: ServerFiles, *, may_start: bool = True) -> socket.socket | None:
    """Connect to the server. However many do this at once, one server starts."""
    if not (may_start or os.path.exists(files.start_lock)):
        return connect_if_running(files)
    with _opened_start_lock(files) as lock:
        for _ in _waiting_for(lock, files):
            # One restart may follow another, and the server between them must not be missed.
            if connection := try_to_connect(files):
                return connection
        while not (connection := connect_if_running(files)) and may_start:
            start(files, lock)
        return connection


def not_answering(files: ServerFiles) -> ServerError:
    return ServerError(
        f"The server (process {files.server_pid()}) does not answer. `agentcore-tui server stop` "
        "ends it. Your shells keep running, and the next command takes them up."
    )


@contextlib.contextmanager
def start_lock(files: ServerFiles) -> Iterator[int]:
    with _opened_start_lock(files) as lock:
        for _ in _waiting_for(lock, files):
            pass
        yield lock


@contextlib.contextmanager
def _opened_start_lock(files: ServerFiles) -> Iterator[int]:
    try:
        files.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = open_lock(files.start_lock)
    except OSError as error:
        raise errors.RosterError(
            f"Cannot use the roster in {files.folder}: {error}. "
            "Check the folder's free space and permissions."
        ) from None
    try:
        yield lock
    finally:
        os.close(lock)


def _waiting_for(lock: int, files: ServerFiles) -> Iterator[None]:
    """Take the lock, and yield each time that another has it."""
    give_up_at = time.monotonic() + _START_SECONDS
    while not _try_to_lock(lock):
        if time.monotonic() > give_up_at:
            raise not_answering(files)
        time.sleep(_LOOK_SECONDS)
        yield


def _try_to_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def start(
    files: ServerFiles, lock: int, options: Sequence[str] = (), descriptors: Sequence[int] = ()
) -> None:
    """Start a server, and wait until it answers. It shares `lock`, in case we are interrupted."""
    import subprocess

    command = [sys.executable, "-P", "-m", "agentcore_tui.server", str(files.folder), str(lock)]
    # By way of sh, so that the server is nobody's child and leaves no zombie in a caller.
    with subprocess.Popen(
        ["/bin/sh", "-c", '"$@" &', "sh", *command, *options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=server_variables(),
        pass_fds=[lock, *descriptors],
        start_new_session=True,
    ) as starter:
        said, complaints = starter.communicate()
    decoder = Decoder()
    decoder.feed(said)
    match decoder.take():
        case Done():
            return
        case Failed() as failure:
            raise error_from(failure)
    why = complaints.decode(errors="replace").strip().rpartition("\n")[2]
    raise ServerError(f"The server did not start. {why} Install agentcore-tui again.")


def server_variables() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    return variables | {"AWS_EC2_METADATA_DISABLED": "true"}


def error_from(failure: Failed) -> UserError:
    kind: type[UserError] = getattr(errors, failure.cause, UserError)
    return kind(failure.text)
