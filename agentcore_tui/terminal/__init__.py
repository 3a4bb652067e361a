"""A terminal emulator with no I/O and no clock. docs/terminal.md lists what it supports."""

from agentcore_tui.terminal.cells.pen import Color, Pen
from agentcore_tui.terminal.cells.rows import Position, Span
from agentcore_tui.terminal.emulator import Cursor, Emulator, Prompt
from agentcore_tui.terminal.events import Bell, ClipboardWrite, Event, Notification, Reply
from agentcore_tui.terminal.modes import RESET_MODES, InputModes, ModeWatch, set_modes_sequence
from agentcore_tui.terminal.mouse import encode_mouse
from agentcore_tui.terminal.reading.reader import Lines, Reader
from agentcore_tui.terminal.screen.activity import Activity

__all__ = [
    "RESET_MODES",
    "Activity",
    "Bell",
    "ClipboardWrite",
    "Color",
    "Cursor",
    "Emulator",
    "Event",
    "InputModes",
    "Lines",
    "ModeWatch",
    "Notification",
    "Pen",
    "Position",
    "Prompt",
    "Reader",
    "Reply",
    "Span",
    "encode_mouse",
    "set_modes_sequence",
]
