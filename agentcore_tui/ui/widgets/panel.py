"""A rectangle of ready-made lines."""

from collections.abc import Callable, Sequence

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class Panel(Widget):
    DEFAULT_CSS = "Panel { position: absolute; display: none; }"
    ALLOW_SELECT = False

    def __init__(self, name: str) -> None:
        super().__init__(id=name)
        self._area: Region | None = None
        self._strips: list[Strip] = []
        self.when_drawn: Callable[[], None] | None = None

    def place(self, area: Region | None) -> None:
        if area != self._area:
            self._area = area
            self.display = bool(area)
            if area:
                self.styles.offset = area.offset
                self.styles.width, self.styles.height = area.size

    def show(self, strips: Sequence[Strip]) -> bool:
        """Refresh the rows that differ, and say whether any did."""
        old, self._strips = self._strips, list(strips)
        changed = [
            Region(0, y, strip.cell_length, 1)
            for y, strip in enumerate(strips)
            if y >= len(old) or (strip is not old[y] and strip != old[y])
        ]
        if changed:
            self.refresh(*changed)
        return bool(changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.when_drawn:
            self.when_drawn()
        # The strips are final, so Textual's borders, padding and colour filters are skipped.
        return [self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(0)
