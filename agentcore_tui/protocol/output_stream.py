"""One shell's output across its connections, and what each gap between them cost."""

from typing import NamedTuple

from agentcore_tui.protocol.arrival import (
    STALE_AFTER_SECONDS,
    Arrival,
    Continuity,
    Expectation,
    Greeting,
    Loss,
    continuity,
)
from agentcore_tui.protocol.replay import FULL_BUFFER, Splice, Splicer


class Resumption(NamedTuple):
    arrival: Arrival
    output: bytes
    """The replay, less what was certainly received before."""
    is_history: bool
    """Nothing waits for answers to its queries."""
    repeats: bool | None
    """What is now known of the service's replays."""


class OutputStream:
    def __init__(self, expected: Expectation) -> None:
        self._expected = expected
        self.is_known_gone = False
        """The next connection finds a new shell, even if the service does not say so."""
        self._splicer = Splicer()
        self.contact_at: float | None = None
        self.possible_loss: Loss | None = None
        """What the gap since the last connection may have cost."""
        self._found: Continuity | None = None
        """What the present connection has shown so far."""
        self.service_confirms = True
        self.service_echoes = False
        """It has echoed a heartbeat, so it can be relied on to echo the next."""
        self.was_left_cleanly = False
        """The last server read its connection to the end, a moment before the next one is made."""
        self.unanswered_attempts = 0
        """The service may have accepted any of these, and sent its replay into the void."""

    def carry_on(self, tail: bytes, *, has_all_output: bool) -> None:
        """Take up from the last server, whose `tail` and `has_all_output` these were."""
        self._splicer.start_over(from_birth=has_all_output)
        self._splicer.record(tail)

    @property
    def has_all_output(self) -> bool:
        """Whether `tail` goes back to the shell's first byte."""
        return self._splicer.holds_everything

    def record(self, output: bytes) -> None:
        self._splicer.record(output)

    @property
    def tail(self) -> bytes:
        """The latest output. Recorded in a later run, it lets that run splice a replay too."""
        return self._splicer.tail

    def broke(self, at: float, *, maybe_lost: bool) -> None:
        if self._found:
            self._expected, self.contact_at, self.possible_loss = Expectation.EXISTING, at, None
        self._found = None
        if maybe_lost:
            self.possible_loss = self.possible_loss or Loss.IN_FLIGHT

    def resume(
        self,
        greeting: Greeting,
        now: float,
        *,
        asked_for: bool,
        renewed: bool,
        repeats: bool | None,
    ) -> Resumption:
        renewed, self.was_left_cleanly = renewed or self.was_left_cleanly, False
        # Only the same shell could have been taken from the connection that was renewed.
        reconnected = True if renewed and greeting.reconnected is None else greeting.reconnected
        if reconnected is None and self.is_known_gone:
            reconnected = False
        self.is_known_gone = False
        found = continuity(self._expected, reconnected)
        if self.unanswered_attempts:
            self.possible_loss = self.possible_loss or Loss.IN_FLIGHT
        self.unanswered_attempts = 0
        self.service_confirms = greeting.confirmed
        replay = bytes(greeting.replay)
        earlier, self._found = self._found, found
        splice, loss = Splice(), None
        if not found.is_new:
            if found is Continuity.SAME or replay.startswith(self.tail):
                repeats = self._learn(greeting, repeats)
            splice = self._splicer.splice(replay, repeats=repeats, complete=greeting.is_whole)
            if greeting.bytes_dropped:
                splice = Splice(is_ambiguous=splice.is_ambiguous or splice.repeated > 0)
            loss = self._loss(greeting, splice, repeats=repeats, renewed=renewed)
            if replay and not splice.repeated and repeats is not False:
                self._splicer.start_over(from_birth=False)  # The two may not join up.
        elif found is not earlier:
            self._splicer.start_over(from_birth=True)
        unseen = replay[splice.repeated :]
        self._splicer.record(unseen)
        arrival = Arrival(
            found,
            self._expected,
            asked_for,
            renewed,
            revised=earlier is not None,
            bytes_dropped=greeting.bytes_dropped,
            possible_loss=loss,
            maybe_repeated=splice.is_ambiguous,
        )
        long_gap = self.contact_at is None or now - self.contact_at > STALE_AFTER_SECONDS
        is_history = splice.is_ambiguous or (long_gap and not found.is_new)
        return Resumption(arrival, unseen, is_history, repeats)

    def _learn(self, greeting: Greeting, known: bool | None) -> bool | None:
        if not greeting.is_whole or greeting.bytes_dropped:
            return known
        shown = self._splicer.shows_repeating(bytes(greeting.replay))
        return known if shown is None else shown

    def _loss(
        self, greeting: Greeting, splice: Splice, *, repeats: bool | None, renewed: bool
    ) -> Loss | None:
        if self.possible_loss is Loss.ELSEWHERE:
            return Loss.ELSEWHERE
        if splice.reaches_back:
            return None
        may_overflow = not greeting.confirmed and len(greeting.replay) >= FULL_BUFFER
        if splice.repeated or splice.is_ambiguous:
            # A program that printed the same again would match across a loss as well.
            return self.possible_loss or (Loss.UNCHECKED if may_overflow and not renewed else None)
        if may_overflow and (self.tail or not repeats):
            return Loss.OVERFLOWED
        failed_to_match = repeats and self.tail and greeting.replay and not greeting.bytes_dropped
        return self.possible_loss or (Loss.OVERFLOWED if failed_to_match else None)
