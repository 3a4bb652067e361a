"""A message for an agent, checked before anything is started or sent."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentcore_tui.errors import UserError
from agentcore_tui.model import Arn, Kind

_HARNESS_SESSION_ID = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_-]{32,99}")


@dataclass(frozen=True)
class AgentMessage:
    """Exactly one of the three is given."""

    prompt: str | None = None
    payload: str | None = None
    """JSON, for a runtime."""
    tool_results: Mapping[str, str] = field(default_factory=dict)
    """By the id of each inline function that a harness waits for."""

    def check(self, arn: Arn, session_id: str | None) -> None:
        if (self.prompt is not None) + (self.payload is not None) + bool(self.tool_results) != 1:
            raise UserError("Give one of a prompt, a payload or the results of tools.")
        if self.prompt is not None and not self.prompt.strip():
            raise UserError("The prompt is empty, so nothing was sent.")
        if arn.kind is Kind.HARNESS:
            self._check_for_harness(arn, session_id)
        elif self.tool_results:
            raise UserError(f"{arn.name} is a runtime, and only a harness takes a tool's result.")
        elif self.payload is not None:
            try:
                json.loads(self.payload)
            except (ValueError, RecursionError) as error:
                raise UserError(f"The payload is not JSON: {error}.") from None

    def _check_for_harness(self, arn: Arn, session_id: str | None) -> None:
        if self.payload is not None:
            raise UserError(f"{arn.name} is a harness, which takes a prompt and no payload.")
        if self.tool_results and not session_id:
            raise UserError("A tool's result needs the session whose agent is waiting for it.")
        if session_id and not _HARNESS_SESSION_ID.fullmatch(session_id):
            raise UserError(
                "This session takes shells but no message: a harness's agent needs an id of 33 to "
                "100 letters, digits, _ or -. Start a new session to talk to it."
            )

    @property
    def shown(self) -> str:
        return self.prompt or self.payload or "\n".join(self.tool_results.values())

    @property
    def for_harness(self) -> list[dict[str, Any]]:
        results = [
            {"toolResult": {"toolUseId": tool_id, "status": "success", "content": [{"text": text}]}}
            for tool_id, text in self.tool_results.items()
        ]
        return [*results] or [{"text": self.prompt}]

    @property
    def for_runtime(self) -> bytes:
        return (self.payload or json.dumps({"prompt": self.prompt})).encode(errors="replace")
