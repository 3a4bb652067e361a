"""A package that changes under a running server, and processes of version 0.2."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import agentcore_tui
from agentcore_tui.control import places
from tests.server.helping import pulses, quit_app
from tests.support.servers import kill_server, server_pid
from tests.support.terminal import PREFIX

OLDER_KEEPER = """import fcntl, os, signal, sys
with open(sys.argv[1], "w") as lock:
    print(os.getpid(), file=lock, flush=True)
    fcntl.flock(lock, fcntl.LOCK_EX)
    print("locked", flush=True)
    signal.pause()
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, which commands and servers run from now on."""
    copy = tmp_path / "site/agentcore_tui"
    shutil.copytree(Path(agentcore_tui.__file__).parent, copy)
    os.environ["PYTHONPATH"] = str(copy.parent)
    return copy


async def test_after_an_upgrade_shells_are_reached_and_the_user_is_told_once(package, cli, client):
    await cli("new", "support_agent", "--name", "dev")
    (package / "version.py").write_text('VERSION = "99.0"\n')
    first = await cli("run", "dev", "--", "v=7; echo before")
    second = await cli("run", "dev", "--", "echo $v")
    assert (first.stdout, "server restart" in first.stderr) == ("before\n", True)
    assert (second.stdout, second.stderr) == ("7\n", "")
    assert (await client.server_status()).version == agentcore_tui.__version__
    assert (await cli("server", "restart")).returncode == 0
    assert (await client.server_status()).version == "99.0"
    captured = await cli("capture", "dev")
    assert ("\nbefore\n" in captured.stdout, captured.stderr) == (True, "")


async def test_a_server_that_cannot_start_costs_the_running_one_nothing(dev, package, cli):
    pid = server_pid()
    (package / "server/server.py").write_text("raise ImportError('half installed')")
    result = await cli("server", "restart")
    assert (result.returncode, "half installed" in result.stderr) == (1, True)
    assert ((await dev.run("echo alive")).stdout, server_pid()) == ("alive\n", pid)


def replace_every_file(package):
    for path in package.rglob("*.*"):
        path.write_text("raise ImportError('another version')")


@pytest.mark.waits_long
@pytest.mark.parametrize("change", [shutil.rmtree, replace_every_file])
async def test_a_job_outlives_a_window_whose_package_was_removed_or_replaced(
    package, open_app, client, service, change
):
    service.settings.idle_seconds = 10
    app = await open_app()
    await app.runs("echo job$((1)); sleep 999", "job1")
    await pulses(service, 2)  # A server has loaded all its code within its first seconds.
    change(package)
    app.type(PREFIX + "?")
    await app.shows("Help")
    app.type("q")
    await app.no_longer_shows("Help")
    await quit_app(app)
    await app.says("kept awake, and billed")
    await pulses(service, 2)
    build = await client.shell("build")
    assert ((await build.info()).kept, "job1" in await build.capture()) == (True, True)
    assert (await build.session.exec("cat", input=b"piped")).stdout == "piped"
    assert service.count("vm_stopped") == 0


async def test_nothing_is_migrated_under_an_older_process_until_a_restart_ends_it(cli):
    folder = places.state_folder()
    (folder / "instances").mkdir(parents=True)
    (folder / "instances/ended").write_text("1\n")
    command = [sys.executable, "-c", OLDER_KEEPER, folder / "instances/running"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as older:
        try:
            older.stdout.readline()
            refused = await cli("keep", "dev", "--off")
            assert refused.returncode == 1
            assert f"older agentcore-tui is still running (process {older.pid})" in refused.stderr
            assert (list(folder.glob("roster*")), older.poll()) == ([], None)
            assert (await cli("server", "restart")).returncode == 0
            assert older.wait() == -signal.SIGTERM
        finally:
            older.kill()
    assert "support_agent" in (await cli("targets")).stdout


async def test_a_restart_takes_up_what_an_ended_process_was_keeping(dev, client):
    kill_server()
    await client.restart_server()
    assert (await client.server_status()).kept_sessions == 1
