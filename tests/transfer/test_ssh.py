"""Real OpenSSH through the installed ProxyCommand: commands, shells, forwards and the session."""

import asyncio
import json
import os
import shutil
from dataclasses import replace
from random import Random

import asyncssh
import pytest

from agentcore_tui import Client
from agentcore_tui.config import Config
from agentcore_tui.protocol.limits import CONNECTION_SECONDS
from tests.support.programs import needs
from tests.support.servers import write_config
from tests.support.ssh import use_the_tests_config
from tests.support.waiting import until

pytestmark = needs("ssh")
DATA = Random(0).randbytes(3_000_000)
# Run in the VM, it prints what answers at a port or a path.
FETCH = """python3 -c 'import socket, sys
family, to = (1, sys.argv[1]) if "/" in sys.argv[1] else (2, ("127.0.0.1", int(sys.argv[1])))
with socket.socket(family) as s: s.connect(to); print(s.makefile().read())' """


async def connected(sh, options=""):
    """Start `cat` over ssh, and return once it answers."""
    process = await sh.start(f"exec ssh {options} dev.agentcore cat")
    assert await answers(process)
    return process


async def answers(process):
    process.stdin.write(b"ping\n")
    return await process.stdout.readline() == b"ping\n"


@pytest.fixture
async def unix_path(tmp_path_factory):
    """One at which a server says hello."""

    def greet(_, writer):
        writer.write(b"hello")
        writer.close()

    path = tmp_path_factory.mktemp("s") / "hello"
    async with await asyncio.start_unix_server(greet, path):
        yield path


async def test_a_command_has_exact_bytes_its_own_stderr_and_its_status(sh, dev):
    line = r"""ssh dev.agentcore 'cat; printf "\xff$PWD" >&2; exit 3'"""
    assert await sh(line, DATA) == (3, DATA, b"\xff" + bytes(dev.home))
    assert await sh("ssh -o SetEnv=A=b DEV.agentcore 'echo $A; tty'") == (1, b"b\nnot a tty\n", b"")


async def test_output_is_read_to_its_end_unless_nobody_reads_it(sh, dev):
    assert await sh("ssh dev.agentcore '(while kill -0 $$; do :; done; echo late) 2>&- &'") == (
        0,
        b"late\n",
        b"",
    )
    assert await sh("ssh dev.agentcore 'yes; echo $? >status' | head -1") == (0, b"y\n", b"")
    assert (dev.home / "status").read_text() == "141\n"


@pytest.mark.parametrize("command", ["yes", "seq 500000", "'yes; echo why >&2'"])
async def test_quitting_a_pager_ends_ssh(sh, command):
    # By the time that the reader leaves, the client's window is full.
    line = f"timeout 25 ssh -n dev.agentcore {command} | (read; sleep 1)"
    assert (await sh(line))[0] != 124


async def test_signals_go_both_ways(sh, home):
    assert (await sh("ssh dev.agentcore 'kill $$'"))[0] == 255
    proxy = (await sh("ssh -G dev.agentcore | sed -n 's/^proxycommand //p'"))[1].decode()
    # OpenSSH's client cannot send one.
    options = {"proxy_command": proxy.strip().replace("%h", "dev"), "known_hosts": None}
    async with asyncssh.connect("dev", config=None, client_keys=None, **options) as connection:
        process = await connection.create_process("echo up; exec sleep 99")
        await process.stdout.readline()
        process.send_signal("USR1")
        assert (await process.wait()).exit_signal[0] == "USR1"


async def test_a_shell_has_a_terminal_that_resizes_and_takes_ctrl_c(sh, launch):
    terminal = launch("dev.agentcore", command=(shutil.which("ssh"),), size=(100, 30))
    await terminal.runs("stty size; echo $SSH_TTY | tr / _", "30 100")
    await terminal.shows("_dev_pts_")
    terminal.resize(90, 20)
    await terminal.runs("until stty size | grep -q '20 90'; do :; done; echo size$((1))", "size1")
    await terminal.runs("sh -c 'echo in$((2)); exec sleep 99'", "in2")
    terminal.type("\x03")
    await terminal.shows("^C")
    terminal.type("exit 7\r")
    assert await terminal.exit_status() == 7
    assert (await sh("ssh -T dev.agentcore", b"echo $((6 * 7))\n"))[:2] == (0, b"42\n")


async def test_local_and_dynamic_forwards(sh, port, unix_path, greeting_at, free_port):
    tcp, to_path, dead, socks = (free_port() for _ in range(4))
    here = unix_path.with_name("here")
    forwards = f"{tcp}:localhost:{port}", f"{to_path}:{unix_path}", f"{here}:127.0.0.1:{port}"
    options = " ".join(f"-L {each}" for each in (*forwards, f"{dead}:localhost:{free_port()}"))
    process = await connected(sh, f"{options} -D {socks}")
    assert [await greeting_at(each) for each in (tcp, to_path, tcp)] == [b"hello"] * 3
    assert await greeting_at(dead) == b""
    reader, writer = await asyncio.open_unix_connection(here)
    assert await reader.read() == b"hello"
    writer.close()
    reader, writer = await asyncio.open_connection("127.0.0.1", socks)
    writer.write(b"\4\1" + port.to_bytes(2, "big") + b"\x7f\0\0\1\0")
    assert (await reader.read())[8:] == b"hello"
    writer.close()
    assert await answers(process)


async def test_remote_forwards_end_with_their_connection(
    sh, port, unix_path, greeting_at, free_port
):
    in_vm, path = free_port(), unix_path.with_name("there")
    options = f"-o ExitOnForwardFailure=yes -R {in_vm}:127.0.0.1:{port} -R {path}:{unix_path}"
    for _ in range(2):
        fetched = await sh(
            f"ssh {options} dev.agentcore bash", f"{FETCH}{in_vm}; {FETCH}{path}".encode()
        )
        assert fetched == (0, b"hello\nhello\n", b"")
        await until(lambda: not path.exists())
    await connected(sh, options)
    with pytest.raises(ConnectionRefusedError):
        await greeting_at(in_vm, "127.0.0.2")
    assert b"forwarding failed" in (await sh(f"ssh {options} dev.agentcore true"))[2]


async def test_every_remote_forward_listens_before_the_command_starts(sh, network, port, free_port):
    network.delay, in_vm = 0.025, free_port()
    options = f"-R 0:127.0.0.1:{port} " * 2 + f"-R {in_vm}:127.0.0.1:{port}"
    line = f"ssh {options} dev.agentcore 'cat </dev/tcp/127.0.0.1/{in_vm}'"
    assert (await sh(line))[:2] == (0, b"hello")


async def test_ssh_stays_until_a_forward_has_delivered_its_last_bytes(sh, network, free_port):
    received = asyncio.Future()

    async def take(reader, writer):
        writer.write_eof()
        received.set_result(*await asyncio.gather(reader.read(), return_exceptions=True))
        writer.close()

    async with await asyncio.start_server(take, "127.0.0.1") as server:
        here, there = free_port(), server.sockets[0].getsockname()[1]
        process = await connected(sh, f"-L {here}:127.0.0.1:{there}")
        network.delay = 0.025
        reader, writer = await asyncio.open_connection("127.0.0.1", here)
        await reader.read()
        process.stdin.close()
        writer.write(DATA)
        writer.close()
        assert (await process.wait(), await received == DATA) == (0, True)


@needs("ssh-agent")
async def test_the_agent_is_forwarded_only_when_asked_for(sh, home):
    with (home / ".ssh/config").open("a") as config:
        config.write("Host *\n  ForwardAgent yes\n")
    script = b"""ssh-keygen -qt ed25519 -N '' -C mine -f key; ssh-add -q key
    ssh -n dev.agentcore 'echo ${SSH_AUTH_SOCK-none}'; ssh -nA dev.agentcore ssh-add -L"""
    without, listed = (await sh("ssh-agent bash", script))[1].decode().splitlines()
    assert (without, listed.split()[::2]) == ("none", ["ssh-ed25519", "mine"])


async def test_a_connection_outlasts_cuts_and_the_hour(sh, dev, service, network, clock):
    process = await connected(sh)
    network.reset("helper-")
    assert await answers(process)
    for _ in range(int(CONNECTION_SECONDS / 500)):
        clock.advance(500)
        assert await answers(process)
    await until(
        lambda: any(it.shell_id in dev.helpers for it in service.journal if it.kind == "taken_over")
    )
    assert await process.communicate(DATA) == (DATA, b"")
    assert process.returncode == 0


async def test_a_stalled_channel_holds_up_no_other(sh, tmp_path_factory):
    shared = f"-o ControlMaster=auto -S {tmp_path_factory.mktemp('s')}/c"
    process = await connected(sh, shared)
    unread = await sh.start(f"exec ssh {shared} dev.agentcore 'head -c 90000000 /dev/urandom'")
    await unread.stdout.readexactly(1)
    assert await sh(f"ssh {shared} dev.agentcore cat", DATA) == (0, DATA, b"")
    assert await answers(process)


async def test_a_shared_connection_gets_the_status_and_sends_all_input(sh, dev, tmp_path_factory):
    shared = f"-o ControlMaster=auto -S {tmp_path_factory.mktemp('s')}/c"
    await connected(sh, shared)
    line = f"ssh {shared} dev.agentcore 'exec >log 2>&1; sleep .2; cat >got; exit 3'"
    assert await sh(line, DATA) == (3, b"", b"")
    assert (dev.home / "got").read_bytes() == DATA


async def test_a_slow_reader_that_has_half_closed_gets_all_of_a_reply(sh, free_port):
    async def reply(reader, writer):
        await reader.read()
        writer.write(DATA * 7)
        writer.close()

    read_slowly = """import socket, sys, time
with socket.create_connection(("127.0.0.1", sys.argv[1])) as s:
    s.shutdown(socket.SHUT_WR)
    print(sum(time.sleep(.004) or len(it) for it in iter(lambda: s.recv(32768), b"")))"""
    async with await asyncio.start_server(reply, "127.0.0.1") as server:
        here, in_vm = server.sockets[0].getsockname()[1], free_port()
        line = f"ssh -R {in_vm}:127.0.0.1:{here} dev.agentcore python3 - {in_vm}"
        assert await sh(line, read_slowly.encode()) == (0, b"%d\n" % (len(DATA) * 7), b"")


async def test_ssh_never_starts_a_vm(sh, dev, service, cli):
    process = await connected(sh)
    await service.stop_vm(dev.key.session_id)
    assert b"The helper shell is gone" in await process.stderr.read()
    assert await process.wait() == 255
    for why in ("may be gone", "was stopped"):
        status, _, errors = await sh("ssh dev.agentcore true")
        assert (status, why in errors.decode()) == (255, True), errors
        assert b"`agentcore-tui resume dev`" in errors
        await cli("stop", "dev", "--yes")
    assert b"no session called 'other'" in (await sh("ssh other.agentcore"))[2]
    assert service.count("vm_started") == 1


async def test_nor_does_it_just_after_the_lifetime(sh, dev, service):
    dev.workspace.shells.close(dev.shell.key)
    await dev.shell.link.settled()
    record = dev.roster.sessions[dev.key]
    # As after a late connection, which might have reached a younger VM.
    dev.roster.sessions[dev.key] = replace(
        record, vm_likely_started_at=dev.workspace.clock.now() - record.lifetime_seconds - 1
    )
    status, _, errors = await sh("ssh dev.agentcore true")
    assert (status, b"has probably reached its 8h lifetime" in errors) == (255, True), errors


async def test_a_vm_without_python_says_so(sh, no_python):
    assert b"The VM has no python3 (3.8 or later). ssh needs" in (await sh("ssh dev.agentcore"))[2]


async def test_the_session_is_kept_and_the_window_says_so(new_desk, clock, tmp_path, cli):
    write_config("keep_idle_minutes = 1")
    desk = new_desk(config=Config(keep_idle_minutes=1))
    await desk.ready()
    await desk.open()
    roster, key = desk.app.state.workspace.roster, desk.tab.key.session
    use_the_tests_config(tmp_path / "ssh")
    Client().write_ssh_config()
    host = f"{roster.sessions[key].label}.agentcore"
    process = await asyncio.create_subprocess_exec("ssh", "-N", host)
    try:
        await desk.shows("serving ssh", "1 ssh connection")
        assert json.loads((await cli("server", "status", "--json")).stdout)["ssh_connections"] == 1
        await desk.type("exit\r")
        await until(lambda: not roster.slots(key).living)
        for _ in range(4):
            pulsed_at = roster.sessions[key].pulsed_at
            clock.advance(280)
            await desk.eventually(lambda at=pulsed_at: roster.sessions[key].pulsed_at != at, step=5)
        assert roster.is_kept(key)
    finally:
        process.terminate()
        await process.wait()
    await desk.eventually(lambda: not roster.is_kept(key))


async def test_write_adds_one_include_and_changes_nothing_else(cli, home, tmp_path):
    (tmp_path / "dotfile").write_bytes(old := b"Host old\r\n  HostName \xff.example")
    (tmp_path / "dotfile").chmod(0o640)
    (home / ".ssh").mkdir()
    (home / ".ssh/config").symlink_to(tmp_path / "dotfile")
    block = (await cli("ssh-config")).stdout
    assert os.listdir(home / ".ssh") == ["config"]  # noqa: PTH208
    for words in ("Wrote", "set up already"):
        assert words in (await cli("ssh-config", "--write")).stderr
        assert (tmp_path / "dotfile").read_bytes() == b"Include ~/.ssh/agentcore-tui.conf\n" + old
        assert (home / ".ssh/agentcore-tui.conf").read_text() == block
    assert (tmp_path / "dotfile").stat().st_mode & 0o777 == 0o640


async def test_a_hosts_name_is_never_run(sh, here):
    for name in ("a`touch x`", "a$(touch x)", "a';touch x;'"):
        os.environ["NAME"] = name.replace(" ", "${IFS}") + ".agentcore"
        # With -G nothing is looked up, and the command that ssh would run is run here instead.
        settings = (await sh('ssh -G -- "$NAME"'))[1].decode().splitlines()
        for line in (each for each in settings if each.startswith("proxycommand ")):
            await sh(line.removeprefix("proxycommand ").replace("%h", os.environ["NAME"]))
    assert list(here.iterdir()) == []
