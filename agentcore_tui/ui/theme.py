"""What each role that text can have looks like."""

from dataclasses import dataclass
from functools import lru_cache

from rich.style import Style

from agentcore_tui.outer.traits import Rgb

# Fixed entries of the 256-colour palette: the first sixteen can be anything, even unreadable.
_DARK = {
    "accent": "color(111)",
    "muted": "color(245)",
    "rule": "color(239)",
    "good": "color(114)",
    "warning": "color(221)",
    "error": "color(210)",
    "selected": "bold on color(238)",
    "selection": "not reverse color(231) on color(25)",
    "match": "not reverse color(16) on color(186)",
    "current_match": "not reverse bold color(16) on color(214)",
}
_LIGHT = _DARK | {
    "accent": "color(25)",
    "muted": "color(242)",
    "rule": "color(249)",
    "good": "color(28)",
    "warning": "color(130)",
    "error": "color(160)",
    "selected": "bold on color(253)",
    "selection": "not reverse color(16) on color(153)",
}
_NO_COLOR = dict.fromkeys(_DARK, "none") | {
    "muted": "dim",
    "rule": "dim",
    "warning": "bold",
    "error": "bold",
    "selected": "reverse not dim",
    "selection": "reverse",
    "match": "underline bold",
    "current_match": "reverse bold",
}


@dataclass(frozen=True)
class Theme:
    light: bool
    colorful: bool
    paints_background: bool
    """Otherwise the terminal's own foreground and background show through."""

    @property
    def default_colors(self) -> tuple[Rgb, Rgb]:
        return ((28, 28, 28), (255, 255, 255)) if self.light else ((228, 228, 228), (18, 18, 18))

    @property
    def base(self) -> Style:
        if not self.paints_background:
            return Style.null()
        return Style.parse("color(234) on color(231)" if self.light else "color(254) on color(233)")

    def overlay(self, roles: str) -> Style:
        """The style of roles such as `accent bold`, to lay over another."""
        return _combined(self, roles)


@lru_cache(maxsize=256)
def _combined(theme: Theme, roles: str) -> Style:
    looks = _NO_COLOR if not theme.colorful else _LIGHT if theme.light else _DARK
    return sum((Style.parse(looks.get(role, role)) for role in roles.split()), Style.null())


def choose_theme(name: str, *, terminal_is_light: bool, no_color: bool) -> Theme:
    light = terminal_is_light if name == "auto" else name == "light"
    return Theme(light, colorful=not no_color, paints_background=name != "auto" and not no_color)
