"""What the server sends about a target, its agent and its logs."""

from typing import Any, Literal

from agentcore_tui.control.wire import Message


class AgentEvent(Message):
    """One step of a conversation with an agent. The last of each answer is an `end`."""

    kind: Literal[
        "prompt", "text", "reasoning", "data", "tool", "tool_result", "hook", "usage", "end"
    ]
    text: str = ""
    """For a `tool` its input, and for an `end` what went wrong, if anything did."""
    name: str | None = None
    """Of the tool or the hook."""
    tool_id: str | None = None
    failed: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    reason: str | None = None
    """Why the answer ended: the service's stop reason, `incomplete` or `not_sent`."""

    def replaced(self, **changes: Any) -> "AgentEvent":
        return AgentEvent(**self.as_dict() | changes)


class LogLine(Message):
    """One event of CloudWatch Logs, with the fields of `logs --json`."""

    time: str
    text: str
    """The message, or the body of an OpenTelemetry record."""
    shared: bool
    """It may be another session's, since a harness's output does not say whose it is."""
    stream: str
    event_id: str
    message: str
    """As it was logged."""


class RecentSession(Message):
    """A session that the logs name, with the fields of `sessions --recent --json`."""

    target: str
    session_id: str
    qualifier: str | None
    last_active: str
    idle_seconds: int


class TargetDescription(Message):
    """A harness or a runtime, with the fields of `describe --json`."""

    name: str
    kind: str
    arn: str
    status: str
    version: str | None
    model: str | None
    tools: list[str]
    allowed_tools: list[str]
    image: str | None
    idle_seconds: int
    lifetime_seconds: int
    mounts: list[str]
    authorizer: str
    endpoints: list[str]
    variable_names: list[str]
    """Of its environment. Their values are never read."""
    problem: str | None
    """Why `endpoints` is empty."""


AgentResult = AgentEvent | LogLine | RecentSession | TargetDescription
