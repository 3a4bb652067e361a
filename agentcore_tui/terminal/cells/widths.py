"""Text to cells, with the widths that Rich will use to draw them."""

import re
from functools import lru_cache

from rich.cells import cell_len, get_character_cell_size

from agentcore_tui.terminal.cells.clusters import (
    CLUSTER_CODES,
    JOINER,
    MAX_CLUSTER_LENGTH,
    drawable,
)
from agentcore_tui.terminal.cells.rows import SPACER

# In the result of `measure`, this precedes each character that has no cell of its own.
MARK = "\x01"
_ONE_MARK = f"{MARK}(?:{JOINER}[^\0-\x7f]{SPACER}?|.)"
MARKS = re.compile(f"({_ONE_MARK}(?:{_ONE_MARK})*)")
_EACH_MARK = re.compile(f"{MARK}({JOINER}[^\0-\x7f]|.)")

# They have no width, but `str.splitlines` would break a row at them.
_LINE_SEPARATORS = ("\u2028", "\u2029")
_MAX_MEASURED_CHARACTERS = 16384
# Most text is made of these, which need no looking up: alphabets and boxes; and East Asian scripts.
_NARROW = "\0-\x7e\xa0-\xac\xae-\u02ff\u0370-\u0482\u2500-\u25fc"
_WIDE = "\u3000-\u3029\u3041-\u3096\u30a1-\u30ff\u4e00-\u9fff\uac00-\ud7a3\uff01-\uff60"
# A run of wide characters, or one of words in any other script.
_RUN_TO_MEASURE = re.compile(f"[^{_NARROW}](?:(?<=[{_WIDE}])([{_WIDE}]*+)|(?: ?[^{_NARROW}])*)")


class _Measurements(dict[int, str | int]):
    def __missing__(self, code: int) -> str | int:
        if len(self) >= _MAX_MEASURED_CHARACTERS:
            self.clear()
        character = chr(code)
        measured: str | int = code
        if code in CLUSTER_CODES:
            measured = "\N{REPLACEMENT CHARACTER}"
        elif code > 0x7F and (width := get_character_cell_size(character)) != 1:
            measured = character + SPACER if width else MARK + character
        self[code] = measured
        return measured


_MEASUREMENTS = _Measurements()


def measure(text: str) -> str:
    """Put a spacer after each wide character and `MARK` before each one of no width."""
    return _RUN_TO_MEASURE.sub(_measure_run, text)


def _measure_run(run: re.Match[str]) -> str:
    is_wide = run[1] is not None
    return run[0].replace("", SPACER)[1:] if is_wide else run[0].translate(_MEASUREMENTS)


@lru_cache(maxsize=1024)
def extend_cluster(cluster: str, marks: str) -> tuple[str, int]:
    """Add measured `marks` to a cluster, as far as they fit in a cell. Also gives its width."""
    width = cell_len(drawable(cluster))
    for mark in _EACH_MARK.findall(marks):
        if len(cluster) >= MAX_CLUSTER_LENGTH:
            break
        extended_width = cell_len(drawable(cluster + mark))
        if width <= extended_width <= 2 and mark not in _LINE_SEPARATORS:
            cluster += mark
            width = extended_width
    return cluster, width
