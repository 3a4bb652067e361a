"""Two windows on one server."""

import gc
import re
import secrets
import signal
import weakref

import pytest

from agentcore_tui.api.offline import read_roster
from agentcore_tui.terminal import InputModes
from agentcore_tui.ui.app import AgentCoreApp
from tests.support.desk import shell_requests
from tests.support.faults import ServerFault
from tests.support.servers import server_files, server_pid, write_config
from tests.support.terminal import PREFIX
from tests.support.waiting import until

LARGE, SMALL = (140, 40), (90, 16)


@pytest.fixture
def new_window(launch, service, network):
    """Opens a window on a real PTY. The first opens a shell, and the others find it there."""
    windows = []

    async def start(**options):
        windows.append(launch(*([] if windows else ["open", "support_agent"]), **options))
        await windows[-1].shows("~ $")
        await until(has_tried_a_replay)
        return windows[-1]

    return start


def has_tried_a_replay():
    """The server renews its first shell's connection once, to learn what a replay holds."""
    (session,) = read_roster(server_files()).sessions.values()
    return session.replay_repeats is not None


def reconnections(service):
    """Beyond the first connection and that trial."""
    return shell_requests(service) - 2


async def size_after_typing_in(window):
    """As the shell has it."""
    mark = secrets.token_hex(3)
    window.type(f"echo {mark}=$(stty size).\r")
    found = await until(
        lambda: re.search(rf"{mark}=(\d+) (\d+)\.", window.text), lambda: window.text
    )
    return int(found[2]), int(found[1])


def size_of_view(desk):
    return tuple(desk.app.main.terminal.size)


def color_depths(window):
    """The kinds of colour that it has been sent."""
    styles = b" ".join(re.findall(rb"\x1b\[[\d;]*m", window.received))
    depths = {
        {b"2": "true", b"5": "256"}[kind] for kind in re.findall(rb"[\[;][34]8;([25]);", styles)
    }
    plain = re.sub(rb"[34]8;(2;\d+;\d+|5);\d+", b"", styles)
    return depths | ({"16"} if re.search(rb"[\[;]([349]|10)[0-7][;m]", plain) else set())


async def test_two_windows_show_one_shell_over_one_connection(new_window, service):
    first, second = await new_window(), await new_window()
    await first.runs("a=6; echo x$((a*7))", "x42")
    await second.shows("x42")
    await second.runs("echo y$((a*8))", "y48")
    await first.shows("y48")
    assert (reconnections(service), service.count("shell_started")) == (0, 1)


async def test_the_window_that_typed_last_sets_the_size(new_desk):
    large = new_desk(size=LARGE)
    shell = await large.open()
    small = new_desk(size=SMALL)
    await small.shows("~ $")
    await small.resize(80, 14)
    assert (shell.emulator.columns, shell.emulator.rows) == size_of_view(large)
    assert size_of_view(small) != size_of_view(large)
    for desk in (small, large, small):
        assert await size_after_typing_in(desk) == size_of_view(desk)


async def test_the_size_passes_to_the_window_that_is_left(new_desk):
    large = new_desk(size=LARGE)
    shell = await large.open()
    small = new_desk(size=SMALL)
    assert await size_after_typing_in(small) == size_of_view(small)
    await small.quit()
    await until(lambda: (shell.emulator.columns, shell.emulator.rows) == size_of_view(large))


async def test_a_smaller_window_shows_the_cursors_row(new_window):
    large, small = await new_window(size=LARGE), await new_window(size=SMALL)

    async def cursor_follows(text):
        def is_there():
            cursor = small.emulator.cursor
            return cursor.visible and small.lines[cursor.y][: cursor.x].endswith(text)

        await until(is_there, lambda: small.text)

    large.type(r"seq 99; printf low$((1)); read; printf '\e[Hhigh%s\e[K' 2; read" + "\r")
    await cursor_follows("low1")
    large.type("\r")
    await cursor_follows("high2")


async def test_each_window_has_its_own_focus(new_desk):
    first = new_desk()
    one = await first.open()
    second = new_desk()
    await second.shows("~ $")
    two = await second.new_shell("two")
    await first.shows("2 two")
    assert (first.tab, second.tab) == (one, two)
    await first.runs("echo x$((6*7))", "x42")
    await second.runs("echo y$((6*7))", "y42")
    assert ("y42" in first.text, "x42" in second.text) == (False, False)


async def test_each_window_has_its_own_layout(new_desk):
    first = new_desk()
    one = await first.open()
    await first.runs("echo x$((6*7))", "x42")
    second = new_desk()
    await second.menu("|")
    two = await second.at_prompt(second.tab)
    await second.runs("echo y$((6*7))", "y42")
    await second.shows("x42")
    await first.ready()
    assert [[tab.shell for tab in desk.tabs.visible] for desk in (first, second)] == [
        [one],
        [one, two],
    ]
    assert "y42" not in first.text


async def test_each_window_has_its_own_colour_depth(new_window):
    true = await new_window()
    indexed = await new_window(env={"COLORTERM": ""})
    basic = await new_window(env={"COLORTERM": "", "TERM": "xterm"})
    await true.runs(r"printf '\e[38;2;200;100;50mx%s\e[m\n' 42", "x42")
    await indexed.shows("x42")
    await basic.shows("x42")
    assert b"38;2;200;100;50" in true.received
    assert (color_depths(indexed) - {"16"}, color_depths(basic)) == ({"256"}, {"16"})


@pytest.mark.parametrize("order", [("", "1"), ("1", "")])
async def test_no_color_holds_for_its_own_window_alone(new_window, order):
    windows = {value: await new_window(env={"NO_COLOR": value} if value else {}) for value in order}
    for window in windows.values():
        window.type(PREFIX)
        await window.shows("Detach this shell")
    assert color_depths(windows[""])
    assert not color_depths(windows["1"])


async def test_each_window_has_the_config_that_it_started_with(new_window):
    first = await new_window()
    write_config('keep = false\nprefix = "ctrl+a"\nmouse = false')
    second = await new_window()
    await second.runs("\x01rsecond\recho x$((6*7))", "x42")
    await first.shows("1 second")
    await first.runs(f"{PREFIX}rfirst\r42\x01echo y\r", "y42")
    await second.shows("1 first", "Ctrl+A")
    assert re.search(rb"\x1b\[\?100[023]h", first.received)
    assert not re.search(rb"\x1b\[\?100[023]h", second.received)


async def test_a_window_goes_on_painting_after_the_one_that_opened_the_shell_quits(
    new_window, service, home
):
    first, second = await new_window(), await new_window()
    await first.runs(f"echo x$((6*7)); until [ -e {home}/go ]; do sleep .02; done; echo y$?", "x42")
    first.type(PREFIX + "q")
    assert await first.exit_status() == 0
    (home / "go").touch()
    await second.shows("y0")
    await second.runs(f"{PREFIX}rmine\recho z$((6*7))", "z42")
    await second.shows("1 mine")
    assert reconnections(service) == 0


async def test_a_crash_in_one_window_harms_no_other(new_window, service, home):
    fault = ServerFault(home, "ui.screens.prompt", "Prompt", "compose_body")
    first, second = await new_window(), await new_window()
    server = server_pid()
    fault.turn_on()
    first.type(PREFIX + "r")
    assert await first.exit_status() == 1
    assert "ZeroDivisionError" in first.text
    assert (first.emulator.modes, first.settings) == (InputModes(), first.initial_settings)
    await second.runs("echo x$((6*7))", "x42")
    assert b"ZeroDivisionError" not in second.received
    assert (server_pid(), reconnections(service)) == (server, 0)


async def test_a_killed_window_harms_no_other(new_window, service):
    first, second = await new_window(), await new_window()
    first.process.kill()
    assert await first.exit_status() == -signal.SIGKILL
    await second.runs("echo x$((6*7))", "x42")
    assert reconnections(service) == 0


async def test_a_stalled_terminal_holds_up_no_other_and_catches_up(new_window):
    stalled, other = await new_window(size=LARGE), await new_window(size=LARGE)
    with stalled.stalled():
        # Each screenful is painted, so together they are more than every buffer on the way holds.
        while len(other.received) < 500_000:
            mark = secrets.token_hex(3)
            paint = r"printf '\e[38;2;%d;99;99m%s' $(shuf -r -n 4000 -i 100-200 | sed 's/$/ o/')"
            await other.runs(f"{paint}; echo; echo {mark}$((6*7))", f"{mark}42")
        await other.runs("clear; echo x$((6*7))", "x42")
        assert "x42" not in stalled.text
    await stalled.shows("x42")
    await stalled.runs("echo y$((6*7))", "y42")


@pytest.mark.parametrize("opened_the_shell", [True, False])
async def test_a_closed_window_is_collected_and_leaves_no_subscriber(new_desk, opened_the_shell):
    closing, staying = new_desk(), new_desk()
    await closing.ready()
    await staying.ready()
    shell = await (closing if opened_the_shell else staying).open()
    await closing.menu("1")
    await staying.menu("1")
    await closing.runs("echo x$((6*7))", "x42")
    await closing.menu("rbuild\r")
    await staying.shows("x42")
    parts = [closing.app, closing.app.main.terminal, closing.tabs, closing.tabs.focused]
    parts += [closing.app.main.terminal.viewport]
    assert sum(part in shell._subscribers for part in parts) == 3
    remains = [weakref.ref(part) for part in parts]
    del parts
    await closing.quit()
    del closing.app, closing.tty.handlers
    await staying.runs("echo y$((6*7))", "y42")

    def is_collected():
        gc.collect()
        return not any(part() for part in remains)

    await until(is_collected, lambda: f"{[part() for part in remains]} stayed")
    await staying.leave()
    assert [it for it in shell._subscribers if ".ui." in type(it).__module__] == []


async def test_the_server_frees_a_closed_window_without_waiting_for_a_collection(desk, launch):
    await desk.open()
    window = launch()
    await window.runs("echo x$((6*7))", "x42")
    (app,) = (
        weakref.ref(each)
        for each in gc.get_objects()
        if type(each) is AgentCoreApp and each.is_running and each is not desk.app
    )
    gc.freeze()  # As the server does soon after it starts, when its first window is open.
    try:
        window.type(PREFIX + "q")
        assert await window.exit_status() == 0
        await until(lambda: app() is None)
    finally:
        gc.unfreeze()
