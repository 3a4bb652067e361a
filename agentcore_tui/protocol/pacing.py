"""Staying under 250 messages a second as the service counts them.

Pacing alone is not enough: a network that stalls delivers the backlog at once. So heartbeats
serve as receipts, and only so much may be in flight without one.
"""

from dataclasses import dataclass

MESSAGES_A_SECOND = 100
BURST_MESSAGES = 20
WINDOW_MESSAGES = 100
WINDOW_BYTES = 128 * 1024
_RECEIPTS_A_WINDOW = 4


@dataclass(frozen=True)
class Mark:
    """How much had been sent at some moment."""

    messages: int = 0
    size: int = 0


class Pacer:
    def __init__(self) -> None:
        self._paid_until = float("-inf")
        self._sent = self._asked = self._acknowledged = Mark()

    def delay(self, now: float) -> float:
        """Seconds until the next message may go."""
        return max(0.0, self._paid_until - now - (BURST_MESSAGES - 1) / MESSAGES_A_SECOND)

    def note_sent(self, size: int, now: float) -> None:
        self._paid_until = max(self._paid_until, now) + 1 / MESSAGES_A_SECOND
        self._sent = Mark(self._sent.messages + 1, self._sent.size + size)

    def _window_used_since(self, mark: Mark) -> float:
        return max(
            (self._sent.messages - mark.messages) / WINDOW_MESSAGES,
            (self._sent.size - mark.size) / WINDOW_BYTES,
        )

    @property
    def window_is_full(self) -> bool:
        return self._window_used_since(self._acknowledged) >= 1

    @property
    def receipt_is_due(self) -> bool:
        return self._window_used_since(self._asked) >= 1 / _RECEIPTS_A_WINDOW

    def ask_for_receipt(self) -> Mark:
        self._asked = self._sent
        return self._sent

    def acknowledge(self, mark: Mark) -> None:
        self._acknowledged = mark
