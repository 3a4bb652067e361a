import asyncio
import json
import signal
import threading

import pytest
from botocore.session import Session

from agentcore_tui.api import offline
from agentcore_tui.aws.api.clients import CONTROL_PLANE, ClientPlan, Clients
from agentcore_tui.model import Kind, parse_arn
from agentcore_tui.protocol.command import Output, prepare
from agentcore_tui.workspace.operations import silence
from agentcore_tui.workspace.operations.command_run import RunResult
from agentcore_tui.workspace.request import Request
from tests.support.isolation import DEAD_LOOPBACK_ENDPOINT
from tests.support.servers import server_files
from tests.support.terminal import COMMAND
from tests.support.waiting import PATIENCE, until

pytestmark = pytest.mark.usefixtures("network")
OPERATION = "InvokeAgentRuntimeCommand"


def read_roster():
    return offline.read_roster(server_files())


def attempts(service):
    return sum(entry.detail == OPERATION for entry in service.journal if entry.kind == "request")


@pytest.mark.parametrize("target", ["support_agent", "search_agent", "partner_agent"])
async def test_one_argument_is_a_shell_line(cli, service, target):
    line = "echo out | tr a-z A-Z; echo 'é' >&2; exit 7"
    result = await cli(
        "exec", target, "--", line, env={"AGENTCORE_TUI_BEARER_TOKEN": service.bearer_token}
    )
    assert (result.stdout, result.stderr, result.returncode) == ("OUT\n", "é\n", 7)
    assert (service.count("vm_stopped"), read_roster().sessions) == (1, {})


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_several_arguments_arrive_as_given(cli, target):
    words = ["a b", "$HOME", "it's", "*", "", "--json"]
    result = await cli("exec", target, "--json", "--", "printf", "[%s]", *words)
    expected = "".join(f"[{word}]" for word in words)
    assert json.loads(result.stdout) == {
        "success": True,
        "exitCode": 0,
        "stdout": expected,
        "stderr": "",
    }


async def test_a_named_session_is_left_running_and_listed(cli, service):
    session = "--session-id", "s" * 33
    await cli("exec", "support_agent", *session, "--", "echo kept > file")
    assert (await cli("exec", "support_agent", *session, "--", "cat file")).stdout == "kept\n"
    assert (service.count("vm_stopped"), len(read_roster().sessions)) == (0, 1)


async def test_a_time_out(cli):
    result = await cli("exec", "support_agent", "--timeout", "1", "--", "sleep 60")
    assert (result.returncode, "timed out" in result.stderr) == (124, True)


@pytest.mark.parametrize(("status", "exit_status", "tries"), [(500, 255, 1), (409, 0, 2)])
async def test_it_is_retried_only_if_it_cannot_have_started(
    cli, service, status, exit_status, tries
):
    service.refuse_next(status, "Whatever", operation=OPERATION)
    assert (await cli("exec", "support_agent", "--", "true")).returncode == exit_status
    assert attempts(service) == tries


async def test_output_streams_and_a_cut_is_not_retried(launch, service, network):
    terminal = launch("exec", "support_agent", "--", r"printf 'early\e]52;c;aGk=\a\n'; sleep 60")
    await terminal.shows("early")
    network.reset()
    assert (await terminal.exit_status(), attempts(service), terminal.events) == (255, 1, [])
    assert service.count("vm_stopped") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_an_interrupt_still_stops_the_vm(launch, service, number):
    terminal = launch("exec", "support_agent", "--", "echo early; sleep 60")
    await terminal.shows("early")
    terminal.process.send_signal(number)
    assert (await terminal.exit_status(), service.count("vm_stopped")) == (128 + number, 1)


async def test_a_closed_pipe_ends_it_quietly(launch, service):
    terminal = launch(command=["sh", "-c", f"{COMMAND} exec support_agent -- yes | head -n1"])
    await terminal.exit_status()
    assert (terminal.text.strip(), service.count("vm_stopped")) == ("y", 1)


async def test_a_vm_that_cannot_be_stopped_is_reported_and_kept(cli, service):
    service.denied = {"StopRuntimeSession"}
    result = await cli("exec", "support_agent", "--", "true")
    assert (result.returncode, "may still be running" in result.stderr) == (0, True)
    assert len(read_roster().sessions) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--session-id", "short", "--", "true"], "'short'"), (["ls", "-la"], "put -- before")],
)
async def test_its_own_failures_are_255(cli, arguments, words):
    result = await cli("exec", "support_agent", *arguments)
    assert (result.returncode, words in result.stderr) == (255, True)


async def test_a_stopped_session_that_it_revives_is_listed_as_running(cli, desk):
    await cli("exec", "support_agent", "--session-id", "s" * 33, "--", "true")
    await cli("stop", "s" * 8, "-y")
    assert (
        "new billed VM"
        in (await cli("exec", "support_agent", "--session-id", "s" * 8, "--", "true")).stderr
    )
    assert " of support_agent has no shell here, and may be running" in (await cli("ls")).stderr
    await desk.roster.sync()
    await desk.menu("w")
    await desk.shows("may be running")


async def test_a_dropped_stream_says_that_the_command_started(cli, service, network, home):
    line = f"echo early; sleep 2; touch {home}/begun; sleep 600"
    running = asyncio.create_task(cli("exec", "support_agent", "--json", "--", line))
    await until((home / "begun").exists)
    network.reset()
    result = await running
    report = json.loads(result.stdout)
    assert (result.returncode, report["success"], report["exitCode"]) == (255, False, None)
    assert (report["stdout"], "The command started" in report["error"]) == ("early\n", True)
    assert "Cannot reach" not in result.stderr


async def test_a_command_that_was_never_sent_leaves_nothing(cli):
    env = {"AWS_ENDPOINT_URL_BEDROCK_AGENTCORE": DEAD_LOOPBACK_ENDPOINT}
    result = await cli("exec", "support_agent", "--json", "--", "true", env=env)
    assert "Cannot reach" in json.loads(result.stdout)["error"]
    assert ("may" in result.stderr, read_roster().sessions) == (False, {})


async def test_a_platform_error_is_named(cli, service):
    service.settings.failing_commands = 1
    result = await cli("exec", "support_agent", "--", "true")
    assert (result.returncode, "platform error" in result.stderr) == (255, True)


@pytest.mark.parametrize("kills", [True, False])
async def test_an_interrupt_says_that_the_command_may_run_on(launch, service, kills):
    service.settings.hangup_kills_command = kills
    terminal = launch("exec", "support_agent", "--session-id", "s" * 33, "echo early; sleep 600")
    await terminal.shows("early")
    terminal.type("\x03")
    assert await terminal.exit_status() == 130
    (session,) = read_roster().sessions.values()
    await terminal.says(f"{'s' * 33} is new", f"may still be running in session {session.label}")
    await until(lambda: service.count("command_ended") == kills)


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_size_is_counted_in_bytes_before_any_vm_starts(cli, service, target):
    result = await cli("exec", target, "--", "echo " + "é" * 33_000)
    assert (result.returncode, "too long: 66,005 bytes" in result.stderr) == (255, True)
    assert ("redeploy" in result.stderr, service.count("vm_started")) == (False, 0)
    assert (await cli("exec", target, "--", "echo a #" + "x" * 65_500)).stdout == "a\n"


async def test_a_bearer_token_that_may_not_run_commands(cli, service):
    service.settings.bearer_runs_commands = False
    env = {"AGENTCORE_TUI_BEARER_TOKEN": service.bearer_token}
    result = await cli("exec", "partner_agent", "--", "true", env=env)
    assert (result.returncode, "agentcore-tui attach" in result.stderr) == (255, True)


async def test_conflicts_do_not_leave_the_vm_running(cli, service):
    service.refuse_next(409, "RetryableConflictException", times=3, operation="StopRuntimeSession")
    result = await cli("exec", "support_agent", "--", "true")
    assert (result.stderr, service.count("vm_stopped")) == ("", 1)


async def test_a_token_that_went_stale_is_fetched_again_to_stop_the_vm(cli, service, home):
    token = home / "token"
    token.write_text(service.bearer_token)
    line = f"until [ -e {home}/go ]; do sleep 0.05; done"
    running = asyncio.create_task(
        cli("exec", "partner_agent", "--token-command", f"cat {token}", "--", line)
    )
    await until(lambda: service.count("command"))
    token.write_text(service.rotate_token())
    (home / "go").touch()
    assert ((await running).stderr, service.count("vm_stopped")) == ("", 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_more_signals_do_not_cut_the_stop_short(launch, service, number):
    service.refuse_next(409, "RetryableConflictException", times=2, operation="StopRuntimeSession")
    terminal = launch("exec", "support_agent", "--", "echo early; sleep 600")
    await terminal.shows("early")
    terminal.process.send_signal(number)
    await until(lambda: service.count("refused"))
    for _ in range(2):
        terminal.process.send_signal(number)
        await terminal.shows("Stopping the VM first")
    assert (await terminal.exit_status(), service.count("vm_stopped")) == (128 + number, 1)


async def test_an_interrupt_during_a_cold_start_stops_the_vm_once_it_can(launch, service, clock):
    service.settings.cold_start_seconds = 100
    terminal = launch("exec", "support_agent", "--", "true")
    await until(lambda: service.count("vm_started"))
    terminal.type("\x03")
    await until(lambda: service.count("refused") >= 2)
    clock.advance(100)
    assert (await terminal.exit_status(), service.count("vm_stopped")) == (130, 1)


@pytest.mark.parametrize("options", [[], ["--auth", "sigv4"]])
async def test_a_session_with_volumes_stays_in_the_roster(cli, service, options):
    service.settings.storage = "volume"
    result = await cli("exec", "search_agent", *options, "--", "true")
    (key,) = read_roster().sessions
    words = f"DeleteCapacityProviderSession with the session id {key.session_id}"
    assert (words in result.stderr, words in (await cli("ls")).stderr) == (True, True)
    assert words in (await cli("forget", key.session_id, "-y")).stderr


def run_in(desk, line, timeout, **fields):
    """On the injected clock. Gives the task, and the list that output is added to."""
    request = Request(parse_arn(desk.service.arn("support_agent"))[0], **fields)
    command, heard = prepare(line, Kind.HARNESS, Output.EXACT, timeout), []

    async def hear(_, data):
        heard.append(data)

    return asyncio.create_task(desk.workspace.one_offs.run_command(request, command, hear)), heard


@pytest.mark.parametrize("from_the_start", [True, False])
async def test_a_silent_link_is_given_up_soon_after_the_time_out(desk, network, from_the_start):
    network.frozen = from_the_start
    running, heard = run_in(desk, "echo early; sleep 600", 5)
    await until(lambda: heard or (from_the_start and network.connections))
    network.stall()
    await desk.eventually(running.done, limit=90)
    assert "how it ended is unknown" in running.result().problem


async def test_a_cold_start_does_not_count_against_the_time_out(desk, service, clock, monkeypatch):
    service.settings.cold_start_seconds = 200
    answers, ask = [], silence.endpoint_answers

    async def noting(*arguments):
        answers.append(await ask(*arguments))
        return answers[-1]

    monkeypatch.setattr(silence, "endpoint_answers", noting)
    running, _ = run_in(desk, "true", 5)
    await until(lambda: service.count("vm_started"))
    clock.advance(100)
    await until(lambda: answers)  # A jump of the clock would time out a question in flight.
    clock.advance(100)
    assert await running == RunResult(0)


async def test_a_long_command_keeps_the_session_s_shells_alive(desk, service, clock):
    await desk.open()
    session = (await desk.detach()).key.session
    running, heard = run_in(desk, "echo early; sleep 3000", 3000, session_id=session.session_id)
    await until(lambda: heard)
    for _ in range(3):
        clock.advance(600)
        await until(lambda: read_roster().sessions[session].active_at > clock.now() - 60)
        assert desk.roster.slots(session).why_stopped is None
    running.cancel()
    await asyncio.wait([running])


async def test_a_connection_is_used_again_only_while_it_is_fresh(network, clock):
    def call():
        with clients.borrow(plan, keys) as client:
            client.list_agent_runtimes()
            return client, network.connections

    keys = Session().get_credentials().get_frozen_credentials()
    clock.stop_running()
    clients, plan = Clients(clock), ClientPlan(CONTROL_PLANE, None, "us-west-2", network.url)
    first, _ = await asyncio.to_thread(call)
    assert await asyncio.to_thread(call) == (first, 1)
    clock.suspend(11)
    assert await asyncio.to_thread(call) == (first, 2)
    first.close()


async def test_calls_that_begin_together_share_a_client(network, clock):
    def call():
        together.wait()
        with clients.borrow(plan, "a token") as client:
            together.wait()  # So that neither finds one that the other has given back.
            return client

    together = threading.Barrier(2, timeout=PATIENCE)
    clients, plan = Clients(clock), ClientPlan(CONTROL_PLANE, None, "us-west-2", network.url)
    first, second = await asyncio.gather(asyncio.to_thread(call), asyncio.to_thread(call))
    assert first is second
