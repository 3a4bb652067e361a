"""Staying under 250 messages a second as the service counts them.

Pacing alone is not enough: a network that stalls delivers the backlog at once. So heartbeats
serve as receipts, and a message counts against the limit until a second after its receipt. By then
it certainly arrived over a second ago, however long it was on its way.
"""

from collections import deque
from dataclasses import dataclass

_RECEIPTS_A_WINDOW = 4
_MOST_COUNTED = 248


@dataclass(frozen=True)
class Pace:
    """How fast to send, and how much may be in flight with no receipt."""

    message_bytes: int
    """Channel byte included. The service takes 64 KiB."""
    messages_a_second: int
    burst_messages: int
    window_messages: int
    window_bytes: int
    receive_buffer_bytes: int | None
    """None leaves it to the system, which grows it to suit the distance."""


# Output in the receive buffer is output that Ctrl+C has to wait for.
TYPING = Pace(16 * 1024, 100, 20, 100, 128 * 1024, 128 * 1024)
BULK = Pace(64 * 1024, 230, 10, 60, 4 * 2**20, None)


@dataclass(frozen=True)
class Mark:
    """How much had been sent at some moment."""

    messages: int = 0
    size: int = 0


class Pacer:
    def __init__(self, pace: Pace = TYPING) -> None:
        self._pace = pace
        self._paid_until = float("-inf")
        self._sent = self._asked = self._acknowledged = self._uncounted = Mark()
        self._receipts: deque[tuple[float, Mark]] = deque()

    def delay(self, now: float) -> float:
        """Seconds until the next message may go."""
        burst_seconds = (self._pace.burst_messages - 1) / self._pace.messages_a_second
        due_at, receipts = self._paid_until - burst_seconds, self._receipts
        while receipts and receipts[0][0] <= now:
            self._uncounted = receipts.popleft()[1]
        if receipts and self._sent.messages - self._uncounted.messages >= _MOST_COUNTED:
            due_at = max(due_at, receipts[0][0])
        return max(0.0, due_at - now)

    def note_sent(self, size: int, now: float) -> None:
        self._paid_until = max(self._paid_until, now) + 1 / self._pace.messages_a_second
        self._sent = Mark(self._sent.messages + 1, self._sent.size + size)

    def _window_used_since(self, mark: Mark) -> float:
        return max(
            (self._sent.messages - mark.messages) / self._pace.window_messages,
            (self._sent.size - mark.size) / self._pace.window_bytes,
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

    def acknowledge(self, mark: Mark, now: float) -> None:
        self._acknowledged = mark
        self._receipts.append((now + 1, mark))
