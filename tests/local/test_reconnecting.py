"""Detaching, takeover, replay, and the order of what a new connection receives."""

import re

import pytest

from tests.local.clients import SESSION
from tests.support.fault_proxy import FaultProxy
from tests.support.waiting import until

LINES = b"".join(b"%d\r\n" % number for number in range(1, 5001))


async def print_while_detached(service, dial):
    """Returns the client that left; the shell then printed exactly LINES."""
    client = await dial()
    await client.run("mkfifo gate")
    await client.type("echo seen$((1+1)); read < gate; seq 5000; read\n")
    await client.expect(rb"seen2\r\n")
    await client.detach()
    await (await dial("helper")).run("echo > gate")
    shell = service.shell(SESSION, "one")
    await until(lambda: shell.bytes_produced == len(client.output) + len(LINES))
    return client


async def reattach(dial):
    client = await dial()
    await client.heartbeat()
    return client


async def wait_for_back_pressure(shell, client):
    """Wait until a flood has stood still for many round trips of another shell's `client`."""
    produced = -1
    while produced != shell.bytes_produced:
        produced = shell.bytes_produced
        await client.run("sleep 0.1")


async def test_a_detached_shell_keeps_its_state(service, dial):
    first = await dial()
    await first.run("colour=teal")
    await first.detach()
    assert first.socket.close_code == 1000
    assert not service.shell(SESSION, "one").attached
    second = await reattach(dial)
    assert await second.confirmation() == {"shellId": "one", "reconnected": True}
    assert second.output == b""
    await second.type("echo $colour\n")
    assert await second.expect(rb"teal")


async def test_a_shell_that_exits_while_detached_is_gone(service, dial):
    client = await dial()
    await client.run("mkfifo gate")
    await client.type("read < gate; exit\n")
    await client.detach()
    await (await dial("helper")).run("echo > gate")
    await until(lambda: service.count("exited"))
    assert (await (await dial()).confirmation())["reconnected"] is False


async def test_the_replay_is_what_was_missed_and_the_heartbeat_follows_it(service, dial):
    await print_while_detached(service, dial)
    client = await reattach(dial)
    assert (client.output, client.channels) == (LINES, [3, 1, 5])
    assert "bytesDropped" not in await client.confirmation()


async def test_the_replay_may_include_what_was_seen(service, dial):
    service.settings.replay_seen_output = True
    first = await print_while_detached(service, dial)
    for _ in range(2):
        client = await reattach(dial)
        assert client.output == first.output + LINES
        assert "bytesDropped" not in await client.confirmation()


@pytest.mark.parametrize("seen", [False, True])
@pytest.mark.parametrize("kept", [0, 1000])
async def test_the_newest_bytes_are_kept_and_the_rest_counted_once(service, dial, seen, kept):
    service.settings.replay_bytes = kept
    service.settings.replay_seen_output = seen
    await print_while_detached(service, dial)
    client = await reattach(dial)
    assert client.output == LINES[len(LINES) - kept :]
    assert [status["metadata"]["bytesDropped"] for status in client.statuses] == [len(LINES) - kept]
    assert "bytesDropped" not in await (await dial()).confirmation()


async def test_the_dropped_count_may_come_after_the_replay(service, dial):
    service.settings.replay_bytes = 1000
    service.settings.dropped_after_replay = True
    await print_while_detached(service, dial)
    client = await reattach(dial)
    assert client.channels == [3, 1, 3, 5]
    confirmed = {"shellId": "one", "reconnected": True}
    assert [status["metadata"] for status in client.statuses] == [
        confirmed,
        confirmed | {"bytesDropped": len(LINES) - 1000},
    ]


async def test_the_heartbeat_may_overtake_the_replay(service, dial, clock):
    await print_while_detached(service, dial)
    clock.stop_running()
    service.settings.heartbeat_after_replay = False
    client = await reattach(dial)
    await client.expect(rb"5000\r\n")
    assert (client.output, client.channels) == (LINES, [3, 5, 1])


async def test_a_replay_does_not_wait_for_ever_to_be_overtaken(service, dial):
    await print_while_detached(service, dial)
    service.settings.heartbeat_after_replay = False
    assert await (await dial()).expect(rb"5000\r\n")


async def test_output_may_come_before_the_confirmation(service, dial):
    await print_while_detached(service, dial)
    service.settings.output_before_confirmation = True
    assert (await reattach(dial)).channels == [1, 3, 5]
    fresh = await dial("fresh")
    await fresh.confirmation()
    assert fresh.channels == [1, 3]


async def test_an_exit_may_come_before_the_confirmation(service, dial):
    service.settings.output_before_confirmation = True
    service.settings.confirm_delay_seconds = 300
    client = await dial.ready()
    await client.type("exit\n")
    assert await client.close_code() == 1000
    assert [status["metadata"] for status in client.statuses] == [{}]


async def test_the_confirmation_may_be_slow_and_output_waits_for_it(service, dial, clock):
    service.settings.confirm_delay_seconds = 300
    client = await dial()
    await until(lambda: service.shell(SESSION, "one").bytes_produced)
    await client.heartbeat()
    clock.advance(300)
    await client.expect(rb"\$ ")
    assert client.channels == [5, 3, 1]


async def test_runtimes_may_never_confirm_but_harnesses_do(service, dial):
    service.settings.runtimes_confirm = False
    client = await dial(target="search_agent")
    await client.run("true")
    assert client.statuses == []
    assert await (await dial(target="support_agent")).confirmation()


@pytest.mark.parametrize(
    ("how", "code"), [("takeover", 4000), ("hour", 1008), ("detach", 1000), ("deploy", 1001)]
)
async def test_every_byte_of_a_flood_arrives_once_across_orderly_closes(
    service, dial, clock, how, code
):
    service.settings.replay_bytes = 100_000_000
    client = await dial.ready()
    await client.type("seq 1000000000\n")
    output = bytearray()
    for _ in range(5):
        await client.read_until(lambda client=client: len(client.output) > 100_000)
        successor = await dial() if how == "takeover" else None
        if how == "hour":
            clock.advance(3600)
        elif how == "detach":
            await client.detach()
        elif how == "deploy":
            await service.close_connection(SESSION, "one", 1001)
        assert await client.close_code() == code
        output += client.output
        client = successor or await dial()
    numbers = [int(line) for line in re.findall(rb"(?<=[\r\n])(\d+)\r\n", output)]
    assert len(numbers) > 50_000
    assert numbers == list(range(1, len(numbers) + 1))
    assert service.count("taken_over") == (5 if how == "takeover" else 0)


async def test_a_client_that_stops_reading_holds_the_shell_back_and_then_gets_1008(
    service, dial, clock
):
    client = await dial.ready()
    await client.type("yes\n")
    shell = service.shell(SESSION, "one")
    await wait_for_back_pressure(shell, await dial("helper"))
    assert shell.attached
    # The kernel may find room for a little more, which starts the bound afresh.
    service.settings.connection_seconds = service.settings.lifetime_seconds = 1e9
    await until(lambda: clock.advance(30) or service.count("slow_reader"))
    assert await client.close_code() == 1008
    assert service.shell(SESSION, "one") is not None


async def test_a_jump_of_the_clock_does_not_make_a_reader_slow(service, dial, clock):
    client = await dial.ready()
    await client.type("yes\n")
    for step in range(1, 20):
        await client.read_until(lambda step=step: len(client.output) > step * 50_000)
        clock.advance(60)
    await client.type("\x03")
    await client.read_until(lambda: client.output.endswith(b"$ "))
    assert service.count("slow_reader") == 0


async def test_a_stalled_connection_blocks_neither_takeover_nor_stop(service, dial):
    async with FaultProxy(service.port) as proxy:
        for name in ("one", "two"):
            client = await dial.ready(name, base=proxy.url)
            await client.type("yes\n")
            await client.expect(rb"y\r\ny")
        proxy.stall()
        await wait_for_back_pressure(service.shell(SESSION, "one"), await dial("helper"))
        assert await (await dial("one")).expect(rb"y\r\ny")
        await service.stop_vm(SESSION)
        assert service.shells(SESSION) == []


@pytest.mark.parametrize("code", [1000, 1001, 1006, 1008, 1011, 4000])
async def test_a_connection_can_be_closed_with_any_code(service, dial, code):
    client = await dial.ready()
    await service.close_connection(SESSION, "one", code)
    assert await client.close_code() == code
    assert (await (await dial()).confirmation())["reconnected"] is True


async def test_injected_frames_arrive_as_given_even_just_before_a_close(service, dial):
    client = await dial.ready()
    injected = [b"\x02disk is low", "text", b"", b"\xff"]
    for message in injected:
        await service.send_frame(SESSION, "one", message)
    await service.close_connection(SESSION, "one", 1001)
    assert await client.close_code() == 1001
    assert client.messages[-4:] == injected
    with pytest.raises(LookupError):
        await service.send_frame(SESSION, "one", b"late")
