"""Telling a line editor from the tty's own echo.

While a command runs, the tty echoes what is typed ahead, and then stops without a word when the
command asks for a secret. So an echo alone proves nothing.
"""

import re

from rich.cells import cell_len

from agentcore_tui.terminal import Emulator, Pen
from agentcore_tui.ui.widgets.terminal.prediction.line import Line

# Of a shell, a REPL or a debugger; not of a question or a progress bar.
_PROMPT = re.compile(r"[>$\u276f] |(?<!#)# |^\(\w+\) |^\.\.\. ")
_ASKS_FOR_SECRET = re.compile(r"(?i)\b(pass(word|phrase|code)|secret|token|pin)\b")
_INSERT_MODE = re.compile(r"\bINSERT\b")
_STATUS_ROWS = 3


def end_of_prompt(line: Line) -> int | None:
    text = line.before_cursor
    return max((cell_len(text[: prompt.end()]) for prompt in _PROMPT.finditer(text)), default=None)


def is_safe_to_draw_in(emulator: Emulator, line: Line, pen: Pen) -> bool:
    """Whether to predict in `line`, where a key has just been echoed with `pen`."""
    first = emulator.paragraph_at(line.number)[0][0]
    start = line.before_cursor if first == line.number else emulator.line_text(first)
    prompt = _PROMPT.search(start)
    is_invisible = pen.hidden or (pen.foreground is not None and pen.foreground == pen.background)
    if is_invisible or _ASKS_FOR_SECRET.search(start[: prompt.end()] if prompt else start):
        return False
    if not emulator.alternate:
        return bool(prompt) or emulator.modes.bracketed_paste
    # A full-screen program may be tmux, whose modes say nothing of the pane that is typed into.
    status = map(emulator.line_text, range(emulator.end_line - _STATUS_ROWS, emulator.end_line))
    draws_its_own_cursor = not emulator.cursor.visible
    return bool(prompt) or draws_its_own_cursor or any(map(_INSERT_MODE.search, status))
