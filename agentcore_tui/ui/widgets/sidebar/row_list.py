"""A list whose cursor stays on its row while the rows around it come and go."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from agentcore_tui.ui.content import TwoColumns
from agentcore_tui.ui.widgets.sidebar.rows import Entry, Row
from agentcore_tui.ui.widgets.tab_bar import RIGHT_BUTTON


class RowList(OptionList, inherit_bindings=False):
    """One of the sidebar's lists. The sidebar moves the cursor, which runs across both."""

    @dataclass
    class Clicked(Message):
        row: Row
        wants_menu: bool

    def __init__(self, id: str) -> None:
        super().__init__(id=id, compact=True)
        self._entries: list[Entry] = []
        self._wanted: Row | None = None

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._paint_again())

    def _paint_again(self) -> None:
        """An option list would keep each row in the colours that it was first drawn in."""
        for index, entry in enumerate(self._entries):
            self.replace_option_prompt_at_index(index, entry.look)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw one blank row for all those under the last entry, which are most of the list."""
        entries_end = self.gutter.top + len(self._lines) - self.scroll_offset.y
        height = min(crop.height, max(entries_end - crop.y, 0) + 1)
        drawn = super().render_lines(crop._replace(height=height))
        return drawn + drawn[-1:] * (crop.height - height)

    @property
    def rows(self) -> list[Row]:
        return [entry.row for entry in self._entries if entry.row]

    @property
    def cursor(self) -> Row | None:
        return None if self.highlighted is None else self._entries[self.highlighted].row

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
        self.highlighted = self._index_of(row, otherwise=0)

    def show(self, entries: list[Entry]) -> None:
        old, self._entries = self._entries, entries
        if entries == old:
            return
        if [entry.row for entry in entries] == [entry.row for entry in old]:
            for index, (entry, before) in enumerate(zip(entries, old, strict=True)):
                if entry != before:
                    self.replace_option_prompt_at_index(index, entry.look)
            return
        place, scroll = (self.highlighted or 0) if self._wanted else 0, self.scroll_y
        self.set_options(Option(entry.look, disabled=entry.row is None) for entry in entries)
        # Not by the watcher, which would scroll away from what the user is looking at.
        self.set_reactive(OptionList.highlighted, self._index_of(self._wanted, otherwise=place))
        self.scroll_to(y=scroll, animate=False, immediate=True)

    def _index_of(self, row: Row | None, otherwise: int) -> int | None:
        """Where `row` is or, if it has gone, the row that is now nearest to `otherwise`."""
        choosable = {entry.row: index for index, entry in enumerate(self._entries) if entry.row}
        if row in choosable:
            return choosable[row]
        return min(
            choosable.values(), key=lambda at: (at < otherwise, abs(at - otherwise)), default=None
        )

    def scroll_to_highlight(self, top: bool = False) -> None:
        if self.rows[:1] == [self.cursor]:
            self.scroll_home(animate=False, immediate=True)  # The heading above it comes along.
        else:
            super().scroll_to_highlight(top)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        index = event.style.meta.get("option", len(self._entries))
        if index < len(self._entries) and (row := self._entries[index].row):
            self.point_at(row)
            self.post_message(self.Clicked(row, wants_menu=event.button == RIGHT_BUTTON))
