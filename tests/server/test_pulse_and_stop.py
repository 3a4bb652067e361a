"""A pulse that arrives after a stop would start a new VM."""

import asyncio

from agentcore_tui.config import Config
from agentcore_tui.workspace.keeping import keep_alive, pulsing
from tests.support.waiting import PATIENCE


async def test_a_pulse_is_not_sent_if_a_stop_began_while_it_got_ready(
    new_desk, service, monkeypatch
):
    is_over = asyncio.Event()

    async def overtaken_by_a_stop(gateway, clock, session, *rest):
        desk.roster.stop_requested(session.key)
        try:
            return await pulsing.send_pulse(gateway, clock, session, *rest)
        finally:
            is_over.set()

    monkeypatch.setattr(keep_alive, "send_pulse", overtaken_by_a_stop)
    desk = new_desk(config=Config(keep=True))
    await desk.open()
    await asyncio.wait_for(is_over.wait(), PATIENCE)
    assert service.count("command") == 0
