"""The output of a job that finished with nobody looking."""

import pytest

from tests.server.helping import after, on_disk, pass_pulse
from tests.support.waiting import until

DAY = 86_400


@pytest.fixture
async def finished(core, dev, service, clock, home):
    """The job has printed its result, the session has been let go, and its VM has idled out."""
    await dev.send(f"{after(home / 'go')}; echo result$((6*7))", enter=True)
    (home / "go").touch()
    (shell,) = core.shells.all_held
    await until(lambda: "result42" in shell.emulator.transcript())
    while core.keeping.sessions:
        await pass_pulse(core)
    await until(lambda: not service.shell(dev.session.id, dev.id).attached)
    clock.advance(1000)
    await until(lambda: service.count("vm_stopped"))
    assert not (await dev.session.info()).kept


async def test_capture_shows_it_days_later_and_starts_no_vm(
    finished, core, cli, service, clock, home
):
    clock.advance(6 * DAY)
    await until(lambda: core.shells.unread)
    assert core.has_work
    assert b"result42" not in on_disk(home)
    assert "result42" in (await cli("capture", "dev")).stdout
    await until(lambda: not core.has_work)
    assert service.count("vm_started") == 1


async def test_the_next_window_shows_it_and_starts_no_vm(finished, launch, service):
    await launch().shows("result42")
    assert service.count("vm_started") == 1


async def test_it_is_dropped_after_a_week(finished, core, clock):
    clock.advance(7 * DAY)
    await until(lambda: not core.has_work)


async def test_a_first_prompt_is_no_output_to_keep(new_desk):
    desk = new_desk()
    await desk.type("\x1b[O")  # The window loses the focus, so nothing is in view.
    shell = await desk.open()
    assert desk.core.shells.unread == []
    await desk.runs("echo job$((1))", "job1")
    assert desk.core.shells.unread == [shell]
