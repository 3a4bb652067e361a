"""One shell's output across its connections, and what each gap between them cost."""

from agentcore_tui.protocol.arrival import (
    STALE_AFTER_SECONDS,
    Arrival,
    Continuity,
    Expectation,
    Greeting,
    continuity,
)
from agentcore_tui.protocol.replay import FULL_BUFFER, Splicer


class Stream:
    def __init__(self, expected: Expectation) -> None:
        self._expected = expected
        self._splicer = Splicer()
        self.contact_at: float | None = None
        self._maybe_lost = False
        self._found: Continuity | None = None
        """What the present connection has shown so far."""
        self.service_confirms = True
        self.unanswered_attempts = 0
        """The service may have accepted any of these, and sent its replay into the void."""

    def record(self, output: bytes) -> None:
        self._splicer.record(output)

    @property
    def tail(self) -> bytes:
        """The latest output. Restored in a later run, it lets that run splice a replay too."""
        return self._splicer.tail

    def restore(self, tail: bytes) -> None:
        self._splicer.restore(tail)

    def broke(self, at: float, *, maybe_lost: bool) -> None:
        if self._found:
            self._expected, self.contact_at, self._maybe_lost = Expectation.EXISTING, at, False
        self._found = None
        self._maybe_lost |= maybe_lost

    def resume(
        self, greeting: Greeting, now: float, *, asked_for: bool, renewed: bool
    ) -> tuple[Arrival, bytes, bool]:
        """What happened, the output not seen before, and whether that output is history."""
        # Only the same shell could have been taken from the connection that was renewed.
        reconnected = True if renewed and greeting.reconnected is None else greeting.reconnected
        found = continuity(self._expected, reconnected)
        self._maybe_lost |= self.unanswered_attempts > 0
        self.unanswered_attempts = 0
        replay = bytes(greeting.replay)
        earlier, self._found = self._found, found
        if found.is_new and found is not earlier:
            self._splicer.start_over(from_birth=True)
        repeated = (
            0
            if found.is_new
            else self._splicer.repeated_length(
                replay, complete=greeting.is_over, loss_reported=greeting.bytes_dropped > 0
            )
        )
        # A replay that reaches back into what we have leaves no room for a gap.
        seamless = repeated > 0 and found is not Continuity.UNKNOWN
        arrival = Arrival(
            found,
            self._expected,
            asked_for,
            renewed,
            revised=earlier is not None,
            bytes_dropped=0 if repeated else greeting.bytes_dropped,
            maybe_lost=self._maybe_lost and not seamless and not found.is_new,
            maybe_overflowed=not greeting.confirmed and not repeated and len(replay) >= FULL_BUFFER,
        )
        long_gap = self.contact_at is None or now - self.contact_at > STALE_AFTER_SECONDS
        self._splicer.record(replay[repeated:], replayed=True)
        self.service_confirms = greeting.confirmed
        return arrival, replay[repeated:], long_gap and not found.is_new
