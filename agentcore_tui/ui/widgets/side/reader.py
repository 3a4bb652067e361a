"""A widget that scrolls, searches and copies blocks of text."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from agentcore_tui.ui.content import NOTHING, plain
from agentcore_tui.ui.widgets.side.blocks import Block
from agentcore_tui.ui.widgets.side.document import Document, Place, Query

OLDER, NEWER = -1, 1
_START = Place(0, 0)
_MARGINS = 2
_WHEEL_ROWS = 3


class Reader(Widget, can_focus=True):
    """Shows text, and follows its end until it is scrolled or has a cursor."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup,ctrl+b", "page(-1)"),
        Binding("pagedown,ctrl+f", "page(1)"),
        Binding("home,g", "oldest"),
        Binding("end,G", "newest"),
        Binding("enter,space", "fold"),
        Binding("v,V", "select"),
        Binding("y", "copy"),
        Binding("n", f"find({OLDER})"),
        Binding("N,p", f"find({NEWER})"),
    ]

    @dataclass
    class Copied(Message):
        text: str

    def __init__(self) -> None:
        super().__init__()
        self.document = Document()
        self.cursor: Place | None = None
        self.search: Query | None = None
        self.has_no_match = False
        self._top: Place | None = None
        self._anchor: Place | None = None
        self._pressed: Place | None = None

    def show(self, blocks: Sequence[Block]) -> None:
        """Take new text, and keep each place in the block that it was in."""
        before, self.document.blocks = self.document.blocks, blocks
        indexes = {} if self.is_following else {it.key: at for at, it in enumerate(blocks)}

        def again(place: Place | None) -> Place | None:
            if not (place and blocks):
                return None
            index = indexes.get(before[place.block].key)
            return _START if index is None else self.document.moved(Place(index, place.row), 0)

        places = self._top, self.cursor, self._anchor, self._pressed
        self._top, self.cursor, self._anchor, self._pressed = map(again, places)
        self.refresh()

    @property
    def is_following(self) -> bool:
        return not (self._top or self.cursor or self._pressed)

    def follow(self) -> None:
        self._top = self.cursor = self._anchor = self.search = None
        self.has_no_match = False
        self.refresh()

    def on_resize(self) -> None:
        self.document.width = max(self.size.width - _MARGINS, 1)
        self.show(self.document.blocks)

    @property
    def _last_top(self) -> Place:
        return self.document.moved(self.document.end, 1 - max(self.size.height, 1))

    @property
    def _in_view(self) -> list[Place]:
        if not self.document.blocks:
            return []
        top = min(self._top or self._last_top, self._last_top)
        return list(islice(self.document.places_from(top), max(self.size.height, 1)))

    def render(self) -> Content:
        places, found = self._in_view, dict[Place, list[tuple[int, int]]]()
        for block in {place.block for place in places} if self.search else ():
            assert self.search
            for row, start, end in self.document.matches(block, self.search):
                found.setdefault(Place(block, row), []).append((start, end))
        return Content("\n").join([self._line(place, found.get(place, [])) for place in places])

    def _line(self, place: Place, matches: list[tuple[int, int]]) -> Content:
        line, has_no_color = self.document.row(place), self.app.no_color
        first, last = self._selection or (None, None)
        if first and last and first <= place <= last:
            line = line.stylize("reverse" if has_no_color else "$on-selection on $selection")
        for start, end in matches:
            line = line.stylize(
                "bold underline" if has_no_color else "black on #d7d787", start, end
            )
        return plain("▌" if place == self.cursor else " ", "$accent") + line

    @property
    def _selection(self) -> list[Place] | None:
        return sorted([self._anchor, self.cursor]) if self._anchor and self.cursor else None

    def _point_at(self, place: Place) -> None:
        shown, self.cursor = self._in_view, place
        if place > shown[-1]:
            self._top = self.document.moved(place, 1 - len(shown))
        else:
            self._top = min(shown[0], place)
        self.refresh()

    def scroll_rows(self, rows: int) -> None:
        if shown := self._in_view:
            top = self.document.moved(shown[0], rows)
            self._top = top if top < self._last_top or self.cursor else None
            if self.cursor:
                shown = self._in_view
                self.cursor = max(shown[0], min(self.document.moved(self.cursor, rows), shown[-1]))
            self.refresh()

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * max(self.size.height - 1, 1))

    def action_move(self, step: int) -> None:
        if shown := self._in_view:
            place = self.document.moved(self.cursor, step) if self.cursor else shown[-1]
            is_gap = self.document.row(place) is NOTHING
            self._point_at(self.document.moved(place, step) if is_gap else place)

    def action_oldest(self) -> None:
        if self.document.blocks:
            self._point_at(_START)

    def action_newest(self) -> None:
        if self._anchor:
            self._point_at(self.document.end)
        else:
            self.follow()

    def action_fold(self) -> None:
        if self.cursor and self._toggle(self.cursor):
            self._point_at(Place(self.cursor.block, 0))

    def _toggle(self, place: Place) -> bool:
        block = self.document.blocks[place.block]
        if block.can_open:
            self._top = min(self._in_view[0], Place(place.block, 0))
            self.document.opened ^= {block.key}
            self._anchor = None
            self.show(self.document.blocks)
        return block.can_open

    def action_select(self) -> None:
        if not self.cursor:
            self.action_move(OLDER)
        self._anchor = None if self._anchor else self.cursor
        self.refresh()

    def action_copy(self) -> None:
        """Copy the selected rows, or else the whole block at the cursor as it was written."""
        if selection := self._selection:
            first, last = selection
            places = takewhile(lambda place: place <= last, self.document.places_from(first))
            rows = (self.document.row(place).plain.rstrip() for place in places)
            self.post_message(self.Copied(textwrap.dedent("\n".join(rows))))
        elif self.document.blocks:
            place = self.cursor or self.document.end
            self.post_message(self.Copied(self.document.copied(place.block)))
        self._anchor = None
        self.refresh()

    def look_for(self, text: str) -> None:
        """Go to the newest match."""
        self.follow()
        if text.strip():
            self.search = Query(text)
            self.action_find(OLDER)

    def action_find(self, step: int) -> None:
        if self.search and self.document.blocks:
            past_the_end = Place(len(self.document.blocks) - 1, 2**31)
            place = self.document.find(self.search, self.cursor or past_the_end, step)
            self.has_no_match = place is None
            if place and place not in self._in_view:
                self._top = self.document.moved(place, -(self.size.height // 2))
            if place:
                self._point_at(place)

    # The mouse. A click opens or closes a fold, and a drag copies rows.

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if 0 <= event.y < len(shown := self._in_view):
            self._pressed = shown[event.y]
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed and event.button:
            self._anchor = self._pressed
            self._point_at(self.document.moved(self._in_view[0], event.y))

    def on_mouse_up(self) -> None:
        pressed, self._pressed = self._pressed, None
        self.release_mouse()
        if pressed and self._anchor:
            self.action_copy()
            self.cursor = None
        elif pressed and pressed.row == 0:
            self._toggle(pressed)
        self.scroll_rows(0)

    def focus_on_click(self) -> bool:
        return False  # Its pane knows where the keys belong.
