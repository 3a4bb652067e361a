"""Messages and answers through the API, with botocore reading the local service's streams."""

import asyncio
import json
import os

import pytest

from agentcore_tui import AsyncClient, Client, errors
from agentcore_tui.control.agent_words import token_counts
from agentcore_tui.local.agent.odd_streams import LONGEST_HOOK_SECONDS, ODD_STREAMS, REGISTRY_TOKEN
from tests.agent.helping import OTHER, HeldAnswer, calls
from tests.support.waiting import until

LIMITS = {
    "max_tokens": "limit of tokens for one reply",
    "max_output_tokens_exceeded": "limit of tokens",
    "max_iterations_exceeded": "limit of steps",
    "model_context_window_exceeded": "context window",
    "timeout_exceeded": "limit of time",
    "stop_sequence": "stop sequences",
    "content_filtered": "content filter",
    "hook_stopped": "hooks stopped",
    "malformed_model_output": "could not be read",
    "malformed_tool_use": "called a tool",
    "interrupted": "was interrupted",
    "partial_turn": "middle of its turn",
    "unknown_reason": "new to us: unknown_reason",
}
FAULTS = {
    "validationException": "does not take this message",
    "internalServerException": "failed inside the service",
    "runtimeClientError": r"Failed to pull the image. Authorization: Basic \[hidden\]",
    "cut": "cut in the middle of the answer. The agent may run on",
    "bad_checksum": "cut in the middle",
    "half_event": "ended before the agent had finished",
    "no_message_stop": "ended before the agent had finished",
    "no_reply": "cut before any answer came",
}


def of_kind(events, kind):
    return [event for event in events if event.kind == kind]


async def test_the_agent_and_the_shell_share_a_vm_and_only_the_new_message_is_sent(
    client, dev, service
):
    heard = []
    answer = await dev.ask("run echo x$((6*7)) | tee file", on_event=heard.append)
    (tool,), (result,) = of_kind(heard, "tool"), of_kind(heard, "tool_result")
    assert json.loads(tool.text) == {"command": "echo x$((6*7)) | tee file"}
    assert (result.name, result.tool_id, result.text) == ("shell", tool.tool_id, "x42\n")
    assert answer.text.startswith("Running it.\n\nIt ended with status 0")
    assert (await (await client.shell("dev")).run("cat file")).stdout == "x42\n"
    second = await asyncio.to_thread(lambda: Client().session("dev").ask("hello"))
    assert "message 2 here" in second.text
    prompts = of_kind(await dev.conversation(), "prompt")
    assert (prompts[-1].text, len(prompts), service.count("vm_started")) == ("hello", 2, 1)


async def test_every_stream_that_falls_short_gets_plain_words_and_is_sent_once(dev, service):
    for count, (name, words) in enumerate((LIMITS | FAULTS).items(), 1):
        kind = errors.AgentStoppedError if name in LIMITS else errors.IncompleteError
        with pytest.raises(kind, match=words) as raised:
            await dev.ask(f"play {name}")
        assert raised.value.stdout_bytes == (b"" if name == "no_reply" else b"The answer begins")
        assert getattr(raised.value, "reason", name) == name
        assert calls(service, "InvokeHarness") == count
    assert REGISTRY_TOKEN[20:50] not in repr(await dev.conversation())


async def test_the_other_odd_streams_are_read_whole(dev):
    apart = {*LIMITS, *FAULTS, "inline_function", "silent_hook"}
    played = {it: await dev.ask(f"play {it}") for it in ODD_STREAMS if it not in apart}
    results = of_kind(played["two_tools"].events, "tool_result")
    assert [(it.name, it.text, it.failed) for it in results] == [
        ("look_up_order", '{"state": "sent"}', False),
        ("file_operations", "No such file", True),
    ]
    unclosed = [it.text for it in played["no_block_stops"].events if it.kind.startswith("tool")]
    assert unclosed == ['{"command": "echo open"}', "open\n"]
    assert played["reasoning"].text == "Seven."
    assert of_kind(played["hook"].events, "hook")[0].text == "before_invocation: allow"
    assert played["unknown_event"].text == "An unknown event came first."


async def test_an_inline_function_is_named_and_takes_its_result(dev):
    heard = []
    with pytest.raises(errors.AgentStoppedError, match="waits for the result of approve_refund"):
        await dev.ask("play inline_function", on_event=heard.append)
    with pytest.raises(errors.ServiceError, match="No function with the id wrong"):
        await dev.ask(tool_results={"wrong": "yes"})
    answer = await dev.ask(tool_results={of_kind(heard, "tool")[0].tool_id: "approved"})
    assert answer.text == "The function gave: approved"


async def test_the_token_counts_hold_the_truth_whether_or_not_reports_are_cumulative(
    client, service
):
    apart = of_kind((await client.ask("support_agent", "run seq 99")).events, "usage")
    service.settings.cumulative_tokens = True
    running = of_kind((await client.ask("support_agent", "run seq 99")).events, "usage")
    truth = sum(usage.output_tokens for usage in apart)
    assert f"–{truth} out" in token_counts(apart)
    assert f", {truth}–" in token_counts(running)
    assert token_counts(apart[::-1]).endswith(f", {truth} out")


@pytest.mark.parametrize("is_too_long", [False, True])
async def test_a_hook_s_silence_is_waited_out_but_not_for_ever(
    client, core, service, clock, monkeypatch, is_too_long
):
    if is_too_long:
        monkeypatch.setattr("agentcore_tui.agent.invocation._LONGEST_SILENCE_SECONDS", 100)
    heard = []
    asking = asyncio.create_task(
        client.ask("support_agent", "play silent_hook", on_event=heard.append)
    )
    await until(lambda: of_kind(heard, "hook"))
    clock.advance(200 if is_too_long else LONGEST_HOOK_SECONDS)
    (outcome,) = await asyncio.gather(asking, return_exceptions=True)
    assert ("silent for too long" if is_too_long else "let it through") in repr(outcome)
    assert (calls(service, "InvokeHarness"), service.count("vm_stopped")) == (1, 1)


async def test_only_a_plain_refusal_is_tried_again(dev, service, clock):
    service.refuse_next(500, "InternalServerException", operation="InvokeHarness")
    with pytest.raises(errors.IncompleteError, match="not sent again"):
        await dev.ask("one")
    service.refuse_next(409, "RetryableConflictException", operation="InvokeHarness")
    assert "message 1 here" in (await dev.ask("two")).text
    assert (calls(service, "InvokeHarness"), service.count("invoked")) == (3, 1)


async def test_two_at_once_take_turns(dev, service, notices, tmp_path):
    held = HeldAnswer(tmp_path)
    first = asyncio.create_task(dev.ask(held.prompt))
    await until(lambda: service.count("invoked"))
    second = asyncio.create_task(dev.ask("hello"))
    await until(lambda: any("Waiting for the agent" in it for it in notices))
    held.release()
    assert "held42" in (await first).text
    assert (await second).text.startswith("I am **scripted**")
    assert service.count("invoked_while_answering") == 0


async def test_stopping_the_session_ends_an_answer_and_the_next_message_asks_first(
    dev, service, tmp_path
):
    asking = asyncio.create_task(dev.ask(HeldAnswer(tmp_path).prompt))
    await until(lambda: service.count("invoked"))
    await dev.stop()
    with pytest.raises(errors.IncompleteError):
        await asking
    assert (await dev.info()).state == "stopped"
    with pytest.raises(errors.NotConfirmedError, match="new billed VM"):
        await dev.ask("hello")
    assert service.count("vm_started") == 1
    assert "message 1 here" in (await dev.ask("hello", yes=True)).text
    assert (await dev.info()).state == "may be running"


async def test_no_message_goes_while_the_session_is_being_stopped(dev, core, service):
    (key,) = core.roster.sessions
    core.roster.stop_requested(key)
    with pytest.raises(errors.UserError, match="being stopped"):
        await dev.ask("hello")
    assert service.count("invoked") == 0


async def test_a_vm_that_a_failed_message_started_is_not_taken_for_stopped(client, service):
    session = (await client.new_shell("search_agent")).session
    await session.stop()
    with pytest.raises(errors.IncompleteError):
        await session.ask("play crash", yes=True)
    await client.stop(everything=True, yes=True)
    assert (service.count("vm_started"), service.count("vm_stopped")) == (2, 2)


async def test_an_unknown_session_is_asked_about_and_leaves_no_trace(client, service):
    with pytest.raises(errors.NotConfirmedError):
        await client.ask("support_agent", "hello", session_id=OTHER)
    assert (await client.sessions(), service.count("vm_started")) == ([], 0)


async def test_a_runtime_gives_json_or_an_event_stream_and_its_vm_is_stopped(client, service):
    async def received(*prompt, **payload):
        return json.loads((await client.ask("search_agent", *prompt, **payload)).text)["received"]

    assert await received("héllo") == {"prompt": "héllo"}
    assert await received(payload={"query": [1]}) == {"query": [1]}
    streamed = await client.ask("search_agent", "stream one two")
    assert [event.text for event in of_kind(streamed.events, "text")] == ["one ", "two"]
    for name, words in ("cut", "cut in the middle"), ("error", "by zero"), ("crash", "424"):
        with pytest.raises(errors.IncompleteError, match=words):
            await client.ask("search_agent", f"play {name}")
    assert (service.count("vm_started"), service.count("vm_stopped")) == (6, 6)
    assert await client.sessions() == []


async def test_a_runtime_s_first_word_comes_before_its_last(client, service, clock):
    service.settings.agent_word_seconds, heard = 60, []
    asking = asyncio.create_task(client.ask("search_agent", "stream one", on_event=heard.append))
    await until(lambda: of_kind(heard, "text"))
    assert not asking.done()
    clock.advance(60)
    assert (await asking).text == "one"


@pytest.mark.parametrize("target", ["partner_agent", "partner_runtime"])
async def test_a_bearer_token_alone_is_enough(core, service, target):
    env = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    client = AsyncClient(env=env | {"AGENTCORE_TUI_BEARER_TOKEN": service.bearer_token})
    assert "scripted" in (await client.ask(service.arn(target), "hello")).text
    assert service.count("vm_stopped") == 1


async def test_each_missing_permission_is_named(client, service):
    for action in "InvokeHarness", "InvokeAgentRuntime":
        service.denied = {action}
        with pytest.raises(errors.AccessDeniedError, match=f"action bedrock-agentcore:{action}."):
            await client.ask("support_agent", "hello")
    assert (await client.sessions(), service.count("vm_started")) == ([], 0)


async def test_a_bad_message_starts_nothing(client, service):
    for target, message, words in (
        ("support_agent", {}, "Give one of"),
        ("support_agent", {"prompt": " \n"}, "is empty"),
        ("support_agent", {"payload": "{}"}, "no payload"),
        ("support_agent", {"tool_results": {"a": "b"}}, "needs the session"),
        ("support_agent", {"prompt": "a", "session_id": "." * 40}, "takes shells but no message"),
        ("billing_agent", {"prompt": "a"}, "UPDATING"),
        ("search_agent", {"payload": "{"}, "not JSON"),
        ("search_agent", {"payload": {1}}, "cannot be written as JSON"),
    ):
        with pytest.raises(errors.UserError, match=words):
            await client.ask(target, **message)
    assert service.count("vm_started") == 0


async def test_the_server_stays_for_a_conversation_while_its_vm_may_run(client, core, clock):
    await client.ask("support_agent", "hello", session_id=OTHER, yes=True)
    assert core.has_work
    clock.advance(3600)
    assert not core.has_work
