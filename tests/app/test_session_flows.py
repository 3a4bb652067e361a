"""Sessions, targets, deadlines, attention and finding things."""

import asyncio
import os
import re

import pytest
from rich.cells import cell_len

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from agentcore_tui.shell import Typed
from agentcore_tui.terminal import Bell
from agentcore_tui.ui.actions.table import ACTIONS
from tests.support.desk import shell_requests
from tests.support.waiting import until

SESSION = "from-a-trace-" + "0" * 24


async def test_every_page_is_listed_and_the_filter_narrows_a_thousand(service, new_desk):
    service.settings.extra_harnesses = 1000
    desk = new_desk()
    await desk.shows("agent_0001")
    assert len(desk.workspace.directory.targets) == 1006
    await desk.type("/t_0999")
    await desk.shows("agent_0999", "no match")
    assert "agent_0001" not in desk.text
    assert shell_requests(service) == 0


async def test_loading_is_shown(new_desk, network):
    network.frozen = True
    os.environ["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL"] = network.url
    await new_desk().shows("loading…", "Loading harnesses")


@pytest.mark.parametrize(
    ("unset", "words"),
    [
        (
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
            ["no credentials", "aws configure", "--demo"],
        ),
        (["AWS_REGION"], ["no region", "--region", "--demo"]),
    ],
)
async def test_missing_settings_say_what_to_do(new_desk, unset, words):
    for name in unset:
        del os.environ[name]
    await new_desk(size=(160, 40)).shows(*words)


async def test_an_empty_region_says_what_to_do(new_desk, monkeypatch):
    monkeypatch.setattr("agentcore_tui.aws.api.targets._pages", lambda *_: [])
    await new_desk().shows("none in this region", "Try another region")


async def test_a_denied_list_names_the_action_and_leaves_the_rest(new_desk, service):
    service.denied = {"ListHarnesses", "GetHarness"}
    desk = new_desk()
    await desk.shows("listing denied", "search_agent")
    await desk.open()
    await desk.shows("▾ support_agent", "(default assumed)", "bedrock-agentcore:List")


async def test_advice_that_wraps_leaves_each_row_below_it_shown_once(new_desk, service):
    service.denied = {"ListHarnesses", "GetHarness"}
    desk = new_desk(size=(120, 60))
    await desk.open()
    await desk.shows("bedrock-agentcore:List", "partner_agent", "search_agent")
    sidebar = [line[: desk.app.main.sidebar.size.width].strip() for line in desk.lines]
    rows = [row for row in sidebar if row]
    assert rows == list(dict.fromkeys(rows))


async def test_a_target_that_is_not_ready_is_refused_with_no_request(desk, service):
    await desk.click("billing_agent")
    await desk.click("+ new session")
    await desk.says("billing_agent is UPDATING")
    assert shell_requests(service) == 0


async def test_switching_region_leaves_sessions_live(desk):
    await desk.open()
    await desk.menu("Gnowhere\r")
    await desk.says("'nowhere' is not a valid region")
    await desk.type("\x15 EU-West-1 \r")
    await desk.shows("env keys · us-west-2   sidebar: env keys · eu-west-1")
    await desk.runs("echo x$((6*7))", "x42")


async def test_joining_by_a_pasted_command_warns_first(desk, service):
    await desk.menu("J")
    await desk.paste(
        f"agentcore exec --it \\\n --runtime '{service.arn('search_agent')}' \\\n"
        f" --session-id {SESSION}\n"
    )
    await desk.type("\r")
    await desk.says("starts a new billed VM")
    assert shell_requests(service) == 0
    await desk.type("y")
    await desk.shows("~ $", "VM stops in at most")
    assert len(service.shells(SESSION)) == 1


@pytest.mark.parametrize(
    ("outcome", "words"),
    [("done", "Stopped session"), ("denied", "was not stopped"), ("gone", "had stopped already")],
)
async def test_stopping_a_session(desk, service, outcome, words):
    service.settings.stop_close_code = 1001
    tabs = [await desk.open(), await desk.new_shell("build")]
    if outcome == "denied":
        service.denied = {"StopRuntimeSession"}
    elif outcome == "gone":
        refusal = 404, "ResourceNotFoundException", "No such session."
        service.refuse_next(*refusal, operation="StopRuntimeSession")
    await desk.menu("X")
    await desk.says("will die: shell-1 (~), build")
    await desk.type("y")
    await desk.says(words)
    if outcome == "denied":
        await desk.says("bedrock-agentcore:StopRuntimeSession", "2/20")
        await desk.runs("echo x$((6*7))", "x42")
    else:
        await desk.reaches(Phase.PAUSED, *tabs)
        await desk.shows("0/20")
    await desk.pass_time(60)
    assert shell_requests(service) == 2


async def test_a_jwt_session_is_stopped_with_its_token(new_desk, service):
    desk = new_desk(token_command=f"echo {service.bearer_token}")
    await desk.open("partner_agent")
    await desk.menu("Xy")
    await until(lambda: service.count("vm_stopped"))


async def test_one_view_lists_sessions_across_profiles(desk, service, home):
    (home / ".aws").mkdir()
    keys = f"aws_access_key_id={service.access_key_id}\n"
    keys += f"aws_secret_access_key={service.secret_access_key}"
    (home / ".aws/credentials").write_text(f"[dev]\n{keys}")
    await desk.open("search_agent", profile="dev")
    await desk.detach()
    await desk.open()
    await desk.menu("w")
    await desk.shows("env keys · us-west-2 · running")
    await desk.type("/dev\r")
    await desk.shows("dev · us-west-2 · may be running")
    await desk.type("Xy")
    await until(lambda: service.count("vm_stopped") == 1)


async def test_the_lifetime_counts_down_and_warns_twice(service, desk):
    service.settings.lifetime_seconds = 3000
    await desk.open()
    await desk.shows("VM stops in ≤ 49m")
    await desk.pass_time(1100)
    desk.clock.advance(100)  # pass_time may push on until the warning has gone.
    await until(lambda: re.search("stops in at most (30|29)m", desk.prose))
    await desk.pass_time(1400)
    desk.clock.advance(100)
    await until(lambda: re.search("stops in at most [45]m", desk.prose))
    assert sum("stops in" in message for message in desk.messages) == 2


async def test_details(new_desk, service, network):
    desk = new_desk(size=(120, 50))
    tab = await desk.open(qualifier="staging")
    await desk.menu("i")
    await desk.shows(*desk.ids, network.url, "sigv4", "staging", tab.link.request_id, " ms")
    await desk.type("c")
    assert "\x1b]52;c;YWdlbnRjb3JlLXR1aSBvcGVuIGFy" in desk.sent


@pytest.mark.parametrize("signal", [r"\a", r"\e]9;done\a", r"\e]777;notify;agent;done\a"])
async def test_attention_crosses_sessions(desk, tmp_path, signal):
    gate = tmp_path / "gate"
    caller = await desk.open()
    await desk.runs(
        f"echo on$((1)); until [ -e {gate} ]; do sleep .02; done; printf '{signal * 5}'", "on1"
    )
    await desk.open("search_agent")
    gate.touch()
    await desk.shows(" ! needs you", "! 1 needs you")
    assert desk.tty.events == [Bell()]
    await desk.menu("a")
    assert desk.tab is caller
    await desk.no_longer_shows(" ! ")


async def test_the_palette_finds_actions_shells_sessions_and_targets(desk, service):
    first = await desk.open()
    await desk.rename("build", session="fix-login")
    second = await desk.open("search_agent")
    await desk.rename(session="other")  # Its random name might match better.
    await desk.menu(" bld\r")
    assert desk.tab is first
    await desk.menu(" search_agent session\r")
    assert desk.tab is second
    await desk.menu(" research harness\r")
    await desk.shows("▾ research_agent")
    await desk.menu(" zzz")
    await desk.shows("Nothing matches")
    await desk.type("\x15switch region\r")
    await desk.shows("Open sessions stay")
    assert shell_requests(service) == 2


async def test_help_lists_every_key_and_no_two_actions_share_one(new_desk):
    desk = new_desk(size=(100, 120))
    await desk.menu("?")
    keyed = [action for action in ACTIONS if action.keys and not action.keys[0].isdigit()]
    await desk.shows(*(action.label for action in keyed))
    keys = [key for action in ACTIONS for key in action.keys]
    assert len(keys) == len(set(keys))


async def test_a_shell_without_integration_goes_by_its_title_as_text(new_desk):
    desk = new_desk(config=Config(keep=False, shell_integration=False))
    await desk.open()
    await desk.runs(r"printf '\e]2;[b]t[/]\a'", "1 [b]t[/]")


async def test_names_and_folders_stay_text(desk):
    await desk.open()
    await desk.runs("mkdir '[b]t[u]'; cd '[b]t[u]'", "1 ~/[b]t[u]")
    await desk.menu("r")
    await desk.paste("[red]\x1b[2J\u202e")
    await desk.type("\r")
    await desk.shows("1 [red]\ufffd[2J\ufffd │")


async def test_ten_long_names_stay_reachable_at_80_columns(new_desk):
    desk = new_desk(size=(80, 24))
    names = ["とても長い名前" * 4 + letter for letter in "abcdefghi"]
    tabs = [await desk.open()] + [await desk.new_shell(name) for name in names]
    for number, tab in enumerate(tabs, 1):
        bar = desk.lines[1]
        digit = re.search(rf"(?<![^ │]){number % 10}", bar)
        await desk.click_at(cell_len(bar[: digit.start()]), 1)
        assert desk.tab is tab


async def test_the_configured_prefix_scrollback_and_mouse(new_desk):
    desk = new_desk(config=Config(prefix=("ctrl+a",), scrollback=10, mouse=False))
    tab = await desk.open()
    await desk.runs("seq -f n%g 500; head -n1 | od -An -tx1", "n500")
    await desk.runs("\x1d", "1d 0a")
    assert tab.emulator.top_line - tab.emulator.first_line == 10
    assert desk.tty.emulator.modes.mouse_tracking == 0
    await desk.type("\x01")
    await desk.shows("Ctrl+A again sends it")


async def test_neither_a_bare_arn_nor_two_enters_starts_a_vm_unasked(desk, service):
    await desk.click("research_agent")
    await desk.type("\r\r")
    await desk.menu(f"J{service.arn('research_agent')}\r")
    await desk.says("starts a new billed VM of research_agent")
    assert desk.tab is None


async def test_the_menu_closes_a_question_that_it_could_make_stale(desk, service):
    await desk.open()
    await desk.menu("x")
    await desk.menu("cy\x15")
    await desk.runs("echo x$((6*7))", "x42")
    assert (desk.dialogs, service.count("killed")) == ([], 0)


async def test_a_tab_is_detached_by_mouse_alone(desk):
    tab = await desk.open()
    await desk.click("1 ~", button=2)
    await desk.click("Detach this shell")
    assert tab.link.phase is Phase.DETACHED


async def test_a_new_session_by_key_asks_for_its_endpoint(desk, monkeypatch):
    monkeypatch.setattr("agentcore_tui.ui.actions.shells._LIST_ENDPOINTS_SECONDS", 30)
    await desk.click("support_agent")
    await desk.type("N")
    await desk.shows("which endpoint?", "starts a billed VM")
    await desk.shows("1/2")
    await desk.type("stag\r")
    assert desk.roster.sessions[desk.tab.key.session].qualifier == "staging"


async def test_ending_a_shell_that_exited_under_the_question_just_closes_it(desk, service):
    tab = await desk.open()
    await desk.menu("x")
    tab.send(Typed(b"exit\r"))
    await desk.reaches(Phase.EXITED)
    await desk.type("y")
    await desk.says("had ended already")
    assert (desk.tab, service.count("shell_started")) == (None, 1)


async def test_a_secret_is_not_asked_for_over_a_dialog_nor_covered_by_one(desk):
    tab = await desk.open()
    await desk.menu("rab")
    secret = asyncio.create_task(desk.workspace.frontend.ask_secret("MFA code", ""))
    await desk.shows("MFA code needed")
    await desk.type("cd\r")
    await desk.menu("a12")
    await desk.attempt(lambda: desk.workspace.ending.stop_session(tab.key.session))
    assert [type(dialog).__name__ for dialog in desk.dialogs] == ["Question"]
    await desk.menu("a123456\r")
    assert (desk.label(tab), await secret) == ("abcd", "123456")
