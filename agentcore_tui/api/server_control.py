"""Looking at the server, stopping it and restarting it."""

import contextlib
import os
import signal
import socket
import time
from collections.abc import Iterator

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation, NoServerError
from agentcore_tui.control import replies, requests, starting
from agentcore_tui.control.places import ServerFiles
from agentcore_tui.errors import ServerError

_LOOK_SECONDS = 0.005
_EXIT_SECONDS = 10.0


async def status(caller: Caller) -> replies.ServerStatus | None:
    with contextlib.suppress(NoServerError):
        async with Conversation(caller, requests.AskStatus(), may_start=False) as conversation:
            return await conversation.result(replies.ServerStatus)
    return None


async def stop(caller: Caller) -> bool:
    """End the server, even one that hangs. Says whether there was anything to end."""
    from agentcore_tui.roster.older_processes import end_older_processes

    files = caller.files
    was_older = await caller.waiter.call(lambda: end_older_processes(files.folder))
    pid = files.server_pid()
    try:
        async with Conversation(caller, requests.ShutDown(), may_start=False) as conversation:
            await conversation.result(type(None))
    except NoServerError:
        return was_older
    except ServerError:
        _kill(files, pid)
    await caller.waiter.call(lambda: _wait_for_exit(files, pid))
    return True


def restart(files: ServerFiles) -> None:
    """Replace the server with one that runs this process's code. It blocks."""
    from agentcore_tui.roster.older_processes import end_older_processes

    end_older_processes(files.folder)
    with starting.start_lock(files) as lock:
        starting.start(files, lock)


@contextlib.contextmanager
def private_server(*, is_demo: bool = False) -> Iterator[str]:
    """Run a server with a state folder of its own. Both go when this block or process ends."""
    import tempfile

    prefix = "agentcore-tui-demo-" if is_demo else "agentcore-tui-private-"
    with tempfile.TemporaryDirectory(prefix=prefix) as folder:
        files, pid, (theirs, ours) = ServerFiles(folder), None, socket.socketpair()
        try:
            with theirs, starting.start_lock(files) as lock:
                options = ["--until-closed", str(theirs.fileno()), *(["--demo"] if is_demo else [])]
                starting.start(files, lock, options, [theirs.fileno()])
            pid = files.server_pid()
            yield folder
        finally:
            with ours, contextlib.suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
                _wait_for_exit(files, pid)
                # The server frees its lock before it exits, but holds this socket to the end.
                ours.settimeout(_EXIT_SECONDS)
                ours.recv(1)


def _wait_for_exit(files: ServerFiles, pid: int | None) -> None:
    kill_at = time.monotonic() + _EXIT_SECONDS
    while pid and files.server_pid() == pid:
        if time.monotonic() > kill_at:
            _kill(files, pid)
        time.sleep(_LOOK_SECONDS)


def _kill(files: ServerFiles, pid: int | None) -> None:
    """Kill it only while it has the lock, which proves that the id is still the server's."""
    if pid and pid != os.getpid() and files.server_pid() == pid:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
