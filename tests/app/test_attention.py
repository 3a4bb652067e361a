"""Which hidden shell waits, telling the user elsewhere, and following the terminal's colours."""

import json

import pytest

from agentcore_tui.api.offline import read_roster
from agentcore_tui.model import Attention
from agentcore_tui.roster.overview import overviews
from agentcore_tui.terminal import Notification
from agentcore_tui.workspace.held.marks import QUIET_SECONDS
from tests.support.desk import transcript
from tests.support.servers import server_files, write_config
from tests.support.terminal import PREFIX
from tests.support.waiting import until

UNFOCUSED = "\x1b[O"


def after(path):
    return f"until [ -e {path} ]; do sleep .05; done"


async def test_working_quiet_and_finished_are_told_apart(service, network, launch, cli, tmp_path):
    app, go = launch("open", "support_agent", size=(120, 30)), after(tmp_path / "go")
    jobs = {
        "busy": f"{go}; while sleep .2; do echo on; done",
        "asks": f"{go}; sleep 1; read -p 'Proceed '",
        "ends": go,
        "mute": "sleep 999",
    }
    for name, job in jobs.items():
        await app.runs(f"{PREFIX}r{name}\recho {name}$((1)); {job}", f"{name}1")
        app.type(PREFIX + "c")
    await app.runs("echo here$((1))", "here1")
    (tmp_path / "go").touch()
    await app.shows("1 busy *", "2 asks …", "3 ends ✓", "4 mute │", "… 2 waiting", "1 VM running")
    await app.shows("working", "gone quiet", "✓ ends")
    await until(lambda: overviews(read_roster(server_files()))[0].attention is Attention.QUIET)
    assert json.loads((await cli("sessions", "--json")).stdout)[0]["attention"] == "gone quiet"

    app.type(f"{PREFIX}z{PREFIX}a")
    await app.shows("Proceed", "✓ 1 finished")
    app.type(PREFIX + "a")
    await app.shows("ends1")
    await app.no_longer_shows("finished")


async def test_a_collapsed_target_carries_the_mark(desk, tmp_path):
    await desk.open()
    await desk.runs(rf"echo x$((1)); {after(tmp_path / 'go')}; printf '\e]99;;Hi\e\\'", "x1")
    await desk.open("search_agent")
    (tmp_path / "go").touch()
    await desk.shows("! needs you", "! 1 needs you")
    await desk.click("▾ support_agent")
    await until(lambda: any("▸ support_agent" in it and "!" in it[:27] for it in desk.lines))


async def test_a_slow_log_calls_once_and_is_then_taken_to_be_working(desk, clock):
    log = await desk.open()
    await desk.new_shell()
    marks, calls = desk.tabs.find(log.key).marks, []
    desk.workspace.shells.came_to_rest.connect(calls.append)
    clock.stop_running()
    clock.advance(1)
    for _ in range(4):
        log.output(b"a line\r\n" * 200)
        clock.advance(QUIET_SECONDS + 1)
        desk.workspace.shells.review()
    assert (len(calls), marks.attention) == (1, Attention.WORKING)


@pytest.mark.parametrize("sequence", [r"\e]9;%s\a", r"\e]99;i=1;%s\e\\"])
async def test_an_unfocused_window_passes_one_clean_notification_on(
    service, network, launch, tmp_path, sequence
):
    said = tmp_path / "said"
    write_config(f"""keep = false\nnotify_command = ["sh", "-c", 'echo "$0" >>{said}']""")
    app = launch("open", "support_agent")
    await app.runs(f"{PREFIX}$dev\r{PREFIX}rai\rprintf '{sequence}' seen", "Program says: seen")
    app.type(UNFOCUSED)
    await app.runs(rf"printf '{sequence}' $'$(x)\u202e ok' 2 3; echo x$((1))", "x1")
    text = "Shell ai of session dev needs you. $(x) ok"
    await until(lambda: said.exists() and said.read_text() and b"]9;Shell" in app.received)
    assert [it.text for it in app.events if isinstance(it, Notification)] == [text]
    assert said.read_text() == f"{text}\n"


async def test_a_visible_shell_calls_when_it_finishes_in_an_unfocused_window(desk, tmp_path):
    await desk.open()
    await desk.runs(f"echo x$((1)); {after(tmp_path / 'go')}", "x1")
    await desk.type(UNFOCUSED)
    (tmp_path / "go").touch()
    await until(lambda: "finished in" in desk.sent)
    await desk.shows("1 echo ✓")
    await desk.type("\x1b[I")
    await desk.shows("1 ~ │")


async def test_programs_are_told_the_terminals_palette_and_its_switch_to_light(
    service, network, launch
):
    app = launch("open", "support_agent")
    app.emulator.set_default_colors((9, 9, 9), (1, 1, 1), ((1, (0xAB, 2, 3)),))
    await app.runs(
        r"stty -icanon -echo; printf '\e[?2031h\e]4;1;?;196;?\a\e[?996n'; cat -v", "997;1n"
    )
    await app.shows("]4;1;rgb:abab/0202/0303", "]4;196;rgb:ffff/0000/0000")

    def header_colors():
        return {pen.foreground for _, pen in app.emulator.runs(app.emulator.top_line)}

    dark = header_colors()
    app.type(app.emulator.set_default_colors((0, 0, 0), (250, 251, 252)).data)
    await app.shows("997;2n")
    await until(lambda: header_colors() - dark)
    app.type("\x03")
    await until(lambda: app.text.count("~ $") == 2)
    await app.runs(r"printf '\e]11;?\a'; cat -v", "]11;rgb:fafa/fbfb/fcfc")
    app.type(PREFIX + "q")
    await app.exit_status()
    assert not app.emulator.modes.theme_reports


async def test_a_program_that_did_not_ask_hears_nothing_of_the_theme(desk):
    tab = await desk.open()
    await desk.type("\x1b[?997;2n")
    await desk.runs("echo x$((6*7))", "x42")
    assert "997" not in transcript(tab) and ";2n" not in transcript(tab)


async def test_a_prompt_that_is_redrawn_for_another_window_is_no_work(desk, clock):
    hidden = await desk.open()
    await desk.new_shell()
    clock.stop_running()
    marks = desk.tabs.find(hidden.key).marks
    hidden.resize(70, 20)
    hidden.output(b"\r\x1b[K~ $ ")
    assert marks.attention is None
    clock.advance(2)
    hidden.output(b"more")
    assert marks.attention is Attention.WORKING
