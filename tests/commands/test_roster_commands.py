import json

import pytest
from websockets.asyncio.client import connect

from tests.support.desk import shell_requests


@pytest.fixture
async def shell(new_desk):
    """A detached shell called build, in a session called work."""
    desk = new_desk()
    await desk.open()
    await desk.rename("build", session="work")
    ids = desk.ids
    await desk.quit()
    return ids


async def roster(cli):
    return json.loads((await cli("ls", "--json")).stdout)


async def test_ls_is_offline(cli, shell, service):
    before = len(service.journal)
    (entry,) = await roster(cli)
    fields = [entry[name] for name in ("target", "session_id", "shell_id", "name", "state")]
    assert fields == [service.arn("support_agent"), *shell, "build", "detached"]
    assert (await cli("ls")).stdout.splitlines()[1].split()[:4] == [
        "build",
        "detached",
        "<1m",
        "work",
    ]
    assert [entry for entry in service.journal[before:] if entry.kind == "request"] == []


@pytest.mark.parametrize(
    ("arguments", "seen", "states"),
    [
        (["kill", "work/build"], "killed", ["ended"]),
        (["stop", "work"], "vm_stopped", ["stopped"]),
        (["forget", "build"], None, []),
        (["forget", "work"], None, []),
    ],
)
async def test_destructive_commands_need_a_yes(cli, shell, service, arguments, seen, states):
    refused = await cli(*arguments)
    assert (refused.returncode, "--yes" in refused.stderr) == (1, True)
    assert service.shell(*shell)
    assert (await cli(*arguments, "--yes")).returncode == 0
    assert [entry["state"] for entry in await roster(cli)] == states
    assert service.count(seen) == 1 if seen else service.shell(*shell)


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("", 1)])
async def test_on_a_terminal_they_ask(launch, shell, service, answer, status):
    terminal = launch("kill", "build")
    await terminal.shows("End build?", "[y/N]")
    terminal.type(f"{answer}\r")
    assert (await terminal.exit_status(), service.count("killed")) == (status, 1 - status)


async def test_a_denied_stop_fails(cli, shell, service):
    service.denied = {"StopRuntimeSession"}
    result = await cli("stop", shell[0], "-y")
    assert (result.returncode, "StopRuntimeSession" in result.stderr) == (1, True)
    assert (await roster(cli))[0]["probably_gone"] is False


@pytest.mark.parametrize("place", ["before", "after"])
async def test_targets(cli, network, service, place):
    region = ["--region", "us-west-2"]
    arguments = [*region, "targets"] if place == "before" else ["targets", *region]
    listed = json.loads((await cli(*arguments, "--json", env={"AWS_REGION": "eu-west-1"})).stdout)
    assert len(listed) == 6
    arn = service.arn("billing_agent")
    assert listed[0] == {
        "name": "billing_agent",
        "kind": "harness",
        "status": "UPDATING",
        "arn": arn,
    }
    assert "\x1b" not in (await cli("targets")).stdout


async def test_targets_gives_what_it_can_and_fails_for_the_rest(cli, network, service):
    service.denied = {"ListHarnesses"}
    result = await cli("targets")
    assert (result.returncode, "search_agent" in result.stdout) == (1, True)
    assert "bedrock-agentcore:ListHarnesses" in result.stderr


async def test_a_url_opens_the_shell_that_the_roster_records(cli, network, service):
    result = await cli("url", "support_agent", "--expires", "60")
    assert "grants a shell" in result.stderr
    assert ("X-Amz-Expires=60" in result.stdout, shell_requests(service)) == (True, 0)
    (entry,) = await roster(cli)
    async with connect(result.stdout.strip()) as socket:
        await socket.recv()
        assert service.shell(entry["session_id"], entry["shell_id"]).attached


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["support_agent", "--expires", "301"], "300"),
        (["partner_agent"], "bearer"),
        (["nope"], "'nope'"),
    ],
)
async def test_a_url_that_cannot_be_made_records_nothing(cli, network, arguments, words):
    result = await cli("url", *arguments)
    assert (result.returncode != 0, result.stdout, words in result.stderr) == (True, "", True)
    assert await roster(cli) == []


@pytest.mark.parametrize(
    ("arguments", "prompt"),
    [(["forget", "build"], "[y/N]"), (["exec", "partner_agent", "true"], "Bearer token:")],
)
async def test_ctrl_c_cancels_a_prompt(launch, cli, shell, arguments, prompt):
    terminal = launch(*arguments)
    await terminal.shows(prompt)
    terminal.type("\x03")
    assert await terminal.exit_status() != 0
    assert (terminal.settings, "Traceback" in terminal.text) == (terminal.initial_settings, False)
    assert len(await roster(cli)) == 1


async def test_a_session_s_name_counts_only_for_its_own_target(cli, shell, service):
    result = await cli("exec", "search_agent", "--session-id", "work", "true")
    assert (result.returncode, "0 sessions called 'work'" in result.stderr) == (255, True)
    assert (await cli("exec", "support_agent", "--session-id", "work", "true")).returncode == 0
    assert service.count("vm_started") == 1


@pytest.mark.parametrize(
    ("status", "name"), [(409, "RetryableConflictException"), (429, "Throttling"), (500, "Fault")]
)
async def test_stop_waits_out_passing_refusals(cli, shell, service, status, name):
    service.refuse_next(status, name, times=3, operation="StopRuntimeSession")
    assert ((await cli("stop", "work", "-y")).returncode, service.count("vm_stopped")) == (0, 1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "no such page"),
        ("UnknownOperationException", "No stop session here."),
        ("ResourceNotFoundException", "arn:aws:x:runtime/session-1 does not exist."),
        ("ResourceNotFoundException", "No endpoint named prod for this session."),
    ],
)
async def test_a_404_about_something_else_is_no_stop(cli, shell, service, name, message):
    service.refuse_next(404, name, message, operation="StopRuntimeSession")
    result = await cli("stop", "work", "-y")
    assert (result.returncode, (await roster(cli))[0]["state"]) == (1, "detached")


async def test_a_404_about_the_session_means_that_it_had_stopped(cli, shell, service):
    await service.stop_vm(shell[0])
    result = await cli("stop", "work", "-y")
    assert (result.returncode, "stopped already" in result.stderr) == (0, True)


async def test_kill_owns_up_to_the_vm_that_it_may_have_started(cli, shell, service):
    await service.stop_vm(shell[0])
    said = (await cli("kill", "build", "-y")).stderr
    assert ("build was gone already" in said, "agentcore-tui stop work" in said) == (True, True)
    assert "Ended" not in said


async def test_leaving_the_last_shell_mentions_the_vm(launch, network):
    terminal = launch("attach", "support_agent", size=(200, 24))
    await terminal.runs("echo x$((6*7))", "x42")
    terminal.type("exit\r")
    assert await terminal.exit_status() == 0
    await terminal.shows("is left running, and billed", "agentcore-tui stop")


@pytest.mark.parametrize(
    ("storage", "words"),
    [("none", "The VM's files are lost."), ("mount", "Files under /mnt/data may come back")],
)
async def test_the_stop_question_says_what_dies(cli, network, service, storage, words):
    service.settings.storage = storage
    await cli("exec", "support_agent", "--session-id", "s" * 33, "true")
    question = (await cli("stop", "s" * 8)).stderr
    assert "knows no shell in it. Any that other machines opened will die." in question
    assert words in question


async def test_a_prompt_takes_no_answer_typed_before_it_was_shown(desk, launch, service):
    session = (await desk.open()).key.session
    terminal = launch("stop", session.session_id)
    terminal.type("y\n")
    await terminal.shows("Stop it? [y/N]")
    terminal.type("n\n")
    assert (await terminal.exit_status(), service.count("vm_stopped")) == (1, 0)
