import asyncio
import gc
import logging
import os
import shlex
import subprocess
from unittest import mock

import pytest

from agentcore_tui.control import places
from agentcore_tui.local import LocalService
from agentcore_tui.workspace.held.replays import Replays
from tests.support.clock import SkippingClock
from tests.support.desk import Desk, LocalServer
from tests.support.fault_proxy import FaultProxy
from tests.support.forked_server import start_server_for
from tests.support.isolation import isolated_environment
from tests.support.servers import end_server, write_config
from tests.support.terminal import COMMAND, Terminal


def pytest_sessionstart():
    # With the defaults, collecting a worker's large heap takes a third of the suite's time.
    gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("waits_long"))


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_logfinish():
    # The next collection then scans only what the next test makes.
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, request):
    """Every test gets a home folder of its own and no route to AWS, and leaves no server."""
    folder = tmp_path / "home"
    folder.mkdir()
    with mock.patch.dict(os.environ, isolated_environment(folder), clear=True):
        if {"launch", "cli"} & set(request.fixturenames) and "keeping" not in request.fixturenames:
            # Most tests count connections and commands, and expect quitting to detach.
            write_config("keep = false")
        yield folder
        end_server()


@pytest.fixture
def keeping():
    """Leaves the installed command at its default, which is to keep sessions awake."""


@pytest.fixture
def clock():
    return SkippingClock()


@pytest.fixture
async def service(clock, caplog):
    async with LocalService(clock=clock) as running:
        yield running
    logged = caplog.get_records("call") + caplog.records
    assert [record.getMessage() for record in logged if record.levelno >= logging.WARNING] == []


@pytest.fixture
async def network(service, home):
    """Points this process and its children at the service, with shells behind a fault proxy."""
    async with FaultProxy(service.port) as proxy:
        os.environ.update(service.environment(), AWS_ENDPOINT_URL_BEDROCK_AGENTCORE=proxy.url)
        del os.environ["AGENTCORE_TUI_BEARER_TOKEN"]
        yield proxy


@pytest.fixture
def trial():
    """Lets a desk renew its first shell to learn what a replay holds, as the real app does."""


@pytest.fixture
async def new_desk(service, network, clock, request, monkeypatch):
    """Opens a window on a server in this process, on the injected clock."""
    if "trial" not in request.fixturenames:
        # Most tests count connections, or break one as soon as they see a prompt.
        monkeypatch.setattr(Replays, "claim_trial", lambda _: False)
    desks, crashes, server = [], [], LocalServer(places.state_folder(), clock)
    asyncio.get_running_loop().set_exception_handler(lambda _, context: crashes.append(context))

    def start(*, on_another_computer=False, **options):
        own = LocalServer(places.state_folder() / "other", clock) if on_another_computer else server
        desks.append(Desk(service, own, **options))
        return desks[-1]

    yield start
    for desk in reversed(desks):
        await desk.quit()
    await server.end()
    assert crashes == []


@pytest.fixture
async def desk(new_desk):
    desk = new_desk()
    await desk.ready()
    return desk


@pytest.fixture
def cold_start():
    """Leaves starting the server to the command, which takes a second longer."""


@pytest.fixture
def prepare_server(request):
    """Gives a function to call before the installed command runs with these arguments."""
    return (lambda *_: None) if "cold_start" in request.fixturenames else start_server_for


@pytest.fixture
async def launch(prepare_server):
    """Starts the installed command on a real PTY."""
    terminals = []

    def start(*arguments, command=(COMMAND,), **options):
        if command == (COMMAND,):
            prepare_server(arguments, options.get("env"))
        terminals.append(Terminal(*command, *arguments, **options))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()


@pytest.fixture
def cli(prepare_server):
    """Runs the installed command with pipes, to its end."""

    async def run(*arguments, env=None):
        prepare_server(arguments, env)
        return await asyncio.to_thread(
            subprocess.run,
            [COMMAND, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=100,
        )

    return run


@pytest.fixture
async def start(prepare_server):
    """Starts a command that goes on running."""
    processes = []

    async def begin(*arguments):
        prepare_server(arguments)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(await asyncio.create_subprocess_exec(COMMAND, *arguments, **pipes))
        return processes[-1]

    yield begin
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@pytest.fixture
def served():
    """The variables that a real `agentcore-tui serve` prints."""
    with subprocess.Popen([COMMAND, "serve"], stdout=subprocess.PIPE, text=True) as process:
        exports = [shlex.split(process.stdout.readline()) for _ in range(7)]
        assert {words[0] for words in exports} == {"export"}
        yield dict(words[1].split("=", 1) for words in exports)
        process.terminate()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"FAIL_ON_SKIP is set, and this test skipped: {report.longrepr}"
    return report
