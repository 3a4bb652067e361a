"""The prefix menu. It is no screen, so that switching tabs costs no more than two keys."""

from collections.abc import Callable
from math import ceil

from textual.content import Content

from agentcore_tui.ui.content import NOTHING, assembled, clickable, plain, spread
from agentcore_tui.ui.keymap import Action, Subject
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.view import StateView

_COLUMN_WIDTH = 25
_MOST_COLUMNS = 3
_FRAME_WIDTH, _FRAME_HEIGHT = 4, 4


class Menu(StateView):
    def __init__(self, state: WindowState, subject: Callable[[], Subject]) -> None:
        super().__init__(state)
        self._subject = subject
        self._actions = [action for action in state.keymap if action.in_menu]
        self._highlighted: int | None = None
        self.border_title = plain(f"{state.keymap.prefix_label} again sends it · Esc closes")

    def open(self) -> None:
        self._highlighted, self.display = None, True
        self.sync()

    def close(self) -> None:
        self.display = False

    def press(self, key: str) -> Action | None:
        """The action that `key` chooses, if any. Every key but the arrows and Tab closes it."""
        moves = {"up": -1, "down": 1, "shift+tab": -1, "tab": 1}
        moves |= {"left": -self._rows, "right": self._rows}
        if steps := moves.get(key):
            start = -steps if steps > 0 else 0
            start = start if self._highlighted is None else self._highlighted
            self._highlighted = (start + steps) % len(self._actions)
            self.sync()
            return None
        if key in ("escape", "ctrl+c", "enter"):
            self.close()
            is_chosen = key == "enter" and self._highlighted is not None
            return self._actions[self._highlighted or 0] if is_chosen else None
        # Ctrl is often still down from the prefix.
        keymap = self.state.keymap
        if key:  # Left open after a slip, it would take the next word for commands.
            self.close()
        return keymap.for_key(key) or keymap.for_key(key.removeprefix("ctrl+"))

    @property
    def _columns(self) -> int:
        return max(min((self.app.size.width - _FRAME_WIDTH) // _COLUMN_WIDTH, _MOST_COLUMNS), 1)

    @property
    def _rows(self) -> int:
        return ceil(len(self._actions) / self._columns)

    def render(self) -> Content:
        subject, rows = self._subject(), self._rows
        cells = [self._cell(index, action, subject) for index, action in enumerate(self._actions)]
        room = max(self.app.size.height - _FRAME_HEIGHT, 1)
        first = max((self._highlighted or 0) % rows - room + 1, 0)
        lines = (NOTHING.join(cells[row::rows]) for row in range(first, min(rows, first + room)))
        return Content("\n").join(lines)

    def _cell(self, index: int, action: Action, subject: Subject) -> Content:
        applies = action.applies_to(subject)
        key = (f"{action.key_label or '1…0':>5} ", "$accent bold" if applies else "$muted")
        cell = assembled([key, (action.label, "" if applies else "$muted")])
        cell = spread(cell, NOTHING, _COLUMN_WIDTH)
        if index == self._highlighted:
            cell = cell.stylize("reverse" if self.app.no_color else "bold on $selected")
        return clickable(cell, f"app.perform({action.name!r})")
