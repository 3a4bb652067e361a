"""The mouse: on the app's own parts, for a program that asked for it, or selecting text."""

from functools import partial
from time import monotonic

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.outer.tokens import Mouse
from agentcore_tui.terminal import Position, encode_mouse
from agentcore_tui.ui import scene
from agentcore_tui.ui.copy_mode import copy_selection
from agentcore_tui.ui.stage import Stage
from agentcore_tui.ui.viewport import Stretch, Viewport
from agentcore_tui.workspace.tab import Tab

_LEFT, _RIGHT = 0, 2
_WHEEL_LINES = 3
_DOUBLE_CLICK_SECONDS = 0.4


class Pointer:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._held_in: Tab | None = None
        """Where a button went down: that tab gets the drag, wherever it wanders."""
        self._last_press: tuple[int, int] | None = None
        self._pressed_at = 0.0
        self._clicks = 0
        self._was_following = False

    def handle(self, mouse: Mouse) -> None:
        stage, tab = self._stage, self._stage.workspace.focused
        is_new_gesture = mouse.is_press or bool(mouse.wheel)
        if mouse.is_press:
            self._count_click(mouse)
            self._held_in = None
        if is_new_gesture and self._on_chrome(mouse):
            return
        viewport = stage.viewport
        if not tab or not viewport or stage.dialogs:
            return
        in_pane = stage.layout.pane.contains(mouse.x, mouse.y)
        if mouse.is_press and in_pane:
            self._held_in = tab
            stage.attempt(stage.tab_chosen)
        if self._held_in is tab or (in_pane and mouse.button is None):
            self._in_pane(tab, viewport, mouse)
        if mouse.released:
            self._held_in = None

    def _count_click(self, mouse: Mouse) -> None:
        is_quick = monotonic() - self._pressed_at < _DOUBLE_CLICK_SECONDS
        self._clicks = (
            self._clicks + 1 if is_quick and self._last_press == (mouse.x, mouse.y) else 1
        )
        self._last_press, self._pressed_at = (mouse.x, mouse.y), monotonic()

    def _on_chrome(self, mouse: Mouse) -> bool:
        stage = self._stage
        under = [layer for layer in scene.compose(stage) if layer.area.contains(mouse.x, mouse.y)]
        layer = under[-1] if under else None
        if stage.dialogs and (not layer or layer.name != scene.DIALOG):
            if mouse.is_press and self._clicks == 1:
                stage.attempt(stage.dialogs[-1].cancel)
            return True
        if not layer:
            return False
        if stage.awaits_showing:
            return True
        if mouse.wheel and layer.on_wheel:
            stage.attempt(partial(layer.on_wheel, mouse.wheel, mouse.y - layer.area.y))
        # The second half of a double click would land on whatever the first one brought up.
        elif mouse.is_press and self._clicks == 1 and (span := layer.span_at(mouse.x, mouse.y)):
            handler = {_LEFT: span.on_click, _RIGHT: span.on_right_click}.get(mouse.button or 0)
            if handler:
                stage.attempt(handler)
        return True

    def _in_pane(self, tab: Tab, viewport: Viewport, mouse: Mouse) -> None:
        pane, modes = self._stage.layout.pane, tab.shell.emulator.modes
        x = max(0, min(mouse.x - pane.x, pane.width - 1))
        y = max(0, min(mouse.y - pane.y, pane.height - 1))
        program_listens = tab.link.phase is Phase.ATTACHED and not viewport.is_scrolled
        if modes.mouse_tracking and program_listens:
            tab.link.input.report(encode_mouse(modes, mouse.code, x, y, mouse.released))
            return
        if mouse.wheel and modes.alternate_screen and program_listens:
            if modes.alternate_scroll:
                arrow = b"\x1bO" if modes.application_cursor else b"\x1b["
                tab.link.input.report((arrow + (b"A" if mouse.wheel < 0 else b"B")) * _WHEEL_LINES)
        elif mouse.wheel:
            viewport.scroll(mouse.wheel * _WHEEL_LINES)
        elif mouse.button == _LEFT:
            if mouse.is_motion and not 0 <= mouse.y - pane.y < pane.height:
                viewport.scroll(-1 if mouse.y < pane.y else 1)
            self._select(viewport, (viewport.top + y, x), mouse)
        self._stage.changed()

    def _select(self, viewport: Viewport, position: Position, mouse: Mouse) -> None:
        reach = self._reach(viewport, position)
        if mouse.is_press:
            viewport.anchor = reach
            viewport.selection = reach if self._clicks > 1 else None
            self._was_following = not viewport.is_scrolled
        elif viewport.selection or (mouse.x, mouse.y) != self._last_press:
            viewport.extend_selection(reach)
        if mouse.is_motion and viewport.selection:
            viewport.hold_still()  # Or output would drag the text from under the pointer.
        if mouse.released:
            viewport.anchor = None
            copy_selection(self._stage, viewport)
            if self._was_following:
                viewport.scroll(viewport.lines_below)

    def _reach(self, viewport: Viewport, position: Position) -> Stretch:
        """One click takes a cell, two a word and three a line."""
        line, column = position
        if self._clicks == 1:
            return position, (line, column + 1)
        if self._clicks == 2:
            return viewport.emulator.word_at(position)
        first = last = line
        while first > viewport.emulator.first_line and viewport.emulator.is_wrapped(first - 1):
            first -= 1
        while viewport.emulator.is_wrapped(last):
            last += 1
        return (first, 0), (last, viewport.emulator.columns)
