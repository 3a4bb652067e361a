"""What the terminal says about itself."""

import re
from dataclasses import dataclass, replace

Rgb = tuple[int, int, int]

_THEMED_ENTRIES = 16

COLOR_QUERIES = "".join(
    f"\x1b]{what};?\x1b\\" for what in (*(f"4;{n}" for n in range(_THEMED_ENTRIES)), 10, 11)
)
# Every terminal answers the last query, so silence on the others by then means "no".
QUERIES = f"{COLOR_QUERIES}\x1b[?u\x1b[c"
THEME_CHANGE = re.compile(rb"\x1b\[\?997;([12])n")

_COLOR = re.compile(
    rb"\x1b\](?:1([01])|4;(\d{1,2}));rgba?:([\da-fA-F]+)/([\da-fA-F]+)/([\da-fA-F]+)"
)
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)


@dataclass(frozen=True)
class Traits:
    foreground: Rgb = (229, 229, 229)
    background: Rgb = (0, 0, 0)
    palette: tuple[tuple[int, Rgb], ...] = ()
    kitty_keys: bool | None = None
    """None until the terminal has answered."""

    @property
    def is_light(self) -> bool:
        return sum(self.background) > 3 * 127

    def learning(self, report: bytes) -> "Traits":
        if match := _COLOR.match(report):
            red, green, blue = (int((part * 2)[:2], 16) for part in match.groups()[2:])
            if match[2]:
                palette = dict(self.palette) | {int(match[2]): (red, green, blue)}
                return replace(self, palette=tuple(palette.items()))
            if match[1] == b"0":
                return replace(self, foreground=(red, green, blue))
            return replace(self, background=(red, green, blue))
        if (theme := THEME_CHANGE.fullmatch(report)) and (theme[1] == b"2") != self.is_light:
            # Until it has been asked for its colours again, and in case it never says.
            foreground, background = (_WHITE, _BLACK) if self.is_light else (_BLACK, _WHITE)
            return replace(self, foreground=foreground, background=background)
        if re.fullmatch(rb"\x1b\[\?\d*u", report):
            return replace(self, kitty_keys=True)
        if report.endswith(b"c") and self.kitty_keys is None:
            return replace(self, kitty_keys=False)
        return self
