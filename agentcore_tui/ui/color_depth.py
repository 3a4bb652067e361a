"""Reducing a frame's colours to those that a terminal can show."""

import re
from functools import lru_cache

from rich.color import Color, ColorSystem

_STYLE = re.compile(r"\x1b\[[\d;]+m")
_COLOR = re.compile(r"(?<=[\[;])([34])8;(?:2;(\d+);(\d+);(\d+)|5;(\d+))")


def reduced(frame: str, system: ColorSystem) -> str:
    if system is ColorSystem.TRUECOLOR:
        return frame
    return _STYLE.sub(lambda style: _reduced_style(style[0], system), frame)


@lru_cache(maxsize=16_384)
def _reduced_style(style: str, system: ColorSystem) -> str:
    def reduce(found: re.Match[str]) -> str:
        layer, *channels, number = found.groups()
        color = Color.from_ansi(int(number)) if number else Color.from_rgb(*map(int, channels))
        return ";".join(color.downgrade(system).get_ansi_codes(foreground=layer == "3"))

    return _COLOR.sub(reduce, style)
