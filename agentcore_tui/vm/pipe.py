"""An exact stream of bytes each way, over a terminal that loses, repeats and adds. It has no I/O.

Both ends run this. Every frame says how far its sender has sent and received, and how many times
it has asked for a resend and made one. So any frame that arrives makes up for all that were lost.
"""

from __future__ import annotations

import binascii
import struct
import zlib
from typing import Iterator, NamedTuple

SMALLEST_WINDOW = 32 * 1024
QUIT = b"quit"

_HEADER = struct.Struct("!BQQIII")
_CHECK = struct.Struct("!I")
_WANTS_ANSWER, _IS_TRIAL, _TRIAL_PASSED, _IS_BUSY = 1, 2, 4, 8
_RAW, _ENCODED = b"R", b"E"
# What a service that takes a terminal's bytes for text might change.
_TRIAL = bytes(range(256)) + b"\r\n\n\r\0\xc3\x28\xed\xa0\x80\xef\xbb\xbf\x1b[6n\xf0\x9f"
_MOST_TRIALS = 3
_LONGEST_FRAME = 256 * 1024
_MOST_UNSENT = 128 * 1024


class _Header(NamedTuple):
    flags: int
    offset: int
    received: int
    resends_asked: int
    resends_made: int
    window: int


def mark_of(tag: str) -> bytes:
    """Return what parts frames. With Ctrl+U in it, a plain shell erases an encoded frame."""
    return f"\x15#{tag}#".encode()


class Splitter:
    """Cuts what a terminal shows into the pieces between marks."""

    def __init__(self, mark: bytes) -> None:
        self._mark = mark
        self._held = bytearray()

    def feed(self, output: bytes) -> Iterator[bytes]:
        held, mark = self._held, self._mark
        search_from = max(len(held) - len(mark), 0)
        held += output
        while (at := held.find(mark, search_from)) >= 0:
            piece, search_from = bytes(held[:at]), 0
            del held[: at + len(mark)]
            if piece:
                yield piece
        if len(held) > _LONGEST_FRAME:
            del held[: -len(mark)]


class Pipe:
    def __init__(self, tag: str, seed: int) -> None:
        """`seed` tells this run's frames from those of an earlier one, which a replay may hold."""
        self._mark = mark_of(tag)
        self._seed = seed
        self._splitter = Splitter(self._mark)
        self._owes_frame = self._wants_answer = False
        self._may_send = True
        self.frames_heard = 0
        self.was_told_to_quit = False

        self._kept = bytearray()
        self._sent = self._furthest = self._resends_made = 0
        self.delivered = 0
        self.window = SMALLEST_WINDOW
        """How much may be in flight from here."""
        self.window_offered = SMALLEST_WINDOW
        """What the other end would have that be."""

        self._resends_asked = self._acknowledged = 0
        self.received = 0
        self.offer = self._offer_made = SMALLEST_WINDOW
        """How much the other end should have in flight."""
        self.other_is_busy = False

        self._trials_left = _MOST_TRIALS
        self._owes_trial = True
        self._receives_raw = self.sends_raw = False

    # Sending.

    def write(self, data: bytes) -> None:
        self._kept += data

    @property
    def has_room(self) -> bool:
        return self._unsent < min(self.window, _MOST_UNSENT)

    @property
    def is_busy(self) -> bool:
        """Whether the path is what holds this end back."""
        return len(self._kept) >= SMALLEST_WINDOW

    @property
    def has_output(self) -> bool:
        return self._owes_frame or self._sendable > 0 or (self._owes_trial and self._may_send)

    def take(self, most: int) -> bytes:
        """Return the next frame, of at most `most` bytes."""
        if self._owes_trial and self._may_send:
            self._owes_trial, self._trials_left = False, self._trials_left - 1
            return self._frame(_TRIAL, _IS_TRIAL, is_raw=True)
        # A second try is encoded, in case it was the bytes themselves that did not get through.
        is_raw = self.sends_raw and self._sent >= self._furthest and self._sendable > 0
        room = (most - 2 * len(self._mark) - 1) // 4 * (4 if is_raw else 3)
        start = self._sent - self.delivered
        payload = self._kept[start : start + min(self._sendable, room - _HEADER.size - _CHECK.size)]
        if is_raw and (at := payload.find(self._mark)) >= 0:
            del payload[at + 1 :]
        frame = self._frame(payload, 0, is_raw=is_raw)
        self._sent += len(payload)
        self._furthest = max(self._furthest, self._sent)
        return frame

    def poll(self) -> None:
        """Ask for a frame. It and ours show each end what it has missed."""
        self._owes_frame = self._wants_answer = True

    def resume(self) -> None:
        """Start again after a cut. Raw bytes wait for an answer: a plain shell would run them."""
        self._resends_asked += 1
        self._may_send = False
        self.poll()

    @property
    def _unsent(self) -> int:
        return self.delivered + len(self._kept) - self._sent

    @property
    def _sendable(self) -> int:
        room = self.delivered + self.window - self._sent
        return max(min(self._unsent, room), 0) if self._may_send else 0

    def _frame(self, payload: bytes | bytearray, flags: int, *, is_raw: bool) -> bytes:
        flags |= _WANTS_ANSWER * self._wants_answer | _TRIAL_PASSED * self._receives_raw
        flags |= _IS_BUSY * self.is_busy
        counts = self._sent, self.received, self._resends_asked, self._resends_made
        body = _HEADER.pack(flags, *counts, self.offer) + payload
        body += _CHECK.pack(zlib.crc32(body, self._seed))
        if not flags & _IS_TRIAL:  # That one may not get through.
            self._owes_frame = self._wants_answer = False
            self._acknowledged, self._offer_made = self.received, self.offer
        if is_raw:
            return b"".join([self._mark, _RAW, body, self._mark])
        return b"".join([self._mark, _ENCODED, binascii.b2a_base64(body)[:-1], self._mark])

    # Receiving.

    def receive(self, output: bytes) -> bytes:
        """Take what the terminal showed, and return the bytes that come next in the stream."""
        fresh = []
        for piece in self._splitter.feed(output):
            if piece == QUIT:
                self.was_told_to_quit = True
            elif body := self._checked(piece):
                self.frames_heard += 1
                header = _Header(*_HEADER.unpack_from(body))
                self._note(header)
                fresh.append(self._new_part(header, body[_HEADER.size : -_CHECK.size]))
            elif self.frames_heard:
                self.poll()
        return b"".join(fresh)

    def _checked(self, piece: bytes) -> bytes | None:
        try:
            body = piece[1:] if piece.startswith(_RAW) else binascii.a2b_base64(piece[1:])
        except ValueError:
            return None
        check = _CHECK.pack(zlib.crc32(memoryview(body)[: -_CHECK.size], self._seed))
        return body if len(body) >= _HEADER.size + _CHECK.size and body.endswith(check) else None

    def _note(self, header: _Header) -> None:
        if self.delivered < header.received <= self._furthest:
            del self._kept[: header.received - self.delivered]
            self.delivered = header.received
            self._sent = max(self._sent, self.delivered)
        self.sends_raw |= bool(header.flags & _TRIAL_PASSED)
        if header.resends_asked > self._resends_made:
            self._sent, self._resends_made = self.delivered, header.resends_asked
            self._owes_trial = not self.sends_raw and self._trials_left > 0
            self._owes_frame = True
        self._may_send |= header.resends_made == self._resends_asked
        self._owes_frame |= bool(header.flags & _WANTS_ANSWER)
        self.window_offered, self.other_is_busy = header.window, bool(header.flags & _IS_BUSY)

    def _new_part(self, header: _Header, payload: bytes) -> bytes:
        if header.flags & _IS_TRIAL:
            self._receives_raw = self._owes_frame = True
            payload = b""
        if header.offset > self.received:
            if header.resends_made == self._resends_asked:  # Or else the resend is still to come.
                self._resends_asked += 1
                self._owes_frame = True
            return b""
        fresh = payload[self.received - header.offset :]
        self.received += len(fresh)
        self._owes_frame |= self.received - self._acknowledged >= self._offer_made // 4
        return fresh
