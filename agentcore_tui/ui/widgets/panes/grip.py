"""A line between panes that the mouse can drag."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.widget import Widget


class Grip(Widget):
    @dataclass
    class Dragged(Message):
        grip: "Grip"
        to: Offset
        """On the screen."""

    def on_mouse_down(self) -> None:
        self.capture_mouse()

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self and event.button:
            self.post_message(self.Dragged(self, event.screen_offset))
