"""How the making ready of one VM is going."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.terminal.plain import PlainText

State = Literal["none", "running", "done", "skipped", "failed"]

_LINES_IN_AN_ERROR = 10
_TAIL_BYTES = 4096


@dataclass(eq=False)
class Preparation:
    state: State = "running"
    is_fresh: bool = True
    """Nobody has worked in the VM yet."""
    step: str = ""
    """What it is doing, once the VM has answered."""
    output: bytearray = field(default_factory=bytearray)
    problem: str | None = None
    put_back: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """What of the carried folders did not come back, in sentences."""
    unreachable: FailureError | None = None
    skip: asyncio.Event = field(default_factory=asyncio.Event)
    is_over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def text(self) -> str:
        return _plain(self.output)

    def last_lines(self, count: int) -> list[str]:
        lines = _plain(self.output[-_TAIL_BYTES:]).splitlines()
        return [line for line in lines if line.strip()][-count:]

    @property
    def failure_in_full(self) -> str:
        lines = self.last_lines(_LINES_IN_AN_ERROR)
        return "\n".join([f"The set-up failed. {self.problem}", *(f"  {it}" for it in lines), ""])


def _plain(output: bytearray) -> str:
    plain = PlainText()
    return (plain.feed(bytes(output)) + plain.finish()).decode(errors="replace")
