"""The text of a screen, as the rules see it."""

import re
from typing import NamedTuple

from agentcore_tui.terminal import Emulator

_MOST_LINES = 40
_LONGEST_LINE = 400
_SIDES = " \u00a0│┃║▌▎"
_RULE = re.compile(r"[\u2500-\u259f ]*")


class ScreenText(NamedTuple):
    line: str
    """The line that the cursor ends. It has a newline if the cursor is at the start of the next."""
    screen: str


def screen_text(emulator: Emulator, entered_on: int | None = None) -> ScreenText:
    """`entered_on` is the number of the line on which Enter was last pressed."""
    lines = (line[-_LONGEST_LINE:] for line in last_lines(emulator, _MOST_LINES))
    return ScreenText(_waiting_line(emulator, entered_on)[-_LONGEST_LINE:], "\n".join(lines))


def last_lines(emulator: Emulator, count: int) -> list[str]:
    """Return the last lines that say something, unwrapped, and without boxes or indents."""
    top = emulator.top_line
    text = emulator.text_between((top, 0), (top + emulator.rows - 1, emulator.columns))
    lines = (line.strip(_SIDES) for line in text.split("\n"))
    return [line for line in lines if not _RULE.fullmatch(line)][-count:]


def _waiting_line(emulator: Emulator, entered_on: int | None) -> str:
    cursor = emulator.cursor
    number = emulator.top_line + cursor.y
    if emulator.text_between((number, cursor.x + 1), (number, emulator.columns)).strip():
        return ""  # An editor's cursor can stand anywhere in its text.
    if line := _line_ending_at(emulator, number):
        return line
    if emulator.alternate or cursor.x or not cursor.y or number - 1 == entered_on:
        return ""
    above = _line_ending_at(emulator, number - 1)
    return above and f"{above}\n"


def _line_ending_at(emulator: Emulator, number: int) -> str:
    first = number
    while first > emulator.top_line and emulator.is_wrapped(first - 1):
        first -= 1
    return emulator.text_between((first, 0), (number, emulator.columns)).strip(_SIDES + "\n")
