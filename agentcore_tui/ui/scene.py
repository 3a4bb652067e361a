"""Everything on screen but the terminal's own rows, from the back to the front."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.geometry import Region

from agentcore_tui.ui.spans import Line, Span, boxed, span_at
from agentcore_tui.ui.views import bars, cards, sidebar, tabs, welcome

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

TERMINAL, DIALOG = "terminal", "dialog"
LAYERS = (TERMINAL, "welcome", "tabs", "card", "sidebar", "header", "status", "toasts", DIALOG)
_WIDEST_TOAST = 60


@dataclass(frozen=True)
class Layer:
    name: str
    area: Region
    lines: list[Line]
    on_wheel: Callable[[int, int], None] | None = None
    """Takes the direction and the row under the pointer."""
    cursor: tuple[int, int] | None = None

    @property
    def rows(self) -> list[Line]:
        return (self.lines + [[]] * self.area.height)[: self.area.height]

    def span_at(self, x: int, y: int) -> Span | None:
        return span_at(self.rows[y - self.area.y], x - self.area.x)


def compose(stage: Stage) -> Iterator[Layer]:
    layout, tab = stage.layout, stage.workspace.focused
    pane = layout.pane
    if not tab:
        yield Layer("welcome", pane, welcome.lines(stage, pane.width, pane.height))
    yield Layer("tabs", layout.tabs, tabs.lines(stage, layout.tabs.width))
    card = cards.connection(stage, tab, pane.width) if tab else []
    cursor_is_low = bool(tab and tab.shell.emulator.cursor.y >= pane.height // 2)
    if card:
        y = pane.y if cursor_is_low else max(pane.bottom - len(card), 0)
        yield Layer("card", Region(pane.x, y, pane.width, len(card)), card)
    if layout.sidebar_is_docked or stage.sidebar_has_focus:
        area = layout.sidebar
        yield Layer("sidebar", area, sidebar.lines(stage, *area.size), stage.sidebar.scroll)
    yield Layer("header", layout.header, [bars.header(stage, layout.width)])
    yield Layer("status", layout.status, [bars.status(stage, layout.width)])
    toast_width = min(pane.width, _WIDEST_TOAST)
    if toasts := cards.toasts(stage, toast_width, pane.height - len(card)):
        # Away from where the user is typing, and from the card.
        y = pane.y if cursor_is_low != bool(card) else max(pane.bottom - len(toasts), 0)
        yield Layer("toasts", Region(pane.right - toast_width, y, toast_width, len(toasts)), toasts)
    if stage.dialogs:
        yield _dialog(stage)


def _dialog(stage: Stage) -> Layer:
    dialog, layout = stage.dialogs[-1], stage.layout
    width = max(min(dialog.width, layout.width), 8)
    height = max(layout.height - 4, 1)
    lines = boxed(dialog.title, dialog.lines(width - 4, height)[:height], width)
    if dialog.sits_low:
        x, y = layout.width - width, layout.height - 1 - len(lines)
    else:
        x, y = (layout.width - width) // 2, (layout.height - max(len(lines), dialog.room)) // 3
    area = Region(max(x, 0), max(y, min(1, layout.height - len(lines)), 0), width, len(lines))
    cursor = dialog.cursor and (area.x + 2 + dialog.cursor[0], area.y + 1 + dialog.cursor[1])
    return Layer(DIALOG, area, lines, lambda direction, _: dialog.move(direction), cursor)
