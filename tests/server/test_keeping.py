"""When a session is kept awake and when it is let go, on a clock that the test moves."""

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from agentcore_tui.roster.news import News
from tests.support.desk import transcript
from tests.support.waiting import until


@pytest.fixture
async def desk(new_desk):
    return new_desk(config=Config())


async def open_kept(desk, *arguments):
    tab = await desk.open(*arguments)
    await until(lambda: session_of(desk).vm_id or session_of(desk).refuses_commands)
    return tab


def session_of(desk):
    (session,) = desk.roster.sessions.values()
    return session


async def pass_pulses(desk, count):
    """A third of the default idle time-out for each, while the session is kept."""
    for _ in range(count):
        before = session_of(desk).pulsed_at
        await desk.pass_time(301)
        await until(lambda at=before: session_of(desk).pulsed_at != at)


async def detach(desk):
    before = session_of(desk).pulsed_at
    await desk.detach()
    await until(lambda: session_of(desk).pulsed_at != before)


def vms(service):
    return service.count("vm_started"), service.count("vm_stopped")


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
@pytest.mark.parametrize(
    ("job", "is_busy"),
    [
        ("true", False),
        ("sleep 999", True),
        ("nohup sleep 999 &>/dev/null &", True),
        ("setsid sleep 999", True),
        ("exec sleep 999", True),
    ],
)
async def test_a_pulse_tells_whether_anything_runs(desk, service, target, job, is_busy):
    await open_kept(desk, target)
    await desk.runs(f"echo x$((6*7)); {job}", "x42")
    if not is_busy:  # Until then, bash itself is running.
        await until(lambda: desk.tab.is_at_prompt)
    await detach(desk)
    await desk.shows("kept, busy" if is_busy else "kept 59m")


async def test_another_sessions_job_does_not_count(desk):
    await desk.open("research_agent")
    await desk.runs("echo x$((6*7)); sleep 999", "x42")
    key = (await desk.open()).key.session
    await desk.detach()
    await until(lambda: desk.roster.sessions[key].idle_until)


async def test_an_idle_session_is_kept_for_an_hour_with_three_pulses_a_time_out(desk, service):
    await open_kept(desk)
    await detach(desk)
    before = service.count("command")
    await pass_pulses(desk, 11)
    assert (session_of(desk).is_kept, service.count("command") - before) == (True, 11)
    await desk.pass_time(301)
    await until(lambda: "no longer kept awake" in " ".join(desk.messages))
    await desk.pass_time(1000)
    await until(lambda: vms(service) == (1, 1))


async def test_an_attached_window_keeps_it_even_if_connections_do_not_count(desk, service):
    service.settings.pings_count_as_activity = False
    await open_kept(desk)
    await desk.shows("· kept ·")
    await pass_pulses(desk, 14)
    assert (vms(service), desk.tab.phase) == ((1, 0), Phase.ATTACHED)


async def test_a_time_that_the_user_gives_outlasts_idleness(desk, service, cli):
    await open_kept(desk)
    await detach(desk)
    result = await cli("keep", session_of(desk).label, "--for", "1h 30m")
    assert "kept awake, and billed, until" in result.stderr
    await pass_pulses(desk, 17)
    assert session_of(desk).is_kept
    await desk.pass_time(301)
    await until(lambda: not session_of(desk).is_kept)


async def test_the_key_lets_go_and_keeps_again(desk, service):
    await open_kept(desk)
    await desk.menu("k")
    await desk.says("is not kept")
    before = service.count("command")
    await desk.pass_time(700)
    assert (session_of(desk).is_kept, service.count("command")) == (False, before)
    await desk.menu("k")
    await desk.says("is kept awake, and billed")
    await until(lambda: service.count("command") > before)


@pytest.mark.parametrize("is_attached", [True, False])
async def test_a_long_sleep_ends_it_without_a_vm(desk, service, is_attached):
    service.settings.pings_count_as_activity = False
    await open_kept(desk)
    if not is_attached:
        await detach(desk)
    before = session_of(desk).pulsed_at
    await desk.leave()
    if is_attached:  # Leaving then sends a pulse, which must not be on its way in the jump.
        await until(lambda: session_of(desk).pulsed_at != before)
    desk.clock.advance(1000)
    await desk.eventually(desk.keeping.done)
    assert vms(service) == (1, 1)
    assert "no longer kept awake" in News(desk.core.folder).read()[0].text


async def test_the_lifetime_ends_it_without_a_vm(desk, service):
    service.settings.lifetime_seconds = 1000
    await open_kept(desk)
    await desk.runs("echo x$((6*7)); sleep 999", "x42")
    await detach(desk)
    await pass_pulses(desk, 3)
    await desk.pass_time(301)
    await until(lambda: "has reached its 16m lifetime" in " ".join(desk.messages))
    assert vms(service) == (1, 1)


async def test_a_vm_stopped_unseen_is_noticed_and_its_successor_is_not_kept(desk, service):
    tab = await open_kept(desk)
    await detach(desk)
    await service.stop_vm(tab.key.session.session_id)
    await pass_pulses(desk, 1)
    await desk.says("Its VM had been stopped", "Keeping it started another")
    assert (session_of(desk).is_kept, desk.roster.shell(tab.key).state) == (False, "expired")
    await desk.pass_time(2000)
    assert vms(service) == (2, 2)


async def test_a_vm_seen_to_stop_gets_no_pulse(desk, service):
    tab = await open_kept(desk)
    await desk.leave()
    await until(lambda: session_of(desk).idle_until)
    await service.stop_vm(tab.key.session.session_id)
    await desk.eventually(desk.keeping.done)
    assert vms(service) == (1, 1)


async def test_a_new_vm_that_the_user_asked_for_is_kept(desk, service):
    tab = await open_kept(desk)
    await service.stop_vm(tab.key.session.session_id)
    await desk.reaches(Phase.PAUSED)
    await until(lambda: not session_of(desk).is_kept)
    await desk.type("\x12")
    await until(lambda: session_of(desk).is_kept and session_of(desk).vm_id)
    await detach(desk)
    await pass_pulses(desk, 4)
    assert vms(service) == (2, 1)


@pytest.mark.parametrize("target", ["support_agent", "partner_agent"])
@pytest.mark.waits_long
async def test_refused_commands_are_tried_once_and_a_connection_is_held(new_desk, service, target):
    service.settings.bearer_runs_commands = False
    service.denied = {"InvokeAgentRuntimeCommand"}
    desk = new_desk(config=Config(), token_command=f"echo {service.bearer_token}")
    tab = await open_kept(desk, target)
    await desk.says("not confirmed to work")
    await desk.detach()
    await desk.reaches(Phase.ATTACHED, tab)
    for _ in range(8):
        desk.clock.advance(300)
        await until(
            lambda: tab.link.is_in_touch and session_of(desk).active_at > desk.clock.now() - 99
        )
    assert (vms(service), service.count("refused"), desk.tab) == ((1, 0), 1, None)
    await desk.type("R")
    await desk.runs("echo x$((6*7))", "x42")


async def test_an_expired_login_is_told_once_and_keeping_resumes_after_it(desk, service):
    await open_kept(desk)
    await detach(desk)
    await desk.leave()
    for _ in range(2):
        service.refuse_next(403, "ExpiredTokenException", operation="InvokeAgentRuntimeCommand")
    before = session_of(desk).pulsed_at
    desk.clock.advance(301)
    await desk.eventually(lambda: session_of(desk).pulsed_at != before, step=8, limit=400)
    (told,) = News(desk.core.folder).read()
    assert "cannot be kept awake" in told.text


async def test_the_server_renews_recovers_and_answers_queries(desk, service, network, tmp_path):
    tab = await open_kept(desk)
    ask = r"printf '\e[c'; read -rsd c a; echo answer${a:2:1}"
    await desk.runs(f"echo x$((6*7)); until [ -e {tmp_path}/go ]; do sleep .1; done; {ask}", "x42")
    await desk.leave()
    await pass_pulses(desk, 12)
    await desk.reconnects(tab=tab)
    network.reset()
    await desk.reconnects(2, tab=tab)
    (tmp_path / "go").touch()
    await until(lambda: "answer?" in transcript(tab), lambda: transcript(tab))


async def test_a_takeover_from_another_machine_is_final(desk, service):
    tab = await open_kept(desk)
    await desk.leave()
    before = service.count("attached")
    await service.close_connection(tab.key.session.session_id, tab.key.shell_id, 4000)
    await desk.eventually(lambda: not desk.workspace.shells.all_open)
    await pass_pulses(desk, 2)
    assert service.count("attached") == before


async def test_a_session_whose_shells_ended_unseen_is_not_kept_for_ever(desk, service, tmp_path):
    tab = await open_kept(desk)
    await desk.runs(f"echo x$((6*7)); until [ -e {tmp_path}/go ]; do sleep .1; done; exit", "x42")
    await detach(desk)
    (tmp_path / "go").touch()
    await until(lambda: not service.shells(tab.key.session.session_id))
    await pass_pulses(desk, 1)
    await desk.says("Its shells are gone. If its VM had stopped")


async def test_a_time_given_for_a_session_with_no_shell_keeps_no_successor(desk, service):
    key = (await open_kept(desk)).key.session
    desk.workspace.keeping.keep(key, desk.workspace.gateway, 14_400)
    await desk.type("exit\r")
    await desk.reaches(Phase.EXITED)
    await desk.eventually(lambda: session_of(desk).idle_until)
    await pass_pulses(desk, 4)
    await service.stop_vm(key.session_id)
    await pass_pulses(desk, 1)
    await desk.says("Keeping it started another")
    assert (session_of(desk).is_kept, vms(service)) == (False, (2, 1))


async def test_a_reconnect_that_lands_in_a_new_vm_is_told(desk, service):
    service.settings.stop_close_code = 1006
    tab = await open_kept(desk)
    await desk.leave()
    await until(lambda: session_of(desk).idle_until)
    await service.stop_vm(tab.key.session.session_id)
    await desk.reaches(Phase.PAUSED, tab)
    await desk.eventually(desk.keeping.done)
    assert "there is a new one, which is billed" in News(desk.core.folder).read()[0].text


async def test_a_nap_that_the_vm_outlasted_does_not_end_it(desk, service, network):
    tab = await open_kept(desk)
    await desk.leave()
    await until(lambda: session_of(desk).idle_until)
    before = session_of(desk).pulsed_at
    await desk.pass_time(250)
    network.stall()
    desk.clock.suspend(700)
    await desk.eventually(lambda: session_of(desk).pulsed_at != before)
    assert (session_of(desk).is_kept, tab.phase, vms(service)) == (True, Phase.ATTACHED, (1, 0))
