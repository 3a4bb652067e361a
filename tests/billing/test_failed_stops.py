"""A tab after a stop that was sent, and never confirmed."""

import asyncio

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import UserError


@pytest.fixture
async def tab(desk, service):
    tab = await desk.open()
    service.refuse_next(500, "InternalServerException", times=1000, operation="StopRuntimeSession")
    stopping = asyncio.create_task(desk.workspace.ending.stop(tab.key.session))
    await desk.eventually(stopping.done, step=4)
    with pytest.raises(UserError, match="may still be running"):
        stopping.result()
    await desk.runs("echo x$((6*7))", "x42")
    return tab


async def test_it_starts_no_vm_if_the_stop_lands_late(tab, desk, network, service):
    network.stall()
    await service.stop_vm(tab.key.session.session_id)
    network.reset_stalled()
    await desk.eventually(lambda: tab.phase is Phase.PAUSED, step=30, limit=600)
    await desk.says("A stop may have taken effect")
    assert service.count("vm_started") == 1


async def test_it_reconnects_again_once_the_vm_has_outlived_the_stop(tab, desk, network):
    await desk.pass_time(160)
    await desk.eventually(lambda: not desk.roster.sessions[tab.key.session].stopping_at)
    reconnects = tab.link.reconnects
    network.reset()
    await desk.reconnects(reconnects + 1)
    await desk.runs("echo y$((6*7))", "y42")
