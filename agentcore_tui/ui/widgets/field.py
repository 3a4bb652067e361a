"""One line of text being typed."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.widgets import Input

from agentcore_tui.text import printable

_LONGEST = 16_384


class Field(Input):
    """An `Input` with a shell's word keys, into which a paste of several lines goes whole."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("alt+b,alt+left", "cursor_left_word"),
        Binding("alt+f,alt+right", "cursor_right_word"),
        Binding("alt+backspace,ctrl+backspace", "delete_left_word"),
        Binding("alt+d", "delete_right_word"),
    ]

    class Refused(Message):
        """A paste was too long."""

        text = f"Nothing was pasted, since a field takes at most {_LONGEST:,} characters."

    def __init__(self, value: str = "", *, placeholder: str = "", password: bool = False) -> None:
        """Make a field with `value` selected."""
        super().__init__(_one_line(value), placeholder, password=password, compact=True)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.paste(event.text)

    def paste(self, text: str) -> None:
        if len(text.strip("\r\n")) > _LONGEST:
            self.post_message(self.Refused())
            return
        self.replace(_one_line(text), *self.selection)
        self.mutate_reactive(Input.selection)  # An `Input` does not scroll for its first text.

    def on_resize(self) -> None:
        # Text that was typed ahead of the layout scrolls into view.
        self.virtual_size = Size(self.content_width, 1)
        self.call_after_refresh(self.mutate_reactive, Input.selection)

    def action_cut(self) -> None:
        if not self.password:
            super().action_cut()


def _one_line(text: str) -> str:
    return printable(text.strip("\r\n")[:_LONGEST])
