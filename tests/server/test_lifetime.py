"""How the server starts and ends, and what it outlives."""

import asyncio
import json
import struct
from pathlib import Path

import pytest

from agentcore_tui import AsyncClient, errors
from agentcore_tui.api.server_control import private_server
from agentcore_tui.control import places, replies, requests
from agentcore_tui.control.starting import try_to_connect
from agentcore_tui.control.wire import Decoder, encode
from agentcore_tui.server.requests import shells
from agentcore_tui.ui.app import AgentCoreApp
from tests.server.helping import eventually, quit_app
from tests.support.servers import kill_server, server_files, server_pid
from tests.support.waiting import until


async def test_one_server_starts_for_a_folder_and_exits_with_nothing_to_hold(cold_start, cli, home):
    offline = await asyncio.gather(
        cli("ls"), cli("sessions"), cli("server", "status", "--json"), cli("server", "stop")
    )
    assert [result.returncode for result in offline] == [0] * 4
    assert json.loads(offline[2].stdout) == {"running": False}
    assert not Path(server_files().lock).exists()

    async def pid_after_a_call(**options):
        client = AsyncClient(**options)
        assert await client.targets()
        return (await client.server_status()).pid

    deep = home / ("too-long-for-a-socket-" * 6)
    try:
        other, *pids = await asyncio.gather(
            pid_after_a_call(state_folder=deep), *(pid_after_a_call() for _ in range(8))
        )
    finally:
        await AsyncClient(state_folder=deep).stop_server()
    assert len(set(pids)) == 1
    assert other not in pids
    await until(lambda: not server_pid())
    assert not Path(server_files().socket).exists()
    # Nothing is installed: each server has written only in its own folder.
    written = {path.parent for path in home.rglob("*") if path.is_file()}
    assert written == {places.state_folder(), deep}


async def test_status_says_what_it_holds_and_stop_lets_it_all_go(open_app, cli, client, service):
    app = await open_app()
    as_json, in_words = await asyncio.gather(
        cli("server", "status", "--json"), cli("server", "status")
    )
    status = json.loads(as_json.stdout)
    assert (status["running"], status["pid"], status["windows"]) == (True, server_pid(), 1)
    assert "1 window, 1 connected shell, 1 kept session" in in_words.stdout
    stopped = await cli("server", "stop")
    assert (stopped.returncode, "No longer kept awake: dev" in stopped.stderr) == (0, True)
    await app.exit_status()
    assert (app.settings, app.emulator.alternate) == (app.initial_settings, False)
    (shell,) = await client.shells()
    assert (shell.state, shell.kept, server_pid()) == ("detached", False, None)
    assert service.shells(shell.session_id) == [shell.shell_id]


async def test_after_a_kill_terminals_are_restored_and_the_next_command_keeps(
    open_app, launch, service, listed
):
    app = await open_app()
    attached = launch("attach", "build")
    await attached.runs(r"mine=7; printf '\e[?1049h'; echo y$((6*7))", "y42")
    kill_server()
    for terminal, status in ((app, 1), (attached, 255)):
        assert await terminal.exit_status() == status
        await terminal.says("The server has ended. Your shells are still running")
        assert (terminal.settings, terminal.emulator.alternate) == (
            terminal.initial_settings,
            False,
        )
    before = service.count("command")
    assert [(shell["state"], shell["kept"]) for shell in await listed()] == [("detached", True)]
    await until(lambda: service.count("command") > before)
    await launch("attach", "build").runs("echo mine=$mine.", "mine=7.")


async def test_a_cleaner_that_removes_the_servers_files_strands_no_shell(dev, client):
    await dev.run("echo before")
    files, pid = server_files(), server_pid()
    Path(files.socket).unlink()
    assert "before" in await dev.capture()
    for path in (files.socket, files.lock, files.start_lock):
        Path(path).unlink()
    await until(Path(files.socket).exists)
    assert "before" in await dev.capture()
    assert (await client.server_status()).pid == server_pid() == pid


async def test_the_demo_has_a_server_of_its_own_and_leaves_nothing(launch, home, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    app = launch("--demo", env={"TMPDIR": str(temporary)})
    await app.shows("~ $")
    (lock,) = temporary.glob("*/server.lock")
    assert (int(lock.read_text()) > 0, server_pid()) == (True, None)
    await quit_app(app)
    assert (list(temporary.iterdir()), list(home.iterdir())) == ([], [])


def test_a_private_server_has_finished_exiting_when_its_block_ends(tmp_path, monkeypatch):
    # The hook acts as a library that is still loading, and keeps a temporary file meanwhile.
    (tmp_path / "sitecustomize.py").write_text(
        "import atexit, tempfile, time\n"
        "file = tempfile.NamedTemporaryFile()\n"
        "atexit.register(lambda: (time.sleep(0.5), file.close()))\n"
    )
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with private_server():
        assert list(temporary.iterdir()) != []
    assert list(temporary.iterdir()) == []


async def answers_to(data):
    reader, writer = await asyncio.open_unix_connection(sock=try_to_connect(server_files()))
    writer.write(data)
    decoder = Decoder()
    decoder.feed(await reader.read())
    writer.close()
    return list(iter(decoder.take, None))


def framed(fields):
    head = fields if isinstance(fields, bytes) else json.dumps(fields).encode()
    return struct.pack("!II", len(head), 0) + head


async def test_a_request_that_makes_no_sense_harms_no_other(dev, client):
    hello = client.caller.hello()
    for nonsense in (b"not JSON", b"[]", {"type": "Find"}):
        assert await answers_to(encode(hello) + framed(nonsense)) == []
    later_protocol = requests.Hello(**hello.as_dict() | {"protocol": hello.protocol + 1})
    for too_new in (
        encode(hello) + framed({"type": "Teleport"}),
        encode(hello) + framed({"type": "Prune", "gently": True}),
        encode(later_protocol) + encode(requests.Prune()),
    ):
        _, refusal = await answers_to(too_new)
        assert (refusal.cause, "server restart" in refusal.text) == ("ServerError", True)
    _, status, _ = await answers_to(encode(later_protocol) + encode(requests.AskStatus()))
    assert isinstance(status, replies.ServerStatus)
    assert (await dev.run("echo alive")).stdout == "alive\n"


async def test_a_fault_in_one_request_or_window_harms_no_other(
    core, dev, client, launch, monkeypatch
):
    def fail(*_):
        raise ZeroDivisionError

    asyncio.get_running_loop().set_exception_handler(lambda *_: None)
    sound = launch()
    await sound.shows("1 dev │")
    monkeypatch.setattr(shells, "final_screen", fail)
    with pytest.raises(errors.ServerError, match=r"A fault in agentcore-tui \(ZeroDivisionError"):
        await dev.capture()
    monkeypatch.setattr(AgentCoreApp, "on_mount", fail)
    faulty = launch()
    assert await faulty.exit_status() == 1
    assert (faulty.settings, faulty.emulator.alternate) == (faulty.initial_settings, False)
    assert b"ZeroDivisionError" in faulty.received
    await sound.runs("echo y$((6*7))", "y42")
    await eventually(client.server_status, lambda status: status.windows == 1)
    assert (await dev.run("echo alive")).stdout == "alive\n"
