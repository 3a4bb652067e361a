"""What a link tells those who use it, and what it needs from them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Protocol

from agentcore_tui.protocol.arrival import Arrival
from agentcore_tui.protocol.failures import Failure
from agentcore_tui.protocol.frames import Exited
from agentcore_tui.protocol.outbox import Undelivered

if TYPE_CHECKING:
    from agentcore_tui.aws.link.socket import ShellSocket


class Phase(Enum):
    DETACHED = auto()
    OPENING = auto()
    """The user asked, so what they type now is kept for the shell."""
    ATTACHED = auto()
    WAITING = auto()
    RECONNECTING = auto()
    PAUSED = auto()
    """Connecting might start a billed VM or a new shell, so the user must ask."""
    TAKEN = auto()
    FAILED = auto()
    EXITED = auto()
    KILLED = auto()

    @property
    def is_active(self) -> bool:
        """Connected, or getting there unaided."""
        return self in (Phase.OPENING, Phase.ATTACHED, Phase.WAITING, Phase.RECONNECTING)

    @property
    def is_over(self) -> bool:
        return self in (Phase.EXITED, Phase.KILLED)


@dataclass(frozen=True)
class LinkState:
    phase: Phase
    since: float
    failure: Failure | None = None
    retry_at: float | None = None
    exit: Exited | None = None


class Purpose(Enum):
    """Why a connection is made."""

    ASKED = auto()
    """The user asked, and so agreed to a wait for a new VM and to a new shell."""
    RECOVERY = auto()
    RENEWAL = auto()


class Intent(Enum):
    """What the link is to do with the shell once it has it."""

    HOLD = auto()
    KILL = auto()


@dataclass(frozen=True)
class Activity:
    """When a link last had signs of life, by which to judge whether its VM still runs."""

    asked_at: float
    typed_at: float
    contact_at: float | None
    service_confirms: bool


class Dialer(Protocol):
    async def sign(self) -> Callable[[], Awaitable[ShellSocket]]:
        """Get credentials, and give the step that connects. Both raise FailureError."""

    async def wait_turn(self) -> None:
        """Let more urgent links reconnect first."""

    async def check(self, activity: Activity) -> None:
        """Raise FailureError if connecting now would do harm that the user did not agree to."""

    def explain(self, closing: Failure) -> Failure:
        """The cause of the service's closing a shell, if more is known than `closing` says."""


class ReplayKnowledge(Protocol):
    """What is known of the replays of a shell's target."""

    repeats: bool | None

    def claim_trial(self) -> bool:
        """Whether this link is the one to find out."""


class Receiver(Protocol):
    def output(self, data: bytes) -> None: ...

    async def room(self) -> None:
        """Return once more output can be taken."""

    def arrived(self, arrival: Arrival, replay: bytes = b"", *, stale: bool = False) -> None:
        """A connection was made. If it is `stale`, nothing waits for answers to its queries."""

    def diagnostic(self, text: str) -> None: ...

    def input_lost(self, undelivered: Undelivered) -> None: ...

    def input_delayed(self, is_delayed: bool) -> None:
        """Keys have been waiting for longer than anyone would expect, or no longer are."""

    def renewal_failed(self, failure: Failure) -> None:
        """The connection carries on, until its hour if no later try succeeds."""

    def state_changed(self) -> None: ...
