"""An emulator's screen as a PNG, by way of SVG and rsvg-convert."""

import subprocess
from html import escape

from rich.cells import split_graphemes
from rich.color import Color

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 14
DARK = {"foreground": "#e4e4e4", "background": "#16181d"}
LIGHT = {"foreground": "#1c1c1c", "background": "#ffffff"}
FIRST_SIXTEEN = (
    *("#1d1f21", "#cc6666", "#7fb069", "#d7a65f", "#6c99d2", "#b294bb", "#5fb3b3", "#c5c8c6"),
    *("#777777", "#f07178", "#a5d68a", "#f0c674", "#82aaff", "#d2a8ff", "#89ddff", "#ffffff"),
)


DARKENING_ON_WHITE = 0.7


def _hex(color, default, palette):
    if color is None:
        return default
    if isinstance(color, tuple):
        return Color.from_rgb(*color).get_truecolor().hex
    if color >= 16:
        return Color.from_ansi(color).get_truecolor().hex
    scale = DARKENING_ON_WHITE if palette is LIGHT else 1
    parts = Color.parse(FIRST_SIXTEEN[color]).get_truecolor()
    return Color.from_rgb(*(part * scale for part in parts)).get_truecolor().hex


def _shapes(emulator, palette):
    for y in range(emulator.rows):
        x = 0
        for text, pen in emulator.runs(emulator.top_line + y):
            ink = _hex(pen.foreground, palette["foreground"], palette)
            paper = _hex(pen.background, palette["background"], palette)
            if pen.reverse:
                ink, paper = paper, ink
            looks = f'fill="{ink}"' + ' font-weight="bold"' * pen.bold + ' opacity=".6"' * pen.dim
            looks += ' font-style="italic"' * pen.italic
            looks += ' text-decoration="underline"' * pen.underline
            characters, width = split_graphemes(text)
            if paper != palette["background"]:
                yield _box(x, y, width, paper)
            for start, end, cells in characters:
                if not text[start:end].isspace():
                    place = f'x="{x * CELL_WIDTH}" y="{y * CELL_HEIGHT + 14}"'
                    yield f"<text {place} {looks}>{escape(text[start:end])}</text>"
                x += cells
    if emulator.cursor.visible:
        yield _box(emulator.cursor.x, emulator.cursor.y, 1, palette["foreground"], opacity=0.6)


def _box(x, y, cells, color, opacity=1):
    return (
        f'<rect x="{x * CELL_WIDTH}" y="{y * CELL_HEIGHT}" width="{cells * CELL_WIDTH}" '
        f'height="{CELL_HEIGHT}" fill="{color}" opacity="{opacity}" shape-rendering="crispEdges"/>'
    )


def save_picture(emulator, path, *, light=False):
    palette = LIGHT if light else DARK
    width = emulator.columns * CELL_WIDTH + 2 * MARGIN
    height = emulator.rows * CELL_HEIGHT + 2 * MARGIN
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
        f'<rect width="100%" height="100%" rx="8" fill="{palette["background"]}"/>'
        f'<g transform="translate({MARGIN} {MARGIN})" font-family="DejaVu Sans Mono, monospace" '
        f'font-size="15">{"".join(_shapes(emulator, palette))}</g></svg>'
    )
    subprocess.run(["rsvg-convert", "--zoom=1.5", "-o", path], input=svg.encode(), check=True)
