"""Work that was under way when the computer went to sleep is no sign that its VM still runs."""

import asyncio

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import UserError
from agentcore_tui.workspace.keeping import pulsing
from tests.support.waiting import until

LONG_SLEEP_SECONDS = 2000


async def assert_waits_for_the_user(desk, service):
    await desk.eventually(lambda: desk.tab.phase is Phase.PAUSED)
    assert service.count("vm_started") == 1
    await desk.says("probably idled out")


@pytest.mark.parametrize("work", ["exec", "ask"])
async def test_a_call_that_was_running(desk, service, network, clock, work):
    key = (await desk.open()).key.session
    await desk.rename(session="dev")
    session, heard = await AsyncClient(on_notice=lambda _: None).session("dev"), []
    calling = asyncio.create_task(
        session.exec("echo begun; sleep 999", on_output=lambda *it: heard.append(it))
        if work == "exec"
        else session.ask("run sleep 999", on_event=heard.append)
    )
    await until(lambda: heard)
    clock.advance(100)
    await until(lambda: (desk.roster.sessions[key].busy_at or 0) > clock.now() - 50)
    network.stall()
    clock.suspend(LONG_SLEEP_SECONDS)
    await service.stop_vm(key.session_id)
    await assert_waits_for_the_user(desk, service)
    network.reset()
    with pytest.raises(UserError, match="connection"):
        await calling
    assert clock.now() - desk.roster.sessions[key].active_at >= LONG_SLEEP_SECONDS


async def test_a_pulse_whose_answer_is_read_on_waking(desk, service, network, clock, monkeypatch):
    key = (await desk.open()).key.session
    await until(lambda: desk.roster.sessions[key].pulsed_at)
    send, has_slept = pulsing.Pulses.send, asyncio.Event()

    async def sleep_before_reading(*arguments):
        report = await send(*arguments)
        network.stall()
        clock.suspend(LONG_SLEEP_SECONDS)
        await service.stop_vm(key.session_id)
        has_slept.set()
        return report

    monkeypatch.setattr(pulsing.Pulses, "send", sleep_before_reading)
    clock.advance(301)
    await until(has_slept.is_set)
    await assert_waits_for_the_user(desk, service)
