"""An emulator's text drawn again: on a real terminal of the same size, or as lines."""

from agentcore_tui.terminal.cells import sgr
from agentcore_tui.terminal.cells.pen import Pen
from agentcore_tui.terminal.emulator import Emulator
from agentcore_tui.terminal.reading.reader import Lines


def picture(emulator: Emulator) -> bytes:
    """Return the bytes that draw the screen on a real terminal.

    They draw from the cursor down, so what was there scrolls up and is kept.
    """
    return _drawn(emulator, emulator.top_line, (emulator.cursor.y, emulator.cursor.x))


def history(emulator: Emulator) -> bytes:
    """Return the bytes that draw the scrollback and the main screen, as `picture` does."""
    text, cursor = emulator.main_screen()
    text.finish_reflow()
    return _drawn(text, text.first_line, cursor)


def _drawn(text: Lines, first: int, cursor: tuple[int, int]) -> bytes:
    rows = (_styled(text, line) for line in range(first, text.top_line + text.rows))
    drawn = "".join(f"\r\n\x1b[K{row}" for row in rows)
    return f"{drawn}\x1b[{cursor[0] + 1};{cursor[1] + 1}H".encode(errors="replace")


def as_lines(text: Lines, start: int, end: int, *, styled: bool) -> str:
    """Return rows as text, with wrapped ones joined. Its only escape sequences are styles."""
    pieces = []
    for line in range(max(start, text.first_line), end):
        is_wrapped = text.is_wrapped(line) and line + 1 < end
        if styled:
            pieces.append(_styled(text, line, keeps_blanks=is_wrapped))
        else:
            pieces.append(text.text_between((line, 0), (line, text.columns)))
        pieces.append("" if is_wrapped else "\n")
    return "".join(pieces)


def _styled(text: Lines, line: int, *, keeps_blanks: bool = False) -> str:
    runs = text.runs(line)
    if runs and runs[-1][1] == Pen() and not keeps_blanks:
        runs[-1] = runs[-1][0].rstrip(" "), Pen()
    return "".join(
        part if pen == Pen() else f"\x1b[{sgr.describe(pen)}m{part}\x1b[m" for part, pen in runs
    )
