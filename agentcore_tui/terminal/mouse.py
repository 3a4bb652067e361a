"""Mouse events in the form that a program asked for."""

from agentcore_tui.terminal import modes as mode
from agentcore_tui.terminal.modes import InputModes

_BUTTON_BITS = 0b11
_NO_BUTTON = 3
_MODIFIER_BITS = 0b11100
_MOTION = 32
_WHEEL = 64
_EXTRA_BUTTONS = 128

_OFFSET = 32
_LARGEST_BYTE = 0xFF
_LARGEST_TWO_BYTE_CHARACTER = 0x7FF


def encode_mouse(modes: InputModes, button: int, x: int, y: int, released: bool) -> bytes:
    """Encode a mouse event for the program, or return nothing if it has not asked for that kind.

    `button` is an SGR button code, and `x` and `y` count from zero.
    """
    if not _is_wanted(modes.mouse_tracking, button, released):
        return b""
    if modes.mouse_tracking == mode.MOUSE_PRESSES:
        button &= ~_MODIFIER_BITS
    column, row = max(x, 0) + 1, max(y, 0) + 1
    if modes.mouse_encoding == mode.MOUSE_SGR:
        return f"\x1b[<{button};{column};{row}{'m' if released else 'M'}".encode()
    if released:
        button = button & _MODIFIER_BITS | _NO_BUTTON
    if modes.mouse_encoding == mode.MOUSE_URXVT:
        return f"\x1b[{button + _OFFSET};{column};{row}M".encode()
    is_utf8 = modes.mouse_encoding == mode.MOUSE_UTF8
    largest = _LARGEST_TWO_BYTE_CHARACTER if is_utf8 else _LARGEST_BYTE
    # Clamped, not dropped: a program that misses a release thinks the button is still down.
    report = "".join(chr(min(number + _OFFSET, largest)) for number in (button, column, row))
    return f"\x1b[M{report}".encode("utf-8" if is_utf8 else "latin-1")


def _is_wanted(tracking: int, button: int, released: bool) -> bool:
    if tracking == mode.MOUSE_PRESSES:
        return not released and button & ~_MODIFIER_BITS < _NO_BUTTON
    if button & _MOTION:
        is_drag = button & (_BUTTON_BITS | _EXTRA_BUTTONS) != _NO_BUTTON
        return tracking == mode.MOUSE_MOTION or (tracking == mode.MOUSE_DRAGS and is_drag)
    return bool(tracking) and not (released and button & _WHEEL)
