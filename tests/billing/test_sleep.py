"""Work that is under way during a sleep or an outage is no sign that its VM still runs."""

import asyncio
import os

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.aws.link.connection import Connection
from agentcore_tui.aws.link.reader import EventReader
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import UserError
from agentcore_tui.workspace.keeping import pulsing
from agentcore_tui.workspace.operations import silence
from tests.billing.pulses import detach, open_kept, session_of
from tests.support.waiting import until

LONG_SLEEP_SECONDS = 2000


@pytest.fixture
async def dev(desk):
    """The API's view of the desk's session, which has a tab and is kept."""
    await open_kept(desk)
    await desk.rename(session="dev")
    return await AsyncClient(on_notice=lambda _: None).session("dev")


@pytest.fixture
def sleep(service, network, clock):
    """Closes the lid, once, and gives a task that stops the VM as if it had idled out."""

    def close_lid():
        if not close_lid.task:
            network.stall()
            clock.suspend(LONG_SLEEP_SECONDS)
            (session_id,) = {it.session_id for it in service.journal if it.kind == "vm_started"}
            close_lid.task = asyncio.create_task(service.stop_vm(session_id))
        return close_lid.task

    close_lid.task = None
    return close_lid


async def begin(session, work, command="sleep 999"):
    """Return the call's task once it runs."""
    heard = []
    calling = asyncio.create_task(
        session.exec(
            f"echo begun; {command}", timeout=3600, on_output=lambda *_: heard.append("output")
        )
        if work == "exec"
        else session.ask(f"run {command}", on_event=lambda it: heard.append(it.kind))
    )
    await until(lambda: {"output", "tool"} & set(heard))
    return calling


async def assert_waits_for_the_user(desk, service):
    await desk.eventually(lambda: desk.tab.phase is Phase.PAUSED or service.count("vm_started") > 1)
    assert service.count("vm_started") == 1
    await desk.says("probably idled out")


@pytest.mark.parametrize("work", ["exec", "ask"])
async def test_a_call_that_was_running(desk, dev, service, network, clock, sleep, work):
    calling = await begin(dev, work)
    await sleep()
    await assert_waits_for_the_user(desk, service)
    network.reset()
    with pytest.raises(UserError, match="connection"):
        await calling
    assert clock.now() - session_of(desk).active_at >= LONG_SLEEP_SECONDS


async def test_a_silent_call_while_offline(desk, dev, service, network, clock, monkeypatch):
    answers, ask = [], silence.endpoint_answers

    async def ask_and_tell(*arguments):
        answers.append(await ask(*arguments))
        return answers[-1]

    monkeypatch.setattr(silence, "endpoint_answers", ask_and_tell)
    calling = await begin(dev, "exec")
    network.stall()
    network.offline = True
    await desk.eventually(lambda: answers, step=100, limit=500)
    await desk.eventually(lambda: desk.tab.phase is Phase.PAUSED, step=100, limit=1500)
    await service.stop_vm(dev.id)
    network.offline = False
    with pytest.raises(UserError, match="Start a new VM"):
        await dev.exec("true")
    network.reset()
    with pytest.raises(UserError, match="connection"):
        await calling


async def test_a_silent_call_outlasts_a_short_sleep(desk, dev, clock):
    await detach(desk)
    await dev.let_go()
    calling = await begin(dev, "exec")
    clock.suspend(600)
    for _ in range(2):
        await until(lambda: session_of(desk).active_at > clock.now() - 60)
        clock.advance(600)
    assert (await dev.exec("true")).exit_code == 0
    calling.cancel()
    await asyncio.wait([calling])


async def test_a_runtime_that_is_still_thinking_is_not_taken_to_have_idled_out(
    desk, service, clock
):
    await open_kept(desk, "search_agent")
    await detach(desk)
    dev = await AsyncClient(on_notice=lambda _: None).session(session_of(desk).label)
    await dev.let_go()
    asking = asyncio.create_task(dev.ask("run sleep 999"))
    await until(lambda: service.count("invoked"))
    for _ in range(2):
        clock.advance(500)
        await until(lambda: session_of(desk).active_at > clock.now() - 60)
    assert (await dev.exec("true")).exit_code == 0
    asking.cancel()
    await asyncio.wait([asking])


async def test_a_request_in_the_moment_of_waking_finds_a_connection_that_lasted(dev, clock):
    clock.suspend(LONG_SLEEP_SECONDS)
    assert (await dev.exec("true")).exit_code == 0


async def test_output_well_after_waking_shows_that_the_vm_is_there(desk, dev, clock, tmp_path):
    await detach(desk)
    os.mkfifo(later := tmp_path / "later")
    calling = await begin(dev, "exec", f"cat {later}")
    clock.suspend(1000)
    await desk.eventually(lambda: not session_of(desk).is_kept)
    clock.advance(60)
    await asyncio.to_thread(later.write_text, "still here")
    await calling
    assert (await dev.exec("true")).exit_code == 0


async def test_a_pulse_whose_answer_is_read_on_waking(desk, service, clock, sleep, monkeypatch):
    await open_kept(desk)
    send = pulsing.Pulses.send

    async def sleep_before_reading(*arguments):
        report = await send(*arguments)
        await sleep()
        return report

    monkeypatch.setattr(pulsing.Pulses, "send", sleep_before_reading)
    clock.advance(301)
    await until(lambda: sleep.task)
    await assert_waits_for_the_user(desk, service)


@pytest.mark.parametrize("step", [(Connection, "__init__"), (EventReader, "_confirm")])
@pytest.mark.parametrize("is_first", [True, False])
async def test_a_connection_that_was_being_made(
    desk, service, network, sleep, monkeypatch, step, is_first
):
    take_step = getattr(*step)

    def sleep_first(*arguments):
        sleep()
        take_step(*arguments)

    if not is_first:
        await open_kept(desk)
    monkeypatch.setattr(*step, sleep_first)
    await desk.request() if is_first else network.reset()
    await (await until(lambda: sleep.task))
    await assert_waits_for_the_user(desk, service)


@pytest.mark.parametrize("work", ["exec", "upload"])
async def test_a_request_in_the_moment_of_waking(dev, service, sleep, work):
    await sleep()
    with pytest.raises(UserError, match="Start a new VM"):
        await (dev.exec("true") if work == "exec" else dev.upload(__file__))
    assert service.count("vm_started") == 1


async def test_a_refused_command_that_was_waiting_to_try_again(desk, dev, service, clock):
    await detach(desk)
    service.refuse_next(
        409, "RetryableConflictException", times=99, operation="InvokeAgentRuntimeCommand"
    )
    calling = asyncio.create_task(dev.exec("true"))
    await until(lambda: service.count("refused"))
    clock.suspend(LONG_SLEEP_SECONDS)
    await desk.eventually(calling.done)
    with pytest.raises(UserError, match=r"probably idled out.*Nothing was sent"):
        calling.result()


async def test_a_question_that_was_open(desk, service, sleep):
    tab = await open_kept(desk)
    await detach(desk)
    question = desk.workspace.ending.end_shell(tab.key)
    await sleep()
    await desk.attempt(question.go_on.proceed)
    await desk.says("connecting starts a billed one")
    assert service.count("vm_started") == 1
