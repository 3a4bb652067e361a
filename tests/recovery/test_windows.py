"""Crashes, several windows, and a disk that fills up."""

import json
import signal

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.control import places
from agentcore_tui.terminal import InputModes
from tests.support.desk import shell_requests
from tests.support.faults import ServerFault
from tests.support.servers import kill_server
from tests.support.terminal import PREFIX
from tests.support.waiting import until


async def states(cli):
    return [shell["state"] for shell in json.loads((await cli("ls", "--json")).stdout)]


@pytest.mark.parametrize("victim", ["window", "server"])
async def test_after_sigkill_every_shell_is_detached_even_mid_handshake(
    launch, cli, service, network, victim
):
    app = launch("open", service.arn("support_agent"))
    await app.runs("echo x$((6*7))", "x42")
    network.frozen, before = True, network.connections
    app.type(PREFIX + "c")
    await until(lambda: network.connections > before)
    assert await states(cli) == ["attached", "connecting"]
    app.process.kill() if victim == "window" else kill_server()
    await app.exit_status()
    assert await states(cli) == ["detached", "detached"]


async def assert_left_cleanly(app, cli, service):
    assert (app.emulator.modes, app.settings) == (InputModes(), app.initial_settings)
    assert "agentcore-tui attach" in app.emulator.transcript()
    assert await states(cli) == ["detached"]
    assert service.count("killed") == 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, "quit"])
async def test_every_way_out_detaches_and_restores_the_terminal(
    launch, cli, service, network, ending
):
    app = launch("open", service.arn("support_agent"))
    await app.runs(r"printf '\e[?1h\e=\e[>1u\e[>4;2m\e[?1003h\e[4 q%s' x$((6*7)); read", "x42")
    await until(lambda: app.emulator.modes.kitty_flags)
    network.stall()
    app.type(PREFIX + "q") if ending == "quit" else app.process.send_signal(ending)
    assert await app.exit_status() == 0
    await assert_left_cleanly(app, cli, service)


async def test_closing_the_terminal_detaches(launch, cli, service, network):
    app = launch("open", service.arn("support_agent"))
    await app.runs("echo x$((6*7))", "x42")
    app.hang_up()
    await until(lambda: app.process.poll() is not None)
    assert (await states(cli), service.count("killed")) == (["detached"], 0)


@pytest.mark.parametrize(
    ("module", "kind", "method"),
    [
        ("ui.input.gate", "InputGate", "take"),
        ("ui.widgets.terminal.view", "TerminalView", "render_lines"),
        ("ui.widgets.status_line", "StatusLine", "_status"),
    ],
)
async def test_an_unhandled_error_shows_no_secret(
    launch, cli, service, network, home, module, kind, method
):
    fault = ServerFault(home, module, kind, method)
    app = launch("open", service.arn("support_agent"))
    await app.runs("echo x$((6*7))", "x42")
    fault.turn_on()
    app.type("x")
    assert await app.exit_status() == 1
    assert "ZeroDivisionError" in app.text
    assert service.secret_access_key[:12].encode() not in app.received
    await assert_left_cleanly(app, cli, service)


@pytest.mark.parametrize(
    ("module", "kind", "method", "keys"),
    [
        ("terminal", "Emulator", "feed", "\r"),
        ("aws.link.reader", "EventReader", "handle", "\r"),
        ("protocol.outbox", "Outbox", "take", "\r"),
        ("workspace.held.tracker", "Tracker", "keep_current", ""),
        ("workspace.held.marks", "Marker", "output", "\r"),
    ],
)
async def test_a_fault_in_the_background_ends_neither_the_app_nor_a_shell(
    launch, service, network, home, module, kind, method, keys
):
    fault = ServerFault(home, module, kind, method)
    app = launch("open", service.arn("support_agent"))
    await app.runs("a=1; echo x$((6*7))", "x42")
    await app.runs(f"{PREFIX}cb=2; echo y$((6*7))", "y42")
    fault.turn_on()
    app.type(keys)
    await app.says("A fault in agentcore-tui (ZeroDivisionError at")
    fault.turn_off()
    await app.runs(f"{PREFIX}1echo a=$a.", "a=1.")
    app.type(f"{PREFIX}2{PREFIX}\x12")
    await app.shows("2 ~ │")
    await app.runs("echo b=$b.", "b=2.")
    assert service.secret_access_key[:12].encode() not in app.received


async def test_windows_see_each_other_and_share_without_asking(new_desk, service):
    first = new_desk()
    await first.open()
    second = new_desk()
    await first.menu("rbuild\r")
    await second.shows("1 build", "● build")
    await second.runs("echo x$((6*7))", "x42")
    await first.shows("x42")
    assert (shell_requests(service), second.dialogs) == (1, [])


async def test_a_window_that_opens_while_offline_shares_the_reconnection(new_desk, network):
    first = new_desk()
    tab = await first.open()
    network.stall()
    second = new_desk()
    await second.ready()
    await first.eventually(lambda: tab.link.reconnects and tab.link.phase is Phase.ATTACHED)
    await second.runs("echo x$((6*7))", "x42")
    await first.shows("x42")
    assert network.connections == 2


async def test_a_stop_in_one_window_is_not_undone_by_another(new_desk, service):
    service.settings.stop_close_code = 1001
    first = new_desk()
    await first.open()
    await new_desk().menu("Xy")
    await first.says("The session was stopped")
    assert service.count("vm_started") == 1


async def test_a_full_disk_ends_no_shell_and_is_caught_up_with(desk, service, cli):
    await desk.open()
    database = desk.roster._store._database._database
    database.execute("PRAGMA query_only = ON")
    await desk.menu("rbuild\r")
    await desk.says("Cannot use the roster", "Open shells carry on")
    await service.close_connection(*desk.ids, 1001)
    await desk.reconnects()
    await desk.menu("c")
    await desk.says("No shell is started until its ids are written down")
    await desk.menu("1")
    await desk.runs("echo x$((6*7))", "x42")
    assert service.count("shell_started") == 1
    database.execute("PRAGMA query_only = OFF")
    await desk.roster.sync()
    assert json.loads((await cli("ls", "--json")).stdout)[0]["name"] == "build"


async def test_a_damaged_roster_stops_the_app_before_it_starts(launch):
    places.state_folder().mkdir(parents=True)
    (places.state_folder() / "roster.sqlite3").write_text("junk" * 100)
    app = launch(size=(300, 24))
    assert await app.exit_status() == 1
    assert "is damaged" in app.text
    assert b"?1049h" not in app.received


@pytest.mark.parametrize(("opening", "answer"), [("wX", "y"), ("wF", "y"), ("X", "y")])
async def test_a_dialog_may_outlive_its_session(new_desk, opening, answer):
    desk = new_desk()
    await desk.open()
    await desk.detach()
    await desk.menu(opening)
    await new_desk().type("Fy")
    await until(lambda: not desk.roster.sessions)
    await desk.type(answer)
    await desk.says("no longer in the roster")


async def test_an_interrupted_stop_is_not_taken_for_a_stop(desk, launch, cli, network):
    await desk.open()
    session = (await desk.detach()).key.session
    network.frozen, before = True, network.connections
    terminal = launch("stop", session.session_id, "-y")
    await until(lambda: network.connections > before)
    terminal.process.kill()
    assert json.loads((await cli("ls", "--json")).stdout)[0]["probably_gone"] is False
