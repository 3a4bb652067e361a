"""Lines of the app's own text. A span is never markup, and never holds a control character."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from agentcore_tui.model import Level
from agentcore_tui.text import printable

Handler = Callable[[], object]

LEVEL_ROLES = {Level.INFO: "accent", Level.WARNING: "warning", Level.ERROR: "error"}
LEVEL_GLYPHS = {Level.INFO: "●", Level.WARNING: "⚠", Level.ERROR: "✕"}


class Span(NamedTuple):
    text: str
    roles: str = ""
    on_click: Handler | None = None
    on_right_click: Handler | None = None


Line = list[Span]


def width_of(line: Line) -> int:
    return sum(cell_len(printable(span.text)) for span in line)


@lru_cache(maxsize=1024)
def shorten(text: str, width: int) -> str:
    text = printable(text)
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1).rstrip() + "…" if width > 0 else ""


def fit(line: Line, width: int) -> Line:
    """`line` cut or padded to exactly `width` cells."""
    fitted: Line = []
    for span in line:
        text = shorten(span.text, width)
        fitted.append(span if text == span.text else span._replace(text=text))
        width -= cell_len(text)
        if text != printable(span.text):
            break
    return [*fitted, Span(" " * width)] if width > 0 else fitted


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` at the right edge, and as much of `left` as fits before it."""
    return fit(fit(left, max(width - width_of(right), 0)) + right, width)


def styled(line: Line, roles: str) -> Line:
    return [span._replace(roles=f"{span.roles} {roles}") for span in line]


def clickable(line: Line, on_click: Handler | None, on_right_click: Handler | None = None) -> Line:
    return [Span(span.text, span.roles, on_click, on_right_click) for span in line]


def joined(parts: Iterable[Line], separator: Span) -> Line:
    line: Line = []
    for part in parts:
        line += [separator, *part] if line else part
    return line


def hint(key: str, label: str, on_click: Handler | None = None) -> Line:
    return [Span(key, "accent bold", on_click), Span(f" {label}", "muted", on_click)]


def wrap(text: str, width: int, roles: str = "") -> list[Line]:
    width = max(width, 2)
    rows = [""]
    for word in printable(text).split():
        if rows[-1] and cell_len(f"{rows[-1]} {word}") <= width:
            rows[-1] += f" {word}"
        else:
            rows[-1:] = filter(None, [rows[-1], *chop_cells(word, width)])
    return [[Span(row, roles)] for row in rows]


def boxed(title: str, lines: list[Line], width: int, roles: str = "accent") -> list[Line]:
    """`lines` inside a border `width` cells wide, which takes two cells from each side."""
    label = shorten(f" {title} ", width - 4) if title else ""
    rest = "─" * max(width - 3 - cell_len(label), 0)
    return [
        [Span("╭─", roles), Span(label, f"{roles} bold"), Span(f"{rest}╮", roles)],
        *([Span("│ ", roles), *fit(line, width - 4), Span(" │", roles)] for line in lines),
        [Span(f"╰{'─' * (width - 2)}╯", roles)],
    ]


def span_at(line: Line, x: int) -> Span | None:
    for span in line:
        x -= width_of([span])
        if x < 0:
            return span
    return None


def scrolled_to_show(offset: int, index: int | None, height: int, total: int) -> int:
    """The offset nearest to `offset` at which row `index` of a list is in view."""
    if index is not None:
        offset = max(min(offset, index), index - height + 1)
    return max(min(offset, total - height), 0)
