"""What `exec` writes to pipes and files, byte for byte."""

import asyncio
import base64
import contextlib
import json
import os
import random
import shutil
import subprocess

import pytest

from agentcore_tui.model import Kind
from agentcore_tui.protocol.command import Output, StreamReader, prepare
from tests.support.forked_server import start_server_for
from tests.support.terminal import COMMAND
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("network")
DATA = random.Random(0).randbytes(700_000)


@contextlib.asynccontextmanager
async def started(*arguments, **files):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    start_server_for(["exec"])
    process = await asyncio.create_subprocess_exec(COMMAND, "exec", *arguments, **pipes | files)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def execute(*arguments, **files):
    async with started(*arguments, **files) as process:
        return *await process.communicate(), process.returncode


@pytest.fixture
def data(home):
    (home / "data").write_bytes(DATA)
    return home / "data"


def leave_only(folder, programs):
    """The VMs take their PATH from this process."""
    folder.mkdir()
    for name, source in {"bash": "bash", **programs}.items():
        if not shutil.which(source):
            pytest.skip(f"{source} is not installed")
        (folder / name).symlink_to(shutil.which(source))
    os.environ["PATH"] = str(folder)


@pytest.mark.parametrize("tools", ["system", "busybox"])
@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_both_streams_are_exact(target, tools, data, home):
    if tools == "busybox":
        leave_only(home / "bin", dict.fromkeys(["dd", "base64", "cat"], "busybox"))
    line = rf"cat {data}; printf '\xff\x89PNG\0\n\n' >&2; exit 7"
    assert await execute(target, "--", line) == (DATA, b"\xff\x89PNG\0\n\n", 7)


async def test_a_vm_with_only_bash_runs_it_and_owns_up_to_lost_bytes(home):
    leave_only(home / "bin", {})
    assert await execute("search_agent", "--", r'printf "é\n"') == ("é\n".encode(), b"", 0)
    _, errors, status = await execute("search_agent", "--", r"printf '\xff'")
    assert (status, b"not UTF-8 was lost" in errors) == (255, True)


async def test_a_short_line_arrives_while_the_command_runs():
    async with started("search_agent", "--", "printf a; printf b >&2; sleep 600") as process:
        assert (await process.stdout.read(1), await process.stderr.read(1)) == (b"a", b"b")
        process.terminate()
        await process.wait()


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("printf a; sleep 600 &", 0),
        ("printf a; kill -9 $$", 137),
        ("printf a; kill 0", 143),
        ("printf a; exec >&- 2>&-; exit 3", 3),
        ("printf a # a comment", 0),
    ],
)
async def test_the_command_ends_as_it_would_alone(line, status):
    assert await execute("support_agent", "--", line) == (b"a", b"", status)


@pytest.mark.parametrize(
    ("target", "under_sh"), [("support_agent", 0), ("search_agent", 0), ("search_agent", 1)]
)
async def test_any_text_arrives_however_it_is_split(service, launch, target, under_sh):
    service.settings.capacity_provider = bool(under_sh)
    word = "a \"b\" 'c' \\ \\\\ \\n $HOME `id` %x41 %x27 %x25 %' %s & # * !\n\r\té\x01\x7f\n"
    output, _, status = await execute(target, "--", "printf", "%s", word)
    assert (output, status) == (word.encode(), 0)
    terminal = launch("exec", target, "--", r"""echo "x  $((6*7))" 'y\z'""")
    assert (await terminal.exit_status(), terminal.text.split("\n")[0]) == (0, r"x  42 y\z")


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_the_audit_log_can_be_read(service, target):
    line = 'echo "two words" | wc -w > $HOME/count'
    await execute(target, "--", line)
    assert [line in entry.detail for entry in service.journal if entry.kind == "command"] == [True]


async def test_streams_that_share_a_pipe_keep_their_order():
    line = "for n in {1..200}; do echo $n; echo e$n >&2; done"
    output, _, _ = await execute("support_agent", "--", line, stderr=subprocess.STDOUT)
    assert output.decode() == "".join(f"{n}\ne{n}\n" for n in range(1, 201))


async def test_json_carries_bytes_that_are_not_text():
    report = json.loads((await execute("support_agent", "--json", "--", r"printf 'a\xff'"))[0])
    assert (report["stdout"], base64.b64decode(report["stdoutBase64"])) == ("a\ufffd", b"a\xff")


async def test_output_beyond_the_service_s_limit_is_a_failure(service, data):
    service.settings.command_output_bytes = 100_001
    output, errors, status = await execute("support_agent", "--", f"cat {data}")
    assert (status, b"cut short" in errors, DATA.startswith(output)) == (255, True, True)


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="there is no /dev/full")
@pytest.mark.parametrize("options", [[], ["--json"]])
async def test_a_full_disk_is_named(service, options):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        _, errors, status = await execute("support_agent", *options, "--", "echo a", stdout=full)
    assert (status, b"No space left" in errors, b"Traceback" in errors) == (255, True, False)
    assert service.count("vm_stopped") == 1


@pytest.mark.parametrize("options", [[], ["--json"]])
async def test_a_pipe_that_does_not_block_is_waited_for(service, options):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    line = "printf %300000s"
    async with started("support_agent", *options, "--", line, stdout=writing) as process:
        os.close(writing)
        await until(lambda: service.count("command_ended"))
        with os.fdopen(reading, "rb") as pipe:
            output = await asyncio.to_thread(pipe.read)
        assert (await process.wait(), b" " * 300_000 in output) == (0, True)


async def test_input_is_said_to_be_ignored_and_is_left_unread():
    reading, writing = os.pipe()
    os.write(writing, b"next line")
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        _, errors, _ = await execute("support_agent", "--", "cat", stdin=pipe)
        assert (b"input is ignored" in errors, pipe.read()) == (True, b"next line")


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_the_service_may_cut_the_text_anywhere(size):
    command = prepare(r"printf '\xff\0a'; sleep 0.01; printf b", Kind.HARNESS, Output.EXACT, 60)
    text = subprocess.run(["bash", "-c", command.text], capture_output=True, text=True).stdout
    reader = StreamReader(command)
    pieces = [reader.feed(text[at : at + size]) for at in range(0, len(text), size)]
    assert (b"".join(pieces), reader.saw_end) == (b"\xff\0ab", True)
