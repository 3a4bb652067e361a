"""Logs, recent sessions and descriptions through the API."""

import asyncio
import contextlib

import pytest

from agentcore_tui import errors
from agentcore_tui.local import TARGET_SECRET
from tests.agent.helping import OTHER, calls, invoke_as_another
from tests.support.waiting import until

STARTED = ["The scripted agent has started.", "POST /invocations"]


async def texts(lines):
    return [line.text async for line in lines]


@contextlib.asynccontextmanager
async def following(lines, clock):
    """Give the texts so far, and a way to run the clock until one of them has come."""
    got = []

    async def read():
        async for line in lines:
            got.append(line.text)

    async def reaches(text):
        await until(lambda: text in got or reading.done() or clock.advance(0.5), lambda: got)
        assert not reading.done(), reading.exception()

    reading = asyncio.create_task(read())
    try:
        yield got, reaches
    finally:
        reading.cancel()
        await asyncio.wait([reading])


async def test_a_runtime_s_lines_are_its_own_in_order_over_pages_and_midnight(
    client, service, clock
):
    clock.suspend(86_400 - clock.now() % 86_400 - 60)
    service.settings.page_size = 7
    for session_id in OTHER, f"{OTHER}-longer":
        await invoke_as_another(service, "search_agent", session_id)
    clock.advance(120)
    for number in range(30):
        service.log(OTHER, f"line {number}")
        service.log(f"{OTHER}-longer", "not ours")
    lines = [f"line {number}" for number in range(30)]
    assert await texts(client.logs("search_agent", session_id=OTHER)) == STARTED + lines
    assert await texts(client.logs("search_agent", session_id=OTHER, since=100)) == lines
    assert await texts(client.logs("search_agent", session_id=OTHER, since=1e9)) == STARTED + lines
    assert (await client.sessions(), service.count("vm_started")) == ([], 2)


async def test_the_lines_of_an_unknown_vm_that_is_days_old_are_found(client, service, clock):
    service.settings.lifetime_seconds = service.settings.idle_seconds = 7 * 86_400
    await invoke_as_another(service, "search_agent")
    clock.suspend(3 * 86_400)
    service.log(OTHER, "day four")
    assert await texts(client.logs("search_agent", session_id=OTHER)) == ["day four"]


async def test_a_harness_s_output_is_marked_as_shared_and_its_records_are_its_own(
    dev, service, notices
):
    await dev.ask(f"my words about session.id {OTHER}")
    await invoke_as_another(service, "support_agent")
    lines = [line async for line in dev.logs()]
    assert [line.text for line in lines if line.shared] == STARTED * 2
    own = " ".join(line.text for line in lines if not line.shared)
    assert ("my words" in own, "somebody else's" in own) == (True, False)
    assert [line.time for line in lines] == sorted(line.time for line in lines)
    assert sum("may be another session's" in notice for notice in notices) == 1


async def test_a_record_that_only_mentions_the_id_is_left_out(client, dev, service):
    await dev.ask(f"my words about {OTHER}")
    assert "my words" not in str(await texts(client.logs("support_agent", session_id=OTHER)))


async def test_following_misses_and_repeats_nothing(client, service, clock, notices, monkeypatch):
    monkeypatch.setattr("agentcore_tui.agent.log_reader._POLLS_A_SWEEP", 3)
    settings = service.settings
    settings.page_size = 3
    lines = client.logs("search_agent", session_id=OTHER, follow=True)
    async with following(lines, clock) as (got, reaches):
        await until(lambda: any("no log group" in notice for notice in notices))
        await invoke_as_another(service, "search_agent")
        for text, settings.log_delay_seconds in ("late", 7), ("very late", 5000), ("same", 0):
            service.log(OTHER, text)
        service.log(OTHER, "same")
        await reaches("late")
        clock.advance(150)
        service.log(OTHER, "later")
        await reaches("later")
        clock.suspend(5000)
        await reaches("very late")
    assert sorted(got) == sorted([*STARTED, "same", "same", "late", "later", "very late"])


async def test_following_outlasts_a_fault(client, service, clock, notices, monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    await invoke_as_another(service, "search_agent")
    lines = client.logs("search_agent", session_id=OTHER, follow=True)
    async with following(lines, clock) as (got, reaches):
        await reaches(STARTED[-1])
        service.log(OTHER, "before")
        await reaches("before")
        service.refuse_next(400, "ThrottlingException", operation="FilterLogEvents", times=16)
        await until(lambda: notices or clock.advance(0.5))
        service.log(OTHER, "after")
        await reaches("after")
    assert got == [*STARTED, "before", "after"]
    assert notices == ["The service is throttling requests. Trying again."]


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_recent_sessions_are_those_of_others_with_their_last_activity(
    client, service, clock, target
):
    assert await client.recent_sessions(target) == []
    await invoke_as_another(service, target)
    clock.advance(1200)
    await invoke_as_another(service, target, "b" * 40)
    await client.ask(target, "ours", session_id="c" * 40, yes=True)
    found = await client.recent_sessions(target)
    assert [(it.session_id, it.idle_seconds // 600) for it in found] == [("b" * 40, 0), (OTHER, 2)]
    assert len(await client.recent_sessions(target, since=600)) == 1
    assert service.count("vm_started") == 3


async def test_a_busy_group_is_cut_at_its_oldest_and_says_so(
    client, service, clock, notices, monkeypatch
):
    monkeypatch.setattr("agentcore_tui.agent.recent._MOST_EVENTS", 2)
    await invoke_as_another(service, "search_agent", "b" * 40)
    clock.advance(600)
    await invoke_as_another(service, "search_agent")
    assert [it.session_id for it in await client.recent_sessions("search_agent")] == [OTHER]
    assert "some sessions may be missing" in notices[0]


async def test_each_endpoint_has_its_own_logs(client, service):
    await invoke_as_another(service, "support_agent", qualifier="staging")
    assert await client.recent_sessions("support_agent") == []
    (found,) = await client.recent_sessions("support_agent", qualifier="staging")
    lines = client.logs("support_agent", session_id=OTHER, qualifier=found.qualifier)
    assert "somebody else" in str(await texts(lines))


async def test_each_missing_permission_is_named_by_logs_and_by_doctor(client, dev, service):
    for action in "logs:FilterLogEvents", "bedrock-agentcore:GetHarness":
        service.denied = {action.partition(":")[2]}
        with pytest.raises(errors.AccessDeniedError, match=f"IAM action {action}."):
            await texts(dev.logs(follow=True))
    service.denied = {"FilterLogEvents"}
    findings = {it.check: it async for it in client.doctor("support_agent")}
    assert (findings["logs"].status, findings["logs"].fix) == (
        "warning",
        "This needs the IAM action logs:FilterLogEvents.",
    )
    assert "bedrock-agentcore:InvokeHarness" in findings["agent"].detail
    assert calls(service, "InvokeHarness") == 0


async def test_a_description_has_everything_but_the_values_of_variables(client, service):
    service.settings.storage, service.settings.pinned_idle_seconds = "mount", 120
    harness = await client.describe("support_agent", qualifier="staging")
    runtime = await client.describe("partner_runtime")
    assert (harness.model, harness.version, harness.idle_seconds) == ("scripted", "1", 120)
    assert (harness.tools, harness.authorizer) == (["approve_refund (inline_function)"], "IAM")
    assert runtime.endpoints == ["DEFAULT (version 2)", "staging (version 1)"]
    assert runtime.image.endswith("scripted-agent:latest")
    assert (len(runtime.mounts), runtime.authorizer[:3]) == (1, "JWT")
    assert harness.variable_names == ["DATABASE_PASSWORD"]
    assert TARGET_SECRET not in repr([harness, runtime])
    service.denied = {"ListHarnessEndpoints"}
    assert "ListHarnessEndpoints" in (await client.describe("support_agent")).problem
