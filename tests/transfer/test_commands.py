"""`cp`, `forward` and `exec -i`, as installed."""

import asyncio
import json
import os
import signal
from random import Random

import pytest

from agentcore_tui.workspace.helpers import launching
from tests.support.terminal import COMMAND
from tests.support.waiting import until

PIPE = asyncio.subprocess.PIPE


def start(*arguments, stdin=PIPE, stderr=PIPE):
    return asyncio.create_subprocess_exec(
        COMMAND, *arguments, stdin=stdin, stdout=PIPE, stderr=stderr
    )


async def test_cp_is_silent_in_a_script_and_names_what_failed(dev, cli, here):
    (here / "a:b").write_text("x")
    (here / "-dash").write_text("y")
    result = await cli("cp", "--", "./a:b", "-dash", "dev:")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    result = await cli(
        "cp", "dev:a:b", "dev:no\x1b[2Jne", f"{dev.key.session_id}:-dash", here.parent
    )
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "Cannot read dev:~/no\ufffd[2Jne: No such file or directory.",
        "agentcore-tui: 1 path failed; 2 files copied.",
    ]
    assert (here.parent / "a:b").read_text() == "x"


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["a", "b"], "Neither side is in a session"),
        (["dev:a", "dev:b"], "Both sides are in a session"),
        (["a", "dev:b", "."], "must all be on this computer, or all in one session"),
        (["a", "prod:b"], "no session called 'prod'"),
        (["", "dev:"], "is empty"),
        (["dev:a"], "Give a source and a destination"),
    ],
)
async def test_cp_refuses_what_it_cannot_read_before_connecting(dev, cli, service, paths, words):
    result = await cli("cp", *paths)
    assert (words in result.stderr, result.returncode != 0) == (True, True), result.stderr
    assert service.count("shell_started") == 1


async def test_cp_shows_a_bar_on_a_terminal_and_ctrl_c_leaves_the_old_file(dev, launch, here):
    with (here / "big").open("wb") as file:
        file.truncate(10**9)
    (dev.home / "big").write_text("old")
    terminal = launch("cp", "big", "dev:")
    await terminal.shows("0 of 1 file", " MiB", "B/s")
    terminal.type("\x03")
    assert await terminal.exit_status() == 130
    assert "No file is half written." in terminal.text
    assert {path.name: path.read_text() for path in dev.home.iterdir()} == {"big": "old"}
    assert terminal.emulator.cursor.visible
    await dev.left_idle()


async def test_forward_prints_its_ports_and_ends_its_helper_on_ctrl_c(dev, cli, port, greeting_at):
    in_use = await cli("forward", "dev", str(port))
    assert f"Port {port} on this computer is in use" in in_use.stderr
    process = await start("forward", "dev", f"0:{port}")
    address, _, remote = (await process.stdout.readline()).decode().split()
    assert (remote, await greeting_at(address.removeprefix("127.0.0.1:"))) == (str(port), b"hello")
    assert "helper" not in (await cli("ls")).stdout
    process.send_signal(signal.SIGINT)
    assert (await process.communicate())[1] == b"Forwarding. Ctrl+C ends it.\n"
    assert process.returncode == 130
    await dev.left_idle()


@pytest.mark.usefixtures("either_helper")
async def test_exec_passes_input_and_keeps_the_streams_apart(dev, service):
    data = Random(0).randbytes(1_000_000)
    process = await start("exec", "-i", "dev", "--", r"cat; printf '\xff%s' $LC_ALL >&2; exit 3")
    assert await process.communicate(data) == (data, b"\xff")
    assert process.returncode == 3
    assert "InvokeAgentRuntimeCommand" not in [entry.detail for entry in service.journal]


@pytest.mark.usefixtures("either_helper")
async def test_a_command_that_asks_the_terminal_fails_instead_of_hanging(dev):
    process = await start("exec", "-i", "dev", "stty sane </dev/tty || read </dev/tty || wc -c")
    assert (await process.communicate(b"abc"))[0] == b"3\n"


async def test_forward_in_reverse_and_at_another_address(dev, cli, port, greeting_at):
    process = await start("forward", "dev", "--reverse", "--bind", "127.0.0.2", f"0:{port}")
    target, arrow, address = (await process.stdout.readline()).decode().split()
    host, in_vm = address.split(":")
    assert (target, arrow, host) == (str(port), "<-", "127.0.0.2")
    assert await greeting_at(in_vm, host) == b"hello"
    again = await cli("forward", "dev", "--reverse", "--bind", host, f"{in_vm}:{port}")
    assert f"Port {in_vm} in the VM is in use" in again.stderr
    assert "is not an address" in (await cli("forward", "dev", "--bind", "all", "80")).stderr
    process.send_signal(signal.SIGINT)
    await process.communicate()
    with pytest.raises(ConnectionRefusedError):
        await greeting_at(in_vm, host)


async def test_tar_goes_through_a_pipe(dev, here):
    (here / "f").write_text("packed")
    process = await asyncio.create_subprocess_shell(f"tar c . | {COMMAND} exec -i dev -- tar x")
    assert (await process.wait(), (dev.home / "f").read_text()) == (0, "packed")


@pytest.mark.usefixtures("either_helper")
async def test_exec_converses_and_ends_when_the_command_does(dev):
    command = "sleep 99 & read a; echo $a; read; echo apart >&2; read a; echo $a"
    process = await start("exec", "-i", "dev", command, stderr=asyncio.subprocess.STDOUT)
    process.stdin.write(b"one\n")
    assert await process.stdout.readline() == b"one\n"
    process.stdin.write(b"\n")
    assert await process.stdout.readline() == b"apart\n"
    process.stdin.write(b"two\n")
    assert (await process.stdout.read(), await process.wait()) == (b"two\n", 0)


@pytest.mark.usefixtures("either_helper")
async def test_exec_with_endless_input_a_time_out_and_json(dev):
    endless = os.open("/dev/zero", os.O_RDONLY)
    process = await start("exec", "-i", "--json", "dev", "head -c 2 | wc -c", stdin=endless)
    report = json.loads((await process.communicate())[0])
    assert report == {"success": True, "exitCode": 0, "stdout": "2\n", "stderr": ""}
    process = await start("exec", "-i", "--timeout", "1", "dev", "sleep 99", stdin=endless)
    os.close(endless)
    assert b"timed out" in (await process.communicate())[1]
    assert process.returncode == 124
    await dev.left_idle()


async def test_exec_on_a_target_stops_the_vm_that_it_started(service, network, cli):
    process = await start("exec", "-i", "support_agent", "rev")
    assert await process.communicate(b"abc\n") == (b"cba\n", b"")
    assert service.count("vm_started") == service.count("vm_stopped") == 1
    assert (await cli("ls")).stderr.startswith("This machine knows no shells")


@pytest.mark.usefixtures("either_helper")
async def test_exec_says_when_the_outcome_is_unknown(dev, service):
    process = await start("exec", "-i", "dev", "touch started; cat")
    await until((dev.home / "started").exists)
    await service.stop_vm(dev.key.session_id)
    assert b"started, and how it ended is unknown" in await process.stderr.read()
    assert (await process.wait(), service.count("vm_started")) == (255, 1)


async def test_output_that_goes_through_tee_is_passed_on(dev, cli, monkeypatch):
    # On a busy machine, tee may need more than the usual moment.
    patient = [
        (name, text.replace("LINGER_SECONDS = ", "LINGER_SECONDS = 30 + "))
        for name, text in launching._modules()
    ]
    monkeypatch.setattr(launching, "_modules", lambda: patient)
    line = "exec > >(sleep .1; tee log); echo one"
    assert (await cli("exec", "-i", "dev", "--", line)).stdout == "one\n"
