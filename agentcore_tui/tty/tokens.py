"""Splitting the terminal's input into keys, pastes and reports. No I/O."""

import re
from dataclasses import dataclass, replace

from agentcore_tui.protocol.outbox import PASTE_END, PASTE_START
from agentcore_tui.tty.grammar import CUT_CHARACTER, STARTED_REPORT, TOKEN, UNFINISHED
from agentcore_tui.tty.paste import LARGEST_PASTE_BYTES, PasteBuffer

_ESCAPE_SECONDS = 0.04
_ALT_KEY_SECONDS = 0.2
_SEQUENCE_SECONDS = 0.5
_REPORT_SECONDS = 2.0
_QUIET_AFTER_PASTE_SECONDS = 0.05
_OPEN_PASTE_SECONDS = 5.0
_LONGEST_REPORT = 2**20
_NO_BUTTON = 3


@dataclass(frozen=True)
class Keys:
    """One control key, Alt key or escape sequence, or a run of ordinary text."""

    raw: bytes


@dataclass(frozen=True)
class Paste:
    data: bytes
    behind: bytes = b""
    """Keys too close behind it to be told from it. They follow it, and are never commands."""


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


class Tokenizer:
    def __init__(self) -> None:
        self._unfinished = b""
        self._given_up = b""
        """The start of a sequence that was passed on as it stood. Its rest may yet come."""
        self._paste: PasteBuffer | None = None
        self._button = 0

    @property
    def patience(self) -> float | None:
        """Seconds to wait for the rest of what has begun, before calling `give_up`."""
        if self._paste:
            behind = self._paste.behind
            if behind is None:
                return _OPEN_PASTE_SECONDS
            may_end_again = behind.endswith(tuple(PASTE_END[:size] for size in range(1, 6)))
            return _SEQUENCE_SECONDS if may_end_again else _QUIET_AFTER_PASTE_SECONDS
        if not self._unfinished:
            return _REPORT_SECONDS if self._given_up else None
        if not self._unfinished.strip(b"\x1b"):
            return _ESCAPE_SECONDS
        if STARTED_REPORT.match(self._unfinished):
            return _REPORT_SECONDS
        return _ALT_KEY_SECONDS if len(self._unfinished) <= 2 else _SEQUENCE_SECONDS

    def feed(self, data: bytes) -> list[Token]:
        if self._paste:
            self._paste.add(data)
            return []
        tokens, data = self._take_late_rest(self._unfinished + data)
        start, end = data.find(PASTE_START), data.find(PASTE_END)
        if end >= 0 and not 0 <= start < end:
            start = 0  # An end with no start: this is the rest of a paste that had stalled.
        if start >= 0:
            self._unfinished, self._paste = b"", PasteBuffer()
            self._paste.add(data[start:].removeprefix(PASTE_START))
            return tokens + self._split_all(data[:start])
        at = 0
        while at < len(data):
            if len(data) - at < _LONGEST_REPORT and UNFINISHED.match(data, at):
                break
            match = TOKEN.match(data, at)
            assert match
            if match["text"] and (cut := CUT_CHARACTER.search(data, len(data) - 3, len(data))):
                match = TOKEN.match(data, at, cut.start()) or match
            tokens.append(self._token(match))
            at = match.end()
        self._unfinished = data[at:]
        return tokens

    def give_up(self) -> list[Token]:
        """Return the tokens of an unfinished sequence, once its rest is no longer expected."""
        paste, self._paste = self._paste, None
        data, self._unfinished, self._given_up = self._unfinished, b"", b""
        if paste:
            return self._finish(paste)
        tokens = self._split_all(data)
        if not (tokens and isinstance(tokens[0], Mouse)):
            self._given_up = data
            if STARTED_REPORT.match(data):
                return [Report(data)]
        return tokens

    def _take_late_rest(self, data: bytes) -> tuple[list[Token], bytes]:
        """Split off the start of `data` if it finishes a report that was given up on.

        Otherwise it would be taken for typing.
        """
        start, self._given_up = self._given_up, b""
        if start and (start + data).startswith((PASTE_START, PASTE_END)):
            return [], start + data
        match = TOKEN.match(start + data) if start else None
        if match and match.end() > len(start):
            token, size = self._token(match), match.end() - len(start)
            if not isinstance(token, Keys):
                return [replace(token, raw=data[:size])], data[size:]
        return [], data

    def _finish(self, paste: PasteBuffer) -> list[Token]:
        text, size = paste.finish()
        if size > LARGEST_PASTE_BYTES:
            return [OversizedPaste(size)]
        behind = self._split_all(paste.behind or b"")
        keys = b"".join(token.raw for token in behind if isinstance(token, Keys))
        # A click would be a command.
        return [Paste(text, keys), *(t for t in behind if isinstance(t, Focus | Report))]

    def _split_all(self, data: bytes) -> list[Token]:
        return [self._token(match) for match in TOKEN.finditer(data)]

    def _token(self, match: re.Match[bytes]) -> Keys | Mouse | Focus | Report:
        raw = match[0]
        if match["mouse"]:
            return self._mouse(match)
        if match["focus"]:
            return Focus(raw, gained=raw.endswith(b"I"))
        return Report(raw) if match["report"] else Keys(raw)

    def _mouse(self, match: re.Match[bytes]) -> Mouse:
        if match["code"]:
            code, x, y = map(int, match.group("code", "x", "y"))
            code -= 0 if match["sgr"] else 32
        else:
            values = match.group("code_byte", "x_byte", "y_byte")
            code, x, y = (ord(value.decode() if value[1:] else value) - 32 for value in values)
        code, released = max(code, 0), match["end"] == b"m"
        if not match["sgr"] and code < 32:
            # Only SGR says which button was let go.
            released = code & 3 == _NO_BUTTON
            self._button = self._button if released else code & 3
            code = code & ~3 | self._button
        return Mouse(match[0], code, max(x - 1, 0), max(y - 1, 0), released)
