"""Building Textual content from text that is never markup, and never holds a control character."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from textual.content import Content
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual

from agentcore_tui.model import Level
from agentcore_tui.text import printable

LEVEL_STYLES = {Level.INFO: "$accent", Level.WARNING: "$warning", Level.ERROR: "$error"}
LEVEL_GLYPHS = {Level.INFO: "●", Level.WARNING: "⚠", Level.ERROR: "✕"}

Part = tuple[str, str]
"""Text and its style, such as `$accent bold`."""

NOTHING = Content()


def plain(text: str, style: str = "") -> Content:
    return Content.styled(printable(text), style) if style else Content(printable(text))


def assembled(parts: Iterable[Part]) -> Content:
    return NOTHING.join(plain(*part) for part in parts)


def joined(separator: Content, pieces: Iterable[Content]) -> Content:
    """Join the parts. `Content.join` counts one separator too many in its width."""
    return NOTHING.join([each for piece in pieces for each in (separator, piece)][1:])


def clickable(content: Content, action: str) -> Content:
    """Make a click on the text run `action`, a Textual action that we wrote."""
    return content.stylize(_running_on_click(action))


@lru_cache
def _running_on_click(action: str) -> Style:
    return Style.from_meta({"@click": action})


@lru_cache
def hint(key: str, label: str, action: str | None = None) -> Content:
    content = assembled([(key, "$accent bold"), (f" {label}", "$muted")])
    return clickable(content, action) if action else content


def shortened(content: Content, width: int) -> Content:
    return content.truncate(width, ellipsis=True) if width > 0 else NOTHING


def spread(left: Content, right: Content, width: int) -> Content:
    """Put `right` at the right edge, and as much of `left` as fits before it."""
    left = shortened(left, width - right.cell_length)
    gap = " " * (width - left.cell_length - right.cell_length)
    return shortened(left + gap + right, width)


@dataclass(frozen=True)
class TwoColumns(Visual):
    """One line of a list. It is laid out only once it scrolls into view."""

    left: tuple[Part, ...]
    right: tuple[Part, ...] = ()

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        right = shortened(assembled(self.right), width * 2 // 3)
        line = spread(assembled(self.left), right, width)
        return line.render_strips(width, 1, style, options)[:1]

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return 1
