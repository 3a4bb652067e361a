import json
import signal

import pytest

from agentcore_tui.cli import lookup
from tests.support.terminal import COMMAND

pytestmark = pytest.mark.usefixtures("network")
OPERATION = "InvokeAgentRuntimeCommand"


def attempts(service):
    return sum(entry.detail == OPERATION for entry in service.journal if entry.kind == "request")


@pytest.mark.parametrize("target", ["support_agent", "search_agent", "partner_agent"])
async def test_one_argument_is_a_shell_line(cli, service, target):
    line = "echo out | tr a-z A-Z; echo 'é' >&2; exit 7"
    result = await cli(
        "exec", target, "--", line, env={"AGENTCORE_TUI_BEARER_TOKEN": service.bearer_token}
    )
    assert (result.stdout, result.stderr, result.returncode) == ("OUT\n", "é\n", 7)
    assert (service.count("vm_stopped"), lookup.read_ledger().sessions) == (1, {})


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
    assert (service.count("vm_stopped"), len(lookup.read_ledger().sessions)) == (0, 1)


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
    assert len(lookup.read_ledger().sessions) == 1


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
    assert (
        "ssssssss of support_agent has no shell here, and may be running"
        in (await cli("ls")).stderr
    )
    desk.workspace.ledger.refresh()
    desk.menu("w")
    await desk.shows("may be running")
