"""Taking back a session waits for a pulse on its way, as `stop` does."""

import threading

import pytest

from agentcore_tui.errors import UserError
from agentcore_tui.server.requests import shells
from agentcore_tui.workspace.keeping import keep_alive, pulsing
from tests.support.waiting import PATIENCE, until, until_blocking


async def test_a_failed_new_does_not_overtake_a_pulse(core, client, service, monkeypatch):
    has_set_out, is_awaited = threading.Event(), threading.Event()
    sending, landed, make_ready = (
        pulsing._Listener.sending,
        core.keeping.pulse_landed,
        shells._make_ready,
    )

    def held_up(listener):
        sending(listener)
        has_set_out.set()
        until_blocking(lambda: is_awaited.is_set() or service.count("vm_stopped"))

    async def awaited(key):
        is_awaited.set()
        await landed(key)

    async def ready_behind_a_pulse(*arguments):
        try:
            await make_ready(*arguments)
        finally:
            await until(has_set_out.is_set)

    monkeypatch.setattr(pulsing._Listener, "sending", held_up)
    monkeypatch.setattr(core.keeping, "pulse_landed", awaited)
    monkeypatch.setattr(shells, "_make_ready", ready_behind_a_pulse)
    monkeypatch.setattr(keep_alive, "_LANDING_SECONDS", PATIENCE)
    with pytest.raises(UserError, match="could not enter that folder"):
        await client.new_shell("support_agent", cwd="/no/such/folder")
    await until(lambda: service.count("command"))
    assert (service.count("vm_started"), service.count("vm_stopped")) == (1, 1)
