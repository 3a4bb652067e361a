"""Keys and the mouse as Textual's events, for its widgets."""

from textual import events

from agentcore_tui.tty.keys import Key
from agentcore_tui.tty.tokens import Mouse

_SHIFT, _ALT, _CTRL = 4, 8, 16
_WHEEL = {-1: events.MouseScrollUp, 1: events.MouseScrollDown}


def key_event(key: Key) -> events.Key:
    return events.Key("space" if key.name == " " else key.name, key.text or None)


def mouse_event(mouse: Mouse) -> events.MouseEvent:
    kind: type[events.MouseEvent] = events.MouseUp if mouse.released else events.MouseDown
    if mouse.wheel:
        kind = _WHEEL[mouse.wheel]
    elif mouse.is_motion or mouse.button is None:
        kind = events.MouseMove
    button = 0 if mouse.button is None else mouse.button + 1
    shift, alt, ctrl = (bool(mouse.code & bit) for bit in (_SHIFT, _ALT, _CTRL))
    return kind(None, mouse.x, mouse.y, 0, 0, button, shift, alt, ctrl)
