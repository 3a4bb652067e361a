"""Commands that overlap a stop, or are interrupted, start no VM and leave none unlisted."""

import asyncio
import contextlib

import pytest

from agentcore_tui.errors import UserError
from agentcore_tui.roster import Roster
from tests.support.waiting import until

STOP = "StopRuntimeSession"


@pytest.fixture
async def dev(core, client):
    shell = await client.new_shell("support_agent", name="dev")
    await shell.session.keep()
    return shell


def record(core):
    (session,) = core.roster.sessions.values()
    return session


async def interrupt(task):
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task


async def held_up_stop(core, dev, network):
    """Begin a stop, whose request waits in the network."""
    network.flowing.clear()
    stopping = asyncio.create_task(dev.session.stop())
    await until(lambda: core.unfinished)
    return stopping


async def test_an_interrupted_stop_that_arrives_is_recorded(core, dev, network, service):
    await interrupt(await held_up_stop(core, dev, network))
    network.flowing.set()
    await until(lambda: record(core).stopped)
    assert (core.keeping.sessions, service.count("vm_stopped")) == ([], 1)


async def test_an_interrupted_stop_that_was_refused_changes_nothing(core, client, dev, service):
    service.refuse_next(409, "RetryableConflictException", times=1000, operation=STOP)
    stopping = asyncio.create_task(dev.session.stop())
    await until(lambda: service.count("refused"))
    await interrupt(stopping)
    await until(lambda: not record(core).stopping_at)
    second = await client.new_shell("dev")
    assert (await second.run("echo hi")).stdout == "hi\n"
    assert (record(core).is_kept, service.count("vm_stopped")) == (True, 0)


async def test_a_stop_that_may_have_arrived_ends_the_keeping(core, dev, service):
    service.refuse_next(500, "InternalServerException", times=1000, operation=STOP)
    stopping = asyncio.create_task(dev.session.stop())
    await until(lambda: core.clock.advance(1) or stopping.done())
    with pytest.raises(UserError, match="may still be running, and is no longer kept awake"):
        await stopping
    assert core.keeping.sessions == []


async def test_the_next_server_does_not_keep_what_the_last_was_stopping(core, dev, network):
    stopping = await held_up_stop(core, dev, network)
    (slots,) = Roster.copy_of(core.folder, is_served=False).all_slots()
    network.flowing.set()
    await stopping
    assert (slots.session.is_kept, slots.is_orphan) == (False, False)


async def test_exec_during_a_stop_sends_nothing(core, client, dev, network, service):
    stopping, commands = await held_up_stop(core, dev, network), service.count("command")
    with pytest.raises(UserError, match="being stopped"):
        await client.exec("dev", "true")
    network.flowing.set()
    await stopping
    assert service.count("command") == commands


@pytest.mark.parametrize(
    ("call", "operation"), [("exec", "InvokeAgentRuntimeCommand"), ("ask", "InvokeHarness")]
)
async def test_what_was_refused_before_a_stop_is_not_sent_again(
    core, client, dev, service, call, operation
):
    core.clock.stop_running()
    service.refuse_next(409, "RetryableConflictException", operation=operation)
    calling = asyncio.create_task(getattr(client, call)("dev", "true"))
    await until(lambda: service.count("refused"))
    await dev.session.stop()
    await until(lambda: core.clock.advance(1) or calling.done())
    with pytest.raises(UserError, match="Nothing was sent"):
        await calling
    assert (record(core).stopped, service.count("vm_started")) == (True, 1)


async def test_exec_says_that_a_stop_cut_it_short(core, client, dev):
    heard = []
    running = asyncio.create_task(
        client.exec("dev", "echo early; sleep 600", on_output=lambda *piece: heard.append(piece))
    )
    await until(lambda: heard)
    await dev.session.stop()
    with pytest.raises(UserError, match="The session was stopped"):
        await running
    assert record(core).stopped
