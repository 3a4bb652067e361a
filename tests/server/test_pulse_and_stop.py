"""A pulse that arrives after a stop would start a new VM."""

import asyncio
import threading
import time

from agentcore_tui.config import Config
from agentcore_tui.workspace.keeping import keep_alive, pulsing
from tests.support.waiting import PATIENCE, until, until_blocking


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


async def test_a_stop_does_not_overtake_a_pulse_that_has_set_out(new_desk, service, monkeypatch):
    has_set_out, sending = threading.Event(), pulsing._Listener.sending

    def held_up(listener):
        sending(listener)
        has_set_out.set()
        until_blocking(lambda: not listener._is_wanted())
        time.sleep(0.5)  # Time enough for a stop that did not wait.

    monkeypatch.setattr(pulsing._Listener, "sending", held_up)
    monkeypatch.setattr(keep_alive, "_LANDING_SECONDS", PATIENCE)
    desk = new_desk(config=Config(keep=True))
    shell = await desk.open()
    await until(has_set_out.is_set)
    await desk.workspace.ending.stop(shell.key.session)
    await until(lambda: service.count("command"))
    assert (service.count("vm_started"), service.count("vm_stopped")) == (1, 1)
