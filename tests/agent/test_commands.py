"""The installed commands, with pipes and signals, and a real server's restart."""

import asyncio
import json
import signal
import subprocess

import pytest

from agentcore_tui import AsyncClient, errors
from agentcore_tui.server import server
from tests.agent.helping import OTHER, HeldAnswer, calls, invoke_as_another
from tests.server.helping import on_disk
from tests.support.servers import server_pid
from tests.support.terminal import COMMAND, PREFIX
from tests.support.waiting import until


@pytest.mark.parametrize("stream", ["cut", "max_tokens"])
async def test_advice_for_a_one_off_vm_knows_that_it_is_stopped(network, cli, service, stream):
    said = (await cli("ask", "support_agent", f"play {stream}")).stderr
    assert ("may run on" in said, "go on" in said, service.count("vm_stopped")) == (False, False, 1)
    assert (await cli(*said.split("For its logs: agentcore-tui ")[1].split()[:4])).returncode == 0


async def test_ask_keeps_the_answer_and_the_tool_calls_apart(dev, cli):
    result = await cli("ask", "dev", "run", "echo x$((6*7))")
    assert result.stdout == "Running it.\nIt ended with status 0, and printed:\n\n```\nx42\n```\n"
    assert result.stderr.startswith("▸ shell  echo x$((6*7))\n✓ shell  1 line\ntokens: ")
    piped = await asyncio.to_thread(
        subprocess.run,
        [COMMAND, "ask", "dev", "--json"],
        input="play content_filtered\n",
        capture_output=True,
        text=True,
    )
    events = [json.loads(line) for line in piped.stdout.splitlines()]
    assert (events[0]["text"], events[-1]["reason"]) == (
        "play content_filtered",
        "content_filtered",
    )
    assert (result.returncode, piped.returncode, "content filter" in piped.stderr) == (0, 1, True)


async def test_ask_says_how_to_give_a_function_s_result(dev, cli):
    asked = await cli("ask", "dev", "play inline_function")
    assert (asked.returncode, "--tool-result ID=TEXT" in asked.stderr) == (1, True)
    (tool,) = (event for event in await dev.conversation() if event.kind == "tool")
    assert tool.tool_id in asked.stderr
    given = await cli("ask", "dev", "--tool-result", f"{tool.tool_id}=a=b")
    assert (given.returncode, given.stdout) == (0, "The function gave: a=b\n")


async def test_an_agent_s_words_and_logs_hold_no_control_character(dev, cli, service):
    service.log(dev.id, "\x1b[2Jforged\n2027-01-01 00:00:00 line")
    asked, logged = await cli("ask", "dev", "play escapes"), await cli("logs", "dev")
    printed = asked.stdout + asked.stderr + logged.stdout
    assert not set(printed) & set("\x1b\x07\x9b\u202e")
    assert "[bold]markup[/bold]" in asked.stdout
    assert "[shared] \ufffd[2Jforged\n    2027" in logged.stdout


async def test_ctrl_c_says_that_the_agent_may_run_on_and_the_rest_can_be_read(
    dev, core, cli, start, tmp_path
):
    held = HeldAnswer(tmp_path)
    asking = await start("ask", "dev", held.prompt)
    await asking.stderr.readuntil(b"shell")
    asking.send_signal(signal.SIGINT)
    _, said = await asking.communicate()
    assert (asking.returncode, b"The agent may run on" in said) == (130, True)
    held.release()
    await until(lambda: core.chats.unread)
    assert "held42" in (await cli("ask", "dev", "--history")).stdout
    assert core.chats.unread == []


async def test_ctrl_c_stops_a_target_s_vm(core, start, service, tmp_path):
    asking = await start("ask", "support_agent", HeldAnswer(tmp_path).prompt)
    await asking.stderr.readuntil(b"shell")
    asking.send_signal(signal.SIGINT)
    assert (await asking.wait(), service.count("vm_stopped"), core.roster.sessions) == (130, 1, {})


async def test_a_recent_session_leads_to_its_logs(core, cli, service):
    await invoke_as_another(service, "search_agent")
    listed = await cli("sessions", "--recent", "search_agent")
    assert f"{OTHER}  <1m ago" in listed.stdout
    assert "joining starts a new billed VM" in listed.stderr
    logged = await cli("logs", "search_agent", "--session-id", OTHER, "--since", "1h", "--json")
    assert json.loads(logged.stdout.splitlines()[-1])["text"] == "POST /invocations"
    assert "Add --session-id" in (await cli("logs", "search_agent")).stderr


async def test_a_restart_is_refused_while_an_answer_outlasts_its_patience(
    dev, client, service, monkeypatch, tmp_path
):
    monkeypatch.setattr(server, "_SETTLE_SECONDS", 0.05)
    held = HeldAnswer(tmp_path)
    asking = asyncio.create_task(dev.ask(held.prompt))
    await until(lambda: service.count("invoked"))
    with pytest.raises(errors.ServerError, match="an agent's answer"):
        await client.restart_server()
    held.release()
    assert "held42" in (await asking).text
    assert "message 2 here" in (await dev.ask("hello")).text


async def test_a_restart_keeps_the_answer_the_pane_the_draft_and_a_follower(
    keeping, network, launch, start, service, home, tmp_path
):
    app, held = launch("open", service.arn("support_agent"), size=(100, 40)), HeldAnswer(tmp_path)
    await app.runs(f"{PREFIX}$dev\recho x$((6*7))", "x42")
    client, pid = AsyncClient(on_notice=lambda _: None), server_pid()
    session, follower = await client.session("dev"), await start("logs", "dev", "-f")
    await follower.stdout.readuntil(b"has started")
    await app.runs(f"{PREFIX}@{held.prompt}", "▸ shell")
    app.type("half a thought")
    await app.shows("half a thought")
    other = launch("open", "dev", size=(100, 40))
    await other.shows("x42")
    other.type(f"{PREFIX}@\x15another idea")
    await other.shows("another idea")
    restarting = asyncio.create_task(client.restart_server())
    held.release()
    await restarting
    app.type(" more")
    await app.shows("half a thought more", "held42")
    other.type(" too")
    await other.shows("another idea too")
    assert (server_pid() != pid, calls(service, "InvokeHarness")) == (True, 1)
    assert (await session.conversation())[-1].reason == "end_turn"
    service.log(session.id, "the last line")
    printed = await follower.stdout.readuntil(b"the last line")
    assert (printed.count(b"POST /invocations"), printed.count(b"has started")) == (1, 0)
    assert b"held42" not in on_disk(home)


async def test_the_demo_s_agent_writes_a_file_that_the_shell_beside_it_reads(launch):
    demo = launch("--demo", size=(160, 30))
    await demo.shows("~ $", "@ agent")
    demo.type(f"{PREFIX}@")
    await demo.shows("it is scripted")
    await demo.runs("", "tokens:")
    await demo.runs(f"{PREFIX}@clear; sed s/asked/told/ note.txt", "The agent was told: Write a")
    demo.type(f"{PREFIX}q")
    assert await demo.exit_status() == 0
