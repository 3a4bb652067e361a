"""A runtime's reply as our own events. It does no I/O.

The reply is the agent's own affair, so whatever is not recognised is shown as JSON.
"""

import codecs
import json
import re
from collections.abc import Iterator

from agentcore_tui.agent import endings
from agentcore_tui.agent.harness_reader import HarnessReader
from agentcore_tui.control.agent_replies import AgentEvent

# A carriage return at the very end may be the first half of a line's end.
_LINE_END = re.compile(r"\r\n|\n|\r(?!\Z)")
_MODEL_EVENTS = re.compile(r"message(Start|Stop)|contentBlock(Start|Delta|Stop)|metadata")


class RuntimeReader:
    def __init__(self, content_type: str) -> None:
        self._is_events = "text/event-stream" in content_type.lower()
        self._is_json = "json" in content_type.lower()
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._unread: list[str] = []
        self._data_lines: list[str] = []
        self._model = HarnessReader()
        self._stopped: AgentEvent | None = None

    def feed(self, data: bytes) -> Iterator[AgentEvent]:
        text = self._decoder.decode(data)
        if not (self._is_events or self._is_json):
            yield AgentEvent("text", text)
            return
        self._unread.append(text)
        if self._is_events and ("\n" in text or "\r" in text):
            *lines, rest = _LINE_END.split("".join(self._unread))
            self._unread = [rest]
            for line in lines:
                yield from self._take_line(line)

    def flush(self) -> Iterator[AgentEvent]:
        if self._is_events:
            yield from self.feed(b"\n\n")
            yield from self._model.flush()
        elif body := "".join(self._unread):
            self._unread = []
            yield from self._take(body)

    @property
    def end(self) -> AgentEvent:
        return self._stopped or endings.for_reason("end_turn")

    def _take_line(self, line: str) -> Iterator[AgentEvent]:
        field, _, value = line.partition(":")
        if field == "data":
            self._data_lines.append(value.removeprefix(" "))
        elif not line and self._data_lines:
            data, self._data_lines = "\n".join(self._data_lines), []
            yield from self._take(data)

    def _take(self, data: str) -> Iterator[AgentEvent]:
        try:
            value = json.loads(data)
        except (ValueError, RecursionError):
            yield AgentEvent("data", data)
            return
        match value:
            case str(text):
                yield AgentEvent("text", text)
            case {"event": dict(event)} if any(map(_MODEL_EVENTS.fullmatch, event)):
                yield from self._take_model_event(event)
            case {"error": str(error), "error_type": str(kind)}:
                # AWS's SDK for agents ends a stream with this when the agent raises.
                why = endings.without_secrets(f"{kind}: {error}").rstrip(".")
                self._stopped = endings.incomplete(f"The agent failed with {why}.")
            case _:
                indent = None if self._is_events else 2
                yield AgentEvent("data", json.dumps(value, indent=indent, ensure_ascii=False))

    def _take_model_event(self, event: dict[str, object]) -> Iterator[AgentEvent]:
        """Read a model's own event, which many agents pass on. They run their tools themselves."""
        yield from self._model.feed(event)
        if "messageStop" in event:
            end = self._model.end
            self._stopped = None if end.reason == "tool_use" else end
