"""Starting the real server sooner, by forking a process that has loaded its code already.

Loading takes a second, and several hundred tests need a server. Tests of how one starts use the
`cold_start` fixture, and leave that to the command.
"""

import multiprocessing
import os
import sys
from unittest import mock

from agentcore_tui.control import starting
from tests.support.servers import server_files

_NEED_NO_SERVER = {
    "ls",
    "sessions",
    "server",
    "serve",
    "completion",
    "--demo",
    "--help",
    "--version",
}
_USUAL_PATH = os.environ.get("PYTHONPATH")
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "tests.support.loaded_server"])


def start_server_for(arguments, env=None):
    """Start one if this command would. If that fails, the command tries too, and says why."""
    with mock.patch.dict(os.environ, env or {}):
        files, variables = server_files(), starting.server_variables()
    has_own_code = variables.get("PYTHONPATH") != _USUAL_PATH
    if has_own_code or not _NEED_NO_SERVER.isdisjoint(arguments) or files.server_pid() is not None:
        return
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    with ours:
        with theirs:
            _CONTEXT.Process(target=_serve, args=(files, variables, theirs)).start()
        while os.read(ours.fileno(), 4096):  # It closes its output once it answers.
            pass


def _serve(files, variables, output):
    from agentcore_tui.server import process

    os.setsid()
    os.environ.clear()
    os.environ.update(variables)
    for descriptor in 1, 2:
        os.dup2(output.fileno(), descriptor)
    output.close()
    with starting.start_lock(files) as lock:
        if files.server_pid() is not None:
            return
        sys.argv[1:] = str(files.folder), str(os.dup(lock))
    process.main()
