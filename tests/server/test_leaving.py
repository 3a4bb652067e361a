"""Leaving the installed command in each way, and coming back."""

import os
import re
import signal
import stat
import sys
from pathlib import Path

import pytest

from agentcore_tui import errors
from agentcore_tui.api import connection
from agentcore_tui.control import places
from tests.server.helping import eventually, pass_pulse, quit_app
from tests.support.servers import kill_server, server_files, server_pid, write_config
from tests.support.terminal import COMMAND, PREFIX
from tests.support.waiting import until

IDLE_SECONDS = 5
JOB = "nohup sleep 999 >/dev/null 2>&1 & echo job$((1))"


async def start_job(app):
    """Wait for the prompt too. If that came after leaving, the server would stay to hold it."""
    await app.runs(JOB, "job1")
    await until(lambda: "~ $" in app.text.partition("job1")[2], lambda: app.text)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("pings_count", [True, False])
@pytest.mark.parametrize("way", ["detach", "quit", "hang up", "attach"])
async def test_a_silent_job_outlives_each_way_of_leaving(
    core, launch, open_app, service, client, way, pings_count
):
    service.settings.pings_count_as_activity = pings_count
    write_config("keep_idle_minutes = 0")
    app = launch("attach", "support_agent") if way == "attach" else await open_app()
    await start_job(app)
    if way == "hang up":
        app.hang_up()
        await until(lambda: app.process.poll() is not None)
    elif way == "detach":
        app.type(PREFIX + "d")
        await app.shows("kept, busy")
    else:
        app.type(PREFIX + "q" * (way == "quit"))
        assert await app.exit_status() == 0
        await app.says("kept awake, and billed, while anything runs", "--off` lets it go")
    await until(lambda: any(session.is_busy for session in core.roster.sessions.values()))
    for _ in range(6):  # Two idle time-outs.
        await pass_pulse(core)
    assert (service.count("vm_started"), service.count("vm_stopped")) == (1, 0)
    (info,) = await client.shells()
    assert (info.state, info.kept, info.probably_gone) == ("detached", True, False)
    shell = await client.shell(info.shell_id)
    await shell.send("jobs", enter=True)
    await shell.wait_for("Running.*sleep")


@pytest.mark.waits_long
async def test_an_idle_session_is_let_go_and_the_next_window_is_told(open_app, launch, service):
    service.settings.idle_seconds = IDLE_SECONDS
    write_config("keep_idle_minutes = 0.03")
    await quit_app(await open_app())
    await until(lambda: service.count("vm_stopped") and not server_pid())
    assert service.count("vm_started") == 1
    await launch().says("dev is no longer kept awake. Nothing ran in it")
    assert not (places.state_folder() / "news.txt").exists()


@pytest.mark.parametrize(
    "ending", [("keep", "dev", "--off"), ("stop", "dev", "-y"), ("forget", "dev", "-y")]
)
async def test_letting_go_leaves_no_process_and_no_second_vm(open_app, cli, service, clock, ending):
    app = await open_app()
    await start_job(app)
    await quit_app(app)
    assert (await cli(*ending)).returncode == 0
    await until(lambda: not server_pid())
    clock.advance(1000)
    await until(lambda: service.count("vm_stopped"))
    assert (service.count("vm_started"), Path(server_files().socket).exists()) == (1, False)
    assert not (places.state_folder() / "news.txt").exists()


@pytest.mark.waits_long
async def test_a_server_that_stood_still_past_the_time_out_starts_no_vm(open_app, cli, service):
    service.settings.idle_seconds = IDLE_SECONDS
    service.settings.pings_count_as_activity = False
    app = await open_app()
    await start_job(app)
    app.type(PREFIX + "d")
    await app.shows("kept, busy")
    await quit_app(app)
    pid = server_pid()
    # Between two pulses: one that is already on its way cannot be called back.
    before = service.count("command_ended")
    await until(lambda: service.count("command_ended") > before)
    os.kill(pid, signal.SIGSTOP)
    await until(lambda: service.count("vm_stopped"))
    os.kill(pid, signal.SIGCONT)
    await until(lambda: not server_pid())
    assert service.count("vm_started") == 1
    assert "no longer kept awake" in (await cli("ls")).stderr


async def test_tabs_come_back_with_all_that_was_printed(open_app, launch, service, cli, home):
    app = await open_app()
    await app.runs(f"{PREFIX}c{PREFIX}rbell\recho y$((6*7))", "y42")
    wait = f"echo armed$((1)); until [ -e {home}/go ]; do sleep .1; done"
    await app.runs(f"{wait}; printf '\\a'; touch {home}/rang", "armed1")
    await app.runs(f"{PREFIX}c{PREFIX}rlog\recho earlier$((1))", "earlier1")
    await app.runs(f"{wait}; seq -f n%09g 100000; touch {home}/done", "armed1")
    await quit_app(app)
    app = launch()
    await app.shows("1 build │ 2 bell │ 3 log │", "earlier1")
    await quit_app(app)
    (home / "go").touch()
    await until(lambda: (home / "done").exists() and (home / "rang").exists())
    app = launch()
    await app.shows("1 build │ 2 bell ! │ 3 log │", "n000100000", "needs you.")
    text = (await cli("capture", "log", "--scrollback")).stdout
    expected = "".join(f"n{number:09}\n" for number in range(1, 100_001))
    assert 0 < text.index("earlier1\n") < text.index(expected)
    assert (service.count("shell_started"), "may be" in text) == (3, False)


@pytest.mark.parametrize("is_full_screen", [False, True])
async def test_attach_gets_the_screen_and_the_scrollback(open_app, launch, client, is_full_screen):
    app = await open_app()
    build = await client.shell("build")
    await build.wait_prompt()  # Or the next line is echoed ahead of its prompt too.
    await app.runs("seq -f n%g 100", "n100")
    await build.wait_prompt()
    if is_full_screen:
        await app.runs(r"printf '\e[?1049h\e[Hfull%s' 1; read; printf '\e[?1049l'", "full1")
    await quit_app(app)
    terminal = launch("attach", "build")
    if is_full_screen:
        await terminal.shows("full1")
        await terminal.runs("", "n100")
        await build.wait_prompt()
    await terminal.runs("echo y$((6*7))", "y42")
    text = terminal.emulator.transcript()
    assert "x42\n~ $ seq -f n%g 100\nn1\n" in text
    assert re.search(r"n100\n(~ \$ printf.*\n)?~ \$ echo y.*\ny42", text), text


async def test_a_detached_shell_is_really_detached_and_keeps_its_screen(
    open_app, launch, service, listed
):
    app = await open_app()
    app.type(PREFIX + "d")
    await app.shows("Reattach 1 shell")
    await quit_app(app)
    (shell,) = await listed()
    assert not service.shell(shell["session_id"], shell["shell_id"]).attached
    app = launch()
    await app.shows("Reattach 1 shell")
    app.type("R")
    await app.shows("x42", "connected")


async def test_all_ten_tabs_stay_connected_and_return(open_app, launch, service, listed):
    service.settings.replace_at_limit = False
    app = await open_app()
    for number in range(2, 11):
        await app.runs(f"{PREFIX}cecho tab$(({number})).", f"tab{number}.")
    await quit_app(app)
    ids = [(shell["session_id"], shell["shell_id"]) for shell in await listed()]
    assert sum(service.shell(*each).attached for each in ids) == 10
    app = launch()
    await app.shows("tab10.")
    for key, text in zip("123456789", ["x42", *(f"tab{n}." for n in range(2, 10))], strict=True):
        app.type(PREFIX + key)
        await app.shows(text, "connected")


async def test_nothing_typed_or_printed_reaches_the_disk_and_the_socket_is_private(
    open_app, service, home
):
    app = await open_app()
    await app.runs(r"printf '\e]2;sec%s\a\e]9;sec%s\a' ret ret; echo sec''ret", "│secret")
    await quit_app(app)
    assert [mode_of(server_files().folder), mode_of(Path(server_files().socket))] == [0o700, 0o600]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"secret" not in stored
    assert service.secret_access_key.encode() not in stored


async def test_a_finished_job_and_a_bell_run_the_notify_command(core, open_app, home):
    script = f"import sys; print(sys.argv[1:], file=open('{home}/told', 'a'))"
    write_config(f"notify_command = ['{sys.executable}', '-c', \"{script}\"]")
    app = await open_app()
    os.mkfifo(home / "go")
    await app.runs(rf"echo y$((6*7)); cat {home}/go; printf '\e]9;$(touch no) done\a'", "y42")
    await quit_app(app)
    await until(lambda: any(session.is_busy for session in core.roster.sessions.values()))
    await pass_pulse(core)
    (home / "go").write_text("")
    await until((home / "told").exists)
    await pass_pulse(core)
    await until(lambda: (home / "told").exists() and "finished" in (home / "told").read_text())
    assert (home / "told").read_text().splitlines() == [
        "['Shell build of session dev needs you. $(touch no) done']",
        "['What was running in session dev has finished.']",
    ]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
async def test_a_signal_ends_only_the_window(open_app, client, number):
    app = await open_app()
    app.process.send_signal(number)
    await app.exit_status()
    await eventually(client.server_status, lambda status: status.windows == 0)
    assert [(shell.state, shell.kept) for shell in await client.shells()] == [("detached", True)]
    assert "x42" in await (await client.shell("build")).capture()


async def test_the_app_comes_back_from_a_stop(launch, service):
    bash = launch("--norc", "-i", command=("env", "PS1=local> ", "bash"))
    interrupt = await bash.start_job([COMMAND, "open", service.arn("support_agent")])
    await bash.runs("echo x$((6*7))", "x42")
    await interrupt()
    await bash.shows("HARNESSES", "x42")
    await bash.runs("echo y$((6*7))", "y42")
    bash.type(PREFIX + "q")
    await bash.says("lets it go")
    await bash.runs("echo status$?.", "status0.")


@pytest.mark.waits_long
async def test_a_hung_server_is_named_and_loses_no_shell(
    open_app, launch, cli, client, monkeypatch
):
    app = await open_app()
    await app.runs("mine=7; echo y$((6*7))", "y42")
    await quit_app(app)
    os.kill(server_pid(), signal.SIGSTOP)
    listing = await cli("ls")
    assert (listing.returncode, "build" in listing.stdout) == (0, True)
    monkeypatch.setattr(connection, "_MOST_SILENT_LOOKS", 1)
    with pytest.raises(errors.ServerError, match="does not answer"):
        await client.shell("build")
    assert await client.stop_server()
    await launch("attach", "build").runs("echo mine=$mine.", "mine=7.")


async def test_with_keeping_off_quitting_detaches_and_leaves_nothing(open_app, cli, service):
    write_config("keep = false")
    app = await open_app()
    await quit_app(app)
    assert "keep = false" in (await cli("keep", "dev")).stderr
    await until(lambda: not server_pid())
    assert service.count("command") == 0


async def test_the_next_window_takes_up_a_killed_servers_session(open_app, launch, service):
    await quit_app(await open_app())
    kill_server()
    before = service.count("command")
    await launch().shows("1 build │", "· kept ·")
    await until(lambda: service.count("command") > before)


async def test_keys_that_have_not_arrived_are_named_on_leaving(open_app, network):
    app = await open_app()
    network.stall()
    app.type("late")
    await quit_app(app)
    await app.says("build: Your last keys may not have arrived yet")
