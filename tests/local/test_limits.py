"""Refused upgrades, shell limits, and the rules for messages."""

import asyncio
import contextlib
import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.local.clients import OTHER_SESSION, SESSION, details, is_running, refusal
from tests.support.waiting import until

INVALID = (400, "ValidationException")
NOT_FOUND = (404, "ResourceNotFoundException")
RUNTIME_REFUSED = (424, "RuntimeClientError")
OVER_QUOTA = (429, "ServiceQuotaExceededException")
ARN_PREFIX = "arn:aws:bedrock-agentcore:us-west-2:123456789012"


async def open_shells(dial, count, **request):
    return [await dial(f"s{number}", **request) for number in range(count)]


@pytest.mark.parametrize(
    ("attempt", "expected"),
    [
        ({"target": "billing_agent"}, INVALID),
        ({"target": "harness_support_agent"}, INVALID),
        ({"target": "arn:nonsense"}, INVALID),
        ({"target": f"{ARN_PREFIX}:harness/gone-0123456789"}, NOT_FOUND),
        ({"target": "research_agent", "qualifier": "staging"}, NOT_FOUND),
        ({"session": "s" * 32}, INVALID),
        ({"session": "s" * 257}, INVALID),
        ({"shell": ""}, INVALID),
        ({"shell": "has space"}, INVALID),
        ({"shell": "s" * 129}, INVALID),
        ({"shell": "a/b", "target": "search_agent"}, RUNTIME_REFUSED),
        ({"options": {"subprotocols": ["chat"]}}, INVALID),
    ],
)
async def test_bad_upgrades_are_refused(service, dial, attempt, expected):
    assert (await refusal(dial(**attempt)))[:2] == expected
    assert service.count("vm_started") == 0


@pytest.mark.parametrize(
    "attempt",
    [
        {"session": "s" * 33, "shell": "_"},
        {"session": "s" * 256, "shell": "s" * 128},
        {"qualifier": "staging"},
        {"qualifier": "DEFAULT"},
    ],
)
async def test_upgrades_at_the_edge_of_the_rules_connect(dial, attempt):
    assert (await (await dial(**attempt)).confirmation())["reconnected"] is False


async def test_planned_refusals_are_used_up_in_order(service, dial):
    service.refuse_next(429, "ThrottlingException:suffix", "Slow down", times=2)
    service.refuse_next(503, "", headers={"Retry-After": "7"})
    for _ in range(2):
        refused = await refusal(dial())
        assert refused == (429, "ThrottlingException:suffix", {"message": "Slow down"})
    with pytest.raises(InvalidStatus) as caught:
        await dial()
    assert caught.value.response.headers["Retry-After"] == "7"
    assert caught.value.response.headers["x-amzn-RequestId"]
    assert await (await dial()).confirmation()
    assert details(service, "request") == ["InvokeAgentRuntimeCommandShell"] * 4


async def test_a_harness_session_holds_ten_attached(dial):
    await (await dial("parked")).detach()
    clients = await open_shells(dial, 10)
    assert (await refusal(dial("eleventh")))[:2] == OVER_QUOTA
    assert (await refusal(dial("parked")))[:2] == OVER_QUOTA
    assert await (await dial("eleventh", session=OTHER_SESSION)).confirmation()
    await clients[0].detach()
    assert await (await dial("eleventh")).confirmation()


async def test_racing_clients_cannot_exceed_the_limit(service, dial):
    results = await asyncio.gather(*(dial(f"s{n}") for n in range(14)), return_exceptions=True)
    assert sum(isinstance(result, InvalidStatus) for result in results) == 4
    assert len(service.shells(SESSION)) == 10


@pytest.mark.parametrize(
    ("target", "expected"), [("support_agent", OVER_QUOTA), ("search_agent", RUNTIME_REFUSED)]
)
async def test_replacing_a_connection_at_the_limit_is_a_setting(service, dial, target, expected):
    await open_shells(dial, 10, target=target)
    assert (await (await dial("s3", target=target)).confirmation())["reconnected"] is True
    service.settings.replace_at_limit = False
    assert (await refusal(dial("s3", target=target)))[:2] == expected
    assert service.shell(SESSION, "s3").attached


@pytest.mark.parametrize(("first_made", "victim"), [(False, "s0"), (True, "late")])
async def test_a_21st_shell_evicts_the_oldest_detached(service, dial, first_made, victim):
    service.settings.evict_first_made = first_made
    await dial("attached")
    late = await dial("late")
    for number in range(18):
        await (await dial(f"s{number}")).detach()
    await late.detach()
    pid = service.shell(SESSION, victim).pid
    await dial("21st")
    assert [entry.shell_id for entry in service.journal if entry.kind == "evicted"] == [victim]
    assert len(service.shells(SESSION)) == 20
    await until(lambda: not is_running(pid))


async def test_a_runtime_counts_detached_shells_and_evicts_none(service, dial):
    for client in await open_shells(dial, 10, target="search_agent"):
        await client.detach()
    status, name, body = await refusal(dial("eleventh", target="search_agent"))
    assert (status, name) == RUNTIME_REFUSED
    assert "(10)" in body["error"]
    assert (await (await dial("s0", target="search_agent")).confirmation())["reconnected"]
    assert service.count("evicted") == 0


async def test_the_runtime_limit_may_span_sessions(service, dial):
    await open_shells(dial, 10, target="search_agent")
    assert await (await dial("a", target="search_agent", session=OTHER_SESSION)).confirmation()
    service.settings.runtime_limit_across_sessions = True
    refused = await refusal(dial("b", target="search_agent", session=OTHER_SESSION))
    assert refused[:2] == RUNTIME_REFUSED


@pytest.mark.parametrize("size", [65_537, 200_000])
async def test_an_oversized_message_closes_with_1009_and_spares_the_shell(service, dial, size):
    client = await dial()
    await client.heartbeat(b"x" * 65_535)
    await client.socket.send(b"\x00" * size)
    assert await client.close_code() == 1009
    assert details(service, "violation") == ["size"]
    assert service.shell(SESSION, "one").bytes_received == 0


async def test_a_message_too_big_to_parse_is_a_violation_too(service, dial):
    client = await dial()
    with contextlib.suppress(ConnectionClosed):
        await client.socket.send(b"\x00" * 2_000_000)
    assert await until(lambda: details(service, "violation")) == ["size"]
    assert (await (await dial()).confirmation())["reconnected"]


async def test_250_messages_at_once_pass_and_a_flood_closes_with_1008(service, dial):
    client = await dial()
    for _ in range(249):
        await client.socket.send(b"\x00")
    await client.heartbeat()
    with contextlib.suppress(ConnectionClosed):
        for _ in range(5000):
            await client.socket.send(b"\x00")
    assert await client.close_code() == 1008
    assert details(service, "violation") == ["rate"]


async def test_five_text_messages_in_a_row_close_with_1003(service, dial):
    client = await dial()
    for _ in range(2):
        for _ in range(4):
            await client.socket.send("text")
        await client.heartbeat()
    for _ in range(5):
        await client.socket.send("text")
    assert await client.close_code() == 1003
    assert set(details(service, "violation")) == {"text"}


async def test_bad_resizes_are_noted_and_ignored(service, dial):
    client = await dial()
    sizes = [(0, 5), (5, 1001), ("5", 5), (True, 5), (5.5, 5)]
    payloads = [json.dumps({"width": w, "height": h}).encode() for w, h in sizes]
    payloads += [b"", b"[]", b"{}", b"\xff", b"[" * 60_000]
    for payload in payloads:
        await client.socket.send(b"\x04" + payload)
    assert await client.run("stty size") == "24 80"
    assert details(service, "violation") == ["bad resize"] * len(payloads)
    await client.resize(1000, 1)
    await client.heartbeat()
    assert service.shell(SESSION, "one").size == (1000, 1)


async def test_unknown_channels_and_empty_messages_are_ignored_and_pings_answered(service, dial):
    client = await dial.ready()
    await client.socket.send(b"")
    await client.socket.send(b"\x42junk")
    await (await client.socket.ping())
    await client.heartbeat(b"")
    assert service.count("violation") == service.shell(SESSION, "one").bytes_received == 0
