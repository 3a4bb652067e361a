"""What went wrong, what the client does about it, and what the user can do."""

from dataclasses import dataclass
from enum import Enum, auto

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable


class Recovery(Enum):
    NONE = auto()
    """Trying again unasked would fail again, or do harm."""
    AT_ONCE = auto()
    """Try now, and back off if that keeps failing."""
    SOON = auto()
    BACK_OFF = auto()
    NEW_CREDENTIALS = auto()


class Cause(Enum):
    INVALID = auto()
    TOKEN = auto()
    CREDENTIALS = auto()
    NO_CREDENTIALS = auto()
    NO_REGION = auto()
    CLOCK = auto()
    DENIED = auto()
    NOT_FOUND = auto()
    CONFLICT = auto()
    QUOTA = auto()
    THROTTLED = auto()
    SERVICE = auto()
    NETWORK = auto()
    PROXY = auto()
    TLS = auto()
    UNSAFE = auto()
    SETTINGS = auto()
    CANCELLED = auto()
    HOUR = auto()
    ENDED = auto()
    GONE = auto()
    TAKEN = auto()
    ROSTER = auto()
    BUG = auto()


@dataclass(frozen=True)
class Failure:
    cause: Cause
    recovery: Recovery
    summary: str
    advice: str = ""
    detail: str = ""
    """The words of the service, or of the library that failed."""
    request_id: str | None = None

    @property
    def needs_login(self) -> bool:
        """Whether only new credentials, a token or an MFA code can help."""
        return self.recovery is Recovery.NEW_CREDENTIALS or self.cause is Cause.CANCELLED

    @property
    def went_unanswered(self) -> bool:
        return self.cause in (Cause.NETWORK, Cause.PROXY)

    @property
    def may_have_taken_effect(self) -> bool:
        """The service did not plainly refuse, so it may have acted on the request."""
        return self.went_unanswered or self.cause is Cause.SERVICE

    @property
    def lines(self) -> list[str]:
        request = f"Request id: {self.request_id}" if self.request_id else ""
        detail = f"Detail: {self.detail}" if self.detail else ""
        return [printable(line) for line in (self.summary, detail, self.advice, request) if line]


class FailureError(UserError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(
            " ".join(line if line[-1] in ".?!" else f"{line}." for line in failure.lines)
        )
        self.failure = failure
