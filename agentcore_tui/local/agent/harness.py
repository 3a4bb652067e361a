"""What a harness's agent does with a message."""

import json
import re
import shlex
from typing import NamedTuple

from agentcore_tui.local import errors, event_stream
from agentcore_tui.local.agent.invocation import Invocation
from agentcore_tui.local.agent.odd_streams import ODD_STREAMS
from agentcore_tui.local.agent.speaker import Speaker

_SCRIPTED = "I am **scripted**: no model reads your message."
_GUIDE = (
    "- `run COMMAND` has me run it in this VM\n"
    "- `write a note` has me leave a file for your shell\n"
    "- `play NAME` gives an odd stream, and `play` lists them"
)


class Message(NamedTuple):
    text: str
    tool_id: str | None = None
    """Set if the text is the result of an inline function."""


def parse_message(body: bytes) -> Message:
    try:
        (message,) = json.loads(body)["messages"]
        (block,) = message["content"]
        if result := block.get("toolResult"):
            return Message("".join(part["text"] for part in result["content"]), result["toolUseId"])
        if message["role"] == "user" and block["text"].strip():
            return Message(block["text"])
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    raise errors.invalid("Send only the new message: a user's text, or one toolResult.")


async def answer(invocation: Invocation, message: Message) -> None:
    vm, speaker = invocation.vm, Speaker(invocation)
    if message.tool_id not in (None, vm.awaited_tool):
        raise errors.invalid(f"No function with the id {message.tool_id} waits for a result.")
    invocation.response.content_type = event_stream.CONTENT_TYPE
    vm.awaited_tool = None
    vm.history.append(message.text)
    vm.record({"role": "user", "content": message.text})
    verb, rest = [*message.text.split(maxsplit=1), "", ""][:2]
    if message.tool_id:
        await speaker.reply(f"The function gave: {message.text}")
    elif verb == "run" and rest:
        await _run(speaker, rest)
    elif verb == "play" and rest.strip() in ODD_STREAMS:
        await ODD_STREAMS[rest.strip()](speaker)
    elif verb == "play":
        await speaker.reply(f"I can play {', '.join(f'`{name}`' for name in ODD_STREAMS)}.")
    elif verb.lower() == "write":
        await _write_note(speaker, message.text)
    else:
        await speaker.reply(f"{_SCRIPTED} That was message {len(vm.history)} here.\n\n{_GUIDE}")


async def _run(speaker: Speaker, command: str) -> None:
    status, output = await speaker.use_shell("Running it.", command)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", output))])
    printed = f", and printed:\n\n{fence}\n{output.rstrip()}\n{fence}" if output.strip() else "."
    await speaker.reply(f"It ended with status {status}{printed}")


async def _write_note(speaker: Speaker, request: str) -> None:
    note = shlex.quote(f"The agent was asked: {request}")
    status, _ = await speaker.use_shell(_SCRIPTED, f"echo {note} > note.txt")
    done = "But my tool is real, and I share this VM with your shells. In one, try `cat note.txt`."
    await speaker.reply("I could not write the note." if status else done)
