"""The channel's frames. vm/channel.sh is the other end; docs/protocol.md has a table."""

import base64
import hashlib
import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

LARGEST_PAYLOAD = 244 * 1024
"""Once encoded. With its header it fills four messages."""

# Ctrl+U erases a line. So if a plain shell has taken the helper's place, it runs none of this.
_BREAK = b"\x15"
_FILLER = b"#" * 1023 + _BREAK
_LONGEST_LINE = 512 * 1024
_REPORT = re.compile(rb"([a-z]+)((?: \w{1,20}){0,8}) ;")
_FRAME = re.compile(rb"([oex]) (\d{1,20}) ")
_CHECK_BYTES = 32 + len("  -")


class Stream(Enum):
    OUTPUT = b"o"
    ERRORS = b"e"
    STATUS = b"x"


class Frame(NamedTuple):
    """What the program wrote."""

    stream: Stream
    offset: int
    end: int
    data: bytes


class ControlLine(NamedTuple):
    verb: str
    words: list[str]


DAMAGED = ControlLine("lost", [])


def span(payload: bytes) -> int:
    """How far the frame moves the offset: its encoded bytes, and one so that empty ones count."""
    return len(payload) + 1


def order(tag: str, verb: str, first: int = 0, second: int = 0, check: str = "0") -> bytes:
    return _BREAK + f"#{tag} {verb} {first} {second} {check};".encode() + _BREAK


def data(tag: str, offset: int, payload: bytes) -> bytes:
    """An empty payload ends the program's input."""
    return order(tag, "data", offset, len(payload), checksum(payload).decode()) + payload


def filler(payload_bytes: int) -> bytes:
    """The other end may be waiting for the rest of a payload. This ends it, with a bad check."""
    return _FILLER * -(-payload_bytes // len(_FILLER))


def farewell(tag: str) -> bytes:
    """Ends a helper in whatever state a crash has left it."""
    return filler(LARGEST_PAYLOAD) + order(tag, "quit")


def checksum(payload: bytes) -> bytes:
    return hashlib.md5(payload, usedforsecurity=False).hexdigest().encode()


class LineReader:
    """Picks the helper's lines out of all that its terminal shows."""

    def __init__(self, tag: str) -> None:
        self._start = f"#{tag} ".encode()
        self._held = bytearray()

    def forget_partial_line(self) -> None:
        self._held.clear()

    def feed(self, output: bytes) -> Iterator[Frame | ControlLine]:
        *ended, rest = output.split(b"\n")
        for end in ended:
            line, self._held = bytes(self._held + end), bytearray()
            if line.startswith(self._start):
                yield _parse(line[len(self._start) :].removesuffix(b"\r"))
        if len(self._held) < _LONGEST_LINE:
            self._held += rest


def _parse(line: bytes) -> Frame | ControlLine:
    if head := _FRAME.match(line):
        payload, check = line[head.end() : -_CHECK_BYTES], line[-_CHECK_BYTES:]
        if check.startswith(checksum(payload)):
            offset = int(head[2])
            try:
                content = base64.b64decode(payload)
            except ValueError:
                return DAMAGED
            return Frame(Stream(head[1]), offset, offset + span(payload), content)
    elif report := _REPORT.fullmatch(line):
        return ControlLine(report[1].decode(), report[2].decode().split())
    return DAMAGED
