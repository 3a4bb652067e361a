"""Waits on a service that never answers."""

import asyncio

import pytest

from agentcore_tui.aws import agentcore
from agentcore_tui.errors import UserError
from agentcore_tui.shell import Typed
from tests.support.waiting import until


async def test_a_kill_that_is_never_answered_is_given_up(desk, service):
    service.settings.unanswered = "kill"
    tab = await desk.open()
    killing = asyncio.create_task(desk.workspace.ending.kill(tab.key))
    await until(lambda: service.count("kill_ignored"))
    await desk.eventually(killing.done, step=5)
    with pytest.raises(UserError, match="did not answer within 20 s, so it may still be running"):
        killing.result()
    await desk.runs("echo x$((6*7))", "x42")


async def test_a_kill_that_is_echoed_needs_no_close(desk, service):
    service.settings.unanswered = "close_after_kill"
    tab = await desk.open()
    killing = asyncio.create_task(desk.workspace.ending.kill(tab.key))
    await desk.eventually(killing.done)
    assert killing.result().notice.text == "Ended shell-1."


async def test_keys_that_are_never_acknowledged_are_given_up(desk, service):
    tab = await desk.open()
    await desk.runs("while sleep 0.02; do echo x$((6*7)); done", "x42")
    service.settings.unanswered = "heartbeat"
    tab.send(Typed(b"a"))
    delivering = asyncio.create_task(tab.delivered())
    await desk.eventually(delivering.done, step=4)
    assert delivering.result() is False


async def test_a_call_has_a_bound_besides_that_on_each_read(desk, network, monkeypatch):
    key = (await desk.open()).key.session
    monkeypatch.setattr(agentcore, "_LONGEST_CALL_SECONDS", 0.05)
    network.frozen = True
    aws = await desk.workspace.gateway.aws()
    with pytest.raises(UserError, match="did not answer in time"):
        await aws.sessions.stop(desk.roster.sessions[key])
