"""Slots, eviction and ending shells: what is on screen, and what the service saw."""

import stat

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from agentcore_tui.control import places
from tests.support.desk import shell_requests, transcript
from tests.support.terminal import DOWN, UP
from tests.support.waiting import until


async def with_detached(desk, count, target="support_agent"):
    """One attached shell, and `count` detached ones named d1 and up."""
    await desk.open(target)
    tabs = []
    async with desk.painting_once():
        for number in range(1, count + 1):
            await desk.new_shell(f"d{number}.")
            tabs.append(await desk.detach())
    return tabs


def seen(service, kind):
    return [entry.shell_id for entry in service.journal if entry.kind == kind]


async def test_a_21st_shell_asks_and_names_the_one_that_is_evicted(new_desk, service):
    desk = new_desk(size=(120, 50))
    detached = await with_detached(desk, 19)
    await desk.shows("●" + "○" * 18 + "⚠", "20/20", "next ⚠")
    await desk.menu("c")
    await desk.says("will evict d1.")
    await desk.type("\r")
    assert (desk.dialogs, shell_requests(service)) == ([], 20)

    await desk.menu("cy")
    await desk.shows("evicted", "20/20")
    assert seen(service, "evicted") == [detached[0].key.shell_id]

    await desk.menu("ce")
    await desk.click("d5. (detached")
    await until(lambda: service.count("shell_started") == 22)
    assert (seen(service, "killed"), service.count("evicted")) == ([detached[4].key.shell_id], 1)
    await desk.shows("3 ~ │")
    await desk.click("clear history")
    await desk.no_longer_shows("evicted")


@pytest.mark.parametrize("first_made", [True, False])
async def test_when_oldest_is_ambiguous_it_says_both(new_desk, service, first_made):
    service.settings.evict_first_made = first_made
    desk = new_desk(size=(140, 50))
    detached = await with_detached(desk, 19)
    await desk.click("d1.")
    await desk.reaches(Phase.ATTACHED)
    await desk.detach()
    await desk.menu("c")
    await desk.says("will evict d2.", "it evicts d1.")
    await desk.type("y")
    await desk.shows("probably evicted", "may be evicted")
    assert seen(service, "evicted") == [detached[0 if first_made else 1].key.shell_id]


async def test_a_full_runtime_offers_no_eviction(desk, service):
    await with_detached(desk, 9, "search_agent")
    await desk.shows("10/10")
    assert "next" not in desk.text
    await desk.menu("cy")
    await desk.says("refuses an eleventh")
    assert shell_requests(service) == 10
    await desk.type(f"e{DOWN}\r")
    await until(lambda: service.count("shell_started") == 11)


async def test_a_runtime_that_is_full_elsewhere_says_why(desk, service):
    service.settings.runtime_limit_across_sessions = True
    await with_detached(desk, 9, "search_agent")
    await desk.request("search_agent")
    await desk.says("perhaps across all its sessions")


async def test_with_ten_attached(desk, service):
    (detached,) = await with_detached(desk, 1)
    async with desk.painting_once():
        tabs = [await desk.new_shell() for _ in range(9)]
    await desk.menu("sx")
    await desk.says("Ending a detached shell means attaching to it")
    await desk.type("\r")
    await desk.says("Detach which shell")
    await desk.type("2")
    await desk.reaches(Phase.ATTACHED, detached)
    assert (tabs[0].link.phase, service.count("refused")) == (Phase.DETACHED, 0)


async def test_ending_asks_first(desk, service):
    (detached,) = await with_detached(desk, 1)
    attached = desk.tab
    await desk.menu("xn")
    await desk.menu("sx")
    await desk.shows("End d1.?")
    assert service.count("killed") == 0
    await desk.type("y")
    await desk.shows("Ended d1.", "1/20")
    await desk.escape()
    await desk.menu("xy")
    await desk.shows("0/20", "No shell is attached")
    assert seen(service, "killed") == [detached.key.shell_id, attached.key.shell_id]


async def test_an_ending_that_fails_leaves_the_shell_as_it_was(desk, service, network):
    (detached,) = await with_detached(desk, 1)
    network.offline = True
    await desk.menu("sxy")
    await desk.says("Could not end d1.")
    network.offline = False
    await desk.type("\r")
    await desk.reaches(Phase.ATTACHED, detached)
    await desk.runs("echo x$((6*7))", "x42")
    assert service.count("killed") == 0


@pytest.mark.parametrize(
    ("command", "words"), [("exit 3", "Exit status 3"), ("kill -9 $$", "Killed by SIGKILL")]
)
async def test_a_shell_that_exits_keeps_its_screen(desk, command, words):
    await desk.open()
    await desk.runs(f"echo last-$((1)); {command}", words)
    await desk.shows("last-1", "0/20")
    await desk.menu("d")
    await desk.shows("✕ shell-1", "No shell is attached")


async def test_a_shell_that_is_probably_gone_costs_no_vm_unasked(desk, service, clock):
    await with_detached(desk, 1)
    await desk.detach()
    await desk.says("15 minutes after the last", "VM likely idles out in 14m")
    clock.advance(901)
    await desk.shows("◌ d1.", "probably gone")
    await desk.click("◌ d1.")
    await desk.says("idled out after 15m", "starts a new billed VM")
    await desk.type("nR")
    await desk.shows("2 shells, probably gone")
    await desk.type("nx")
    await desk.says("connecting starts a billed one", "Only forget it")
    await desk.type("f")
    await desk.shows("1/20")
    assert shell_requests(service) == 2


async def test_forgetting_tells_the_service_nothing(desk, service):
    (detached,) = await with_detached(desk, 1)
    await desk.click("○ d1.", button=2)
    await desk.click("Forget this entry")
    await desk.says("1 shell will keep running")
    await desk.type("y")
    await desk.shows("1/20")
    assert service.shell(detached.key.session.session_id, detached.key.shell_id)


async def test_a_session_comes_back_in_its_tab_order_only_when_asked(new_desk, service):
    desk = new_desk()
    await desk.open()
    await desk.rename("one")
    for name in ("two", "three"):
        await desk.new_shell(name)
    await desk.menu("1")
    await desk.detach()
    await desk.menu("s\r")
    await desk.rename(session="fix-login")
    await desk.shows("1 two", "2 three", "3 one")
    await desk.reaches(Phase.ATTACHED)
    await desk.quit()

    desk = new_desk()
    await desk.shows("ROSTER · fix-login", "support_agent")
    assert shell_requests(service) == 4
    await desk.click("Reattach 3 shells")
    await desk.shows("1 two", "2 three", "3 one")


async def test_a_cold_start_shows_its_time_blocks_nothing_and_can_be_cancelled(
    desk, service, clock
):
    await desk.open()
    service.settings.cold_start_seconds = 300
    cold = await desk.request("research_agent")
    await until(lambda: shell_requests(service) == 2)
    clock.advance(200)
    await desk.shows("Connecting · 3m")
    await desk.menu(" shell-1 attached\r")
    await desk.runs("echo x$((6*7))", "x42")
    await desk.menu(" shell-1 detached\r")
    assert desk.tab is cold
    await desk.detach()
    await desk.shows("○ shell-1", "1/20")


async def test_keys_typed_into_a_cold_start_are_kept(desk, service, clock):
    service.settings.cold_start_seconds = service.settings.confirm_delay_seconds = 300
    await desk.request()
    await desk.type("echo x$((6*7))\r")
    await until(lambda: service.count("vm_started"))
    clock.advance(300)
    await until(lambda: service.count("attached") and not desk.tab.link.is_dialing)
    clock.advance(300)  # In one jump, since one during the greeting would time it out.
    await desk.shows("│x42")
    assert shell_requests(service) == 1


async def test_the_sidebar_by_keyboard_alone(desk, service):
    await desk.shows("support_agent")
    await desk.type(f"{DOWN * 4}{UP}\r")
    await desk.shows("new session staging")
    await desk.type(f"{DOWN * 2}\r")
    await desk.at_prompt(desk.tab)
    assert desk.roster.sessions[desk.tab.key.session].qualifier == "staging"


@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.usefixtures("trial")
async def test_saved_screens_come_back_once_and_go_with_the_shell(new_desk, service, repeats):
    service.settings.replay_seen_output = repeats
    folder = places.state_folder() / "screens"
    desk = new_desk(config=Config(save_screens=True, keep=False))
    session = (await desk.open()).key.session
    await until(lambda: desk.roster.sessions[session].replay_repeats is not None)
    await desk.runs("echo kept-$((1))", "kept-1")
    await desk.quit()
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}

    desk = new_desk(config=Config(save_screens=True, keep=False))
    await desk.type("R")
    await desk.runs("echo x$((6*7))", "x42")
    assert transcript(desk.tab).count("kept-1") == 1
    await desk.type("exit\r")
    await until(lambda: not list(folder.iterdir()))
