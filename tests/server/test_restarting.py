"""`server restart` with work of every kind under way."""

import asyncio
import contextlib
import re
import socket
import sys

import pytest

from agentcore_tui.aws.link.reader import REPLAY_PAUSE_SECONDS
from agentcore_tui.control import replies
from agentcore_tui.server import server
from agentcore_tui.server.call import Call
from agentcore_tui.server.recordings import Recordings
from agentcore_tui.ui.app import AgentCoreApp
from tests.server.helping import after, eventually, on_disk
from tests.support.servers import server_pid
from tests.support.terminal import PREFIX
from tests.support.waiting import PATIENCE, until
from tests.test_attached_shell import Recorder

ECHO_SERVER = """import socket
listener = socket.create_server(("127.0.0.1", 0))
print("port", listener.getsockname()[1], "open")
while True:
    with listener.accept()[0] as connection:
        connection.sendall(connection.recv(99))
"""


async def test_screens_and_keeping_carry_on_and_nothing_reaches_the_disk(
    dev, client, cli, service, home
):
    await dev.run(r"v=7; seq -f n%g 500; printf '\e[31mred%s\e[m\n' 1")
    await dev.send(r"printf '\e[?1049h\e[Hfull%s' 1; read; printf '\e[?1049l'", enter=True)
    await dev.wait_for("full1")
    await dev.session.keep(7200)
    screen, session, pid = await dev.capture(ansi=True), await dev.session.info(), server_pid()
    assert (await cli("server", "restart")).returncode == 0
    assert server_pid() not in (pid, None)
    assert await dev.capture(ansi=True) == screen
    await dev.send(enter=True)
    await dev.wait_prompt()
    assert (await dev.run("echo $v")).stdout == "7\n"
    text = await dev.capture(scrollback=True)
    assert "".join(f"n{number}\n" for number in range(1, 501)) + "red1\n" in text
    assert (text.count("n500\n"), "full1" in text, "may be" in text) == (1, False, False)
    assert "31mred1" in await dev.capture(ansi=True)
    after_it = await dev.session.info()
    assert (after_it.kept, after_it.kept_until) == (True, session.kept_until)
    assert (service.count("shell_started"), b"n500" in on_disk(home)) == (1, False)


async def test_a_window_and_attach_carry_on_with_every_key_typed_meanwhile(
    open_app, launch, client, home
):
    app = await open_app()
    await app.runs(f"{PREFIX}|{PREFIX}rside\recho y$((6*7)); cat >{home}/window", "y42")
    attached = launch("attach", "build")
    await attached.runs(f"echo z$((6*7)); cat >{home}/attach", "z42")
    restarting, typed = asyncio.create_task(client.restart_server()), ""
    while not restarting.done():
        line = f"{len(typed)}\n"
        typed += line
        for terminal in (app, attached):
            terminal.type(line.replace("\n", "\r"))
        await asyncio.sleep(0.02)
    await restarting
    for terminal, name in ((app, "window"), (attached, "attach")):
        await terminal.runs(f"\x04echo {name}$((1))", f"{name}1")
        assert (home / name).read_text() == typed
    await app.shows("window1", "attach1", "1 build", "2 side")
    assert attached.emulator.transcript().count("z42") == 1


async def test_attach_and_its_keys_outlast_a_restart_while_its_terminal_is_behind(
    dev, launch, client, home
):
    attached = launch("attach", "dev")
    await attached.shows("~ $")
    with attached.stalled():
        attached.type(f"echo early >>{home}/typed; seq 60000; echo z$((6*7))\r")
        await dev.wait_for("z42")
        await client.restart_server()
        attached.type(f"echo late >>{home}/typed; echo y$((6*7))\r")
    await attached.shows("y42")
    assert (home / "typed").read_text() == "early\nlate\n"


async def test_scripts_in_flight_carry_on(dev, client, start, home):
    (home / "echo.py").write_text(ECHO_SERVER)
    web = await client.new_shell(dev.session, name="web")
    await web.send(f"{sys.executable} {home}/echo.py", enter=True)
    port = (await web.wait_for(r"port \d+ open")).split()[1]
    forward = await dev.session.forward(f"0:{port}")
    (ports,) = forward.ports

    await dev.run("echo before")
    following = await start("capture", "dev", "--follow")
    await following.stdout.readuntil(b"\nbefore\n")
    counting = f"i=0; until [ -e {home}/go ]; do seq $((i+1)) $((i+=20)); sleep .01; done"
    running = await start("run", "dev", "--", f"{counting}; echo end$((1)); (exit 3)")
    first = await running.stdout.readline()
    ran, followed = (asyncio.create_task(each.communicate()) for each in (running, following))
    waits = asyncio.gather(dev.wait_for("^end1$"), dev.wait_prompt())
    async with contextlib.aclosing(client.events()) as events:
        await anext(events)
        for _ in range(2):
            await client.restart_server()
        (home / "go").touch()
        assert await waits == ["end1", None]
        output, complaints = await ran
        await dev.send("exit", enter=True)
        await eventually(events.__anext__, lambda event: event.text == "exited")

    numbers = b"".join(b"%d\n" % number for number in range(1, output.count(b"\n") + 1))
    assert (running.returncode, complaints, first + output) == (3, b"", numbers + b"end1\n")
    output, complaints = await followed
    assert (following.returncode, complaints) == (0, b"")
    assert numbers + b"end1\n" in output, re.sub(rb"(?m)^\d+\n", b"", output)
    await eventually(client.server_status, lambda status: status.forwards == 1)
    reader, writer = await asyncio.open_connection("127.0.0.1", ports.local)
    writer.write(b"through")
    assert await reader.read() == b"through"
    writer.close()


async def test_unread_output_carries_on_after_its_vm_has_stopped(dev, client, service, home):
    await dev.send(f"{after(home / 'go')}; sleep 1; echo result$((6*7))", enter=True)
    (home / "go").touch()
    await eventually(dev.session.info, lambda info: info.attention == "finished")
    await service.stop_vm(dev.session.id)
    await eventually(client.server_status, lambda status: status.shells == 0)
    await client.restart_server()
    assert (await client.server_status()).unread_shells == 1
    assert "result42" in await dev.capture()
    assert service.count("vm_started") == 1


async def test_a_restart_is_refused_while_an_exec_runs(core, dev, cli, home, monkeypatch):
    monkeypatch.setattr(server, "_SETTLE_SECONDS", 0.1)
    line = f"touch {home}/begun; {after(home / 'go')}; echo whole"
    executing = asyncio.create_task(dev.session.exec(line))
    await until((home / "begun").exists)
    result = await cli("server", "restart")
    assert (result.returncode, "was not restarted" in result.stderr) == (1, True)
    assert (await dev.run("echo alive")).stdout == "alive\n"
    (home / "go").touch()
    assert (await executing).stdout == "whole\n"


@pytest.mark.parametrize("step", ["_begin", "_shutdown"])
async def test_a_window_that_is_opening_or_closing_holds_a_restart_back_and_keeps_its_keys(
    core, dev, cli, launch, monkeypatch, step
):
    reached, may_go_on, real = asyncio.Event(), asyncio.Event(), getattr(AgentCoreApp, step)

    async def slowly(app):
        reached.set()
        await may_go_on.wait()
        await real(app)

    monkeypatch.setattr(AgentCoreApp, step, slowly)
    monkeypatch.setattr(server, "_SETTLE_SECONDS", 0.1)
    app = launch("open", "dev")
    await until(lambda: app.is_raw)
    app.type(f"{PREFIX}q")
    await reached.wait()
    result = await cli("server", "restart")
    may_go_on.set()
    assert (result.returncode, await app.exit_status()) == (1, 0)


async def test_a_restart_is_refused_while_output_waits_to_be_read(
    core, dev, cli, start, monkeypatch
):
    monkeypatch.setattr(server, "_SETTLE_SECONDS", 0.1)
    running = await start("run", "dev", "--", "seq 400000")
    (shell,) = core.shells.all_open
    await until(lambda: shell.run)
    (call,) = (each.call for each in shell._subscribers if hasattr(each, "call"))
    await until(lambda: call.unread_bytes)
    result = await cli("server", "restart")
    assert (result.returncode, "waiting to be read" in result.stderr) == (1, True)
    assert len((await running.communicate())[0].split()) == 400_000


@pytest.mark.waits_long
async def test_a_replay_that_is_slow_to_come_is_not_taken_for_new_output(
    client, service, network, monkeypatch
):
    settings = service.settings
    settings.replay_seen_output, settings.runtimes_confirm = True, False
    dev = await client.new_shell("search_agent")
    await dev.run("echo once$((1))")
    await until(lambda: service.count("attached") == 2)  # The trial of what a replay holds.
    await dev.run("true")
    # The replay now waits for a heartbeat, and so comes a whole round trip after the handshake.
    monkeypatch.setattr("agentcore_tui.local.sender._OVERTAKING_SECONDS", PATIENCE)
    settings.heartbeat_after_replay, network.delay = False, REPLAY_PAUSE_SECONDS * 0.6
    await client.restart_server()
    await dev.send("echo late$((1))", enter=True)
    network.delay = 0
    await dev.wait_for("late1")
    assert (await dev.capture(scrollback=True)).count("once1") == 1


async def test_a_recording_waits_for_a_follower_that_is_slow_to_come_back(desk, monkeypatch):
    monkeypatch.setattr("agentcore_tui.server.recordings._KEPT_SECONDS", 0.01)
    shell, recordings, follower = await desk.open(), Recordings(), Recorder()
    recordings.expect(1)
    recordings.begin(shell, "earlier")
    await desk.runs("sleep .1; echo x$((6*7))", "x42")
    recordings.play(shell, "earlier", follower)
    assert (b"x42" in follower.bytes, follower.events) == (True, [])


async def test_signs_of_life_do_not_fill_a_socket_that_nobody_reads():
    ours, theirs = socket.socketpair()
    with theirs:
        call = Call(*await asyncio.open_connection(sock=ours))
        while call.is_reading:
            call.send(replies.Working())
        call.send(replies.Restarting(bytes(1000)))
        assert call.unread_bytes == 0
        call.writer.close()
