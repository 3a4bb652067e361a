"""Commands that overlap a stop, or are interrupted, start no VM and leave none unlisted."""

import asyncio
import contextlib
import threading

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.errors import UserError
from agentcore_tui.roster import Roster
from agentcore_tui.server import server
from agentcore_tui.workspace import underway
from tests.server.helping import hold_up
from tests.support.waiting import PATIENCE, until, until_blocking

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


async def starting_again(client, dev, service):
    """Stop the session, and begin a `new` in it that waits for a cold start."""
    await dev.session.stop()
    service.settings.cold_start_seconds = 20
    opening = asyncio.create_task(client.new_shell("dev", yes=True))
    await until(lambda: service.count("vm_started") == 2)
    return opening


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


async def unanswered_stop(core, dev, service):
    service.refuse_next(500, "InternalServerException", times=6, operation=STOP)
    stopping = asyncio.create_task(dev.session.stop())
    await until(lambda: core.clock.advance(1) or stopping.done())
    with pytest.raises(UserError, match="may still be running, and is no longer kept awake"):
        await stopping


async def test_a_stop_that_may_have_arrived_ends_the_keeping(core, dev, service):
    await unanswered_stop(core, dev, service)
    assert core.keeping.sessions == []


async def test_scripts_start_no_vm_after_an_unanswered_stop(core, client, dev, service, tmp_path):
    async def all_are_refused(words):
        for attempt in (
            lambda: dev.run("true"),
            lambda: dev.session.download("file", tmp_path),
            lambda: dev.session.keep(),
            lambda: client.exec("dev", "true"),
            lambda: client.new_shell("dev"),
        ):
            with pytest.raises(UserError, match=words):
                await attempt()

    await unanswered_stop(core, dev, service)
    await until(lambda: core.clock.advance(1) or not core.roster.slots(record(core).key).held)
    await service.stop_vm(record(core).key.session_id)
    await all_are_refused("being stopped")
    core.clock.advance(150)
    await all_are_refused("stopped on request")
    assert core.roster.slots(record(core).key).vm_state == "probably stopped"
    assert service.count("vm_started") == 1
    await client.stop(everything=True, yes=True)
    assert record(core).stopped


async def test_a_stop_that_could_not_be_sent_leaves_the_session_kept(core, dev, monkeypatch):
    def refuse(*_, **__):
        raise ConnectionRefusedError

    with monkeypatch.context() as offline:
        offline.setattr("urllib3.util.connection.create_connection", refuse)
        stopping = asyncio.create_task(dev.session.stop())
        await until(lambda: core.clock.advance(1) or stopping.done())
    with pytest.raises(UserError, match=r"was not stopped\. Cannot reach"):
        await stopping
    assert (record(core).is_kept, record(core).stopping_at) == (True, None)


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


async def test_keep_during_a_stop_is_refused(core, dev, network):
    stopping = await held_up_stop(core, dev, network)
    with pytest.raises(UserError, match="being stopped"):
        await dev.session.keep(3600)
    network.flowing.set()
    await stopping


async def test_an_interrupted_keep_leaves_no_time_on_a_stopped_session(core, dev, network):
    await dev.session.keep(6 * 3600)
    before = record(core)
    network.flowing.clear()
    keeping = asyncio.create_task(dev.session.keep(60))
    await until(lambda: record(core).keep_until != before.keep_until)
    core.roster.vm_stopped(before.key)
    await interrupt(keeping)
    network.flowing.set()
    assert record(core).keep_until is None


async def test_keep_during_a_cold_start_says_so(core, client, service):
    service.settings.cold_start_seconds = 100
    opening = asyncio.create_task(client.new_shell("support_agent", name="dev"))
    await until(lambda: service.count("vm_started"))
    with pytest.raises(UserError, match="still starting"):
        await (await client.session("dev")).keep()
    core.clock.advance(100)
    await opening


async def test_a_later_keep_outlasts_a_letting_go_that_waits_for_its_last_copy(core, dev, network):
    await dev.run("mkdir work; echo text > work/file")
    await dev.session.carry("work")
    has_begun, make_last_copy = asyncio.Event(), core.belongings.make_last_copy
    core.belongings.make_last_copy = lambda *given: has_begun.set() or make_last_copy(*given)
    network.flowing.clear()
    letting_go = asyncio.create_task(dev.session.let_go())
    await until(has_begun.is_set)
    keeping = asyncio.create_task(dev.session.keep(3600))
    await until(lambda: record(core).keep_until)
    network.flowing.set()
    with pytest.raises(UserError, match="was not let go"):
        await letting_go
    await keeping
    assert (record(core).is_kept, bool(record(core).keep_until)) == (True, True)


async def test_letting_go_does_not_cut_a_kill_short(core, dev, network):
    (shell,) = core.shells.all_open
    network.flowing.clear()
    killing = asyncio.create_task(dev.kill())
    await until(lambda: core.shells.is_in_use(shell.key))
    await dev.session.let_go()
    network.flowing.set()
    await killing
    assert core.roster.slots(shell.key.session).living == []


async def test_a_failed_new_stops_the_vm_that_it_started_for_a_stopped_session(
    core, client, dev, service
):
    await dev.session.stop()
    with pytest.raises(UserError, match="could not enter that folder"):
        await client.new_shell("dev", cwd="/no/such/folder", yes=True)
    assert (record(core).stopped, service.count("vm_stopped")) == (True, 2)


async def test_an_interrupted_new_stops_the_vm_that_it_started_for_a_stopped_session(
    core, client, dev, service
):
    opening = await starting_again(client, dev, service)
    opening.cancel()
    await until(lambda: record(core).stopping_at)
    await until(lambda: core.clock.advance(1) or opening.done())
    assert (record(core).stopped, service.count("vm_stopped")) == (True, 2)


async def test_a_failed_new_stops_no_vm_that_was_running(core, client, dev, service):
    await dev.kill()
    with pytest.raises(UserError, match="could not enter that folder"):
        await client.new_shell("dev", cwd="/no/such/folder")
    assert service.count("vm_stopped") == 0


async def test_an_interrupted_new_stops_no_vm_in_which_another_is_opening(core, client, service):
    service.settings.cold_start_seconds = 20
    first = asyncio.create_task(client.new_shell("support_agent", name="dev"))
    await until(lambda: service.count("vm_started"))
    second = asyncio.create_task(client.new_shell("dev", name="two"))
    await until(lambda: len(core.shells.all_open) == 2)
    await interrupt(first)
    await until(lambda: core.clock.advance(1) or second.done())
    assert (await (await second).run("echo hi")).stdout == "hi\n"


async def test_an_interrupted_new_leaves_its_name_free(core, client, dev, network):
    network.flowing.clear()
    opening = asyncio.create_task(client.new_shell("dev", name="two"))
    await until(lambda: [it.link.may_have_started for it in core.shells.all_open] == [True, True])
    await interrupt(opening)
    network.flowing.set()
    assert (await client.new_shell("dev", name="two")).name == "two"


async def test_a_vm_that_the_servers_end_leaves_running_is_named(core, service, monkeypatch):
    monkeypatch.setattr(server, "_CLOSING_SECONDS", 0.1)
    monkeypatch.setattr(server, "_LAST_WORDS_SECONDS", PATIENCE)
    service.settings.cold_start_seconds, notices = 100, []
    async with AsyncClient(on_notice=notices.append) as client:
        running = asyncio.create_task(client.exec("support_agent", "true"))
        await until(lambda: service.count("vm_started"))
        await client.stop_server()
        with pytest.raises(UserError, match="The server was stopped"):
            await running
    assert "may still be running, and billed" in str(notices)


async def test_a_stop_does_not_overtake_a_command(core, client, dev, service, monkeypatch):
    has_set_out = hold_up(monkeypatch, service, underway.SessionCall, "set_out")
    commands = service.count("command")
    running = asyncio.create_task(client.exec("dev", "sleep 600"))
    await until(has_set_out.is_set)
    await dev.session.stop()
    with contextlib.suppress(UserError):  # Whether it had time to print its first mark.
        assert (await running).exit_code == 137
    assert (service.count("command"), service.count("vm_started")) == (commands + 1, 1)


async def test_a_vm_that_an_overtaken_command_started_is_listed(
    core, client, dev, service, monkeypatch
):
    has_set_out, set_out = threading.Event(), underway.SessionCall.set_out

    def overtaken(call):
        set_out(call)
        has_set_out.set()
        until_blocking(lambda: call.was_stopped)

    monkeypatch.setattr(underway.SessionCall, "set_out", overtaken)
    monkeypatch.setattr(underway, "_LANDING_SECONDS", 0)
    running = asyncio.create_task(client.exec("dev", "true"))
    await until(has_set_out.is_set)
    await dev.session.stop()
    await running
    assert (service.count("vm_started"), (await dev.session.info()).state) == (2, "may be running")


async def test_a_stop_that_fails_leaves_another_in_force(core, dev, network, monkeypatch):
    stopping = await held_up_stop(core, dev, network)
    monkeypatch.setattr(core.underway, "landed", lambda _: asyncio.Future())
    second = asyncio.create_task(dev.session.stop())
    await until(lambda: core.underway.stops.total() == 2)
    await interrupt(second)
    assert record(core).stopping_at
    network.flowing.set()
    await stopping


async def test_an_interrupted_new_stops_no_vm_in_which_a_command_runs(core, client, dev, service):
    opening = await starting_again(client, dev, service)
    running = asyncio.create_task(client.exec("dev", "echo hi", yes=True))
    await until(lambda: core.underway.worked_in)
    await interrupt(opening)
    await until(lambda: core.clock.advance(1) or running.done())
    assert ((await running).stdout, service.count("vm_stopped")) == ("hi\n", 1)


@pytest.mark.parametrize("is_shell", [False, True])
async def test_stopping_everything_includes_a_stopped_session_that_is_starting_again(
    core, client, dev, service, is_shell
):
    await dev.session.stop()
    await client.new_shell("support_agent", name="other")
    service.settings.cold_start_seconds = 20
    start = client.new_shell("dev", yes=True) if is_shell else client.exec("dev", "true", yes=True)
    starting = asyncio.create_task(start)
    await until(lambda: service.count("vm_started") == 3)
    stopping = asyncio.create_task(client.stop(everything=True))
    await until(lambda: service.count("refused") or stopping.done())
    await until(lambda: core.clock.advance(1) or (stopping.done() and starting.done()))
    await asyncio.gather(starting, return_exceptions=True)
    await stopping
    assert service.count("vm_stopped") == 3


async def test_the_tidying_after_an_interrupted_new_gives_way_to_the_next(
    core, client, dev, service
):
    first = await starting_again(client, dev, service)
    first.cancel()
    await until(lambda: service.count("refused"))
    second = asyncio.create_task(client.new_shell("dev", name="two", yes=True))
    await until(lambda: core.clock.advance(1) or first.done())
    await until(lambda: core.clock.advance(1) or second.done())
    assert (await (await second).run("echo hi")).stdout == "hi\n"
    assert service.count("vm_stopped") == 1


async def test_a_declined_exec_does_not_count_as_work(core, client, dev, service):
    await dev.session.stop()
    with pytest.raises(UserError, match="Start a new VM"):
        await client.exec("dev", "true")
    with pytest.raises(UserError, match="could not enter that folder"):
        await client.new_shell("dev", cwd="/no/such/folder", yes=True)
    assert service.count("vm_stopped") == 2


async def test_two_interrupted_news_say_that_their_vm_may_be_running(core, service):
    service.settings.cold_start_seconds, notices = 100, []
    async with AsyncClient(on_notice=notices.append) as client:
        first = asyncio.create_task(client.new_shell("support_agent", name="dev"))
        await until(lambda: service.count("vm_started"))
        second = asyncio.create_task(client.new_shell("dev", name="two"))
        await until(lambda: service.count("refused"))
        await interrupt(first)
        await interrupt(second)
    assert "may be running, and billed" in str(notices)
