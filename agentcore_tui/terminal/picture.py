"""An emulator's screen, drawn again on a real terminal of the same size."""

from agentcore_tui.terminal.cells import sgr
from agentcore_tui.terminal.cells.pen import Pen
from agentcore_tui.terminal.emulator import Emulator


def picture(emulator: Emulator) -> bytes:
    """It fills the screen from the cursor down, so what was there scrolls up and is kept."""
    rows = []
    for line in range(emulator.top_line, emulator.top_line + emulator.rows):
        runs = list(emulator.runs(line))
        if runs and runs[-1][1] == Pen():
            runs[-1] = runs[-1][0].rstrip(" "), Pen()
        rows.append("".join(f"\x1b[{sgr.describe(pen)}m{text}" for text, pen in runs))
    cursor = emulator.cursor
    drawn = "".join(f"\r\n\x1b[K{row}\x1b[m" for row in rows)
    return f"{drawn}\x1b[{cursor.y + 1};{cursor.x + 1}H".encode(errors="replace")
