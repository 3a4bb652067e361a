"""The selected session's tabs."""

from dataclasses import dataclass

from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.message import Message
from textual.style import Style

from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, clickable, joined, plain, shortened
from agentcore_tui.ui.keymap import number_key
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.ui.widgets.view import StateView

RIGHT_BUTTON = 3

_LONGEST_LABEL = 24
_SHORTEST_PADDED = 6
_LABEL_SIZES = (
    *((size, size) for size in range(_LONGEST_LABEL, _SHORTEST_PADDED - 1, -1)),
    *((2 * _SHORTEST_PADDED, size) for size in range(_SHORTEST_PADDED - 1, 2, -1)),
    *((size, 0) for size in range(_LONGEST_LABEL, 1, -1)),
    (0, 0),
)
# What a tab takes besides its label, with and without spaces, the separator included.
_PADDED, _TIGHT = 7, 3
_ADD = clickable(plain(" + ", "$muted"), "app.perform_on_session('new_shell')")


class TabBar(StateView):
    """The row of tabs. Labels shrink, and then are dropped, until every tab fits."""

    @dataclass
    class Clicked(Message):
        tab: Tab
        wants_menu: bool

    def render(self) -> Content:
        selected = self.state.tabs.selected
        tabs = self.state.tabs.of(selected)
        if not tabs and selected not in self.state.workspace.roster.sessions:
            return NOTHING
        sides = self._side_cells()
        room = self.size.width - _ADD.cell_length - sum(cell.cell_length + 1 for cell in sides)
        focused_size, other_size = _label_sizes(tabs, room)
        cells = [
            self._cell(number, tab, focused_size if tab.is_focused else other_size)
            for number, tab in enumerate(tabs, 1)
        ]
        return joined(plain("│", "$rule"), [*cells, *sides, _ADD])

    def _side_cells(self) -> list[Content]:
        """Return the agent's cell once it has a conversation, and that of an open side pane."""
        state = self.state
        chat, kind = (
            state.workspace.core.chats.find(state.tabs.selected),
            state.side and state.side.kind,
        )
        cells = []
        if kind == "agent" or state.is_demo or (chat and chat.events):
            cells.append(self._side_cell("agent", badges.of_chat(chat) if chat else None))
        if kind == "logs":
            cells.append(self._side_cell("logs", None))
        return cells

    def _side_cell(self, kind: str, badge: badges.Badge | None) -> Content:
        state = self.state
        cell = plain(f" {state.keymap[kind].key_label} ", "$muted") + plain(f"{kind} ")
        if badge:
            cell += plain(f"{badge.glyph} {badge.figure}".strip() + " ", badge.style)
        if state.side_has_keys and state.side and state.side.kind == kind:
            cell = self._as_focused(cell)
        return clickable(cell, f"app.perform_on_session({kind!r})")

    def _as_focused(self, cell: Content) -> Content:
        return cell.stylize("reverse" if self.app.no_color else "bold on $selected")

    def _cell(self, number: int, tab: Tab, label_size: int) -> Content:
        badge = badges.of_tab(tab, self.state.workspace.clock.now())
        figure = f" {badge.figure}" if badge.figure and label_size >= _SHORTEST_PADDED else ""
        digit = plain(number_key(number), "$muted")
        mark = [] if badge.glyph == badges.ATTACHED else [plain(badge.glyph + figure, badge.style)]
        gap = plain(" " if label_size >= _SHORTEST_PADDED else "")
        label = shortened(plain(tab.label), label_size)
        cell = joined(gap, [NOTHING, digit, label, *mark, NOTHING])
        if tab.is_focused and not self.state.side_has_keys:
            cell = self._as_focused(cell)
        return cell.stylize(Style.from_meta({"tab": number - 1}))

    def on_click(self, event: events.Click) -> None:
        tabs, index = self.state.tabs.of(self.state.tabs.selected), event.style.meta.get("tab")
        if index is not None and index < len(tabs):
            self.post_message(self.Clicked(tabs[index], wants_menu=event.button == RIGHT_BUTTON))


def _label_sizes(tabs: list[Tab], width: int) -> tuple[int, int]:
    """The most cells that the focused tab's label may take, and each other's."""
    labels = [(tab.is_focused, cell_len(tab.label)) for tab in tabs]
    figures = sum(len(figure) + 1 for tab in tabs if (figure := badges.of_tab(tab, 0).figure))
    for sizes in _LABEL_SIZES:
        allowed = ((sizes[not is_focused], length) for is_focused, length in labels)
        used = (
            min(size, length) + (_PADDED if size >= _SHORTEST_PADDED else _TIGHT)
            for size, length in allowed
        )
        if sum(used) + (figures if sizes[1] >= _SHORTEST_PADDED else 0) <= width:
            break
    return sizes
