"""The colours that a program is told of when it asks."""

from typing import NamedTuple

from rich.color import Color

from agentcore_tui.terminal.cells.pen import Rgb


class Colors(NamedTuple):
    foreground: Rgb = (229, 229, 229)
    background: Rgb = (0, 0, 0)
    palette: tuple[tuple[int, Rgb], ...] = ()
    """The entries that the user's terminal has reported. The others are the usual ones."""

    def entry(self, index: int) -> Rgb:
        red, green, blue = dict(self.palette).get(index) or Color.from_ansi(index).get_truecolor()
        return red, green, blue

    @property
    def theme_report(self) -> str:
        is_light = sum(self.background) > 3 * 127
        return f"\x1b[?997;{2 if is_light else 1}n"
