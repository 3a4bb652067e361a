"""Scrolling, selecting and searching a tab's text from the keyboard."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.cells import cell_len

from agentcore_tui.model import UserError
from agentcore_tui.text import printable
from agentcore_tui.ui.dialogs.prompt import Prompt
from agentcore_tui.ui.viewport import Viewport

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

Step = Callable[["Stage", Viewport], object]


@dataclass(frozen=True)
class CopyKey:
    keys: tuple[str, ...]
    label: str
    run: Step


def copy_selection(stage: Stage, viewport: Viewport) -> None:
    if text := viewport.selected_text:
        stage.copy_for_user(text)


def ask_what_to_find(stage: Stage, viewport: Viewport) -> None:
    def find(query: str) -> None:
        if query and not viewport.find(query):
            raise UserError(f"No match for '{printable(query)}'.")

    prompt = Prompt("Search", "A capital letter makes case count.", find)
    prompt.sits_low = True
    stage.open(prompt)


def _move(lines: int, columns: int) -> Step:
    def move(_: Stage, viewport: Viewport) -> None:
        assert viewport.cursor
        viewport.move_to((viewport.cursor[0] + lines, viewport.cursor[1] + columns))

    return move


def _page(fraction: float) -> Step:
    def page(stage: Stage, viewport: Viewport) -> None:
        assert viewport.cursor
        lines, (line, column) = int(viewport.emulator.rows * fraction), viewport.cursor
        viewport.scroll(lines)
        viewport.move_to((line + lines, column))

    return page


def _to_end_of_line(_: Stage, viewport: Viewport) -> None:
    assert viewport.cursor
    line = viewport.cursor[0]
    viewport.move_to((line, cell_len(viewport.emulator.line_text(line)) - 1))


def _select(*, lines: bool) -> Step:
    def select(_: Stage, viewport: Viewport) -> None:
        assert viewport.cursor
        line, column = viewport.cursor
        here = viewport.whole_line(line) if lines else ((line, column), (line, column + 1))
        viewport.anchor = viewport.selection = None if viewport.anchor else here

    return select


def _copy_and_leave(stage: Stage, viewport: Viewport) -> None:
    copy_selection(stage, viewport)
    viewport.leave()


_FAR = 10**12

SELECT = CopyKey(("v", " "), "select", _select(lines=False))
COPY = CopyKey(("y", "enter"), "copy", _copy_and_leave)
SEARCH = CopyKey(("/", "?"), "search", ask_what_to_find)
OLDER = CopyKey(("n",), "next match", lambda _, viewport: viewport.step_match(-1))
NEWER = CopyKey(("N", "p"), "previous", lambda _, viewport: viewport.step_match(1))
LEAVE = CopyKey(("escape", "q", "ctrl+c"), "leave", lambda _, viewport: viewport.leave())

COPY_KEYS = (
    CopyKey(("up", "k"), "up", _move(-1, 0)),
    CopyKey(("down", "j"), "down", _move(1, 0)),
    CopyKey(("left", "h"), "left", _move(0, -1)),
    CopyKey(("right", "l"), "right", _move(0, 1)),
    CopyKey(("pageup", "ctrl+b"), "page up", _page(-1)),
    CopyKey(("pagedown", "ctrl+f"), "page down", _page(1)),
    CopyKey(("ctrl+u",), "half a page up", _page(-0.5)),
    CopyKey(("ctrl+d",), "half a page down", _page(0.5)),
    CopyKey(("g",), "oldest line", _move(-_FAR, -_FAR)),
    CopyKey(("G",), "newest line", _move(_FAR, -_FAR)),
    CopyKey(("home", "0"), "start of line", _move(0, -_FAR)),
    CopyKey(("end", "$"), "end of line", _to_end_of_line),
    SELECT,
    CopyKey(("V",), "select whole lines", _select(lines=True)),
    COPY,
    SEARCH,
    OLDER,
    NEWER,
    LEAVE,
)


def press(stage: Stage, viewport: Viewport, key: str) -> None:
    for entry in COPY_KEYS:
        if key in entry.keys:
            entry.run(stage, viewport)
