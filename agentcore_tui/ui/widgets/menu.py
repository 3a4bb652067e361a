"""The prefix menu. It is no screen, so that switching tabs costs no more than two keys."""

from collections.abc import Callable
from functools import cache
from itertools import count

from textual.content import Content

from agentcore_tui.ui.content import NOTHING, assembled, clickable, plain, spread
from agentcore_tui.ui.keymap import Action, Subject
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.view import StateView

_COLUMN_WIDTH = 25
_MOST_COLUMNS = 3
_FRAME_WIDTH, _FRAME_HEIGHT = 4, 4
_ARROWS = "up", "down", "left", "right"
# The names of the actions under each heading. The most used come first, in both orders.
_GROUPS = {
    "SHELLS": "new_shell rename detach end details",
    "TABS": "attention inbox pick_tab next previous last move_left move_right",
    "AGENT": "agent logs",
    "PANES": "beside below next_pane zoom close_pane resize split_with_tab broadcast",
    "TEXT": "scroll search copy_output paste paste_image links save",
    "SESSIONS": "new_session sessions reattach_session keep join stop",
    "FILES AND PORTS": "upload download carry forward",
    "WINDOW": "sidebar hide palette help quit",
}

_Line = Action | str
"""An action, a heading, or an empty line."""


class Menu(StateView):
    def __init__(self, state: WindowState, subject: Callable[[], Subject]) -> None:
        super().__init__(state)
        self._subject = subject
        self._groups: list[list[_Line]] = [
            [heading, *(state.keymap[name] for name in names.split())]
            for heading, names in _GROUPS.items()
        ]
        self.actions = [line for it in self._groups for line in it if isinstance(line, Action)]
        self._highlighted: Action | None = None
        self.border_title = plain(f"{state.keymap.prefix_label} again sends it · Esc closes")

    def open(self) -> None:
        self._highlighted, self.display = None, True
        self._explain_arrows()
        self.sync()

    def close(self) -> None:
        self.display = False

    def press(self, key: str) -> Action | None:
        """Return the action that `key` chooses, if any. It closes unless the highlight moves."""
        if key in ("tab", "shift+tab") or (key in _ARROWS and not self._arrows_go_to_panes):
            self._highlighted = self._next_highlight(key)
            self._explain_arrows()
            self.sync()
            return None
        if key in ("escape", "ctrl+c", "enter"):
            self.close()
            return self._highlighted if key == "enter" else None
        # Ctrl is often still down from the prefix.
        keymap = self.state.keymap
        if key:  # Left open after a slip, it would take the next word for commands.
            self.close()
        return keymap.for_key(key) or keymap.for_key(key.removeprefix("ctrl+"))

    @property
    def _arrows_go_to_panes(self) -> bool:
        tabs = self.state.tabs
        has_several = len(tabs.tiling.keys) > 1 or self.state.side
        return bool(tabs.focused and has_several and not self._highlighted)

    def _explain_arrows(self) -> None:
        words = "← ↑ ↓ → go to a pane · Tab moves in this menu"
        self.border_subtitle = plain(words) if self._arrows_go_to_panes else None

    def _next_highlight(self, key: str) -> Action:
        step = -1 if key in ("up", "left", "shift+tab") else 1
        if not self._highlighted:
            return self.actions[min(step, 0)]
        if key not in ("left", "right"):
            return self.actions[(self.actions.index(self._highlighted) + step) % len(self.actions)]
        columns = self._columns
        x, y = self._place_of_highlight(columns)
        beside = enumerate(columns[(x + step) % len(columns)])
        by_distance = {abs(row - y): line for row, line in beside if isinstance(line, Action)}
        return by_distance[min(by_distance)]

    def _place_of_highlight(self, columns: list[list[_Line]]) -> tuple[int, int]:
        for x, column in enumerate(columns):
            if self._highlighted and self._highlighted in column:
                return x, column.index(self._highlighted)
        return 0, 0

    @property
    def _columns(self) -> list[list[_Line]]:
        """The groups in the shortest columns that the window is wide enough for."""
        most = max(min((self.app.size.width - _FRAME_WIDTH) // _COLUMN_WIDTH, _MOST_COLUMNS), 1)
        attempts = (_in_columns(self._groups, height) for height in count(1))
        return next(columns for columns in attempts if len(columns) <= most)

    def render(self) -> Content:
        subject, columns = self._subject(), self._columns
        room = max(self.app.size.height - _FRAME_HEIGHT, 1)
        first = max(self._place_of_highlight(columns)[1] - room + 1, 0)
        lines = (
            NOTHING.join(self._cell(it[row] if row < len(it) else "", subject) for it in columns)
            for row in range(first, min(max(map(len, columns)), first + room))
        )
        return Content("\n").join(lines)

    def _cell(self, line: _Line, subject: Subject) -> Content:
        if isinstance(line, str):
            return _heading(line)
        cell = _offer(line.name, line.key_label, line.label, applies=line.applies_to(subject))
        if line is self._highlighted:
            return cell.stylize("reverse" if self.app.no_color else "bold on $selected")
        return cell


@cache
def _heading(text: str) -> Content:
    return spread(plain(f"      {text}", "$muted bold"), NOTHING, _COLUMN_WIDTH)


@cache
def _offer(action: str, key: str, label: str, *, applies: bool) -> Content:
    styles = ("$accent bold", "") if applies else ("$muted", "$muted")
    cell = assembled(zip((f"{key or '1…0':>5} ", label), styles, strict=True))
    return clickable(spread(cell, NOTHING, _COLUMN_WIDTH), f"app.perform({action!r})")


def _in_columns(groups: list[list[_Line]], height: int) -> list[list[_Line]]:
    """Fill columns of that height with whole groups, in order."""
    columns: list[list[_Line]] = []
    for group in groups:
        if columns and len(columns[-1]) + 1 + len(group) <= height:
            columns[-1] += ["", *group]
        else:
            columns.append(list(group))
    return columns
