"""What the terminal says about itself."""

import re
from dataclasses import dataclass, replace

Rgb = tuple[int, int, int]

# Every terminal answers the last query, so silence on the others by then means "no".
QUERIES = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b[?u\x1b[c"

_COLOR = re.compile(rb"\x1b\]1([01]);rgba?:([\da-fA-F]+)/([\da-fA-F]+)/([\da-fA-F]+)")


@dataclass(frozen=True)
class Traits:
    foreground: Rgb = (229, 229, 229)
    background: Rgb = (0, 0, 0)
    kitty_keys: bool | None = None
    """None until the terminal has answered."""

    @property
    def is_light(self) -> bool:
        return sum(self.background) > 3 * 127

    def learning(self, report: bytes) -> "Traits":
        if match := _COLOR.match(report):
            red, green, blue = (int((part * 2)[:2], 16) for part in match.groups()[1:])
            if match[1] == b"0":
                return replace(self, foreground=(red, green, blue))
            return replace(self, background=(red, green, blue))
        if re.fullmatch(rb"\x1b\[\?\d*u", report):
            return replace(self, kitty_keys=True)
        if report.endswith(b"c") and self.kitty_keys is None:
            return replace(self, kitty_keys=False)
        return self
