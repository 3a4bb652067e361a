"""The mouse in a terminal: for a program that asked for it, or scrolling and selecting."""

from collections.abc import Iterator

from textual.geometry import Offset

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.shell import AttachedShell, Reported
from agentcore_tui.terminal import Position, encode_mouse
from agentcore_tui.tty.tokens import Mouse
from agentcore_tui.ui.widgets.terminal.viewport import Stretch, Viewport

_LEFT = 0
_WHEEL_LINES = 3


class Pointer:
    def __init__(self, shell: AttachedShell, viewport: Viewport) -> None:
        self._shell = shell
        self._viewport = viewport
        self._pressed_at: Offset | None = None
        self._was_following = False

    @property
    def is_held(self) -> bool:
        """Whether a button that went down here is still held. The whole drag then comes here."""
        return self._pressed_at is not None

    def handle(self, mouse: Mouse, at: Offset, clicks: int) -> Iterator[str] | None:
        """Act on a mouse event, and return any text to copy. `at` is relative to the terminal."""
        if mouse.is_press:
            self._pressed_at = at
        copied = self._use(mouse, at, clicks) if self.is_held or mouse.button is None else None
        if mouse.released:
            self._pressed_at = None
        return copied

    def _use(self, mouse: Mouse, at: Offset, clicks: int) -> Iterator[str] | None:
        viewport, emulator = self._viewport, self._shell.emulator
        modes, (x, y) = emulator.modes, at.clamp(emulator.columns, emulator.rows)
        program_listens = self._shell.phase is Phase.ATTACHED and not viewport.is_scrolled
        if modes.mouse_tracking and program_listens:
            self._shell.send(Reported(encode_mouse(modes, mouse.code, x, y, mouse.released)))
        elif mouse.wheel and modes.alternate_screen and program_listens:
            if modes.alternate_scroll:
                arrow = b"\x1bO" if modes.application_cursor else b"\x1b["
                arrow += b"A" if mouse.wheel < 0 else b"B"
                self._shell.send(Reported(arrow * _WHEEL_LINES))
        elif mouse.wheel:
            viewport.scroll(mouse.wheel * _WHEEL_LINES)
        elif mouse.button == _LEFT:
            if mouse.is_motion and at.y != y:
                viewport.scroll(-1 if at.y < y else 1)
            return self._select(self._reach((viewport.top + y, x), clicks), mouse, at, clicks)
        return None

    def _select(
        self, reach: Stretch, mouse: Mouse, at: Offset, clicks: int
    ) -> Iterator[str] | None:
        viewport = self._viewport
        if mouse.is_press:
            viewport.anchor = reach
            viewport.selection = reach if clicks > 1 else None
            self._was_following = not viewport.is_scrolled
        elif viewport.selection or at != self._pressed_at:
            viewport.extend_selection(reach)
        if mouse.is_motion and viewport.selection:
            viewport.hold_still()  # Or output would drag the text from under the pointer.
        if not mouse.released:
            return None
        viewport.anchor, rows = None, viewport.selected_rows()
        if self._was_following:
            viewport.scroll(viewport.lines_below)
        return rows

    def _reach(self, position: Position, clicks: int) -> Stretch:
        """Return what a click selects: a cell for one click, a word for two, a line for three."""
        line, column = position
        if clicks == 1:
            return position, (line, column + 1)
        reader = self._viewport.reader
        return reader.word_at(position) if clicks == 2 else reader.paragraph_at(line)
