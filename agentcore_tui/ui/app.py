"""The Textual app: it hands input to the router and paints the stage."""

import asyncio
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region

from agentcore_tui.background import on_failure, spawn
from agentcore_tui.outer.tokens import Token
from agentcore_tui.outer.tty import terminal_size
from agentcore_tui.ui import scene
from agentcore_tui.ui.driver import RawInputApp
from agentcore_tui.ui.router import Router
from agentcore_tui.ui.stage import Stage
from agentcore_tui.ui.widgets.panel import Panel
from agentcore_tui.ui.widgets.strips import TerminalStrips, line_strip
from agentcore_tui.workspace.workspace import Workspace

# After a paint, rest this many times as long, so that a flood leaves time for parsing and keys.
_REST_FACTOR = 2
_LONGEST_REST_SECONDS = 0.05
_FRAME_SECONDS = 1 / 60


class AgentCoreApp(RawInputApp):
    CSS = (
        f"Screen {{ layers: {' '.join(scene.LAYERS)};"
        " overflow: hidden hidden; background: ansi_default; }"
        + "".join(f" #{name} {{ layer: {name}; }}" for name in scene.LAYERS)
    )
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        workspace: Workspace,
        *,
        demo: bool = False,
        first_step: Callable[[], None] | None = None,
    ) -> None:
        super().__init__()
        self._first_step = first_step
        self._panels = {name: Panel(name) for name in scene.LAYERS}
        self._terminal_strips = TerminalStrips()
        self._dialog_cursor: tuple[int, int] | None = None
        self._chrome_is_stale = False
        self._next_paint: asyncio.Handle | asyncio.Task[Any] | None = None
        self._rested_at = self._painted_at = 0.0
        self._key_came = False
        self._early_input: list[Token] | None = []
        self.stage = Stage(workspace, self, terminal_size(), demo=demo)
        self._router = Router(self.stage)

    def compose(self) -> ComposeResult:
        yield from self._panels.values()

    def on_mount(self) -> None:
        on_failure(self.fail)
        workspace = self.stage.workspace
        workspace.frontend = self.stage
        if self._first_step:
            self.stage.attempt(self._first_step)
        early, self._early_input = self._early_input or [], None
        for token in early:
            self.take_token(token)
        self._chrome_is_stale = True
        self._paint()
        self.call_after_refresh(workspace.start_browsing)

    def on_resize(self, event: events.Resize) -> None:
        self.stage.resize(*event.size)

    def take_token(self, token: Token) -> None:
        if self._early_input is not None:
            self._early_input.append(token)
            return
        self._key_came = True
        self._router.route(token)
        self.terminal.set_modes(self.stage.outer_modes)

    # What the stage calls.

    def redraw(self, *, chrome: bool) -> None:
        self._chrome_is_stale |= chrome
        if self._early_input is not None or not self.is_running:
            return
        if self._next_paint is None:
            # An echo goes out at once. Other output gathers for a frame.
            due = max(self._rested_at, 0 if self._key_came else self._painted_at + _FRAME_SECONDS)
            loop = asyncio.get_running_loop()
            self._next_paint = loop.call_later(due - perf_counter(), self.guarded, self._paint)

    def send(self, sequence: str) -> None:
        self.terminal.send(sequence)

    def quit(self) -> None:
        self.exit()

    def _paint(self) -> None:
        self._next_paint = None
        if not self.is_running:
            return
        if not self.terminal.drained.is_set():
            self._next_paint = spawn(self._paint_when_drained())
            return
        started, stage, pane = perf_counter(), self.stage, self._panels[scene.TERMINAL]
        if self._chrome_is_stale:
            self._paint_chrome()
        else:
            self._key_came = False
        viewport = stage.viewport
        pane.place(stage.layout.pane if viewport else None)
        self.terminal.set_modes(stage.outer_modes)
        # Half a frame of a program's is never shown; the shell tells us when it is whole.
        if not viewport or not viewport.emulator.synchronized:
            self.terminal.place_cursor(self._dialog_cursor if stage.dialogs else stage.cursor)
            if viewport and pane.show(self._terminal_strips.of(viewport, stage.theme)):
                self.paint_now(pane)
        self.terminal.flush()
        self._painted_at = perf_counter()
        rest = min((self._painted_at - started) * _REST_FACTOR, _LONGEST_REST_SECONDS)
        self._rested_at = self._painted_at + rest

    async def _paint_when_drained(self) -> None:
        await self.terminal.drained.wait()
        self.guarded(self._paint)

    def _watch_dialog(self) -> None:
        """Tell the stage when its top dialog has reached the screen."""
        stage, panel = self.stage, self._panels[scene.DIALOG]
        panel.when_drawn = None
        if stage.awaits_showing:
            seen = partial(stage.shown, stage.dialogs[-1])
            panel.when_drawn = partial(self.terminal.when_seen, seen)
            panel.refresh()  # It may look just like the one before.

    def _paint_chrome(self) -> None:
        self._chrome_is_stale = False
        layers = {layer.name: layer for layer in scene.compose(self.stage)}
        self._dialog_cursor = layers[scene.DIALOG].cursor if scene.DIALOG in layers else None
        self.terminal.overdraw(Region(), [])
        self._watch_dialog()
        for name, panel in self._panels.items():
            if layer := layers.get(name):
                strips = [
                    line_strip(line, layer.area.width, self.stage.theme) for line in layer.rows
                ]
                panel.place(layer.area)
                panel.show(strips)
                if name == scene.DIALOG:
                    self.terminal.overdraw(layer.area, strips)
            elif name != scene.TERMINAL:
                panel.place(None)
