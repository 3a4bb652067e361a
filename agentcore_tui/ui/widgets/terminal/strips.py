"""A terminal's rows as Textual's strips."""

import re
from collections.abc import Hashable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import split_graphemes
from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agentcore_tui.terminal import Color, Pen
from agentcore_tui.ui.widgets.terminal.viewport import Highlight, Viewport

if TYPE_CHECKING:
    from agentcore_tui.ui.widgets.terminal.prediction.line import Line

_SAFE_LINK = re.compile(r"https?://[!-~]+")


class Palette(NamedTuple):
    base: Style
    highlights: dict[str, Style]


class RowStrips:
    """The rows in view, each built again only when it has changed."""

    def __init__(self, palette: Palette) -> None:
        self.palette = palette
        self._built: dict[Hashable, Strip] = {}

    def of(self, viewport: Viewport, guess: "Line | None" = None) -> list[Strip]:
        reader, top, old = viewport.reader, viewport.top, self._built
        self._built, strips = {}, []
        highlighted = viewport.highlights()
        for line in range(top, top + reader.rows):
            highlights = highlighted.get(line, [])
            if guess and line == guess.number:
                strips.append(self._build(guess.runs, highlights, reader.columns))
                continue
            key = (reader.fingerprint(line), *highlights)
            strip = self._built.get(key) or old.get(key)
            strips.append(strip or self._build(reader.runs(line), highlights, reader.columns))
            self._built[key] = strips[-1]
        return strips

    def _build(self, runs: list[tuple[str, Pen]], highlights: list[Highlight], width: int) -> Strip:
        segments = segments_of(runs, self.palette.base)
        if highlights:
            segments = list(Segment.simplify(self._highlighted(segments, highlights)))
        return Strip(segments, width)

    def _highlighted(self, segments: list[Segment], highlights: list[Highlight]) -> list[Segment]:
        """Apply highlights, character by character so that none cuts a wide one in half."""
        pieces, column = [], 0
        for text, style, _ in segments:
            for start, end, width in split_graphemes(text)[0]:
                over = [
                    self.palette.highlights[highlight.role]
                    for highlight in highlights
                    if highlight.start < column + width and column < highlight.end
                ]
                pieces.append(Segment(text[start:end], sum(over, style or Style.null())))
                column += width
        return pieces


def segments_of(runs: list[tuple[str, Pen]], base: Style) -> list[Segment]:
    return [Segment(text, _pen_style(pen, base)) for text, pen in runs]


@lru_cache(maxsize=4096)
def _pen_style(pen: Pen, base: Style) -> Style:
    return base + Style(
        color=_color(pen.foreground),
        bgcolor=_color(pen.background),
        bold=pen.bold or None,
        dim=pen.dim or None,
        italic=pen.italic or None,
        underline=pen.underline or None,
        blink=pen.blink or None,
        reverse=pen.reverse or None,
        conceal=pen.hidden or None,
        strike=pen.strike or None,
        overline=pen.overline or None,
        link=pen.link if pen.link and _SAFE_LINK.fullmatch(pen.link) else None,
    )


def _color(color: Color) -> RichColor | None:
    if color is None:
        return None
    return RichColor.from_ansi(color) if isinstance(color, int) else RichColor.from_rgb(*color)
