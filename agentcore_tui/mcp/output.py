"""Plain text of any length, handed out in pieces that fit a reply."""

import codecs
import io
import itertools
from collections import deque

from agentcore_tui.errors import NotFoundError, UserError
from agentcore_tui.text import counted, fit_for_clipboard

KEPT_CHARACTERS = 4_000_000
KEPT_OUTPUTS = 20


class Output:
    """Text that grows, of which the end is kept. Offsets count from its very start."""

    def __init__(self) -> None:
        self.start = 0
        self.end = 0
        self._pieces = deque[str]()
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._decoder = io.IncrementalNewlineDecoder(utf8, translate=True)

    def add(self, data: bytes, *, is_last: bool = False) -> None:
        if text := fit_for_clipboard(self._decoder.decode(data, is_last)):
            self._pieces.append(text)
            self.end += len(text)
            while self.end - self.start - len(self._pieces[0]) >= KEPT_CHARACTERS:
                self.start += len(self._pieces.popleft())

    def since(self, offset: int) -> str:
        """Return all that is kept from an offset on."""
        pieces, at = [], self.end
        for piece in reversed(self._pieces):
            if at <= offset:
                break
            at -= len(piece)
            pieces.append(piece[max(0, offset - at) :])
        return "".join(reversed(pieces))


class Outputs:
    """Cuts text to `size` characters, and keeps the latest that were cut so they can be read."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._numbers = itertools.count(1)
        self._kept: dict[Output, int] = {}

    def fit(self, text: str) -> str:
        output = Output()
        output.add(text.encode(errors="replace"), is_last=True)
        return self.excerpt(output, 0)

    def excerpt(self, output: Output, offset: int) -> str:
        """Return the text from an offset on. If it is too long, the middle is left out."""
        dropped, text = _dropped(output, offset), output.since(offset)
        if len(text) <= self._size:
            return dropped + text
        # The end gets more, since that is where a command says how it went.
        head = _whole_lines_from_start(text[: self._size // 4])
        tail = _whole_lines_to_end(text[len(head) - self._size :])
        cut = counted(len(text) - len(head) - len(tail), "character")
        call = self.call_to_read(output, output.end - len(text) + len(head))
        return dropped + _with_note(head, f"{cut} cut here. To read them: {call}") + tail

    def read(self, number: int, offset: int) -> str:
        """Return the next piece of an output that was cut."""
        output = next((each for each, its in self._kept.items() if its == number), None)
        if output is None:
            raise NotFoundError(
                f"There is no output {number}. Only the last {KEPT_OUTPUTS} that were cut are "
                "kept. Try capture with scrollback."
            )
        if offset > output.end:
            raise UserError(f"Output {number} ends at offset {output.end}. Give a lower one.")
        dropped, text = _dropped(output, offset), output.since(offset)
        if len(text) <= self._size:
            return dropped + text
        piece = _whole_lines_from_start(text[: self._size])
        left = len(text) - len(piece)
        call = self.call_to_read(output, output.end - left)
        return dropped + _with_note(piece, f"{counted(left, 'more character')}: {call}")

    def call_to_read(self, output: Output, offset: int) -> str:
        """Keep an output as the latest, and return the call that reads it from an offset."""
        number = self._kept[output] = self._kept.pop(output, 0) or next(self._numbers)
        if len(self._kept) > KEPT_OUTPUTS:
            del self._kept[next(iter(self._kept))]
        return f"read_output(output={number}, offset={offset})"


def _dropped(output: Output, offset: int) -> str:
    if offset >= output.start:
        return ""
    lost = counted(output.start - offset, "character")
    return f"[{lost} before this are no longer kept. Send so much output to a file.]\n"


def _with_note(text: str, note: str) -> str:
    return text.removesuffix("\n") + f"\n[{note}]\n"


def _whole_lines_from_start(text: str) -> str:
    """Drop a broken last line, unless that is most of the text."""
    end = text.rfind("\n", len(text) // 2) + 1
    return text[:end] or text


def _whole_lines_to_end(text: str) -> str:
    """Drop a broken first line, unless that is most of the text."""
    return text[text.find("\n", 0, len(text) // 2) + 1 :]
