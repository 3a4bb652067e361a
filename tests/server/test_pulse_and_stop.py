"""A pulse that arrives after a stop would start a new VM."""

import asyncio

import pytest

from agentcore_tui.config import Config
from agentcore_tui.errors import UserError
from agentcore_tui.server.requests import new_shell
from agentcore_tui.workspace.keeping import pulsing
from tests.server.helping import hold_up
from tests.support.waiting import PATIENCE, until


async def test_a_pulse_is_not_sent_if_a_stop_began_while_it_got_ready(
    new_desk, service, monkeypatch
):
    is_over, send = asyncio.Event(), pulsing.Pulses.send

    async def overtaken_by_a_stop(pulses, gateway, session, *rest):
        desk.roster.stop_requested(session.key)
        try:
            return await send(pulses, gateway, session, *rest)
        finally:
            is_over.set()

    monkeypatch.setattr(pulsing.Pulses, "send", overtaken_by_a_stop)
    desk = new_desk(config=Config(keep=True))
    await desk.open()
    await asyncio.wait_for(is_over.wait(), PATIENCE)
    assert service.count("command") == 0


@pytest.fixture
def has_set_out(service, monkeypatch):
    """Is set when a pulse sets out. That arrives only once it is awaited, or has been overtaken."""
    return hold_up(monkeypatch, service, pulsing._Listener, "sending")


async def starts_and_stops(service):
    await until(lambda: service.count("command"))
    return service.count("vm_started"), service.count("vm_stopped")


@pytest.mark.parametrize("is_let_go", [False, True])
async def test_a_stop_does_not_overtake_a_pulse(new_desk, service, has_set_out, is_let_go):
    desk = new_desk(config=Config(keep=True))
    key = (await desk.open()).key.session
    await until(has_set_out.is_set)
    if is_let_go:
        desk.core.keeping.let_go(key)
    await desk.workspace.ending.stop(key)
    assert await starts_and_stops(service) == (1, 1)


async def test_a_failed_new_does_not_overtake_a_pulse(
    core, client, service, has_set_out, monkeypatch
):
    make_ready = new_shell._make_ready

    async def ready_behind_a_pulse(*arguments):
        try:
            await make_ready(*arguments)
        finally:
            await until(has_set_out.is_set)

    monkeypatch.setattr(new_shell, "_make_ready", ready_behind_a_pulse)
    with pytest.raises(UserError, match="could not enter that folder"):
        await client.new_shell("support_agent", cwd="/no/such/folder")
    assert await starts_and_stops(service) == (1, 1)
