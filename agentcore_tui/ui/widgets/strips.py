"""Spans and terminal rows as Textual's strips."""

import re
from functools import lru_cache

from rich.cells import split_graphemes
from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agentcore_tui.terminal import Color, Emulator, Pen
from agentcore_tui.ui.spans import Line, Span, fit
from agentcore_tui.ui.theme import Theme
from agentcore_tui.ui.viewport import Highlight, Viewport

_SAFE_LINK = re.compile(r"https?://[!-~]+")


def line_strip(line: Line, width: int, theme: Theme) -> Strip:
    return _strip_of(tuple(span[:2] for span in line), width, theme)


@lru_cache(maxsize=512)
def _strip_of(texts_and_roles: tuple[tuple[str, str], ...], width: int, theme: Theme) -> Strip:
    spans = (span for span in fit([Span(*pair) for pair in texts_and_roles], width) if span.text)
    return Strip([Segment(s.text, theme.base + theme.overlay(s.roles)) for s in spans], width)


class TerminalStrips:
    """The rows of the terminal in view, each built again only when it has changed."""

    def __init__(self) -> None:
        self._context: object = None
        self._rows: list[tuple[list[Highlight], Strip]] = []

    def of(self, viewport: Viewport, theme: Theme) -> list[Strip]:
        emulator = viewport.emulator
        dirty = emulator.take_dirty()
        context = (viewport, theme, emulator.columns, emulator.rows, viewport.is_scrolled)
        reusable = context == self._context and not viewport.is_scrolled
        self._context, old, top = context, self._rows, viewport.top
        self._rows = []
        for y in range(emulator.rows):
            highlights = viewport.highlights(top + y)
            if reusable and y not in dirty and highlights == old[y][0]:
                self._rows.append(old[y])
            else:
                self._rows.append((highlights, _row_strip(emulator, top + y, highlights, theme)))
        return [strip for _, strip in self._rows]


def _row_strip(emulator: Emulator, line: int, highlights: list[Highlight], theme: Theme) -> Strip:
    segments = [Segment(text, _pen_style(pen, theme)) for text, pen in emulator.runs(line)]
    if highlights:
        segments = list(Segment.simplify(_highlighted(segments, highlights, theme)))
    return Strip(segments, emulator.columns)


def _highlighted(
    segments: list[Segment], highlights: list[Highlight], theme: Theme
) -> list[Segment]:
    """Character by character, so that a highlight never cuts a wide one in half."""
    pieces, column = [], 0
    for text, style, _ in segments:
        for start, end, width in split_graphemes(text)[0]:
            roles = [h.role for h in highlights if h.start < column + width and column < h.end]
            overlay = theme.overlay(" ".join(roles))
            pieces.append(Segment(text[start:end], style + overlay if style else overlay))
            column += width
    return pieces


@lru_cache(maxsize=4096)
def _pen_style(pen: Pen, theme: Theme) -> Style:
    return theme.base + Style(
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
