"""Which keys are still on their way, and whether it is safe to draw them."""

import re
from collections.abc import Iterator

from agentcore_tui.terminal import Emulator, Pen
from agentcore_tui.ui.widgets.terminal.prediction.line import UNKNOWN, Line
from agentcore_tui.ui.widgets.terminal.prediction.signs import end_of_prompt, is_safe_to_draw_in

_MOST_KEYS = 64
# A prompt that masks its input would confirm a key that happens to be its mask.
_NO_MASK = re.compile(r"[^\W_xX]")


class Predictor:
    """It only reads the emulator, and is told the time.

    An echo is put down to the earliest key that could have caused it, however old. So the late
    echo of a command never vouches for the password that was typed behind it.
    """

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._keys = ""
        """Those whose echo has not been seen."""
        self._due: list[float] = []
        self._unsure_until = 0.0
        """Until then, output may be due to a key such as Up or Tab, and only look like an echo."""
        self._seen: Line | None = None
        self._is_confirmed = False
        self._pen = Pen()
        self._leftmost = 0

    def guess(self, *, underlined: bool = False) -> Line | None:
        """The cursor's row as it will be, if that is to be drawn."""
        lines = list(self._expected(self._pen._replace(underline=True) if underlined else None))
        return lines[-1] if lines else None

    @property
    def expires_at(self) -> float | None:
        return self._due[0] if self._is_confirmed and self._due else None

    def sent(self, keys: str, due: float, *, watches: bool = True) -> None:
        """`due` is when their echo would be overdue. Unless it `watches`, they are only noted."""
        all_due = self._due + [due] * len(keys)
        unforeseeable = all_due[:-_MOST_KEYS] + [due] * (UNKNOWN in keys)
        self._unsure_until = max([self._unsure_until, *unforeseeable])
        self._keys, self._due = (self._keys + keys)[-_MOST_KEYS:], all_due[-_MOST_KEYS:]
        if watches and len(keys) < _MOST_KEYS:
            self._seen = self._seen or Line.at_cursor(self._emulator)
            self._is_confirmed &= len(self._keys) < _MOST_KEYS
        else:
            self.start_afresh()

    def start_afresh(self) -> None:
        """Take back what is drawn. No key sent so far can lead to more."""
        self._is_confirmed, self._seen = False, None
        if self._keys and not self._keys.endswith(UNKNOWN):
            self._keys, self._due = self._keys + UNKNOWN, [*self._due, 0.0]

    def review(self, now: float) -> None:
        """After output, and at `expires_at`."""
        if not (before := self._seen):
            return
        line = Line.at_cursor(self._emulator)
        if not line.is_like(before):
            self._explain(before, line, now)
        self._seen = line
        if self._due and self._due[0] <= now:
            self._is_confirmed = False
        if not (self._is_confirmed or (self._due and self._due[-1] > now)):
            self._seen = None  # Until the next key, output costs nothing here.

    def _expected(self, pen: Pen | None = None) -> Iterator[Line]:
        """After each key in turn, as far as that can be told."""
        line = self._seen if self._is_confirmed else None
        for key in self._keys:
            if not (line := line and line.after(key, pen or self._pen, self._leftmost)):
                return
            yield line

    def _explain(self, before: Line, line: Line, now: float) -> None:
        for count, expected in enumerate(self._expected(), 1):
            if expected.is_like(line):
                self._drop(count)
                return
        self._is_confirmed = False
        echo = _added(before, line)
        if echo and (start := self._keys.find(echo)) >= 0:
            is_timely = self._unsure_until <= now < self._due[start]
            is_timely &= UNKNOWN not in self._keys[start:]
            self._drop(start + len(echo))
            if is_timely and _NO_MASK.search(echo):
                self._confirm(before, line)

    def _confirm(self, before: Line, line: Line) -> None:
        self._pen, self._leftmost = line.cells[line.x - 1][1], end_of_prompt(before) or before.x
        self._is_confirmed = is_safe_to_draw_in(self._emulator, before, self._pen)

    def _drop(self, count: int) -> None:
        self._keys, self._due = self._keys[count:], self._due[count:]


def _added(before: Line, line: Line) -> str:
    """What was written at the cursor, if that is all that happened there."""
    old, new = before.before_cursor, line.before_cursor
    is_written = before.number == line.number and before.text != line.text and new.startswith(old)
    return new[len(old) :] if is_written else ""
