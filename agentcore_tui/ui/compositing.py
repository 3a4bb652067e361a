"""Painting a screen with less work than Textual would do. It uses Textual's private API.

All windows share one event loop, so a slow frame in one delays the keys of the others.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

from rich.cells import get_character_cell_size
from rich.console import Console
from rich.segment import Segment
from textual import events
from textual._compositor import ChopsUpdate, Compositor
from textual._context import visible_screen_stack
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.strip import Strip

if TYPE_CHECKING:
    _Mixin = Screen[Any]
else:
    _Mixin = object  # Textual takes a screen's default styles from its first base that has any.


def has_doubtful_width(strip: Strip) -> bool:
    """Whether it has marks, such as an emoji's, that terminals measure in different ways."""
    text = strip.text
    return not (text.isascii() or all(map(get_character_cell_size, set(text))))


def drawn_at(x: int, y: int, strip: Strip, console: Console) -> str:
    """Return what draws a strip, and leaves no old text should the terminal make it narrower."""
    erase = f"\x1b[{strip.cell_length}X" if has_doubtful_width(strip) else ""
    return f"\x1b[{y + 1};{x + 1}H{erase}{strip.render(console)}"


class _PlacedUpdate(ChopsUpdate):
    """Places each widget's part of a row, so that a doubtful width shifts no other widget."""

    def render_segments(self, console: Console) -> str:
        return "".join(
            drawn_at(x, y, strip, console)
            for y, left, right in self.spans
            for x, strip in self._strips_in(y, left, right)
        )

    def spilt_over(self, width: int) -> set[Region]:
        """Return the rest of each row in which the terminal may draw past what has changed."""
        return {
            Region(right, y, width - right, 1)
            for y, left, right in self.spans
            if right < width
            and any(has_doubtful_width(strip) for _, strip in self._strips_in(y, left, right))
        }

    def _strips_in(self, y: int, left: int, right: int) -> list[tuple[int, Strip]]:
        row = self.chops[y].items()
        return [(x, strip) for x, strip in row if strip and left - strip.cell_length < x < right]


class _LeanCompositor(Compositor):
    """Textual's own renders every container in full, though its children hide it."""

    @property
    def cuts(self) -> list[list[int]]:
        """Each row's edges between widgets. A hidden one would split a wide character."""
        if self._cuts is None:
            width, height = self.size
            # Each row has a bit for each of its edges, and one for each column inside a widget.
            edges, covered = [1 | 1 << width] * height, [0] * height
            for region, clip in self.visible_widgets.values():  # From front to back.
                if shown := region.intersection(clip):
                    left, right = shown.column_span
                    sides, inside = 1 << left | 1 << right, (1 << right) - (2 << left)
                    for y in shown.line_range:
                        edges[y] |= sides & ~covered[y]
                        covered[y] |= inside
            columns = {row: [x for x in range(width + 1) if row >> x & 1] for row in set(edges)}
            self._cuts = [columns[row] for row in edges]
        return self._cuts

    def render_update(
        self, full: bool = False, screen_stack: Any = None, simplify: bool = False
    ) -> Any:
        if full:  # For a screenshot.
            return super().render_update(full, screen_stack, simplify)
        visible_screen_stack.set(screen_stack or [])
        is_all = self.size.region in self._dirty_regions  # The others may be from a larger size.
        changed = {self.size.region} if is_all else self._dirty_regions
        update = self._update_of(changed)
        if update and (spilt := update.spilt_over(self.size.width)):
            return self._update_of(changed | spilt)
        return update

    def _update_of(self, regions: set[Region]) -> _PlacedUpdate | None:
        self._dirty_regions = set(regions)
        update = self.render_partial_update()
        return _PlacedUpdate(update.chops, update.spans, update.chop_ends) if update else None

    def _render_chops(
        self, crop: Region, is_rendered_line: Callable[[int], bool]
    ) -> Sequence[Mapping[int, Strip]]:
        cuts = self.cuts
        chops: list[dict[int, Strip | None]] = [dict.fromkeys(row[:-1]) for row in cuts]
        # The start and end of each piece that is still to be drawn, by row.
        undrawn = {
            y: {x: end for x, end in pairwise(cuts[y]) if x < crop.right and end > crop.x}
            for y in filter(is_rendered_line, crop.intersection(self.size.region).line_range)
        }
        for widget, (region, clip) in self.visible_widgets.items():  # From front to back.
            shown = region.intersection(clip)
            left, right = shown.column_span
            pieces = [
                (x, y) for y in shown.line_range for x in undrawn.get(y, ()) if left <= x < right
            ]
            if pieces:
                top, bottom = pieces[0][1], pieces[-1][1]
                wanted = Region(left, top, shown.width, bottom - top + 1)
                strips = widget.render_lines(wanted.translate(-region.offset))
                for x, y in pieces:
                    chops[y][x] = strips[y - top].crop(x - left, undrawn[y].pop(x) - left)
        return cast("Sequence[Mapping[int, Strip]]", chops)


class LeanPainting(_Mixin):
    """A screen that skips covered widgets, and paints once however often it is laid out."""

    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._compositor = _LeanCompositor()
        self._holds_paint = False

    def _on_screen_resume(self, event: events.ScreenResume) -> None:
        """Style the screen alone. Its widgets were styled as they were mounted, just now."""
        if event.refresh_styles:
            event.refresh_styles = False
            self.app.stylesheet.apply(self)

    def _screen_resized(self, size: Size) -> None:
        """Lay out once for each size. A new screen is told its size three times."""
        if size != self._compositor.size:
            super()._screen_resized(size)

    def _refresh_layout(self, size: Size | None = None, scroll: bool = False) -> None:
        """Paint what has moved, unless the frame timer is about to paint everything.

        It paints everything after each new size. Only a window's first paint does not wait for it.
        """
        if size is not None:
            self.refresh()
        self._holds_paint = self._repaint_required and self.app._dom_ready
        super()._refresh_layout(size, scroll)
        self._holds_paint = False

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
