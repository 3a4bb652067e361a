"""Input that waits to be sent, and an account of what never arrived."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from agentcore_tui.protocol.pacing import TYPING, Pace

PASTE_START = b"\x1b[200~"
PASTE_END = b"\x1b[201~"

# A program can send queries faster than their answers may leave.
_MOST_WAITING_REPORTS = 4096
# Small, so that a long run of them fills each message.
_REPORT_PIECE_BYTES = 4000


@dataclass
class PasteProgress:
    total: int
    delivered: int = 0


@dataclass(frozen=True)
class Undelivered:
    keys: bool = False
    """Typed, and never sent."""
    keys_in_flight: bool = False
    """Sent, with no sign that they arrived."""
    paste: PasteProgress | None = None
    own_in_flight: bool = False
    """Input of our own was sent, with no sign that it arrived."""

    def __bool__(self) -> bool:
        return self.keys or self.keys_in_flight or self.own_in_flight or self.paste is not None


class _Piece(NamedTuple):
    data: bytes
    typed: bool = False
    paste: PasteProgress | None = None
    brackets: bool | None = None
    """True for the start of a bracketed paste and False for its end."""
    is_own: bool = False


class Source(Protocol):
    """Makes each message only when it can go, so that none grows stale in a queue."""

    @property
    def has_output(self) -> bool: ...

    def take(self, most: int) -> bytes: ...


class Outbox:
    def __init__(self, pace: Pace = TYPING) -> None:
        self.pace = pace
        self._room = pace.message_bytes - 1
        self._waiting: deque[_Piece] = deque()
        self._pasted_in_flight: deque[tuple[int, _Piece]] = deque()
        self._pastes: deque[PasteProgress] = deque()
        self._brackets_close_at: float = 0
        """Where in the input the last bracketed paste ends; infinite until its end is sent."""
        self._keys_end_at = self._own_ends_at = self.acknowledged_bytes = self.sent_bytes = 0
        self._ahead: deque[_Piece] = deque()
        self.holds_keys = False
        """While it does, only reports and what `add_ahead` is given go out."""
        self.source: Source | None = None
        """What it sends when nothing waits."""

    def __bool__(self) -> bool:
        return bool(self._next or (self.source and self.source.has_output))

    @property
    def _next(self) -> deque[_Piece]:
        return self._ahead if self._ahead or self.holds_keys else self._waiting

    @property
    def paste(self) -> PasteProgress | None:
        """The paste under way."""
        return self._pastes[0] if self._pastes else None

    @property
    def has_keys_waiting(self) -> bool:
        return any(piece.typed for piece in self._waiting)

    @property
    def paste_may_be_open(self) -> bool:
        """Whether the program may have had the start of a bracketed paste and not its end."""
        return self._brackets_close_at > self.acknowledged_bytes

    @property
    def must_close_paste(self) -> bool:
        return bool(self._waiting) and self._waiting[0].brackets is False

    def add_keys(self, data: bytes) -> None:
        self._waiting.extend(_Piece(part, typed=True) for part in _split(data, self._room))

    def add_report(self, data: bytes) -> None:
        """Queue what the terminal says by itself: answers, and mouse and focus reports."""
        queue = self._ahead if self.holds_keys else self._waiting
        if len(queue) < _MOST_WAITING_REPORTS:
            queue.extend(map(_Piece, _split(data, _REPORT_PIECE_BYTES)))

    def add_ahead(self, data: bytes) -> None:
        """Queue input of our own, before the user's."""
        self._ahead.extend(_Piece(part, is_own=True) for part in _split(data, _REPORT_PIECE_BYTES))

    def add_paste(self, data: bytes, *, bracketed: bool) -> None:
        if not data:
            return
        progress = PasteProgress(len(data))
        self._pastes.append(progress)
        pieces = [_Piece(part, paste=progress) for part in _split(data, self._room)]
        if bracketed:
            pieces = [
                _Piece(PASTE_START, brackets=True),
                *pieces,
                _Piece(PASTE_END, brackets=False),
            ]
        self._waiting.extend(pieces)

    def take(self) -> bytes:
        """Take as much as fits in one message."""
        if self.source and not self._next:
            return self.source.take(self._room)
        payload = bytearray()
        while (queue := self._next) and len(payload) + len(queue[0].data) <= self._room:
            piece = queue.popleft()
            payload += piece.data
            self.sent_bytes += len(piece.data)
            if piece.typed:
                self._keys_end_at = self.sent_bytes
            if piece.is_own:
                self._own_ends_at = self.sent_bytes
            if piece.paste:
                self._pasted_in_flight.append((self.sent_bytes, piece))
            if piece.brackets is not None:
                self._brackets_close_at = math.inf if piece.brackets else self.sent_bytes
        return bytes(payload)

    @property
    def awaits_receipt(self) -> bool:
        """Whether anything but reports has been sent, and is not yet known to have arrived."""
        end_of_paste_is_out = self.acknowledged_bytes < self._brackets_close_at < math.inf
        typing_is_out = max(self._keys_end_at, self._own_ends_at) > self.acknowledged_bytes
        return bool(self._pasted_in_flight) or typing_is_out or end_of_paste_is_out

    def acknowledge(self, sent_bytes: int) -> None:
        """The service has everything up to the moment when `sent_bytes` had this value."""
        self.acknowledged_bytes = max(self.acknowledged_bytes, sent_bytes)
        while self._pasted_in_flight and self._pasted_in_flight[0][0] <= sent_bytes:
            progress = self._pastes[0]
            progress.delivered += len(self._pasted_in_flight.popleft()[1].data)
            if progress.delivered == progress.total:
                self._pastes.popleft()

    def discard(self) -> Undelivered:
        """Drop everything, but close a paste left open, or the program would wait for ever."""
        undelivered = Undelivered(
            keys=self.has_keys_waiting,
            keys_in_flight=self._keys_end_at > self.acknowledged_bytes,
            paste=self.paste,
            own_in_flight=self._own_ends_at > self.acknowledged_bytes,
        )
        self._waiting.clear()
        self._ahead.clear()
        self._pasted_in_flight.clear()
        self._pastes.clear()
        self._keys_end_at = self._own_ends_at = 0
        if self.paste_may_be_open:
            self.close_open_paste()
        return undelivered

    def close_open_paste(self) -> None:
        """Before anything else, end a bracketed paste that the program may still be reading."""
        self._brackets_close_at = math.inf
        self._waiting.appendleft(_Piece(PASTE_END, brackets=False))

    def forget_open_paste(self) -> None:
        """The program that was reading the paste is gone."""
        if self.must_close_paste:
            self._waiting.popleft()
        self._brackets_close_at = 0


def _split(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]
