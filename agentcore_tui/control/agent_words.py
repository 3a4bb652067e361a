"""How the commands and the app both word an agent's events and a target's description."""

import json
from collections.abc import Sequence

from agentcore_tui.control.agent_replies import AgentEvent, TargetDescription
from agentcore_tui.text import duration

INCOMPLETE, NOT_SENT = "incomplete", "not_sent"
"""Our own reasons for the end of an answer."""
MAY_RUN_ON = "The agent may run on, and use tokens: only stopping its VM cancels it."
LOG_SECONDS, RECENT_SECONDS = 600, 3600
"""How far back a session's logs, and the list of recent sessions, go by default."""
_LONGEST_SUMMARY = 300


def tool_summary(tool: AgentEvent) -> str:
    """Return a call's input for one line: a lone value as it is, and anything else as JSON."""
    try:
        (value,) = json.loads(tool.text).values()
    except (ValueError, AttributeError, RecursionError):
        value = None
    return (value if isinstance(value, str) else tool.text)[:_LONGEST_SUMMARY]


def token_counts(usages: Sequence[AgentEvent]) -> str:
    """Total one answer's reports. They may be cumulative, so it is a range unless one fell."""
    inputs = [usage.input_tokens or 0 for usage in usages]
    outputs = [usage.output_tokens or 0 for usage in usages]
    may_be_cumulative = inputs == sorted(inputs) and outputs == sorted(outputs)

    def total(counts: list[int]) -> str:
        is_range = may_be_cumulative and counts[-1] != sum(counts)
        return f"{counts[-1]:,}–{sum(counts):,}" if is_range else f"{sum(counts):,}"

    return f"tokens: {total(inputs)} in, {total(outputs)} out" if usages else ""


def description_rows(it: TargetDescription) -> list[tuple[str, str]]:
    is_harness, unknown = it.kind == "harness", "its own code chooses"
    allowed = "" if it.allowed_tools in ([], ["*"]) else f"; only {', '.join(it.allowed_tools)}"
    tools = ", ".join(["shell and file_operations (built in)", *it.tools]) + allowed
    deadlines = f"idle {duration(it.idle_seconds)}, lifetime {duration(it.lifetime_seconds)}"
    names = ", ".join(it.variable_names)
    return [
        ("State", f"{it.status} {it.kind}" + (f", version {it.version}" if it.version else "")),
        ("ARN", it.arn),
        ("Model", it.model or ("the service's default" if is_harness else unknown)),
        ("Tools", tools if is_harness else unknown),
        ("Image", it.image or "the service's default"),
        ("Deadlines", deadlines),
        ("Mounts", ", ".join(it.mounts) or "none"),
        ("Authorizer", it.authorizer),
        ("Endpoints", it.problem or ", ".join(it.endpoints)),
        ("Variables", f"{names} (values are never shown)" if names else "none"),
    ]
