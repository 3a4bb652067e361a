"""The app's Textual themes."""

from textual.theme import Theme

from agentcore_tui.tty.traits import Rgb

# Fixed entries of the 256-colour palette: the first sixteen can be anything, even unreadable.
_DARK = {
    "accent": "#87afff",
    "success": "#87d787",
    "warning": "#ffd75f",
    "error": "#ff8787",
    "muted": "#8a8a8a",
    "rule": "#4e4e4e",
    "selected": "#444444",
    "selection": "#005faf",
    "on-selection": "#ffffff",
    "foreground": "#e4e4e4",
    "background": "#121212",
}
_LIGHT = {
    "accent": "#005faf",
    "success": "#008700",
    "warning": "#af5f00",
    "error": "#d70000",
    "muted": "#6c6c6c",
    "rule": "#b2b2b2",
    "selected": "#dadada",
    "selection": "#afd7ff",
    "on-selection": "#000000",
    "foreground": "#1c1c1c",
    "background": "#ffffff",
}
_TERMINAL_S_OWN = {"foreground": "ansi_default", "background": "ansi_default"}


def _theme(name: str, colors: dict[str, str], *, dark: bool) -> Theme:
    return Theme(
        name,
        primary=colors["accent"],
        foreground=colors["foreground"],
        background=colors["background"],
        dark=dark,
        ansi=True,
        variables=colors
        | {"ansi-foreground": colors["foreground"], "ansi-background": colors["background"]},
    )


THEMES = (
    _theme("dark", _DARK, dark=True),
    _theme("light", _LIGHT, dark=False),
    _theme("auto-dark", _DARK | _TERMINAL_S_OWN, dark=True),
    _theme("auto-light", _LIGHT | _TERMINAL_S_OWN, dark=False),
)


def choose_theme(setting: str, *, terminal_is_light: bool, no_color: bool) -> str:
    if setting == "auto" or no_color:
        return "auto-light" if terminal_is_light else "auto-dark"
    return setting


def painted_colors(theme: Theme) -> tuple[Rgb, Rgb] | None:
    """The foreground and background, unless the terminal's own show through."""
    colors = theme.to_color_system()
    if colors.foreground and colors.background and colors.background.ansi is None:
        return colors.foreground.rgb, colors.background.rgb
    return None
