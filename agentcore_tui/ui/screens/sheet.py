"""A page of labelled text that scrolls."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import Button

from agentcore_tui.ui.content import NOTHING, hint, plain
from agentcore_tui.ui.screens.dialog import Choice, Dialog, Step

SheetRow = str | tuple[str, str]
"""A heading, or a label and its text."""


class _Page(Widget):
    """The sheet's rows. Each text wraps in a column beside the labels."""

    def __init__(self, rows: Sequence[SheetRow]) -> None:
        super().__init__()
        self._sheet_rows = rows

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(list(self._lines(width)))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))

    def _lines(self, width: int) -> Iterator[Content]:
        labels = [cell_len(row[0]) for row in self._sheet_rows if isinstance(row, tuple)]
        indent = min(max(labels, default=0) + 2, width // 2)
        for index, row in enumerate(self._sheet_rows):
            if isinstance(row, str):
                if index:
                    yield NOTHING
                yield from plain(row, "bold").wrap(max(width, 2))
                continue
            label = plain(row[0], "$accent").truncate(indent, pad=True)
            for line in plain(row[1]).wrap(max(width - indent, 2)):
                yield label + line
                label = plain(" " * indent)


class Sheet(Dialog[Step]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,q", "cancel"),
        Binding("j", "scroll_page(1)"),
        Binding("k", "scroll_page(-1)"),
        Binding("space", "scroll_page(10)"),
    ]

    def __init__(
        self, title: str, rows: Sequence[SheetRow], choices: Sequence[Choice] = ()
    ) -> None:
        super().__init__(title)
        self._choices = choices
        self._page = VerticalScroll(_Page(rows))

    def compose_body(self) -> ComposeResult:
        yield self._page
        with HorizontalGroup(classes="buttons"):
            for choice in self._choices:
                action = f"screen.choose({choice.key!r})"
                yield Button(hint(choice.key, choice.label), action=action, compact=True)
            yield Button(hint("Esc", "Close"), action="screen.cancel", compact=True)

    def on_key(self, event: events.Key) -> None:
        self.action_choose(event.key)

    def action_choose(self, key: str) -> None:
        for choice in self._choices:
            if choice.key == key:
                self.dismiss(choice.run)

    def action_scroll_page(self, lines: int) -> None:
        self._page.scroll_relative(y=lines, animate=False)
