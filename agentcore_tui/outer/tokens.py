"""Splitting the terminal's input into keys, pastes and reports, changing no byte. No I/O."""

import re
from dataclasses import dataclass

from agentcore_tui.protocol.outbox import PASTE_END, PASTE_START

LARGEST_PASTE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Keys:
    """One control key or escape sequence, or a run of ordinary text."""

    raw: bytes


@dataclass(frozen=True)
class Paste:
    data: bytes


@dataclass(frozen=True)
class OversizedPaste:
    size: int


@dataclass(frozen=True)
class Mouse:
    raw: bytes
    code: int
    """The button, with the bits for modifiers, motion and the wheel."""
    x: int
    y: int
    released: bool

    @property
    def wheel(self) -> int:
        """-1 for up, 1 for down, and 0 for anything else."""
        return {64: -1, 65: 1}.get(self.code & 0b11100011, 0)

    @property
    def is_motion(self) -> bool:
        return bool(self.code & 32)

    @property
    def button(self) -> int | None:
        """0 for left, 1 for middle and 2 for right."""
        return self.code & 3 if self.code < 64 and self.code & 3 != 3 else None

    @property
    def is_press(self) -> bool:
        return self.button is not None and not self.released and not self.is_motion


@dataclass(frozen=True)
class Focus:
    raw: bytes
    gained: bool


@dataclass(frozen=True)
class Report:
    """The terminal's answer to a query."""

    raw: bytes


Token = Keys | Paste | OversizedPaste | Mouse | Focus | Report

_TOKEN = re.compile(
    rb"(?P<mouse>\x1b\[<(?P<code>\d{1,4});(?P<x>-?\d{1,5});(?P<y>-?\d{1,5})(?P<end>[Mm]))"
    rb"|(?P<focus>\x1b\[[IO])"
    rb"|(?P<report>\x1b\[\?[\d;]*(?:c|u|\$y)|\x1b\]1[01];rgba?:[\da-fA-F/]+(?:\x07|\x1b\\))"
    rb"|\x1b\[[0-?]{0,256}[ -/]{0,2}[@-~]"
    rb"|\x1bO[ -~]"
    rb"|[^\x00-\x1f\x7f]+"
    rb"|.",
    re.DOTALL,
)
_UNFINISHED = re.compile(
    rb"\x1b(?:\[[0-?]{0,256}[ -/]{0,2}|O|\](?:1(?:[01](?:;[\w:/]{0,40}\x1b?)?)?)?)?\Z"
)


class Tokenizer:
    def __init__(self) -> None:
        self._unfinished = b""
        self._paste: bytearray | None = None
        self._paste_overflow = 0

    @property
    def patience(self) -> float | None:
        """Seconds to wait for the rest of what has begun, before calling `give_up`."""
        if self._paste is not None:
            return 5.0
        if not self._unfinished:
            return None
        # Up to two bytes may be all there is: Esc, or Alt with a key.
        return 0.008 if len(self._unfinished) <= 2 else 0.5

    def feed(self, data: bytes) -> list[Token]:
        tokens: list[Token] = []
        data, self._unfinished = self._unfinished + data, b""
        at = 0
        while at < len(data):
            if self._paste is not None:
                data, at = self._continue_paste(data[at:], tokens), 0
            elif data.startswith(PASTE_START, at):
                self._paste, at = bytearray(), at + len(PASTE_START)
            elif _UNFINISHED.match(data, at):
                self._unfinished = data[at:]
                break
            else:
                match = _TOKEN.match(data, at)
                assert match
                tokens.append(_token(match))
                at = match.end()
        return tokens

    def give_up(self) -> list[Token]:
        data, self._unfinished = self._unfinished, b""
        if self._paste is not None:
            return [self._finish_paste()]
        return [_token(match) for match in _TOKEN.finditer(data)]

    def _continue_paste(self, data: bytes, tokens: list[Token]) -> bytes:
        assert self._paste is not None
        search_from = max(len(self._paste) - len(PASTE_END), 0)
        self._paste += data
        end = self._paste.find(PASTE_END, search_from)
        if end < 0:
            if len(self._paste) > LARGEST_PASTE_BYTES + len(PASTE_END):
                self._paste_overflow += len(self._paste) - len(PASTE_END)
                del self._paste[: -len(PASTE_END)]
            return b""
        rest = bytes(self._paste[end + len(PASTE_END) :])
        del self._paste[end:]
        tokens.append(self._finish_paste())
        return rest

    def _finish_paste(self) -> Paste | OversizedPaste:
        data, self._paste = bytes(self._paste or b""), None
        size, self._paste_overflow = len(data) + self._paste_overflow, 0
        return OversizedPaste(size) if size > LARGEST_PASTE_BYTES else Paste(data)


def _token(match: re.Match[bytes]) -> Token:
    raw = match[0]
    if match["mouse"]:
        x, y = (max(int(match[axis]) - 1, 0) for axis in "xy")
        return Mouse(raw, int(match["code"]), x, y, released=match["end"] == b"m")
    if match["focus"]:
        return Focus(raw, gained=raw.endswith(b"I"))
    return Report(raw) if match["report"] else Keys(raw)
