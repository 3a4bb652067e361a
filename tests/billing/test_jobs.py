"""What a pulse counts as a job, and how it tells one VM from the next."""

import sys

import pytest

from tests.billing.pulses import detach, next_pulse, open_kept, session_of, why_keeping_ended
from tests.support.waiting import until


@pytest.mark.parametrize(("job", "is_busy"), [("true", False), ("setsid -f sleep 999", True)])
@pytest.mark.parametrize("setting", ["capacity_provider", "image_sets_term"])
async def test_only_what_came_from_a_shell_counts(desk, service, setting, job, is_busy):
    setattr(service.settings, setting, True)
    await open_kept(desk, "search_agent")
    await desk.runs(f"{job}; echo x$((6*7))", "x42")
    if not is_busy:  # Until then, bash itself is running.
        await until(lambda: desk.tab.is_at_prompt)
    await detach(desk)
    await desk.shows("kept, busy" if is_busy else "kept 59m")


async def test_a_daemon_counts_though_every_shell_is_younger(desk, service, home):
    service.settings.image_sets_term = True
    first = await open_kept(desk)
    # The local service ends a shell's jobs with it, so that shell only gives up its terminal.
    (home / "leave.py").write_text(
        "import fcntl, signal, termios\n"
        "signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
        "fcntl.ioctl(0, termios.TIOCNOTTY)\n"
        f"open('{home}/left', 'w')\n"
        "signal.pause()\n"
    )
    await desk.type(f"setsid -f sleep 999; exec -c {sys.executable} {home}/leave.py\r")
    await until((home / "left").exists)
    await desk.new_shell()
    desk.workspace.ending.detach(first.key)
    await detach(desk)
    await desk.shows("kept, busy")


async def test_a_successor_from_the_same_snapshot_is_not_kept(desk, service):
    service.settings.from_snapshot = True
    key = (await open_kept(desk)).key.session
    desk.workspace.keeping.keep(key, desk.workspace.gateway, 14_400)
    await detach(desk)
    await next_pulse(desk)
    assert session_of(desk).is_kept
    await service.stop_vm(key.session_id)
    await next_pulse(desk)
    assert "Keeping it started another" in await why_keeping_ended(desk)


async def test_a_pulse_that_finds_no_session_starts_no_vm(desk, service):
    service.settings.commands_revive_sessions = False
    key = (await open_kept(desk)).key.session
    await detach(desk)
    await service.stop_vm(key.session_id)
    await next_pulse(desk)
    assert "it is not active" in await why_keeping_ended(desk)
    assert (service.count("vm_started"), session_of(desk).refuses_commands) == (1, False)


async def test_a_404_beside_a_living_connection_is_a_refusal(desk, service):
    service.refuse_next(404, "UnknownOperationException", operation="InvokeAgentRuntimeCommand")
    await open_kept(desk)
    await desk.says("refuses commands")
