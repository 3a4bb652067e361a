"""Cold starts, the hour, idling, the lifetime, and the end of the service."""

import asyncio
from pathlib import Path

import pytest

from agentcore_tui.local import LocalService
from tests.local.clients import OTHER_SESSION, SESSION, Dialer, details, is_running, refusal
from tests.support.fault_proxy import FaultProxy
from tests.support.waiting import until


async def test_a_cold_start_delays_only_a_new_vm(service, dial, clock):
    await dial(session=OTHER_SESSION)
    service.settings.cold_start_seconds = 330
    connecting = asyncio.create_task(dial())
    await until(lambda: service.count("vm_started") == 2)
    assert (await refusal(dial("two")))[:2] == (409, "RetryableConflictException")
    assert await (await dial("two", session=OTHER_SESSION)).confirmation()
    assert not connecting.done()
    clock.advance(330)
    assert await (await connecting).confirmation()


async def test_a_client_that_gives_up_on_a_cold_start_leaves_no_shell(service, dial, clock):
    service.settings.cold_start_seconds = 330
    connecting = asyncio.create_task(dial())
    await until(lambda: service.count("vm_started"))
    connecting.cancel()
    await asyncio.wait([connecting])
    await refusal(dial("two"))
    clock.advance(330)
    await dial("two")
    assert service.shells(SESSION) == ["two"]


async def test_stopping_a_vm_that_is_starting_refuses_its_client(service, dial):
    service.settings.cold_start_seconds = 330
    connecting = asyncio.create_task(dial())
    await until(lambda: service.count("vm_started"))
    await service.stop_vm(SESSION)
    assert (await refusal(connecting))[0] == 409


async def test_each_connection_has_its_own_hour(service, dial, clock):
    first = await dial("one")
    clock.advance(1800)
    second = await dial("two")
    clock.advance(1800)
    assert await first.close_code() == 1008
    assert await second.run("echo here") == "here"
    assert (await (await dial("one")).confirmation())["reconnected"] is True


async def test_a_changed_setting_applies_to_what_is_already_running(service, dial, clock):
    client = await dial.ready()
    service.settings.connection_seconds = 100
    clock.advance(100)
    assert await client.close_code() == 1008
    service.settings.idle_seconds = 200
    clock.advance(200)
    assert await until(lambda: details(service, "vm_stopped")) == ["idle"]


async def test_an_idle_vm_stops_and_its_session_id_gets_an_empty_one(service, dial, clock):
    client = await dial()
    home = Path(await client.run("touch note; pwd"))
    pid = service.shell(SESSION, "one").pid
    await client.detach()
    clock.advance(800)
    await (await dial()).detach()
    clock.advance(800)
    await (await dial()).detach()
    assert service.count("vm_started") == 1
    clock.advance(100_000)
    await until(lambda: not home.exists() and not is_running(pid))
    assert details(service, "vm_stopped") == ["idle"]
    client = await dial()
    assert (await client.confirmation())["reconnected"] is False
    assert await client.run("ls -A") == ""


async def test_an_attached_shell_keeps_the_vm_awake_only_if_pings_count(service, dial, clock):
    client = await dial.ready()
    clock.advance(3000)
    assert await client.run("echo awake") == "awake"
    service.settings.pings_count_as_activity = False
    await client.heartbeat()
    clock.advance(500)
    await client.heartbeat()
    await (await client.socket.ping())
    service.settings.connection_seconds = 10_000
    clock.advance(400)
    assert await client.close_code() == 1000
    assert details(service, "vm_stopped") == ["idle"]


@pytest.mark.parametrize("counts", [False, True])
async def test_detached_output_may_count_as_activity(service, dial, clock, counts):
    service.settings.detached_output_counts_as_activity = counts
    client = await dial.ready()
    await client.type("while sleep 0.01; do echo busy; done\n")
    await client.detach()
    shell = service.shell(SESSION, "one")
    clock.advance(600)
    produced = shell.bytes_produced
    await until(lambda: shell.bytes_produced > produced)
    clock.advance(600)
    assert (await (await dial()).confirmation())["reconnected"] is counts


@pytest.mark.parametrize("code", [1000, 1001])
async def test_the_lifetime_ends_even_a_vm_in_use(service, dial, clock, code):
    service.settings.lifetime_seconds = 1000
    service.settings.stop_close_code = code
    client = await dial.ready()
    clock.advance(100_000)
    assert await client.close_code() == code
    assert client.messages[-1] == b"\xff"
    assert details(service, "vm_stopped") == ["lifetime"]


async def test_a_jump_past_both_gives_the_hour_and_then_the_lifetime(service, dial, clock):
    client = await dial.ready()
    clock.advance(2 * 28_800)
    assert await client.close_code() == 1008
    assert details(service, "vm_stopped") == ["lifetime"]
    assert service.count("vm_started") == 1


async def test_leaving_the_service_leaves_nothing_behind():
    tasks = asyncio.all_tasks()
    descriptors = len(list(Path("/dev/fd").iterdir()))
    service = LocalService()
    dial = Dialer(service)
    async with FaultProxy(None) as proxy:
        async with service:
            proxy.upstream_port = service.port
            client = await dial()
            home = Path(await client.run("mkdir -p a/b; chmod 500 a; pwd"))
            job = await client.run("(nohup sleep 600 >/dev/null 2>&1 & echo $!)")
            stalled = await dial.ready("two", base=proxy.url)
            await stalled.type("yes\n")
            await stalled.expect(rb"y\r\ny")
            proxy.stall()
            pids = [job, *(service.shell(SESSION, name).pid for name in ("one", "two"))]
        assert await client.close_code() == 1001
        assert not home.exists()
        await until(lambda: not any(map(is_running, pids)))
    await stalled.close_code()
    await until(lambda: asyncio.all_tasks() == tasks, asyncio.all_tasks)
    await until(lambda: len(list(Path("/dev/fd").iterdir())) <= descriptors)
