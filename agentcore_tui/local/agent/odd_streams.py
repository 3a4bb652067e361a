"""The streams that a client must survive. The message `play NAME` asks for one."""

from collections.abc import Awaitable, Callable
from functools import partial

from agentcore_tui.local import event_stream
from agentcore_tui.local.agent.speaker import Speaker

REGISTRY_TOKEN = "eyJwYXlsb2FkIjoi" + "ZXhhbXBsZS1yZWdpc3RyeS10b2tlbg" * 3
LONGEST_HOOK_SECONDS = 900
_BEGINNING = "The answer begins"
_STOP_REASONS = (
    "max_tokens",
    "max_output_tokens_exceeded",
    "max_iterations_exceeded",
    "model_context_window_exceeded",
    "timeout_exceeded",
    "stop_sequence",
    "content_filtered",
    "hook_stopped",
    "malformed_model_output",
    "malformed_tool_use",
    "interrupted",
    "partial_turn",
    "unknown_reason",
)
_EXCEPTIONS = {
    "validationException": "The model does not take this message.",
    "internalServerException": "Something failed inside the service.",
    "runtimeClientError": f"Failed to pull the image. Authorization: Basic {REGISTRY_TOKEN}",
}
_HOSTILE_TEXT = (
    "\x1b]52;c;c3RvbGVu\x07 \x1b[2J \x9b31m \u202e [bold]markup[/bold] [@click=app.quit]quit[/] "
    "<b>tag</b> &#27;[31m [a link](https://example.invalid/a) ![image](https://example.invalid/b)"
)
_MARKDOWN = """## A scripted report

The disk is **98% full**, so each write of the *cache* waits. See `/var/cache`.

1. Delete the old files
   - those of last week first
2. Try again

```sh
du -sh /var/cache
```

| Folder | Size |
|---|---|
| /var/cache | 9.1 GB |
| /tmp | 12 MB |

> None of this was measured."""


async def _begin_answer(speaker: Speaker) -> None:
    await speaker.begin()
    await speaker.say(_BEGINNING)


async def _stop_for(reason: str, speaker: Speaker) -> None:
    await speaker.reply(_BEGINNING, reason)


async def _raise(name: str, speaker: Speaker) -> None:
    await _begin_answer(speaker)
    await speaker.invocation.send(event_stream.exception(name, _EXCEPTIONS[name]))


async def _cut(speaker: Speaker) -> None:
    await _begin_answer(speaker)
    speaker.invocation.cut()


async def _no_reply(speaker: Speaker) -> None:
    speaker.invocation.cut()


async def _spoil_last_event(spoil: Callable[[bytes], bytes], speaker: Speaker) -> None:
    await _begin_answer(speaker)
    last = event_stream.event("messageStop", {"stopReason": "end_turn"})
    await speaker.invocation.send(spoil(last))


async def _inline_function(speaker: Speaker) -> None:
    await speaker.begin()
    speaker.invocation.vm.awaited_tool = await speaker.call_tool("approve_refund", {"amount": 40})
    await speaker.end("tool_use")


async def _no_block_stops(speaker: Speaker) -> None:
    speaker.sends_block_stops = False
    await speaker.use_shell("No block of this answer is closed.", "echo open")
    await speaker.reply("It is whole all the same.")


async def _two_tools(speaker: Speaker) -> None:
    await speaker.begin()
    first = await speaker.call_tool("file_operations", {"operation": "view", "path": "absent"})
    second = await speaker.call_tool("look_up_order", {"id": 7})
    await speaker.end("tool_use")
    await speaker.begin("user")
    await speaker.give_result(second, [{"json": {"state": "sent"}}], has_failed=False)
    await speaker.give_result(first, [{"text": "No such"}, {"text": " file"}], has_failed=True)
    await speaker.end("tool_result")
    await speaker.reply("The results came in the other order.")


async def _reasoning(speaker: Speaker) -> None:
    await speaker.begin()
    await speaker.say("The user wants a number.", is_reasoning=True)
    await speaker.say("Seven.")
    await speaker.end()


async def _hook(silent_seconds: float, speaker: Speaker) -> None:
    hook = {"hookEventId": "1", "name": "audit", "type": "before_invocation", "decision": "allow"}
    await speaker.send("hookEvent", **hook)
    await speaker.invocation.clock.sleep(silent_seconds)
    await speaker.reply("The hook let it through.")


async def _unknown_event(speaker: Speaker) -> None:
    await speaker.send("eventOfTheFuture", detail=1)
    await speaker.reply("An unknown event came first.")


async def _escapes(speaker: Speaker) -> None:
    await speaker.begin()
    await speaker.call_tool(_HOSTILE_TEXT, {"command": _HOSTILE_TEXT})
    await speaker.say(_HOSTILE_TEXT)
    await speaker.end()


ODD_STREAMS: dict[str, Callable[[Speaker], Awaitable[None]]] = {
    **{reason: partial(_stop_for, reason) for reason in _STOP_REASONS},
    **{name: partial(_raise, name) for name in _EXCEPTIONS},
    "cut": _cut,
    "no_reply": _no_reply,
    "no_message_stop": _begin_answer,
    "half_event": partial(_spoil_last_event, lambda event: event[:20]),
    "bad_checksum": partial(_spoil_last_event, lambda event: event[:-4] + bytes(4)),
    "inline_function": _inline_function,
    "no_block_stops": _no_block_stops,
    "two_tools": _two_tools,
    "reasoning": _reasoning,
    "hook": partial(_hook, 0),
    "silent_hook": partial(_hook, LONGEST_HOOK_SECONDS),
    "unknown_event": _unknown_event,
    "escapes": _escapes,
    "markdown": lambda speaker: speaker.reply(_MARKDOWN),
}
