"""An agent's answer, and the replies that come as a series."""

import json
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import TypeVar

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation
from agentcore_tui.control import requests
from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import INCOMPLETE
from agentcore_tui.errors import AgentStoppedError, IncompleteError, UnfinishedError, UserError

T = TypeVar("T")
OnEvent = Callable[[AgentEvent], None]


class AgentAnswer:
    """An answer that came to its end. `events` has every step of it."""

    def __init__(self, events: list[AgentEvent]) -> None:
        self.events = events

    @property
    def text(self) -> str:
        """What the agent said, with an empty line where it did something else between."""
        paragraphs: list[list[str]] = [[]]
        for event in self.events:
            if event.kind == "text":
                paragraphs[-1].append(event.text)
            else:
                paragraphs += [[event.text], []] if event.kind == "data" else [[]]
        return "\n\n".join(filter(None, map("".join, paragraphs)))

    def __repr__(self) -> str:
        return f"AgentAnswer(text={self.text!r})"


def message_to(
    address: requests.Address,
    prompt: str | None,
    payload: object,
    tool_results: Mapping[str, str] | None,
    yes: bool,
) -> requests.Ask:
    try:
        text = payload if payload is None or isinstance(payload, str) else json.dumps(payload)
    except (TypeError, ValueError) as error:
        raise UserError(f"The payload cannot be written as JSON: {error}.") from None
    results = [requests.ToolResult(*each) for each in (tool_results or {}).items()]
    return requests.Ask(address, prompt, text, results or None, yes)


async def hear_out(caller: Caller, request: requests.Ask, on_event: OnEvent | None) -> AgentAnswer:
    answer = AgentAnswer([])
    async with Conversation(caller, request) as conversation:
        async for reply in conversation:
            if isinstance(reply, AgentEvent):
                answer.events.append(reply)
                if on_event:
                    on_event(reply)
    if not (end := answer.events[-1]).failed:
        return answer
    error: UnfinishedError = IncompleteError(end.text)
    if end.reason != INCOMPLETE:
        error = stopped = AgentStoppedError(end.text)
        stopped.reason = end.reason
    error.stdout_bytes = answer.text.encode(errors="replace")
    raise error


async def each_of(
    caller: Caller, request: requests.Request, kind: type[T]
) -> AsyncGenerator[T, None]:
    async with Conversation(caller, request) as conversation:
        async for reply in conversation:
            if isinstance(reply, kind):
                yield reply
