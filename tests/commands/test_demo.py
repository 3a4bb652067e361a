"""`--demo` has a server of its own, which goes when the demo does."""

import re
import signal

import pytest

from agentcore_tui.control.places import ServerFiles
from tests.local.clients import is_running
from tests.support.servers import server_pid
from tests.support.terminal import PREFIX
from tests.support.waiting import until


@pytest.mark.parametrize("ending", [None, signal.SIGKILL])
async def test_it_leaves_no_process_or_folder(launch, network, tmp_path, ending):
    mine = launch("attach", "support_agent", "--session-id", "s" * 33, "--shell-id", "mine")
    await mine.shows("~ $")
    users_server = server_pid()
    (scratch := tmp_path / "scratch").mkdir()
    demo = launch("--demo", env={"TMPDIR": str(scratch)})
    await demo.shows("○ clock", "○ notes")
    await demo.runs("sleep 999 & echo ids $$ $! $PPID end$((1))", "end1")
    shell_job_and_service = re.search(r"ids (\d+) (\d+) (\d+) end1", demo.text).groups()
    (folder,) = scratch.glob("agentcore-tui-demo-*")
    demos_server = ServerFiles(folder).server_pid()
    assert demos_server not in (None, users_server)
    assert "mine" not in demo.text

    if ending:
        demo.process.send_signal(ending)
    else:
        demo.type(PREFIX + "q")
    await demo.exit_status()
    started = [demos_server, *shell_job_and_service]
    await until(lambda: not any(map(is_running, started)), lambda: [*filter(is_running, started)])
    assert list(scratch.iterdir()) == []
    await mine.runs("echo x$((6*7))", "x42")
    assert server_pid() == users_server
