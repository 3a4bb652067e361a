"""Picking one run's output and status out of a shell's, by the marks of `prompts`."""

import re

from agentcore_tui.protocol.prompts import AFTER_COMMAND, MARK, start_mark

_PROMPT = re.compile(rb"\x1b\]133;B;" + MARK.encode() + rb"(?:;(\w+);(\d+))?\x07")
_LONGEST_MARK = 64
_VERBOSE_ECHO = AFTER_COMMAND.encode() + b"\r\n"


class RunReader:
    """Gives the output as the command wrote it, wherever the chunks happen to end."""

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self._tag = tag.encode()
        self._start = start_mark(tag)
        self._end = re.compile(rb"\x1b\]133;D;(\d+);%s\x07" % self._tag)
        self.held = b""
        self.has_started = False
        self.had_gap = False
        self.is_over = False
        self.status: int | None = None
        """None if a gap has swallowed all sign of the run."""
        self.rest = b""
        """What followed the run's end, in the chunk that held it."""

    def note_gap(self) -> None:
        """Note lost output. Either mark may be in it, so the next prompt now ends the run too."""
        self.had_gap = True
        if not self.has_started:
            self.held = b""

    def feed(self, data: bytes) -> bytes:
        data, self.held = self.held + data, b""
        if not self.has_started:
            _, start, after = data.partition(self._start)
            if start:
                data, self.has_started = after, True
            elif not self.had_gap:
                self.held = data[-_LONGEST_MARK:]
                return b""
        if end := self._end.search(data):
            self.is_over, self.status, self.rest = True, int(end[1]), data[end.end() :]
            data = data[: end.start()].removesuffix(_VERBOSE_ECHO)
        elif self.had_gap and (prompt := _PROMPT.search(data)):
            self.is_over, self.rest = True, data[prompt.end() :]
            self.status = int(prompt[2]) if prompt[1] == self._tag else None
            data = data[: data.rfind(b"\r", 0, prompt.start()) + 1].rstrip(b"\r")
        else:
            at = _start_of_unfinished(data)
            data, self.held = data[:at], data[at:]
        return data.replace(b"\r\n", b"\n")  # The terminal driver put a CR before each LF.

    def finish(self) -> bytes:
        held, self.held = self.held, b""
        return held.replace(b"\r\n", b"\n") if self.has_started else b""


def _start_of_unfinished(data: bytes) -> int:
    """Where `data` ends in what may be the start of the run's end, or of a CR LF."""
    at = data.rfind(b"\x1b", -_LONGEST_MARK)
    if at >= 0 and b"\x1b]133;".startswith(data[at : at + 6]) and b"\x07" not in data[at:]:
        return at - len(_VERBOSE_ECHO) * data.endswith(_VERBOSE_ECHO, 0, at)
    at = data.rfind(_VERBOSE_ECHO[:1], -len(_VERBOSE_ECHO))
    if at >= 0 and _VERBOSE_ECHO.startswith(data[at:]):
        return at
    return len(data) - data.endswith(b"\r")
