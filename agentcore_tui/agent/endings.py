"""How an answer ended, in plain words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import INCOMPLETE, MAY_RUN_ON, NOT_SENT
from agentcore_tui.protocol import policy
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.text import printable

_NORMAL = "end_turn", "tool_result"
_ASK_ON = "Ask it to go on."
_GO_ON = f"You can raise the limit. {_ASK_ON}"
_TRY_AGAIN = "Try again, in other words."
_STOPS = {
    "max_tokens": f"The answer was cut at the model's limit of tokens for one reply. {_GO_ON}",
    "max_output_tokens_exceeded": f"The agent reached its harness's limit of tokens. {_GO_ON}",
    "max_iterations_exceeded": f"The agent reached its harness's limit of steps. {_GO_ON}",
    "timeout_exceeded": f"The agent reached its harness's limit of time. {_GO_ON}",
    "model_context_window_exceeded": (
        "The conversation no longer fits the model's context window. Start a new session."
    ),
    "stop_sequence": f"The answer was cut at one of the model's stop sequences. {_ASK_ON}",
    "content_filtered": f"A content filter stopped the answer. {_TRY_AGAIN}",
    "hook_stopped": "One of the harness's hooks stopped the agent. Its logs may say why.",
    "malformed_model_output": f"The model gave output that could not be read. {_TRY_AGAIN}",
    "malformed_tool_use": f"The model called a tool in a way that could not be read. {_TRY_AGAIN}",
    "interrupted": f"The agent was interrupted before it had finished. {_ASK_ON}",
    "partial_turn": f"The agent stopped in the middle of its turn. {_ASK_ON}",
}
_NOT_SENT_AGAIN = "The message was not sent again: check what the agent did before you repeat it."
# After an image has failed to pull, the service may quote the registry's token.
_SECRET = re.compile(
    r"(?i)((?:\b(?:bearer|basic) |(?:token|password|signature|credential)[\"']?[=:] ?[\"']?))"
    r"[\w+/=%.-]{16,}|[\w+/=%-]{80,}"
)


def for_reason(reason: str | None, awaited: Sequence[AgentEvent] = ()) -> AgentEvent:
    """Return the end of a stream that closed in good order."""
    if reason is None:
        return incomplete(f"The stream ended before the agent had finished. {MAY_RUN_ON}")
    if reason in _NORMAL:
        return AgentEvent("end", reason=reason)
    if reason == "tool_use":
        names = " and ".join(f"{tool.name} (id {tool.tool_id})" for tool in awaited) or "a tool"
        text = f"The agent waits for the result of {names}, which its caller is meant to run."
    else:
        text = _STOPS.get(reason, f"The agent stopped for a reason that is new to us: {reason}.")
    return AgentEvent("end", printable(text), failed=True, reason=reason)


def incomplete(why: str) -> AgentEvent:
    return AgentEvent("end", f"{why} {_NOT_SENT_AGAIN}", failed=True, reason=INCOMPLETE)


def for_failure(failure: Failure, *, was_accepted: bool) -> AgentEvent:
    """Return the end of a call that failed when the agent may have had the message."""
    if failure is policy.NO_ANSWER:
        return incomplete(f"The agent has been silent for too long. {MAY_RUN_ON}")
    if failure.went_unanswered:
        when = "in the middle of the answer" if was_accepted else "before any answer came"
        return incomplete(f"The connection was cut {when}. {MAY_RUN_ON}")
    failed = replace(explained(failure), summary="The agent failed.", advice="")
    return incomplete(f"{FailureError(failed)} Its logs may say more.")


def in_one_off_vm(event: AgentEvent, logs_command: str) -> AgentEvent:
    """Reword a failed end for a VM that is stopped after its one answer."""
    if event.kind != "end" or not event.failed or event.reason == NOT_SENT:
        return event
    text = event.text.replace(f" {MAY_RUN_ON}", "").replace(f" {_ASK_ON}", "")
    return event.replaced(text=f"{text} Its VM is being stopped. For its logs: {logs_command}")


def explained(failure: Failure) -> Failure:
    """Hide secrets in the service's words, and replace the usual advice, which is about shells."""
    failure = replace(failure, detail=without_secrets(failure.detail))
    if failure.cause is Cause.INVALID:
        return replace(failure, advice="Check the message, and that the target is READY.")
    if failure.cause is Cause.QUOTA:
        return policy.as_account_quota(failure)
    return failure


def without_secrets(text: str) -> str:
    return _SECRET.sub(lambda found: f"{found[1] or ''}[hidden]", text)
