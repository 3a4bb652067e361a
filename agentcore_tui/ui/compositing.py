"""Painting a screen without rendering what is covered. It uses Textual's private API.

All windows share one event loop, so a slow frame in one delays the keys of the others.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from rich.segment import Segment
from textual._compositor import Compositor
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip


class _LeanCompositor(Compositor):
    """Textual's own renders every container in full, though its children hide it."""

    def _render_chops(
        self, crop: Region, is_rendered_line: Callable[[int], bool]
    ) -> Sequence[Mapping[int, Strip]]:
        cuts = self.cuts
        chops: list[dict[int, Strip | None]] = [dict.fromkeys(row[:-1]) for row in cuts]
        for widget, (region, clip) in self.visible_widgets.items():  # From front to back.
            shown = region.intersection(clip)
            if not (shown and shown.overlaps(crop)):
                continue
            left, right = shown.column_span
            rows = [
                y
                for y in filter(is_rendered_line, shown.line_range)
                if any(left <= x < right and chop is None for x, chop in chops[y].items())
            ]
            if not rows:
                continue
            wanted = Region(left, rows[0], shown.width, rows[-1] - rows[0] + 1)
            strips = widget.render_lines(wanted.translate(-region.offset))
            for y in rows:
                edges = [x for x in cuts[y] if left <= x <= right]
                pieces = strips[y - rows[0]].divide([x - left for x in edges[1:]])
                for x, piece in zip(edges, pieces, strict=False):
                    if chops[y].get(x) is None:
                        chops[y][x] = piece
        return cast("Sequence[Mapping[int, Strip]]", chops)


def skip_covered_widgets(screen: Screen[Any]) -> None:
    screen._compositor = _LeanCompositor()


def lines_behind(screen: Screen[Any], crop: Region) -> list[Strip]:
    """Return part of the screen under this one, with nothing in it left to click on."""
    stack = screen.app.screen_stack
    below = stack[stack.index(screen) - 1 if screen in stack else -1]._compositor
    rows = Region(0, crop.y, below.size.width, crop.height)
    chops = below._render_chops(rows, crop.line_range.__contains__)
    lines = (chops[y].values() if y < len(chops) else () for y in crop.line_range)
    return [_inert(Strip.join(line)).crop_extend(crop.x, crop.right, None) for line in lines]


def _inert(strip: Strip) -> Strip:
    segments = [Segment(text, style and style.clear_meta_and_links()) for text, style, _ in strip]
    return Strip(segments, strip.cell_length)
