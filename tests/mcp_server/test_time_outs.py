"""What `run` says when its time is up before its command has been typed."""

import asyncio

import pytest

from agentcore_tui.errors import NotAtPromptError
from agentcore_tui.mcp import jobs
from agentcore_tui.mcp.calls import Calls
from agentcore_tui.mcp.output import Outputs
from agentcore_tui.server.requests import reaching
from tests.support.waiting import PATIENCE, until


@pytest.fixture
async def shell(owner):
    return await owner.new_shell("support_agent", name="dev")


@pytest.fixture
async def run(shell):
    calls = Calls()
    held = jobs.Jobs(calls, Outputs(1000))

    async def run(command, seconds):
        job = await held.start(shell, command, seconds)
        return await held.follow(shell, job, job.until_asked(), seconds)

    run.last_job = lambda: held.of(shell)
    yield run
    await calls.close()


async def test_a_command_that_is_refused_is_not_said_to_be_running(shell, run):
    await shell.send("half a line")
    await shell.wait_for("half a line")
    with pytest.raises(NotAtPromptError, match="nothing was typed"):
        await run("true", 0.001)


async def test_a_shell_that_is_slow_to_connect_does_not_hold_the_call(run, monkeypatch):
    monkeypatch.setattr(jobs, "_TYPING_SECONDS", 0.01)
    monkeypatch.setattr(reaching, "until_connected", lambda *_, **__: asyncio.Event().wait())
    assert (await run("true", 0.001)).startswith("It may not have been typed yet.")


async def test_a_run_behind_another_waits_only_for_its_own_time(shell, run, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_TURN_SECONDS", 0.01)
    first = asyncio.create_task(run(f"until [ -e {tmp_path}/go ]; do sleep 0.05; done", PATIENCE))
    await until(lambda: (job := run.last_job()) and job.waiters)
    patient = asyncio.create_task(run("echo ${hasty-never typed}", PATIENCE))
    with pytest.raises(NotAtPromptError, match="nothing was typed"):
        await run("hasty=typed", 0.05)
    (tmp_path / "go").touch()
    assert (await first, await patient) == ("Exit status 0.\n", "Exit status 0.\nnever typed\n")
