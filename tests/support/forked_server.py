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
        has_own_code = os.environ.get("PYTHONPATH") != _USUAL_PATH
        is_wanted = _NEED_NO_SERVER.isdisjoint(arguments) and server_files().server_pid() is None
        if is_wanted and not has_own_code:
            start_server()


def start_server(prepare=None):
    """Start the present home folder's server. `prepare` is called in its process first."""
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    arguments = server_files(), starting.server_variables(), theirs, prepare
    with ours:
        with theirs:
            _CONTEXT.Process(target=_serve, args=arguments).start()
        while os.read(ours.fileno(), 4096):  # It closes its output once it answers.
            pass


def _serve(files, variables, output, prepare):
    from agentcore_tui.server import process

    if prepare:
        prepare()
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
