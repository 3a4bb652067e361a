import asyncio
import contextlib
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from agentcore_tui import AsyncClient, Client
from agentcore_tui.config import Config
from agentcore_tui.control import places
from agentcore_tui.model import HelperPurpose, parse_arn
from agentcore_tui.transfer.copying import CopyRequest, copy, vm_side
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.frontend import Frontend, FrontendStack
from agentcore_tui.workspace.helpers import launching
from agentcore_tui.workspace.helpers.pool import IDLE_SECONDS
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.viewers import Viewer
from agentcore_tui.workspace.workspace import Workspace
from tests.support.desk import LocalServer
from tests.support.isolation import present_environment
from tests.support.servers import write_config
from tests.support.ssh import use_the_tests_config
from tests.support.waiting import until


class Dev(Frontend):
    """A session called dev with one shell, held by a server in this process with no window."""

    def __init__(self, service, server, core):
        self.service = service
        self.server = server
        self.said = []
        caller = Caller(present_environment(), Config(keep=False), FrontendStack(self))
        caller.viewer = self.viewer = Viewer(caller.frontend, is_window=False)
        self.workspace = Workspace(core, caller)
        self.workspace.offer_login()
        self.roster = self.workspace.roster

    def notify(self, notice):
        self.said.append(notice.text)

    async def start(self, target="support_agent"):
        request = Request(parse_arn(self.service.arn(target))[0])
        self.shell = self.workspace.shells.find(self.workspace.opening.open_request(request).key)
        self.workspace.core.viewers.claim(self.viewer, self.shell.key)
        self.key = self.shell.key.session
        self.roster.rename(self.key, "dev")
        await until(
            lambda: self.shell.emulator.cursor.x and self.roster.slots(self.key).any_attached
        )
        await self.roster.require_saved()
        pid = self.service.shell(self.key.session_id, self.shell.key.shell_id).pid
        self.home = Path(f"/proc/{pid}/cwd").resolve()
        return self

    @property
    def helpers(self):
        """Their ids, as the service has them."""
        return [it for it in self.service.shells(self.key.session_id) if it.startswith("helper-")]

    async def eventually(self, condition, step=1):
        """Run the clock forward until `condition()`."""

        def is_so():
            self.workspace.clock.advance(0 if (result := condition()) else step)
            return result

        await until(is_so)

    async def left_idle(self):
        """Let time pass until the helper has gone."""
        pool = self.workspace.core.helper_pool
        await until(lambda: not any(pool.count(self.key, each) for each in HelperPurpose))
        self.workspace.clock.advance(IDLE_SECONDS)
        await until(lambda: not (self.helpers or self.roster.slots(self.key).helpers))

    async def copy(self, *paths, is_upload, recursive=True, report=None):
        *sources, destination = map(str, paths)
        report = report or CopyReport()
        async with vm_side(self.workspace, self.key) as vm:
            request = CopyRequest(sources, destination, is_upload, recursive)
            await copy(vm, request, report, present_environment())
        return report

    def upload(self, *paths, **options):
        return self.copy(*paths, is_upload=True, **options)

    def download(self, *paths, **options):
        return self.copy(*paths, is_upload=False, **options)


@pytest.fixture
async def new_dev(service, network, clock):
    write_config("keep = false")  # Commands must agree with `Dev`, or they would start pulses.
    crashes, server = [], LocalServer(places.state_folder(), clock)
    asyncio.get_running_loop().set_exception_handler(lambda _, context: crashes.append(context))

    async def start(*target):
        core = (await server.start()).holdings.core
        dev = Dev(service, server, core)
        viewing.enter_context(core.viewers.present(dev.viewer))
        return await dev.start(*target)

    start.server = server
    with contextlib.ExitStack() as viewing:
        yield start
    await server.end()
    assert (crashes, service.count("violation")) == ([], 0)


@pytest.fixture
async def dev(new_dev):
    return await new_dev()


@pytest.fixture
def client(new_dev):
    """It reaches the server in this process, and keeps what it is told in `said`."""
    said = []
    client = AsyncClient(on_notice=said.append)
    client.said = said
    return client


@pytest.fixture
def no_python(monkeypatch):
    monkeypatch.setattr(launching, "PYTHONS", ())


@pytest.fixture(params=["python", "bash"])
def either_helper(request):
    if request.param == "bash":
        request.getfixturevalue("no_python")
    return request.param


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The present folder, which is empty."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "here"


@pytest.fixture
def vm_programs(tmp_path):
    """Puts programs in front of the PATH that new shells get, or in its place."""
    folder = tmp_path / "bin"
    folder.mkdir()

    def install(programs, *, only=False):
        for name, source in programs.items():
            if isinstance(source, Path):
                (folder / name).symlink_to(source)
            else:
                (folder / name).write_text(f"#!{shutil.which('sh')}\n{source}\n")
                (folder / name).chmod(0o755)
        os.environ["PATH"] = str(folder) + f":{os.environ['PATH']}" * (not only)

    return install


@pytest.fixture
def bashrc(vm_programs, tmp_path):
    """Gives new shells a start-up file."""

    def install(text):
        (rc := tmp_path / "rc").write_text(text)
        bash = shutil.which("bash")
        vm_programs({"bash": f'[ "$3" = -i ] && exec {bash} --rcfile {rc} -i; exec {bash} "$@"'})

    return install


@pytest.fixture
async def port():
    """One at which a server says hello."""

    def greet(_, writer):
        writer.write(b"hello")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1") as server:
        yield server.sockets[0].getsockname()[1]


@pytest.fixture
def free_port():
    """Gives ports that a program may listen on, and that no other test is given meanwhile."""

    def reserve():
        holder = holders.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":  # Only there may another socket bind beside this one.
            holder.close()
        return port

    with contextlib.ExitStack() as holders:
        yield reserve


@pytest.fixture
def greeting_at():
    async def read(port, host="127.0.0.1"):
        reader, writer = await asyncio.open_connection(host, port)
        greeting = await reader.read()
        writer.close()
        return greeting

    return read


@pytest.fixture
async def sh(dev, here, tmp_path):
    """Starts lines of bash with ssh set up. `await sh(line)` gives the status and the streams."""
    use_the_tests_config(tmp_path / "ssh")
    Client().write_ssh_config()
    processes = []

    async def start(line):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], asyncio.subprocess.PIPE)
        command = "bash", "-e", "-o", "pipefail", "-c", line
        processes.append(
            await asyncio.create_subprocess_exec(*command, **pipes, start_new_session=True)
        )
        return processes[-1]

    async def run(line, given=b""):
        output, errors = await (process := await start(line)).communicate(given)
        return process.returncode, output, errors

    run.start = start
    yield run
    for process in processes:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        await process.communicate(b"")
