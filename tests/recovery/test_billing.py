"""A forgotten tab must never keep starting VMs."""

import asyncio
import os
import time
from dataclasses import replace

import pytest

from agentcore_tui.api.offline import read_roster
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import ShellState
from tests.support.desk import shell_requests, transcript
from tests.support.servers import server_files
from tests.support.waiting import until

SESSION = "joined-" + "0" * 30


@pytest.mark.parametrize("close_code", [1000, 1001, 1006])
@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_a_tab_left_past_two_lifetimes_starts_no_second_vm(desk, service, target, close_code):
    service.settings.stop_close_code = close_code
    service.settings.runtimes_confirm = False
    service.settings.lifetime_seconds = 7200
    await desk.open(target)
    await desk.pass_time(2 * 7200 + 600, step=600)
    assert (desk.tab.link.phase, service.count("vm_started")) == (Phase.PAUSED, 1)
    await desk.says("billed VM")


async def test_after_a_long_sleep_one_answer_does_for_the_session(desk, service, network, clock):
    tabs = [await desk.open(), await desk.new_shell()]
    network.stall()
    clock.suspend(1000)
    await desk.says("probably idled out", "Ctrl+R reconnect all 2", "2 waiting for you")
    assert shell_requests(service) == 2
    await desk.type("\x12")
    await desk.reaches(Phase.ATTACHED, *tabs)
    await desk.shows("Same shell")


async def test_output_that_waited_through_a_long_sleep_is_no_sign_of_a_vm(
    desk, service, network, clock, tmp_path
):
    os.mkfifo(lid := tmp_path / "lid")
    tab = await desk.open()
    await desk.runs(f"echo begun$((1)); cat {lid}", "begun1")
    assert await tab.link.answers_now()
    network.flowing.clear()
    await asyncio.to_thread(lid.write_text, "last words")
    await until(lambda: b"last words" in network.held)
    network.flowing.set()
    await asyncio.sleep(0)  # They have now reached this computer, and are not yet read.
    network.stall()
    clock.suspend(1000)
    await service.stop_vm(desk.ids[0])
    await desk.shows("last words")
    await desk.reaches(Phase.PAUSED)
    assert service.count("vm_started") == 1
    await desk.says("probably idled out")


async def test_an_outage_longer_than_the_target_s_idle_time_out_stops_the_retries(
    desk, service, network
):
    service.settings.idle_seconds = 60
    await desk.open()
    network.offline = True
    network.reset()
    waited = await desk.eventually(lambda: desk.tab.link.phase is Phase.PAUSED, step=5)
    assert waited > 55
    await desk.says("probably idled out")


async def test_a_joined_session_that_says_nothing_is_given_up_after_a_lifetime(desk, service):
    service.settings.runtimes_confirm = False
    service.settings.stop_close_code = 1001
    service.settings.lifetime_seconds = 2000
    await desk.open("search_agent", session_id=SESSION)
    await desk.pass_time(500)
    await service.stop_vm(SESSION)
    await desk.shows("Unknown if this is the same shell")
    await desk.pass_time(8000)
    assert (desk.tab.link.phase, service.count("vm_started")) == (Phase.PAUSED, 2)


async def test_a_first_connection_that_waited_for_hours_asks_again(desk, network, service):
    network.offline = True
    await desk.request()
    await desk.reaches(Phase.WAITING)
    desk.clock.advance(7200)
    await desk.reaches(Phase.PAUSED)
    assert service.count("vm_started") == 0


async def test_reconnecting_to_a_new_vm_retires_the_old_shells(desk, service, clock):
    await desk.open()
    await desk.new_shell("old")
    await desk.detach()
    await desk.detach()
    clock.advance(1000)
    await until(lambda: service.count("vm_stopped"))
    await desk.menu("s\ry")
    await desk.shows("this is a new shell", "1/20", "expired", "at most 7h 59m")


async def test_a_guess_that_the_vm_stopped_drops_no_shell(service, new_desk, clock):
    service.settings.idle_seconds = 3600
    service.denied = {"GetHarness"}
    desk = new_desk()
    await desk.open()
    await desk.new_shell("old")
    await desk.detach()
    await desk.detach()
    clock.advance(1000)
    await desk.menu("c")
    await desk.says("Start a new VM?")
    await desk.type("y")
    await desk.shows("3/20", "may be gone")
    await desk.click("○ old")
    await desk.shows("Same shell")
    await desk.no_longer_shows("may be gone")


async def test_a_vm_stopped_from_outside_restarts_the_deadline(desk, service):
    await desk.open()
    await desk.new_shell()
    await desk.detach()
    await desk.pass_time(1200)
    await service.stop_vm(desk.ids[0])
    await desk.reaches(Phase.PAUSED)
    service.settings.cold_start_seconds = 60
    await desk.type("\x12rm -r meant-for-the-old-shell\r")
    service.settings.cold_start_seconds = 0
    await desk.shows("this is a new shell", "expired", "were not sent")
    assert "at most 7h 59m" in desk.roster.slots(desk.tab.key.session).outlook
    await desk.runs("echo x$((6*7))", "x42")
    assert "meant-for-the-old-shell" not in transcript(desk.tab)


async def test_sleeping_while_a_tab_opens_drops_its_keys_and_asks(desk, service, network, clock):
    await desk.open()
    before = desk.bytes_received
    tab = await desk.detach()
    network.frozen = True
    await desk.menu("s\recho old\r")
    await until(lambda: network.connections == 2)
    network.frozen = False
    clock.suspend(3 * 3600)
    await desk.reaches(Phase.PAUSED, tab)
    assert (shell_requests(service), desk.bytes_received) == (1, before)


async def test_a_token_given_hours_late_starts_no_vm(service, new_desk, clock):
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.bearer_token
    desk = new_desk()
    hidden = await desk.open("partner_agent")
    await desk.open()
    token = service.rotate_token()
    await service.close_connection(hidden.key.session.session_id, hidden.key.shell_id, 1001)
    await desk.shows("Bearer token needed")
    await desk.runs("echo x$((6*7))", "│x42")
    clock.advance(1000)
    await desk.menu(f"a{token}\r")
    await desk.reaches(Phase.PAUSED, hidden)
    assert service.count("vm_started") == 2


async def replace_the_vm_unseen(desk, service, clock):
    """Leaves a shell, of a VM that would have stopped at 1000 s, whose VM is stopped at 600 s."""
    service.settings.lifetime_seconds = 1000
    await desk.open()
    old = await desk.detach()
    clock.advance(600)
    await service.stop_vm(old.key.session.session_id)
    return old


@pytest.mark.parametrize("keys", ["c", "s\r"])
async def test_a_vm_that_replaced_another_has_its_own_deadline(desk, service, clock, keys):
    await replace_the_vm_unseen(desk, service, clock)
    await desk.menu(keys)
    await desk.reaches(Phase.ATTACHED)
    await desk.pass_time(600)
    await service.close_connection(*desk.ids, 1001)
    await desk.reconnects()
    live = await desk.detach()
    assert desk.roster.slots(live.key.session).why_stopped is None
    await desk.new_shell()
    record = desk.roster.shell(live.key)
    assert (record.state, record.doubt) == (ShellState.DETACHED, None)


async def test_the_loss_of_an_old_shell_says_nothing_of_a_later_one(desk, service, clock):
    old = await replace_the_vm_unseen(desk, service, clock)
    await desk.new_shell()
    live = await desk.detach()
    await desk.attempt(lambda: desk.workspace.opening.reattach(old.key))
    await desk.shows("this is a new shell")
    record = desk.roster.shell(live.key)
    assert (record.state, record.doubt) == (ShellState.DETACHED, None)


async def test_a_vm_that_was_not_replaced_is_not_restarted_after_its_lifetime(desk, service, clock):
    service.settings.lifetime_seconds, service.settings.stop_close_code = 1000, 1001
    await desk.open()
    await desk.detach()
    clock.advance(600)
    await desk.new_shell()
    await desk.shows("VM likely stops in 6m")
    await desk.pass_time(420, step=70)
    assert (desk.tab.link.phase, service.count("vm_started")) == (Phase.PAUSED, 1)


async def test_ending_a_shell_that_only_seems_gone_ends_it(service, new_desk, clock):
    service.settings.idle_seconds = 3600
    service.denied = {"GetHarness"}
    desk = new_desk()
    await desk.open()
    await desk.detach()
    clock.advance(1000)
    await desk.shows("probably gone")
    await desk.menu("sxy")
    await desk.shows("Ended")
    assert (service.count("killed"), service.count("shell_started")) == (1, 1)


async def test_ending_a_shell_that_must_be_gone_starts_no_vm(desk, service, clock):
    await desk.open()
    await desk.detach()
    clock.advance(28_801)
    await desk.menu("sxy")
    await desk.says("is gone already")
    assert service.count("vm_started") == 1


@pytest.mark.parametrize("after_a_stop", [False, True])
async def test_a_shell_given_away_by_url_is_not_taken_for_idle(cli, network, after_a_stop):
    if after_a_stop:
        await cli("exec", "support_agent", "--session-id", SESSION, "true")
        await cli("stop", SESSION, "-y")
    await cli("url", "support_agent", "--session-id", SESSION)
    roster = read_roster(server_files())
    (key,) = roster.sessions
    assert replace(roster.slots(key), now=time.time() + 3600).why_stopped is None
    assert "lifetime" in replace(roster.slots(key), now=time.time() + 30_000).why_stopped
