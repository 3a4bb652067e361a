"""A harness's event stream as our own events. It does no I/O."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agentcore_tui.agent import endings
from agentcore_tui.control.agent_replies import AgentEvent


@dataclass
class _Block:
    """A tool's call or its result, which comes in pieces."""

    event: AgentEvent
    pieces: list[str] = field(default_factory=list)


class HarnessReader:
    """A block may never be closed, so the end of its message or of the stream closes it too."""

    def __init__(self) -> None:
        self._blocks: dict[object, _Block] = {}
        self._unanswered: dict[str | None, AgentEvent] = {}
        self._reason: str | None = None

    def feed(self, event: dict[str, Any]) -> Iterator[AgentEvent]:
        match event:
            case {"messageStart": _}:
                yield from self.flush()
                self._reason = None
            case {"messageStop": dict(stop)}:
                yield from self.flush()
                self._reason = str(stop.get("stopReason", "none given"))
            case {"contentBlockStart": {"start": dict(start)} as block}:
                yield from self._close(block.get("contentBlockIndex"))
                self._open(block.get("contentBlockIndex"), start)
            case {"contentBlockDelta": {"delta": dict(delta)} as block}:
                yield from self._add(block.get("contentBlockIndex"), delta)
            case {"contentBlockStop": dict(block)}:
                yield from self._close(block.get("contentBlockIndex"))
            case {"metadata": {"usage": {"inputTokens": int(read), "outputTokens": int(written)}}}:
                yield AgentEvent("usage", input_tokens=read, output_tokens=written)
            case {"hookEvent": {"name": str(name)} as hook}:
                said = (str(hook[it]) for it in ("type", "decision", "reason") if it in hook)
                has_denied = hook.get("decision") == "deny"
                yield AgentEvent("hook", ": ".join(said), name, failed=has_denied)

    def flush(self) -> Iterator[AgentEvent]:
        for index in list(self._blocks):
            yield from self._close(index)

    @property
    def end(self) -> AgentEvent:
        return endings.for_reason(self._reason, list(self._unanswered.values()))

    def _open(self, index: object, start: dict[str, Any]) -> None:
        match start:
            case {"toolUse": {"toolUseId": str(tool_id), "name": str(name)}}:
                self._blocks[str(index)] = _Block(AgentEvent("tool", "", name, tool_id))
            case {"toolResult": {"toolUseId": str(tool_id)} as result}:
                call, failed = self._unanswered.pop(tool_id, None), result.get("status") == "error"
                event = AgentEvent("tool_result", "", call.name if call else None, tool_id, failed)
                self._blocks[str(index)] = _Block(event)

    def _add(self, index: object, delta: dict[str, Any]) -> Iterator[AgentEvent]:
        block = self._blocks.get(str(index))
        match delta:
            case {"text": str(text)} if text:
                yield from self._close(index)
                yield AgentEvent("text", text)
            case {"reasoningContent": {"text": str(text)}} if text:
                yield AgentEvent("reasoning", text)
            case {"toolUse": {"input": str(fragment)}} if block:
                block.pieces.append(fragment)
            case {"toolResult": list(parts)} if block:
                block.pieces += map(_text_of, parts)

    def _close(self, index: object) -> Iterator[AgentEvent]:
        if block := self._blocks.pop(str(index), None):
            event = block.event.replaced(text="".join(block.pieces))
            if event.kind == "tool":
                self._unanswered[event.tool_id] = event
            yield event


def _text_of(part: object) -> str:
    match part:
        case {"text": str(text)}:
            return text
        case {"json": value}:
            return json.dumps(value, ensure_ascii=False)
    return ""
