"""The loop that every byte of output goes through."""

import pyte

from agentcore_tui.terminal.cells.rows import NEWLINE
from agentcore_tui.terminal.cells.widths import MARK, measure
from agentcore_tui.terminal.parser.dispatch import Action, compile_token, direct_color
from agentcore_tui.terminal.parser.tokeniser import CONTINUATION_BYTES, Tokeniser
from agentcore_tui.terminal.screen.charsets import ASCII, DEFAULT_CHARSETS
from agentcore_tui.terminal.screen.screen import Screen

MAX_REMEMBERED_TOKENS = 4096
MAX_REMEMBERED_LENGTH = 96

# The screen is tidied between slices, so this bounds how far its tables can overshoot.
_SLICE = 16384

_END_OF_CHUNK = ""
_NO_CHANGE = (-1, 0, False)


class Parser(pyte.ByteStream):
    """Applies a program's output to a screen.

    It keeps pyte's decoder and tables, and replaces its character-by-character state machine.
    """

    def __init__(self, screen: Screen) -> None:
        super().__init__()
        self.listener = self._screen = screen
        self._tokeniser = Tokeniser()
        self._actions: dict[str, Action] = {}
        self.may_start_mid_character = False

    def feed(self, data: bytes) -> None:  # type: ignore[override]
        if self.may_start_mid_character:
            data = data.lstrip(CONTINUATION_BYTES)
            self.may_start_mid_character = not data
        for start in range(0, len(data), _SLICE):
            text = self.utf8_decoder.decode(data[start : start + _SLICE])
            self._run(self._tokeniser.split(text))
            self._screen.tidy()

    @property
    def unfinished(self) -> bytes:
        """What has been fed, and waits for the rest of its character or sequence."""
        return self._tokeniser.held.encode() + self.utf8_decoder.getstate()[0]

    def carry_on_from(self, other: "Parser") -> None:
        """Take over the unfinished bytes of a parser that will not be used again."""
        self._tokeniser = other._tokeniser
        self.utf8_decoder.setstate(other.utf8_decoder.getstate())

    def resynchronise(self) -> None:
        self.utf8_decoder.reset()
        self._tokeniser = Tokeniser()
        self.may_start_mid_character = True
        self._screen.last_written = ""

    def _run(self, parts: list[str]) -> None:
        """Apply text and tokens. Text is gathered across pens, so a coloured line is one write."""
        screen = self._screen
        write, write_line = screen.write, screen.write_line
        remembered, styles_by_pen = self._actions.get, screen.code_table.pens
        pen = screen.pen
        translating = screen.charsets is not DEFAULT_CHARSETS
        cells = styles = ""
        parts.append(_END_OF_CHUNK)
        alternating = iter(parts)
        for text, token in zip(alternating, alternating, strict=True):
            if text:
                if translating:
                    screen.pen = pen
                    screen.draw(text)
                elif text.isascii() or MARK not in (text := measure(text)):
                    cells += text
                    styles += styles_by_pen[pen] * len(text)
                else:
                    if cells:
                        write(cells, styles)
                        cells = styles = ""
                    screen.pen = pen
                    screen.write_measured(text)
            if token == NEWLINE and cells:
                screen.pen = pen
                write_line(cells, styles)
                screen.last_written = cells = styles = ""
                continue
            action = remembered(token) or self._compile(token)
            if type(action) is tuple:
                keep, add, selects_ascii = action
                pen = pen & keep | add
                if translating and selects_ascii:
                    screen.designate_charset(0, ASCII)
                    translating = screen.charsets is not DEFAULT_CHARSETS
                continue
            screen.pen = pen
            if cells:
                write(cells, styles)
                cells = styles = ""
            action()  # type: ignore[operator]
            screen.last_written = ""
            pen = screen.pen
            translating = screen.charsets is not DEFAULT_CHARSETS
        screen.pen = pen
        if cells:
            write(cells, styles)

    def _compile(self, token: str) -> Action:
        if token == _END_OF_CHUNK:
            return _NO_CHANGE
        is_text = token.startswith(NEWLINE) and token != NEWLINE  # Such lines seldom come again.
        if is_text or len(token) > MAX_REMEMBERED_LENGTH:
            return compile_token(self._screen, token)
        if len(self._actions) >= MAX_REMEMBERED_TOKENS:
            self._actions.clear()
        action = self._actions[token] = direct_color(token) or compile_token(self._screen, token)
        return action
