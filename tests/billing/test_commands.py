"""`exec` against what the service may do to a command."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from agentcore_tui.model import Kind, parse_arn
from agentcore_tui.protocol import command
from agentcore_tui.protocol.command import Output, StreamReader, prepare
from agentcore_tui.workspace.operations.command_run import Run, RunResult
from agentcore_tui.workspace.request import Request
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("network")
SESSION = "--session-id", "s" * 33


async def test_a_capacity_provider_expands_nothing_of_ours(cli, service):
    service.settings.capacity_provider = True
    line = """word='a  $b'; for n in 1 2; do echo "$n $word"; done; exit 7"""
    result = await cli("exec", "search_agent", "--", line)
    assert (result.stdout, result.returncode) == ("1 a  $b\n2 a  $b\n", 7)


async def test_a_time_out_on_a_capacity_provider_frees_the_slot(cli, service):
    service.settings.capacity_provider, service.settings.command_slots = True, 1
    result = await cli("exec", "search_agent", *SESSION, "--timeout", "1", "sleep 600 | sleep 600")
    assert result.returncode == 124
    await until(lambda: service.count("slot_freed"))
    assert (await cli("exec", "search_agent", *SESSION, "echo next")).stdout == "next\n"


async def test_a_command_too_long_to_be_watched_holds_its_slot(cli, service):
    service.settings.capacity_provider, service.settings.command_slots = True, 1
    line = "sleep 600 | sleep 600 #" + "x" * 65_400
    assert (await cli("exec", "search_agent", *SESSION, "--timeout", "1", line)).returncode == 124
    result = await cli("exec", "search_agent", *SESSION, "true")
    assert (result.returncode, "On a capacity provider" in result.stderr) == (255, True)


def test_a_background_job_outlives_a_command_that_ends_in_time():
    text = prepare("cat <&9 >/dev/null 2>&1 &", Kind.HARNESS, Output.TEXT, 60).text
    reading, writing = os.pipe()
    ended = subprocess.run(
        ["bash", "-c", f"exec 9<&0; {text}"], stdin=reading, capture_output=True, text=True
    )
    os.close(reading)
    with os.fdopen(writing, "wb", buffering=0) as pipe:
        assert (ended.stderr, pipe.write(b"still read")) == ("", 10)


@pytest.mark.parametrize(
    ("output", "beat"), [(Output.EXACT, 1), (Output.TEXT, 1), (Output.TEXT, 45)]
)
async def test_beats_keep_a_silent_stream_alive(desk, service, home, monkeypatch, output, beat):
    service.settings.silent_stream_seconds = 350
    monkeypatch.setattr(command, "BEAT_SECONDS", beat)
    events, written, hear = [], [], Run.heard
    monkeypatch.setattr(Run, "heard", lambda run, event: (hear(run, event), events.append(event)))
    line = f"until [ -e {home}/go ]; do sleep 0.05; done; echo done"

    async def write(_, data):
        written.append(data)

    running = asyncio.create_task(
        desk.workspace.one_offs.run_command(
            Request(parse_arn(service.arn("search_agent"))[0]),
            prepare(line, Kind.RUNTIME, output, 3000),
            write,
        )
    )
    await until(lambda: events)
    events.clear()
    desk.clock.advance(300)
    await until(lambda: len(events) >= 2 or beat > 1)
    desk.clock.advance(300)
    if beat > 1:
        assert "The connection was lost" in (await running).problem
    else:
        (home / "go").touch()
        assert (await running, b"".join(written)) == (RunResult(0), b"done\n")


async def test_damaged_output_is_a_failure_and_is_not_written(cli, service):
    service.settings.damaged_output_byte = 200_000
    result = await cli("exec", "support_agent", "--", "seq 100000")
    assert (result.returncode, "arrived damaged" in result.stderr) == (255, True)
    assert "".join(f"{n}\n" for n in range(1, 100_001)).startswith(result.stdout)


def encoded_lines(path):
    """A reader, and the lines for three pieces of output, each made once the last was read."""
    prepared = prepare(
        "for n in a b c; do echo $n; read -u 9; done", Kind.HARNESS, Output.EXACT, 60
    )
    arguments = [shutil.which("bash"), "-c", f"exec 9<&0; {prepared.text}"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(arguments, text=True, env={"PATH": path}, **pipes) as process:
        lines = []
        for _ in range(3):
            lines.append(process.stdout.readline())
            print(file=process.stdin, flush=True)
        return StreamReader(prepared), lines + process.stdout.readlines()


@pytest.mark.parametrize("has_md5sum", [True, False])
@pytest.mark.parametrize("damage", ["drop", "repeat", "shorten"])
def test_lost_and_repeated_pieces_are_noticed(home, damage, has_md5sum):
    for name in ["dd", "base64", "md5sum"][: 2 + has_md5sum]:
        (home / name).symlink_to(shutil.which(name))
    reader, (a, b, *rest) = encoded_lines(str(home))
    second = {"drop": "", "repeat": a, "shorten": b[:-5] + "\n"}[damage]
    assert (reader.feed("".join([a, second, *rest])), reader.is_damaged) == (b"a\n", True)


def test_a_beat_may_fall_anywhere_and_be_cut_anywhere():
    reader, lines = encoded_lines(os.environ["PATH"])
    beat, text = "\x16" + lines[0].partition(":")[0], "".join(lines)
    pieces = [reader.feed(character) for character in beat + text[:20] + beat + text[20:] + beat]
    assert (b"".join(pieces) + reader.finish(), reader.saw_end) == (b"a\nb\nc\n", True)


async def test_a_404_says_that_the_session_may_not_be_active(cli, service):
    service.settings.commands_revive_sessions = False
    await cli("exec", "support_agent", *SESSION, "true")
    await service.stop_vm(SESSION[1])
    result = await cli("exec", "support_agent", *SESSION, "true")
    assert (result.returncode, "may not be active" in result.stderr) == (255, True)


async def test_files_under_a_mount_are_not_promised(cli, service):
    service.settings.storage = "unmounted"
    await cli("exec", "support_agent", *SESSION, "echo a > mnt/data/file")
    said = (await cli("stop", SESSION[1], "-y")).stderr
    assert "may come back" in said and "until the agent has been invoked" in said
    assert (await cli("exec", "support_agent", *SESSION, "cat mnt/data/file")).returncode == 1


def test_the_iam_policy_names_the_resources_that_aws_checks():
    page = (Path(__file__).parents[2] / "docs" / "aws.md").read_text()
    resources = {
        action.partition(":")[2]: statement["Resource"]
        for statement in json.loads(page.split("```json")[1].split("```")[0])["Statement"]
        for action in statement["Action"]
    }
    assert resources["ListHarnessEndpoints"] == resources["ListAgentRuntimeEndpoints"] == "*"
    for action in (
        "InvokeAgentRuntimeCommandShell",
        "InvokeAgentRuntimeCommand",
        "StopRuntimeSession",
    ):
        named = [arn.rpartition(":")[2] for arn in resources[action]]
        assert named == ["harness/support_agent-*", "runtime/harness_support_agent-*"]
