"""The line of JSON that starts an exported state: what no escape sequence can say.

Other versions read it, so a field keeps its name and meaning. A new one needs a default.
"""

import json
from dataclasses import asdict, dataclass, fields
from types import UnionType
from typing import get_args, get_origin

from agentcore_tui.terminal.cells.rows import Position
from agentcore_tui.terminal.screen.activity import Activity
from agentcore_tui.terminal.screen.landmarks import Landmarks, Place

FORMAT = 1
"""Goes up only for a change that an earlier version would misread."""

MOST_CELLS_ACROSS = 65535


@dataclass(frozen=True, kw_only=True)
class Header:
    """A place is a row and a column, from 0. Its column is `columns` when a wrap is due."""

    format: int
    length: int | None = None
    """Of what follows the header, so that a state which was cut short is refused."""
    columns: int = 80
    rows: int = 24
    scrollback_limit: int = 0
    first_line: int = 0
    """The number of the first row that is drawn."""

    # No movement leaves a wrap due, or reaches a place that a resize has put off the screen.
    cursor: Position | None = None
    main_left_at: Position = (0, 0)
    alternate_left_at: Position = (0, 0)
    main_saved_at: Position | None = None
    alternate_saved_at: Position | None = None
    tab_stops_off_screen: tuple[int, ...] = ()

    prompts: int = 0
    commands: int = 0
    input_at: Position | None = None
    """A line number and a column."""
    activity: tuple[str | None, int | None, int, str | None, int | None, int | None, str | None] = (
        Activity()
    )
    landmarks: tuple[
        Position, tuple[int, ...], Place | None, Place | None, tuple[Place, Place] | None
    ] = Landmarks()
    gap_markers: tuple[tuple[str, int], ...] = ()
    """The text of each that is still guarded, and the top line when it was last seen whole."""
    is_repainting: bool = False
    line_under_repaint: tuple[int, int, str] | None = None
    """Its number, its width, and the output that draws it."""

    last_character: str = ""
    """What REP would repeat."""
    unfinished_notification: str = ""
    may_start_mid_character: bool = False

    def __post_init__(self) -> None:
        if self.format != FORMAT:
            raise ValueError(f"A terminal's state has format {self.format}, not {FORMAT}")
        if not (2 <= self.columns <= MOST_CELLS_ACROSS and 1 <= self.rows <= MOST_CELLS_ACROSS):
            raise ValueError("A terminal's state has an impossible size")
        for y, x in (self.cursor or (0, 0), self.main_left_at, self.alternate_left_at):
            if not (0 <= y < self.rows and 0 <= x <= self.columns):
                raise ValueError("A terminal's state has a cursor off its screen")
        saved_at = *(self.main_saved_at or ()), *(self.alternate_saved_at or ())
        if min((self.scrollback_limit, *saved_at)) < 0:
            raise ValueError("A terminal's state has a negative limit or place")

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @classmethod
    def from_json(cls, line: bytes) -> "Header":
        """Unknown fields are ignored. It raises ValueError for a damaged one."""
        try:
            stored = json.loads(line)
        except (ValueError, RecursionError):
            stored = None
        if not isinstance(stored, dict) or "format" not in stored:
            raise ValueError("This is not a terminal's state")
        known = {}
        for field in fields(cls):
            if field.name in stored:
                if not _is_a(stored[field.name], field.type):
                    raise ValueError(f"A terminal's state has a damaged {field.name}")
                known[field.name] = _with_tuples(stored[field.name])
        return cls(**known)  # type: ignore[arg-type]


def _is_a(value: object, kind: object) -> bool:
    """Whether a JSON value fits an annotation, with lists for tuples."""
    parts = get_args(kind)
    if get_origin(kind) is UnionType:
        return any(_is_a(value, part) for part in parts)
    if get_origin(kind) is not tuple:
        return type(value) is kind
    if not isinstance(value, list):
        return False
    if parts[-1] is ...:
        parts = parts[:1] * len(value)
    return len(value) == len(parts) and all(map(_is_a, value, parts))


def _with_tuples(value: object) -> object:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
