"""How a cell looks: `Pen` for readers, and the packed integer that the parser works with."""

from functools import lru_cache
from typing import NamedTuple

Rgb = tuple[int, int, int]
Color = int | Rgb | None


class Pen(NamedTuple):
    """How text is drawn. A colour is None for the default, a palette index, or an RGB triple."""

    foreground: Color = None
    background: Color = None
    bold: bool = False
    dim: bool = False
    italic: bool = False
    underline: bool = False
    blink: bool = False
    reverse: bool = False
    hidden: bool = False
    strike: bool = False
    overline: bool = False
    link: str | None = None


# From the lowest bit: nine attributes in Pen's order, two colours, then the link's number.
ATTRIBUTES = tuple(1 << bit for bit in range(9))
BOLD, DIM, ITALIC, UNDERLINE, BLINK, REVERSE, HIDDEN, STRIKE, OVERLINE = ATTRIBUTES

PALETTE_COLOR = 1 << 24
DIRECT_COLOR = 2 << 24
COLOR_MASK = (1 << 26) - 1

FOREGROUND_SHIFT = 9
BACKGROUND_SHIFT = 35
LINK_SHIFT = 61

FOREGROUND = COLOR_MASK << FOREGROUND_SHIFT
BACKGROUND = COLOR_MASK << BACKGROUND_SHIFT
ALL_BUT_LINK = (1 << LINK_SHIFT) - 1


@lru_cache(maxsize=4096)
def unpack(packed: int) -> Pen:
    """Return the pen that `packed` stands for. Its link is left out: `Hyperlinks` holds that."""
    return Pen._make(
        (
            _unpack_color(packed >> FOREGROUND_SHIFT & COLOR_MASK),
            _unpack_color(packed >> BACKGROUND_SHIFT & COLOR_MASK),
            *[bool(packed & attribute) for attribute in ATTRIBUTES],
            None,
        )
    )


def _unpack_color(color: int) -> Color:
    if color & DIRECT_COLOR:
        return (color >> 16 & 255, color >> 8 & 255, color & 255)
    return color & 255 if color else None
