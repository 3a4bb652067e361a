"""Which keys are still on their way, and whether it is safe to draw them."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from agentcore_tui.terminal import Emulator, Pen
from agentcore_tui.ui.widgets.terminal.prediction.line import UNKNOWN, Line

_MOST_KEYS = 64
# A prompt that masks its input would confirm a key that happens to be its mask.
_NO_MASK = re.compile(r"[^\W_xX]")
# Of a shell, a REPL or a debugger, and not of a question.
_PROMPT = re.compile(r"[>$#%\u276f] |^\(\w+\) |^\.\.\. ")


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
        self._seen: Line | None = None
        self._is_confirmed = False
        self._pen = Pen()
        self._leftmost = 0

    def guess(self, *, underlined: bool = False) -> Line | None:
        """The cursor's row as it will be, if that is to be drawn."""
        lines = [None, *self._expected(self._pen._replace(underline=True) if underlined else None)]
        return lines[-1]

    @property
    def expires_at(self) -> float | None:
        return self._due[0] if self._is_confirmed and self._due else None

    def sent(self, keys: str, due: float, *, watches: bool = True) -> None:
        """`due` is when their echo would be overdue. Unless it `watches`, they are only noted."""
        self._keys = (self._keys + keys)[-_MOST_KEYS:]
        self._due = (self._due + [due] * len(keys))[-_MOST_KEYS:]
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
            is_timely = self._due[start] > now and UNKNOWN not in self._keys[start:]
            self._drop(start + len(echo))
            if is_timely and _NO_MASK.search(echo):
                self._confirm(before, line)

    def _confirm(self, before: Line, line: Line) -> None:
        emulator, pen = self._emulator, line.cells[line.x - 1][1]
        prompts = [
            cell_len(before.text[: it.end()]) for it in _PROMPT.finditer(before.before_cursor)
        ]
        self._pen, self._leftmost = pen, prompts[-1] if prompts else before.x
        first_row = emulator.runs(emulator.paragraph_at(line.number)[0][0])
        # While a command runs, the tty echoes whatever is typed ahead, until it asks for a secret.
        is_editor = (
            emulator.alternate
            or emulator.modes.bracketed_paste
            or _PROMPT.search("".join(text for text, _ in first_row))
        )
        is_invisible = pen.hidden or (
            pen.foreground is not None and pen.foreground == pen.background
        )
        self._is_confirmed = bool(is_editor) and not is_invisible

    def _drop(self, count: int) -> None:
        self._keys, self._due = self._keys[count:], self._due[count:]


def _added(before: Line, line: Line) -> str:
    """What was written at the cursor, if that is all that happened there."""
    old, new = before.before_cursor, line.before_cursor
    is_written = before.number == line.number and before.text != line.text and new.startswith(old)
    return new[len(old) :] if is_written else ""
