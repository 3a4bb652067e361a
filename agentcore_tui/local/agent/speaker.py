"""The events in which a harness answers."""

import itertools
import json
import secrets
from collections.abc import Mapping
from typing import Any

from agentcore_tui.local import event_stream
from agentcore_tui.local.agent.invocation import Invocation

_FRAGMENT_LENGTH = 12
_CHARACTERS_A_TOKEN = 4


class Speaker:
    """Block indexes start again in each message, as the service's do."""

    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self.sends_block_stops = True
        self._indexes = itertools.count()
        self._said = ""
        self._reported = 0, 0

    async def send(self, name: str, /, **fields: object) -> None:
        await self.invocation.send(event_stream.event(name, fields))

    async def begin(self, role: str = "assistant") -> None:
        self._indexes, self._said = itertools.count(), ""
        await self.send("messageStart", role=role)

    async def say(self, text: str, *, is_reasoning: bool = False) -> None:
        index = next(self._indexes)
        async for word in self.invocation.words(text):
            delta = {"text": word}
            await self._add(index, {"reasoningContent": delta} if is_reasoning else delta)
        await self._end_block(index)
        self._said += text
        self.invocation.vm.record({"role": "assistant", "content": text})

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> str:
        """Send a call, with its input in fragments, and return its id."""
        index, tool_id = next(self._indexes), f"tooluse_{secrets.token_hex(6)}"
        start, text = {"toolUse": {"toolUseId": tool_id, "name": name}}, json.dumps(arguments)
        await self.send("contentBlockStart", contentBlockIndex=index, start=start)
        for at in range(0, len(text), _FRAGMENT_LENGTH):
            await self._add(index, {"toolUse": {"input": text[at : at + _FRAGMENT_LENGTH]}})
        await self._end_block(index)
        self._said += text
        return tool_id

    async def give_result(self, tool_id: str, parts: list[Any], *, has_failed: bool) -> None:
        index, status = next(self._indexes), "error" if has_failed else "success"
        start = {"toolResult": {"toolUseId": tool_id, "status": status}}
        await self.send("contentBlockStart", contentBlockIndex=index, start=start)
        await self._add(index, {"toolResult": parts})
        await self._end_block(index)
        self.invocation.vm.record({"role": "tool", "content": parts})

    async def end(self, reason: str = "end_turn") -> None:
        await self.send("messageStop", stopReason=reason)
        if reason != "tool_result":
            await self._report_usage()

    async def reply(self, text: str, reason: str = "end_turn") -> None:
        """Send a whole message of text."""
        await self.begin()
        await self.say(text)
        await self.end(reason)

    async def use_shell(self, preamble: str, command: str) -> tuple[int, str]:
        """Call the `shell` tool, run it, and send its result in a message of its own."""
        await self.begin()
        await self.say(preamble)
        tool_id = await self.call_tool("shell", {"command": command})
        await self.end("tool_use")
        status, output = await self.invocation.run_shell(command)
        await self.begin("user")
        await self.give_result(tool_id, [{"text": output}], has_failed=status != 0)
        await self.end("tool_result")
        return status, output

    async def _add(self, index: int, delta: Mapping[str, object]) -> None:
        await self.send("contentBlockDelta", contentBlockIndex=index, delta=delta)

    async def _end_block(self, index: int) -> None:
        if self.sends_block_stops:
            await self.send("contentBlockStop", contentBlockIndex=index)

    async def _report_usage(self) -> None:
        heard = "".join(self.invocation.vm.history)
        read, written = (len(text) // _CHARACTERS_A_TOKEN + 1 for text in (heard, self._said))
        if self.invocation.settings.cumulative_tokens:
            read, written = self._reported = read + self._reported[0], written + self._reported[1]
        usage = {"inputTokens": read, "outputTokens": written, "totalTokens": read + written}
        await self.send("metadata", usage=usage, metrics={"latencyMs": 0})
