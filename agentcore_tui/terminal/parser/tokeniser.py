"""Splitting output into text and control functions, wherever the chunks happen to end."""

import re

from agentcore_tui.terminal.cells.clusters import JOINER
from agentcore_tui.terminal.cells.rows import NEWLINE

ESC = "\x1b"
BEL = "\x07"
STRING_TERMINATOR = "\x1b\\"
CONTINUATION_BYTES = bytes(range(0x80, 0xC0))

MAX_SEQUENCE_LENGTH = 512
MAX_STRING_LENGTH = 1 << 20

# Inside a sequence these controls act without ending it. CAN, SUB and ESC do end it.
_EMBEDDED = r"\x00-\x17\x19\x1c-\x1f\x7f"
EMBEDDED_CONTROL = re.compile(f"[{_EMBEDDED}]")

# terminfo's sgr0 selects ASCII as well as resetting the pen, so the two come as one token.
_STYLE = r"(?:\[[0-9;:]{0,60}+m|\(B)"
STYLES = re.compile(rf"(?:\x1b{_STYLE})+")

# Before Python 3.11.5, a possessive repeat of a group, as in `(?:ab)*+`, can match half a repeat.
_TOKEN = re.compile(
    rf"""(
    [\x00-\x1f\x7f]
    (?:
        (?<=\x1b)
        (?:
            {_STYLE} (?:\x1b{_STYLE}){{0,7}}
          | [{_EMBEDDED}]*+
            (?:
                \[ [ -?{_EMBEDDED}]*+ [@-~]?
              | \] [^\x07\x18\x1a\x1b]*+ (?:\x07|\x1b\\|\x1b\Z)?
              | [PX^_] [^\x18\x1a\x1b]*+ (?:\x1b\\|\x1b\Z)?
              | [ -/{_EMBEDDED}]*+ [0-~]?
            )
        )
      | (?<=\r) \n (?:[^\x00-\x1f\x7f]*+\r\n)*
      |
    ))""",
    re.VERBOSE,
)
_UNFINISHED = re.compile(
    rf"""\x1b [{_EMBEDDED}]*+
    (?:
        (?P<sequence> \[ ) [ -?{_EMBEDDED}]*+
      | (?P<command> \] ) [^\x07\x1b]*+ \x1b?
      | (?P<string> [PX^_] ) [^\x1b]*+ \x1b?
      | (?P<escape> [ -/]? ) [ -/{_EMBEDDED}]*+
    )""",
    re.VERBOSE,
)
_MAY_END_A_STRING = re.compile(r"[\x07\x18\x1a\x1b]")
_C1_CONTROL = re.compile(r"[\x80-\x9f]")
_NO_CONTROLS = bytes(range(0x20, 0x7F)) + bytes(range(0x80, 0x100))


class Tokeniser:
    """Splits output into text and tokens.

    A token is a control function, a run of pen changes, or a run of whole plain lines.
    """

    def __init__(self) -> None:
        self.held = ""
        self._in_string = False

    def split(self, text: str) -> list[str]:
        """Text and tokens by turns, with text (which may be empty) first and last."""
        if not text.isascii():
            text = _C1_CONTROL.sub(lambda control: ESC + chr(ord(control[0]) - 0x40), text)
        if self._in_string and not _MAY_END_A_STRING.search(text):
            if len(self.held) <= MAX_STRING_LENGTH:
                self.held += text
            return [""]
        text = self.held + text
        parts = _split_plain_lines(text) or _TOKEN.split(text)
        self.held, self._in_string = "", False
        if parts[-1].endswith(JOINER):
            # What a joiner does depends on the character after it.
            parts[-1], self.held = parts[-1][:-1], JOINER
        elif len(parts) > 1 and not parts[-1] and (unfinished := _UNFINISHED.fullmatch(parts[-2])):
            self._hold(unfinished)
            del parts[-2:]
        return parts

    def _hold(self, unfinished: re.Match[str]) -> None:
        token, kind = unfinished[0], unfinished.lastgroup or "escape"
        is_string = kind in ("command", "string")
        limit = MAX_STRING_LENGTH if is_string else MAX_SEQUENCE_LENGTH
        awaits_backslash = is_string and token.endswith(ESC)
        if len(token) > limit:
            # Still too long to be obeyed, and still in the same state, but no longer growing.
            token = ESC + unfinished[kind] + "\0" * limit + (ESC if awaits_backslash else "")
        self.held = token
        self._in_string = is_string and not awaits_backslash


def _split_plain_lines(text: str) -> list[str] | None:
    """Split as `_TOKEN` would, but sooner, if the only controls in `text` are ends of lines."""
    if ESC in text:
        return None
    controls = text.encode(errors="replace").translate(None, _NO_CONTROLS)
    if not controls or len(controls) != len(NEWLINE) * text.count(NEWLINE):
        return None
    start, end = text.index(NEWLINE), text.rindex(NEWLINE) + len(NEWLINE)
    return [text[:start], text[start:end], text[end:]]
