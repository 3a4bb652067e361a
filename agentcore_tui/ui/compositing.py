"""Painting a screen with less work than Textual would do. It uses Textual's private API.

All windows share one event loop, so a slow frame in one delays the keys of the others.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from rich.segment import Segment
from textual import events
from textual._compositor import Compositor
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.strip import Strip

if TYPE_CHECKING:
    _Mixin = Screen[Any]
else:
    _Mixin = object  # Textual takes a screen's default styles from its first base that has any.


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


class LeanPainting(_Mixin):
    """For a screen: it skips covered widgets, and paints once however often it is laid out."""

    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._compositor = _LeanCompositor()
        self._holds_paint = False

    def _on_screen_resume(self, event: events.ScreenResume) -> None:
        """Style the screen alone. Its widgets were styled as they were mounted, just now."""
        if event.refresh_styles:
            event.refresh_styles = False
            self.app.stylesheet.apply(self)

    def _refresh_layout(self, size: Size | None = None, scroll: bool = False) -> None:
        """Leave the painting to the frame timer. Only a window's first paint does not wait."""
        self._holds_paint = self.app._dom_ready
        super()._refresh_layout(size, scroll)
        self._holds_paint = False
        self._repaint_required = True
        self.check_idle()

    def _on_timer_update(self) -> None:
        # Textual forgets the widgets that have changed when the screen itself asks to be painted.
        self._compositor.update_widgets(self._dirty_widgets)
        super()._on_timer_update()

    def _compositor_refresh(self) -> None:
        if not self._holds_paint:
            super()._compositor_refresh()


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
