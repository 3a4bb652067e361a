"""Select Graphic Rendition: parameters to a change of pen, and a pen back to parameters."""

from collections.abc import Iterator
from itertools import islice

from agentcore_tui.terminal.cells import pen
from agentcore_tui.terminal.cells.pen import Color, Pen

# The bits of a packed pen to keep, and the bits to set.
PenChange = tuple[int, int]

_RESET: PenChange = (~pen.ALL_BUT_LINK, 0)
_UNDERLINE_COLOR = 58
_EXTENDED_COLOR_SHIFTS = {38: pen.FOREGROUND_SHIFT, 48: pen.BACKGROUND_SHIFT}
_ATTRIBUTE_CODES = (1, 2, 3, 4, 5, 7, 8, 9, 53)


def _set_color(shift: int, color: int) -> PenChange:
    return ~(pen.COLOR_MASK << shift), color << shift


_CHANGES: dict[int, PenChange] = {
    0: _RESET,
    **{code: (-1, bit) for code, bit in zip(_ATTRIBUTE_CODES, pen.ATTRIBUTES, strict=True)},
    6: (-1, pen.BLINK),
    21: (-1, pen.UNDERLINE),
    22: (~(pen.BOLD | pen.DIM), 0),
    23: (~pen.ITALIC, 0),
    24: (~pen.UNDERLINE, 0),
    25: (~pen.BLINK, 0),
    27: (~pen.REVERSE, 0),
    28: (~pen.HIDDEN, 0),
    29: (~pen.STRIKE, 0),
    39: (~pen.FOREGROUND, 0),
    49: (~pen.BACKGROUND, 0),
    55: (~pen.OVERLINE, 0),
    **{
        first_code + offset: _set_color(shift, pen.PALETTE_COLOR | first_index + offset)
        for first_code, first_index, shift in (
            (30, 0, pen.FOREGROUND_SHIFT),
            (90, 8, pen.FOREGROUND_SHIFT),
            (40, 0, pen.BACKGROUND_SHIFT),
            (100, 8, pen.BACKGROUND_SHIFT),
        )
        for offset in range(8)
    },
}


def parse(parameters: str) -> PenChange:
    """What `CSI parameters m` does to any pen. `parameters` holds only digits, `;` and `:`."""
    keep, add = -1, 0
    fields = iter(parameters.split(";"))
    for field in fields:
        if ":" in field:
            change = _parse_subparameters([int(part or 0) for part in field.split(":")])
        elif (code := int(field or 0)) in _EXTENDED_COLOR_SHIFTS or code == _UNDERLINE_COLOR:
            change = _extended_color(code, _color_arguments(fields))
        else:
            change = _CHANGES.get(code)
        if change:
            keep &= change[0]
            add = add & change[0] | change[1]
    return keep, add


def _color_arguments(fields: Iterator[str]) -> list[int]:
    try:
        kind = int(next(fields, "") or 0)
        count = 3 if kind == 2 else 1 if kind == 5 else 0
        return [kind, *[int(field or 0) for field in islice(fields, count)]]
    except ValueError:
        return []


def _parse_subparameters(numbers: list[int]) -> PenChange | None:
    code, *arguments = numbers
    if code == 4:
        return _CHANGES[4 if arguments[0] else 24]
    if arguments[0] == 2 and len(arguments) > 4:
        # ITU T.416 puts a colour space before the components; many programs leave it out.
        arguments = [2, *arguments[2:5]]
    return _extended_color(code, arguments)


def _extended_color(code: int, arguments: list[int]) -> PenChange | None:
    shift = _EXTENDED_COLOR_SHIFTS.get(code)
    if shift is None:
        return None
    match arguments:
        case [2, red, green, blue] if red | green | blue < 256:
            return _set_color(shift, pen.DIRECT_COLOR | red << 16 | green << 8 | blue)
        case [5, index] if index < 256:
            return _set_color(shift, pen.PALETTE_COLOR | index)
    return None


def describe(look: Pen) -> str:
    """The parameters that turn any pen into `look`, its link aside."""
    attributes = look[2 : 2 + len(_ATTRIBUTE_CODES)]
    codes = [code for code, is_set in zip(_ATTRIBUTE_CODES, attributes, strict=True) if is_set]
    codes += _describe_color(look.foreground, 30) + _describe_color(look.background, 40)
    return ";".join(map(str, [0, *codes]))


def _describe_color(color: Color, first_code: int) -> list[int]:
    if color is None:
        return []
    if isinstance(color, tuple):
        return [first_code + 8, 2, *color]
    if color < 8:
        return [first_code + color]
    if color < 16:
        return [first_code + 60 + color - 8]
    return [first_code + 8, 5, color]
