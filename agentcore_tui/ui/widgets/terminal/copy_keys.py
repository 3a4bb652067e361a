"""Scrolling, selecting and searching from the keyboard."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.cells import cell_len

from agentcore_tui.ui.widgets.terminal import finder
from agentcore_tui.ui.widgets.terminal.viewport import Viewport

Step = Callable[[Viewport], object]


@dataclass(frozen=True)
class CopyKey:
    keys: tuple[str, ...]
    label: str
    run: Step = lambda _: None
    direction: int = 0
    """For a key that goes to another match."""


def _move(lines: int, columns: int) -> Step:
    def move(viewport: Viewport) -> None:
        assert viewport.cursor
        viewport.move_to((viewport.cursor[0] + lines, viewport.cursor[1] + columns))

    return move


def _page(fraction: float) -> Step:
    def page(viewport: Viewport) -> None:
        assert viewport.cursor
        lines, (line, column) = int(viewport.reader.rows * fraction), viewport.cursor
        viewport.scroll(lines)
        viewport.move_to((line + lines, column))

    return page


def _word(key: str) -> Step:
    def move(viewport: Viewport) -> None:
        assert viewport.cursor
        reader, big = viewport.reader, key.isupper()
        if key in "bB":
            viewport.move_to(reader.previous_word(viewport.cursor, big=big))
        else:
            viewport.move_to(reader.next_word(viewport.cursor, to_end=key in "eE", big=big))

    return move


def _prompt(*, is_older: bool) -> Step:
    def move(viewport: Viewport) -> None:
        assert viewport.cursor
        line = viewport.reader.prompt_beside(viewport.cursor[0], is_older=is_older)
        if line is not None:
            viewport.move_to((line, 0))

    return move


def _to_end_of_line(viewport: Viewport) -> None:
    assert viewport.cursor
    line = viewport.cursor[0]
    viewport.move_to((line, cell_len(viewport.reader.line_text(line)) - 1))


def _select(*, lines: bool) -> Step:
    def select(viewport: Viewport) -> None:
        assert viewport.cursor
        line, column = viewport.cursor
        here = viewport.whole_line(line) if lines else ((line, column), (line, column + 1))
        viewport.anchor = viewport.selection = None if viewport.anchor else here

    return select


_FAR = 10**12

SELECT = CopyKey(("v", " "), "select", _select(lines=False))
# The view passes these two on to the app, which has the clipboard and the dialogs.
COPY = CopyKey(("y", "enter"), "copy", Viewport.leave)
SEARCH = CopyKey(("/", "?"), "search")
OLDER = CopyKey(("n",), "next match", direction=finder.OLDER)
NEWER = CopyKey(("N", "p"), "previous", direction=finder.NEWER)
LEAVE = CopyKey(("escape", "q", "ctrl+c"), "leave", Viewport.leave)

COPY_KEYS = (
    CopyKey(("up", "k"), "move up", _move(-1, 0)),
    CopyKey(("down", "j"), "move down", _move(1, 0)),
    CopyKey(("left", "h"), "move left", _move(0, -1)),
    CopyKey(("right", "l"), "move right", _move(0, 1)),
    CopyKey(("w", "ctrl+right", "alt+f"), "next word", _word("w")),
    CopyKey(("b", "ctrl+left", "alt+b"), "previous word", _word("b")),
    CopyKey(("e",), "end of the word", _word("e")),
    CopyKey(("W",), "next word, by blanks alone", _word("W")),
    CopyKey(("B",), "previous word, by blanks alone", _word("B")),
    CopyKey(("E",), "end of the word, by blanks alone", _word("E")),
    CopyKey(("pageup", "ctrl+b"), "page up", _page(-1)),
    CopyKey(("pagedown", "ctrl+f"), "page down", _page(1)),
    CopyKey(("ctrl+u",), "half a page up", _page(-0.5)),
    CopyKey(("ctrl+d",), "half a page down", _page(0.5)),
    CopyKey(("[",), "previous prompt", _prompt(is_older=True)),
    CopyKey(("]",), "next prompt", _prompt(is_older=False)),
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


def for_key(key: str) -> CopyKey | None:
    return next((entry for entry in COPY_KEYS if key in entry.keys), None)
