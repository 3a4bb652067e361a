"""What an agent can reach and start, and what becomes of its sessions."""

import asyncio
import contextlib
import os
import signal

import pytest

from agentcore_tui import AsyncClient
from tests.mcp_server.agent import coding_agent
from tests.support.forked_server import start_server_for
from tests.support.servers import kill_server
from tests.support.waiting import until


async def kept(owner):
    return {each.name for each in await owner.sessions() if each.kept}


def has_ended(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, 0)
        return False
    return True


async def test_it_reaches_only_its_own_sessions_and_those_named(owner, service, tmp_path):
    private = await owner.new_shell("support_agent", name="private")
    await owner.new_shell(private.session, name="build")
    shared = await owner.new_shell("support_agent", name="shared")
    async with coding_agent("shared", "--target", "support_agent", cwd=tmp_path / "home") as agent:
        for name in "private", "private/build", private.id, f"{private.session.id}/{private.id}":
            more = {"run": {"command": "true"}, "send": {"enter": True}}
            for tool in "run", "send", "capture", "wait", "kill_shell":
                said = await agent.refusal(tool, shell=name, **more.get(tool, {}))
                assert "within reach" in said
        for name in "private", private.session.id, private.session.id[:8]:
            assert "within reach" in await agent.refusal("new_shell", target=name, name="a")
            for tool in "upload", "download", "stop_session":
                paths = {} if tool == "stop_session" else {"local_path": "a", "remote_path": "a"}
                said = await agent.refusal(tool, session=name, **paths)
                assert "within reach" in said
        for name in "research_agent", service.arn("research_agent"):
            assert "within reach" in await agent.refusal("new_shell", target=name, name="a")
        assert "research_agent" not in await agent.call("list_targets")
        assert "private" not in await agent.call("list_sessions")

        await shared.run("WHOSE=owner")
        assert await agent.run("shared", "echo $WHOSE") == "Exit status 0.\nowner\n"
        assert "did not start" in await agent.refusal("stop_session", session="shared")
        assert "--folder" in await agent.refusal("upload", session="shared", local_path=".")

        await agent.start("build")
        assert await agent.run("build", "true") == "Exit status 0.\n"
        await agent.call("new_shell", target="shared", name="build")
        said = await agent.refusal("capture", shell="build")
        assert said.endswith("Give build/build or shared/build.")

        await shared.session.rename("moved")
        await private.session.rename("shared")
        assert "within reach" in await agent.refusal("capture", shell="shared/private")
    assert await kept(owner) == {"moved", "shared"}
    assert (service.count("vm_started"), service.count("vm_stopped")) == (3, 0)

    async with coding_agent("--all-sessions", "--max-sessions", "0") as agent:
        assert await agent.run("build/build", "echo back") == "Exit status 0.\nback\n"
        assert "0 sessions" in await agent.refusal("new_shell", target="support_agent", name="a")


async def test_the_limit_holds_for_calls_at_once(owner, service):
    async with coding_agent("--max-sessions", "2") as agent:
        assert "bash could not" in await agent.refusal(
            "new_shell", target="support_agent", name="bad", cwd="/no/such/folder"
        )
        names = list("abcde")
        calls = (agent.attempt("new_shell", target="support_agent", name=name) for name in names)
        results = dict(zip(names, await asyncio.gather(*calls), strict=True))
        first, second = [name for name in names if not results[name][0]]
        assert sum("--max-sessions" in text for _, text in results.values()) == 3
        assert service.count("vm_started") - service.count("vm_stopped") == 2

        await owner.stop(first)
        await agent.start("third")
        # Going back to a stopped session would start a VM past the limit.
        assert "Only the user" in await agent.refusal("new_shell", target=first, name="again")
        said = await agent.refusal("download", session=first, remote_path="a", local_path="new-a")
        assert "Only the user" in said
        await agent.attempt("kill_shell", shell=first)
        assert service.count("vm_started") - service.count("vm_stopped") == 2
        assert await kept(owner) == {second, "third"}
        await owner.prune()
    assert await kept(owner) == set()


@pytest.mark.parametrize(
    "ending", [None, signal.SIGTERM, signal.SIGKILL], ids=["stdin closed", "SIGTERM", "SIGKILL"]
)
async def test_leaving_in_the_middle_of_things_leaves_nothing_kept(owner, service, ending):
    async with coding_agent() as agent:
        await agent.start("busy")
        calls = [asyncio.create_task(agent.run("busy", "echo begun; sleep 600"))]
        await (await owner.shell("busy")).wait_for("^begun$")
        service.settings.confirm_delay_seconds = 600
        calls.append(asyncio.create_task(agent.start("starting")))
        await until(lambda: service.count("vm_started") == 2)
        assert "busy" in await kept(owner)
        if ending:
            os.killpg(pid := agent.pid, ending)
            await until(lambda: has_ended(pid))
    await asyncio.gather(*calls, return_exceptions=True)
    await until(lambda: service.count("vm_stopped") == 1)
    assert "busy" not in await kept(owner)
    assert (await (await owner.session("busy")).info()).state != "stopped"


async def test_a_vm_from_a_start_that_failed_still_counts(network, keeping, service):
    start_server_for([])
    async with coding_agent("--max-sessions", "1") as agent:
        service.settings.confirm_delay_seconds = 600
        starting = asyncio.create_task(agent.refusal("new_shell", target="support_agent", name="a"))
        await until(lambda: service.count("vm_started"))
        await asyncio.to_thread(kill_server)
        assert "server has ended" in await starting
        assert "1 session" in await agent.refusal("new_shell", target="support_agent", name="b")
        await agent.call("stop_session", session="a")
    assert [each.state for each in await AsyncClient().sessions()] == ["stopped"]
