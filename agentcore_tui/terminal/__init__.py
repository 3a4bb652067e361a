"""A terminal emulator with no I/O and no clock. docs/terminal.md lists what it supports."""

from .emulator import Cursor, Emulator
from .events import Bell, ClipboardWrite, Event, Notification, Reply
from .modes import RESET_MODES, InputModes, ModeWatch, set_modes_sequence
from .mouse import encode_mouse
from .pen import Color, Pen
from .rows import Position

__all__ = [
    "RESET_MODES",
    "Bell",
    "ClipboardWrite",
    "Color",
    "Cursor",
    "Emulator",
    "Event",
    "InputModes",
    "ModeWatch",
    "Notification",
    "Pen",
    "Position",
    "Reply",
    "encode_mouse",
    "set_modes_sequence",
]
