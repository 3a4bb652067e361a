"""A list whose cursor stays on its row while the rows around it come and go."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual

from agentcore_tui.ui.content import TwoColumns
from agentcore_tui.ui.widgets.sidebar.rows import Entry, Row
from agentcore_tui.ui.widgets.tab_bar import RIGHT_BUTTON

_CURSOR = "row-list--cursor"
# Most changes leave all rows but one as they were, and every window lists the same ones.
_drawn = LRUCache[tuple[TwoColumns | Content, Style, int, str], list[Strip]](512)


class RowList(ScrollView, can_focus=True, inherit_bindings=False):
    """One of the sidebar's lists. The sidebar moves the cursor, which runs across both."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {_CURSOR}

    @dataclass
    class Clicked(Message):
        row: Row
        wants_menu: bool

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._entries: list[Entry] = []
        self._lines: list[tuple[int, int]] = []
        """For each line, the index of its entry, and which of that entry's lines it is."""
        self._cursor_index: int | None = None
        self._wanted: Row | None = None

    @property
    def rows(self) -> list[Row]:
        return [entry.row for entry in self._entries if entry.row]

    @property
    def cursor(self) -> Row | None:
        return None if self._cursor_index is None else self._entries[self._cursor_index].row

    def first_showing(self, text: str) -> Row | None:
        """The first row that has `text` in its own name."""
        wanted = text.strip().casefold()
        for row, look in self._entries:
            if row and isinstance(look, TwoColumns) and wanted in look.left[-1][0].casefold():
                return row
        return None

    def point_at(self, row: Row | None) -> None:
        """Move the cursor to `row`, or to the first if None.

        A missing row is found when it appears.
        """
        self._wanted = row
        if (index := self._index_of(row, otherwise=0)) != self._cursor_index:
            self._cursor_index = index
            self._scroll_to_cursor()
            self.refresh()

    def show(self, entries: list[Entry]) -> None:
        """List these, without scrolling away from what the user is looking at."""
        if entries != self._entries:
            self._entries = entries
            place = (self._cursor_index or 0) if self._wanted else 0
            self._cursor_index = self._index_of(self._wanted, otherwise=place)
            self._number_lines()
            self.refresh()

    def _index_of(self, row: Row | None, otherwise: int) -> int | None:
        """Where `row` is or, if it has gone, the row that is now nearest to `otherwise`."""
        choosable = {entry.row: index for index, entry in enumerate(self._entries) if entry.row}
        if row in choosable:
            return choosable[row]
        return min(
            choosable.values(), key=lambda at: (at < otherwise, abs(at - otherwise)), default=None
        )

    def _number_lines(self) -> None:
        width = self.scrollable_content_region.width
        self._lines = [
            (index, line)
            for index, entry in enumerate(self._entries)
            for line in range(entry.look.get_height({}, max(width, 1)))
        ]
        self.virtual_size = Size(width, len(self._lines))

    def _scroll_to_cursor(self) -> None:
        if self._cursor_index is None or not self.size:
            return
        # The heading above the first row comes along.
        y = 0 if self.cursor == self.rows[0] else self._lines.index((self._cursor_index, 0))
        self.scroll_to_region(Region(0, y, 1, 1), force=True, animate=False, immediate=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw one blank row for all those under the last entry, which are most of the list."""
        if self.virtual_size.width != self.scrollable_content_region.width:
            self._number_lines()  # Advice wraps to another number of lines at a new width.
        entries_end = len(self._lines) - self.scroll_offset.y
        height = min(crop.height, max(entries_end - crop.y, 0) + 1)
        drawn = super().render_lines(crop._replace(height=height))
        return drawn + drawn[-1:] * (crop.height - height)

    def render_line(self, y: int) -> Strip:
        width, y = self.scrollable_content_region.width, y + self.scroll_offset.y
        if y >= len(self._lines):
            return Strip.blank(width, self.visual_style.rich_style)
        index, line = self._lines[y]
        look = self._entries[index].look
        style = self.get_visual_style(_CURSOR) if index == self._cursor_index else self.visual_style
        if (key := (look, style, width, self.app.theme)) not in _drawn:
            _drawn[key] = Visual.to_strips(self, look, width, None, style, pad=True)
        return _drawn[key][line]

    def on_show(self) -> None:
        self._number_lines()
        self._scroll_to_cursor()

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        y = event.y + self.scroll_offset.y
        if y < len(self._lines) and (row := self._entries[self._lines[y][0]].row):
            self.point_at(row)
            self.post_message(self.Clicked(row, wants_menu=event.button == RIGHT_BUTTON))
