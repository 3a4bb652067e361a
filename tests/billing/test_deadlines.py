"""When keeping ends, what it then says, and where a session's deadlines come from."""

import pytest

from agentcore_tui.aws.link.state import Phase
from tests.billing.pulses import detach, next_pulse, open_kept, session_of, why_keeping_ended
from tests.support.waiting import until

HOUR = 3600
COMMAND = "InvokeAgentRuntimeCommand"


@pytest.fixture
def long_lived(service):
    """Three pulses span nine hours."""
    service.settings.idle_seconds, service.settings.lifetime_seconds = 9 * HOUR, 14 * 24 * HOUR
    service.settings.connection_seconds = 14 * 24 * HOUR


@pytest.mark.usefixtures("long_lived")
class TestWithNoReport:
    async def test_keeping_ends_after_eight_hours(self, desk, service):
        key = (await open_kept(desk)).key.session
        service.settings.failing_commands = 99
        await detach(desk)
        assert "as it does not report what runs in it" in desk.workspace.keeping.describe(key)
        for _ in range(2):
            await next_pulse(desk)
        assert session_of(desk).is_kept
        desk.clock.advance(2 * HOUR)
        assert "For 8h it has not reported" in await why_keeping_ended(desk)

    async def test_a_job_that_is_reported_again_is_kept_for_longer(self, desk, service):
        await open_kept(desk)
        await desk.runs("echo x$((6*7)); sleep 999", "x42")
        service.settings.failing_commands = 1
        await detach(desk)
        for _ in range(4):
            await next_pulse(desk)
        await desk.shows("kept, busy")

    async def test_a_report_that_nothing_runs_leaves_an_hour(self, desk, service):
        await open_kept(desk)
        service.settings.failing_commands = 1
        await detach(desk)
        await next_pulse(desk)
        await desk.shows("kept 59m")

    async def test_pulses_that_fail_count_too(self, desk, service):
        await open_kept(desk)
        service.refuse_next(500, "InternalServerException", times=999, operation=COMMAND)
        await desk.detach()
        await until(lambda: session_of(desk).idle_until)
        desk.clock.advance(8 * HOUR)
        assert "For 8h it has not reported" in await why_keeping_ended(desk)

    async def test_a_held_connection_is_let_go_too(self, desk, service):
        service.denied = {COMMAND}
        tab = await open_kept(desk)
        await desk.menu("d")
        await until(lambda: session_of(desk).idle_until)
        desk.clock.advance(8 * HOUR)
        assert "For 8h it has not reported" in await why_keeping_ended(desk)
        await until(
            lambda: not service.shell(tab.key.session.session_id, tab.key.shell_id).attached
        )


async def test_a_tab_is_told_of_the_lifetime(desk, service):
    service.settings.lifetime_seconds = 200
    tab = await open_kept(desk)
    desk.clock.advance(190)
    await until(lambda: tab.link.contact_at > desk.clock.now() - 5)
    service.settings.lifetime_seconds = 1
    await desk.reaches(Phase.PAUSED)
    await desk.says("The VM has reached its 3m lifetime")
    assert "has reached its 3m lifetime" in await why_keeping_ended(desk)


async def test_the_lifetime_is_named_before_idleness(desk, service):
    service.settings.idle_seconds, service.settings.lifetime_seconds = 4 * HOUR, 1800
    await open_kept(desk)
    await detach(desk)
    desk.clock.advance(HOUR + 1)
    assert "has reached its 30m lifetime" in await why_keeping_ended(desk)


async def test_the_roster_names_the_lifetime_after_a_later_shell(desk, service):
    service.settings.lifetime_seconds = 1500
    key = (await open_kept(desk)).key.session
    await desk.runs("echo x$((6*7)); sleep 999", "x42")
    await detach(desk)
    for _ in range(3):
        await next_pulse(desk)
    await desk.open(session_id=key.session_id)
    await desk.detach()
    await next_pulse(desk)
    desk.clock.advance(300)
    assert "reached its 25m lifetime" in await why_keeping_ended(desk)
    desk.clock.advance(700)
    assert desk.roster.slots(key).why_stopped == "reached its 25m lifetime"


@pytest.fixture
def pinned(service):
    service.settings.pinned_idle_seconds, service.settings.pinned_lifetime_seconds = 120, HOUR


@pytest.mark.usefixtures("pinned")
class TestAnEndpoint:
    async def test_its_version_sets_the_pace_of_pulses(self, desk, service):
        await open_kept(desk, qualifier="staging")
        await detach(desk)
        for _ in range(4):
            await next_pulse(desk)
        assert (service.count("vm_stopped"), session_of(desk).lifetime_seconds) == (0, HOUR)

    async def test_a_runtime_s_is_read_too(self, cli, service, network):
        arn = f"{service.arn('partner_runtime')}/runtime-endpoint/staging"
        assert "idle out after 2m and last 1h" in (await cli("doctor", arn)).stdout

    async def test_its_deadlines_are_assumed_if_it_cannot_be_listed(self, desk, service):
        service.denied = {"ListHarnessEndpoints"}
        await open_kept(desk, qualifier="staging")
        assert session_of(desk).lifecycle_assumed

    async def test_a_new_vm_takes_the_deadlines_of_its_day(self, desk, service):
        tab = await open_kept(desk, qualifier="staging")
        await desk.workspace.ending.stop(tab.key.session)
        await desk.reaches(Phase.PAUSED)
        service.settings.pinned_idle_seconds = 60
        await desk.type("\x12")
        await until(lambda: session_of(desk).idle_seconds == 60)
