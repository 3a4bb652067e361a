"""Our end of the channel.

Each side keeps what it has sent until the other has it. After any doubt we poll. The answer comes
in order with everything else, so it shows exactly what each side has missed.
"""

import base64
from collections import deque
from typing import NamedTuple

from agentcore_tui.protocol.channel import window, wire
from agentcore_tui.protocol.channel.window import Window
from agentcore_tui.protocol.channel.wire import ControlLine, Frame

# Each costs the VM a few processes, so beyond a few, small writes wait and go together.
_MOST_FRAMES, _MOST_SMALL_FRAMES = 32, 8
_FRAMES_A_WINDOW = 4


class _Sent(NamedTuple):
    offset: int
    payload: bytes


class _Poll(NamedTuple):
    number: int
    sent: int


class ChannelEnd:
    def __init__(self, tag: str) -> None:
        self._tag = tag
        self._lines = wire.LineReader(tag)
        self._orders = bytearray()
        self._polls = 0
        self._poll: _Poll | None = None
        self._may_send = False
        self.is_running = False
        self.lines_heard = 0
        self.lacks: list[str] = []
        """What the VM has not got, and the helper needs."""

        self.send_window = Window()
        self._unframed = bytearray()
        self._owes_end = False
        self._in_flight: deque[_Sent] = deque()
        self._sent = self.delivered = 0

        self.receive_window = Window()
        self._unread: deque[Frame] = deque()
        self._received = self.consumed = 0
        self._acknowledged = 0, 0

    # The program's side.

    def write(self, data: bytes) -> None:
        self._unframed += data

    def write_end(self) -> None:
        self._owes_end = True

    @property
    def has_room(self) -> bool:
        return len(self._unframed) < self._frame_bytes

    def read(self) -> Frame | None:
        frame = self._unread.popleft() if self._unread else None
        if frame:
            self.consumed = frame.end
        return frame

    # The terminal's side.

    def receive(self, output: bytes) -> None:
        for line in self._lines.feed(output):
            self.lines_heard += 1
            if isinstance(line, ControlLine):
                self._take_report(line)
            elif line.offset == self._received and line.offset < self.consumed + window.LARGEST:
                self._unread.append(line)
                self._received = line.end
            elif line.offset > self._received:
                self.poll()

    def to_send(self) -> bytes:
        while self._may_send and (payload := self._next_payload()) is not None:
            self._in_flight.append(_Sent(self._sent, payload))
            self._orders += wire.data(self._tag, self._sent, payload)
            self._sent += wire.span(payload)
        acknowledged = self._received, self.consumed + self.receive_window.size
        if self._may_send and acknowledged != self._acknowledged:
            self._acknowledged = acknowledged
            self._orders += wire.order(self._tag, "got", *acknowledged)
        orders, self._orders = bytes(self._orders), bytearray()
        return orders

    @property
    def awaits_answer(self) -> bool:
        return self._poll is not None

    def poll(self) -> None:
        if not self._poll:
            self._polls += 1
            self._poll = _Poll(self._polls, self._sent)
            self._orders += wire.order(self._tag, "poll", self._polls)

    def resume(self) -> None:
        """Start again after a cut, which may have shortened what was on its way either way."""
        self._lines.forget_partial_line()
        self._orders += self._filler
        self._poll, self._may_send, self._acknowledged = None, False, (0, 0)
        self.poll()

    def farewell(self) -> bytes:
        return (b"" if self._may_send else self._filler) + wire.order(self._tag, "quit")

    # Inside.

    @property
    def _filler(self) -> bytes:
        return wire.filler(max((len(sent.payload) for sent in self._in_flight), default=0))

    @property
    def _frame_bytes(self) -> int:
        return min(self.send_window.size // _FRAMES_A_WINDOW, wire.LARGEST_PAYLOAD) // 4 * 3

    def _next_payload(self) -> bytes | None:
        size, is_small = self._frame_bytes, self.has_room
        is_full = self._sent - self.delivered >= self.send_window.size
        if is_full or len(self._in_flight) >= (_MOST_SMALL_FRAMES if is_small else _MOST_FRAMES):
            return None
        if not self._unframed:
            owes_end, self._owes_end = self._owes_end, False
            return b"" if owes_end else None
        payload = base64.b64encode(self._unframed[:size])
        del self._unframed[:size]
        return payload

    def _take_report(self, report: ControlLine) -> None:
        numbers = [int(word) for word in report.words if word.isdigit()]
        match report.verb, numbers:
            case "ready", [] if not self.is_running:
                self.is_running = self._may_send = True
                self._poll = None
            case "lacks", _:
                self.lacks = report.words
            case "took", [offset]:
                self._note_delivered(offset)
            case "lost", []:
                self.poll()
            case "state", [number, expected, delivered, sent]:
                if self._poll and self._poll.number == number:
                    self._note_delivered(delivered)
                    self._make_up(self._poll, expected, sent)

    def _note_delivered(self, offset: int) -> None:
        if offset == self._sent or any(sent.offset == offset for sent in self._in_flight):
            self.delivered = offset
            while self._in_flight and self._in_flight[0].offset < offset:
                self._in_flight.popleft()

    def _make_up(self, poll: _Poll, expected: int, sent_to_us: int) -> None:
        self._poll, self.is_running, self._may_send = None, True, True
        if expected < poll.sent:
            for offset, payload in self._in_flight:
                if offset >= expected:
                    self._orders += wire.data(self._tag, offset, payload)
        if self._received < sent_to_us:
            self._orders += wire.order(self._tag, "again", self._received)
