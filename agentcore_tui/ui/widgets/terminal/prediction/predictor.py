"""What the keys that are on their way will do, and whether it is safe to draw that."""

import re
from collections.abc import Iterator

from agentcore_tui.terminal import Emulator, Pen
from agentcore_tui.ui.widgets.terminal.prediction.line import Line
from agentcore_tui.ui.widgets.terminal.prediction.signs import end_of_prompt, is_safe_to_draw_in
from agentcore_tui.ui.widgets.terminal.prediction.unechoed import Unechoed

_MOST_KEYS = 64
# A prompt that masks its input would confirm a key that happens to be its mask.
_NO_MASK = re.compile(r"[^\W_xX]")


class Predictor:
    """Predicts how typed keys will be echoed. It only reads the emulator, and is told the time."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._unechoed = Unechoed()
        self._seen: Line | None = None
        self._is_confirmed = False
        self._pen = Pen()
        self._leftmost = 0

    def guess(self, *, underlined: bool = False) -> Line | None:
        """The cursor's row as it will be, if that is to be drawn."""
        lines = list(self._expected(self._pen._replace(underline=True) if underlined else None))
        return lines[-1] if lines else None

    @property
    def is_guessing(self) -> bool:
        return self._is_confirmed and bool(self._unechoed.keys)

    @property
    def expires_at(self) -> float | None:
        """When the oldest key that it holds is to be let go."""
        return self._unechoed.next_due

    def sent(self, keys: str, due: float, *, watches: bool = True) -> None:
        """Note keys whose echo is overdue at `due`. Unless it `watches`, they are only counted."""
        self._unechoed.add(keys, due)
        if watches and len(self._unechoed.keys) < _MOST_KEYS:
            self._seen = self._seen or Line.at_cursor(self._emulator)
        else:
            self.start_afresh()

    def start_afresh(self) -> None:
        """Take back what is drawn. No key sent so far can lead to more."""
        self._is_confirmed, self._seen = False, None
        self._unechoed.let_go_all()

    def review(self, now: float) -> None:
        """Check the predictions against the screen. Call it after output, and at `expires_at`."""
        if not (before := self._seen):
            return
        line = Line.at_cursor(self._emulator)
        if line.is_like(before):
            self._seen = line._replace(typed_right=before.typed_right)
        else:
            self._seen = self._explained(before, line, now)
        if self._unechoed.let_go_overdue(now):
            self._is_confirmed = False
        if not (self._is_confirmed or self._unechoed.keys):
            self._seen = None  # Until the next key, output costs nothing here.

    def _expected(self, pen: Pen | None = None) -> Iterator[Line]:
        """Yield the line after each key in turn, as far as that can be told."""
        line = self._seen if self._is_confirmed else None
        for key in self._unechoed.keys:
            if not (line := line and line.after(key, pen or self._pen, self._leftmost)):
                return
            yield line

    def _explained(self, before: Line, line: Line, now: float) -> Line:
        """Drops the keys that led to `line`, and gives it with what they show of it."""
        for count, expected in enumerate(self._expected(), 1):
            if expected.is_like(line):
                self._unechoed.drop(count)
                return line._replace(typed_right=expected.typed_right)
        self._is_confirmed = False
        echo = _added(before, line)
        if echo and self._unechoed.take_echo(echo, now) and _NO_MASK.search(echo):
            self._confirm(before, line)
            return line.continuing(before)
        return line

    def _confirm(self, before: Line, line: Line) -> None:
        self._pen, self._leftmost = line.cells[line.x - 1][1], end_of_prompt(before) or before.x
        self._is_confirmed = is_safe_to_draw_in(self._emulator, before, self._pen)


def _added(before: Line, line: Line) -> str:
    """What was written at the cursor, if that is all that happened there."""
    old, new = before.before_cursor, line.before_cursor
    added = new[len(old) :] if before.number == line.number and new.startswith(old) else ""
    # The echo of a space changes no text. For any other key, the cursor has only moved.
    return added if before.text != line.text or added.isspace() else ""
