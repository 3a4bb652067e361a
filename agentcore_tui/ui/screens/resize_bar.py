"""Resizing the current pane with the arrows."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from agentcore_tui.ui.content import hint, joined, plain
from agentcore_tui.ui.screens.dialog import Dialog, Step
from agentcore_tui.ui.tiling import Tiling


class ResizeBar(Dialog[Step]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "nudge(-4, True)"),
        Binding("right,l", "nudge(4, True)"),
        Binding("up,k", "nudge(-1, False)"),
        Binding("down,j", "nudge(1, False)"),
        Binding("e", "even_out"),
        Binding("enter,q", "cancel"),
    ]

    def __init__(self, tiling: Tiling, on_change: Callable[[], None]) -> None:
        super().__init__("")
        self._tiling = tiling
        self._on_change = on_change

    def compose_body(self) -> ComposeResult:
        hints = [
            plain("Resize", "$accent bold"),
            hint("← ↑ ↓ →", "move the edge"),
            hint("e", "even out", "screen.even_out"),
            hint("Enter", "done", "screen.cancel"),
        ]
        line = Static(joined(plain("  "), hints))
        line.auto_links = False
        yield line

    def action_nudge(self, steps: int, is_beside: bool) -> None:
        self._tiling.nudge(steps, is_beside=is_beside)
        self._on_change()

    def action_even_out(self) -> None:
        self._tiling.even_out()
        self._on_change()
