"""The first moments of a connection: which shell answered, and what it replayed."""

from dataclasses import dataclass, field
from enum import Enum, auto

from agentcore_tui.protocol.frames import Confirmed
from agentcore_tui.protocol.limits import REPLAY_BYTES

STALE_AFTER_SECONDS = 5.0


class Expectation(Enum):
    NEW = auto()
    """We made the id up."""
    EXISTING = auto()
    EITHER = auto()
    """The user gave an id that this machine has never reached."""


class Continuity(Enum):
    FRESH = auto()
    """A new shell, and none was lost."""
    SAME = auto()
    REPLACED = auto()
    """The old shell is gone, and this is a new one under its id."""
    UNKNOWN = auto()

    @property
    def is_new(self) -> bool:
        return self in (Continuity.FRESH, Continuity.REPLACED)


def continuity(expected: Expectation, reconnected: bool | None) -> Continuity:
    if expected is Expectation.NEW:
        return Continuity.FRESH
    if reconnected is None:
        return Continuity.UNKNOWN
    if reconnected:
        return Continuity.SAME
    return Continuity.REPLACED if expected is Expectation.EXISTING else Continuity.FRESH


class Loss(Enum):
    """Why output may be missing, where the service has not counted it."""

    IN_FLIGHT = auto()
    """The last connection died without closing."""
    ELSEWHERE = auto()
    """Another client has held the shell."""
    UNSAVED = auto()
    """The shell has been attached since its screen was saved."""
    OVERFLOWED = auto()
    """The replay does not reach back to what was received."""
    UNCHECKED = auto()
    """The replay seems to reach back, but is full, and the service does not report losses."""


@dataclass(frozen=True)
class Arrival:
    continuity: Continuity
    expected: Expectation
    asked_for: bool
    """The user asked for this connection."""
    renewed: bool = False
    """We replaced a working connection and read it to its end."""
    revised: bool = False
    """This replaces what was said of the same connection: a confirmation came late."""
    is_late: bool = False
    """The replay that it describes has been passed on already."""
    bytes_dropped: int = 0
    possible_loss: Loss | None = None
    maybe_repeated: bool = False
    """The replay may begin with output that was shown already."""

    @property
    def is_seamless(self) -> bool:
        """The replay carries on from the last byte received."""
        return not (self.bytes_dropped or self.possible_loss or self.maybe_repeated)


@dataclass
class Greeting:
    """Holds output back until the shell is ready and its replay has ended."""

    needs_confirmation: bool
    confirmed: bool = False
    reconnected: bool | None = None
    bytes_dropped: int = 0
    fenced: bool = False
    shell_exited: bool = False
    replay: bytearray = field(default_factory=bytearray)

    def confirm(self, confirmation: Confirmed) -> None:
        if not self.confirmed:
            self.confirmed, self.reconnected = True, confirmation.reconnected
        self.bytes_dropped = max(self.bytes_dropped, confirmation.bytes_dropped)

    @property
    def awaits_confirmation(self) -> bool:
        return self.needs_confirmation and not self.confirmed

    @property
    def is_whole(self) -> bool:
        """Whether all of the replay has come."""
        return self.is_over or self.shell_exited

    @property
    def is_over(self) -> bool:
        if len(self.replay) > 2 * REPLAY_BYTES:
            return True
        return not self.awaits_confirmation and (self.fenced or self.reconnected is False)
