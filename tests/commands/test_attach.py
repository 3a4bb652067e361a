import re
import shlex

import pytest

from agentcore_tui.terminal import InputModes
from tests.support.servers import kill_server
from tests.support.terminal import PREFIX
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("network")
IDS = "s" * 33, "build"
NAMED = "attach", "support_agent", "--session-id", IDS[0], "--shell-id", IDS[1]


async def test_detach_prints_the_way_back_and_the_exit_status_is_the_shell_s(launch, service):
    terminal = launch("attach", "support_agent", size=(120, 30))
    await terminal.runs(r"kept=yes; stty size; printf '\e[?1h\e[?1000h'", "30 120")
    terminal.type(PREFIX)
    assert await terminal.exit_status() == 0
    assert (terminal.emulator.modes, terminal.settings) == (InputModes(), terminal.initial_settings)

    terminal = launch(*shlex.split(re.search(r"agentcore-tui (attach .*)", terminal.text)[1]))
    await terminal.shows("Same shell", "~ $")
    assert terminal.emulator.modes.mouse_tracking == 1000
    terminal.resize(90, 20)
    await terminal.runs(
        "until [ \"$(stty size)\" = '20 90' ]; do :; done; echo kept:$kept", "kept:yes"
    )
    terminal.type("exit 9\r")
    assert (await terminal.exit_status(), service.count("killed")) == (9, 0)


async def test_it_is_raw_but_for_clipboard_reads(launch):
    terminal = launch(*NAMED)
    await terminal.runs(
        r"printf '\e]1337;x\a\e]52;c;?\a\e[6n'; read -rsdR; echo answered$((1))", "answered1"
    )
    assert b"\x1b]1337;x\a" in terminal.received
    assert b"\x1b]52" not in terminal.received


async def test_queries_in_an_old_replay_are_filtered_out(launch, service, tmp_path):
    terminal, gate = launch(*NAMED), tmp_path / "gate"
    await terminal.runs(
        rf"echo on$((1)); until [ -e {gate} ]; do sleep .02; done; printf '\e[6nold%s\n' 1", "on1"
    )
    terminal.type(PREFIX)
    await terminal.exit_status()
    kill_server()  # To a server that had the shell a moment ago, no replay is old.
    produced = service.shell(*IDS).bytes_produced
    gate.touch()
    await until(lambda: service.shell(*IDS).bytes_produced > produced)
    terminal = launch("attach", "build")
    await terminal.shows("old1")
    assert b"\x1b[6n" not in terminal.received


async def test_it_reconnects_and_does_not_fight_another_client(launch, service, network):
    terminal = launch(*NAMED, size=(200, 30))
    await terminal.runs("kept=yes; echo x$((6*7))", "x42")
    network.reset()
    await terminal.shows("Same shell")
    await terminal.runs("echo kept:$kept", "kept:yes")
    await service.close_connection(*IDS, 4000)
    assert await terminal.exit_status() == 255
    assert "Another client has this shell" in terminal.text
    assert terminal.settings == terminal.initial_settings


async def test_a_large_paste_is_paced(launch, service):
    terminal = launch(*NAMED)
    await terminal.runs("stty raw -echo; echo on$((1)); head -c 1000012 | wc -c", "on1")
    terminal.paste(b"x" * 1_000_000)
    await terminal.shows("1000012")
    assert service.count("violation") == 0


async def test_it_asks_for_a_token_without_showing_it(launch, service):
    terminal = launch("attach", "partner_agent")
    await terminal.shows("Bearer token")
    await terminal.runs(service.bearer_token, "~ $")
    assert service.bearer_token.encode() not in terminal.received


async def test_a_refusal_ends_it_with_the_reason(launch, service):
    service.denied = {"InvokeAgentRuntimeCommandShell"}
    terminal = launch("attach", "support_agent", size=(400, 24))
    assert await terminal.exit_status() == 255
    assert ("Access denied" in terminal.text, "To reattach" in terminal.text) == (True, False)


async def test_an_ambiguous_name_lists_its_matches(cli, desk):
    tabs = [await desk.open(), await desk.open("search_agent")]
    result = await cli("attach", "shell-1")
    assert result.returncode == 255
    assert all(
        f"{desk.roster.sessions[tab.key.session].label}/shell-1" in result.stderr for tab in tabs
    )
    assert "no such shell" in (await cli("attach", "absent")).stderr


async def test_editing_keys_in_the_token_prompt_are_not_part_of_the_token(launch, service):
    terminal = launch("attach", "partner_agent")
    await terminal.shows("Bearer token")
    await terminal.runs(f"wrong\x15é\x7f\x1bb\x1b[Maf4\x01{service.bearer_token}", "~ $")


async def test_a_paste_cannot_detach_and_unwanted_reports_are_not_typed(launch, tmp_path):
    terminal, path = launch(*NAMED), tmp_path / "input"
    path.touch()
    await terminal.runs(f"stty raw -echo; echo on$((1)); exec cat > {path}", "on1")
    terminal.type(b"\x1b[<65;70;20M\x1b[Maf4\x1b[I")
    terminal.paste(f"hello \x1b[201~{PREFIX}Xy")
    expected = b"\x1b[200~hello \x1dXy\x1b[201~"
    await until(lambda: path.read_bytes() == expected, path.read_bytes)
    terminal.type(f"\x1b{PREFIX}")
    assert await terminal.exit_status() == 0


@pytest.mark.parametrize(
    ("modes", "resets"),
    [
        ("", set()),
        (r"\e[>1u", {b"<99u"}),
        (r"\e[>4;2m", {b">4m"}),
        (r"\e[?1007l", {b"?1007h"}),
        (r"\e[?1007h", {b"?1007l"}),
    ],
)
async def test_only_the_keyboard_modes_that_were_set_are_reset(launch, modes, resets):
    terminal = launch(*NAMED)
    await terminal.runs(f"printf '{modes}on%s' 1", "on1")
    start = len(terminal.received) if modes else 0
    terminal.type(PREFIX)
    await terminal.exit_status()
    sent = bytes(terminal.received[start:])
    assert set(re.findall(rb"\x1b\[(<\d*u|>4m|\?1007[hl])", sent)) == resets


async def test_the_repaint_on_arrival_wipes_no_output(launch, service, tmp_path):
    terminal, gate = launch(*NAMED), tmp_path / "gate"
    await terminal.runs(f"echo on$((1)); until [ -e {gate} ]; do sleep .1; done; printf abc", "on1")
    terminal.type(PREFIX)
    await terminal.exit_status()
    produced = service.shell(*IDS).bytes_produced
    gate.touch()
    await until(lambda: service.shell(*IDS).bytes_produced > produced + len("abc"))
    terminal = launch("attach", "build")
    await terminal.shows("abc")
    await terminal.runs("echo x$((6*7))", "x42")
    assert "abc" in terminal.text


@pytest.mark.parametrize(("command", "leave"), [("attach", PREFIX), ("open", PREFIX + "q")])
async def test_input_that_leaving_cuts_off_is_reported(launch, network, command, leave):
    terminal = launch(command, *NAMED[1:], size=(160, 30))
    await terminal.runs("echo x$((6*7))", "x42")
    network.stall()
    terminal.type(f"make\r{leave}")
    assert await terminal.exit_status() == 0
    assert "build: Your last keys may not have arrived" in terminal.text
