"""The panes and the lines between them, laid out as the tiling says."""

from textual.content import Content
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from agentcore_tui.ui.content import plain
from agentcore_tui.ui.splits import Arrangement, Edge
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.panes.grip import Grip
from agentcore_tui.ui.widgets.panes.pane import Pane
from agentcore_tui.ui.widgets.terminal.view import TerminalView, Viewports

# By whether a title meets the line from the left, and from the right.
_JOINTS = {(False, False): "│", (True, False): "┤", (False, True): "├", (True, True): "┼"}


class Divider(Grip):
    edge: Edge | None = None
    _glyphs = ""

    def show(self, edge: Edge, panes: list[Region]) -> None:
        x, rows = edge.at, edge.whole.line_range
        left = {pane.y for pane in panes if pane.right == x}
        right = {pane.y for pane in panes if pane.x == x + 1}
        glyphs = "┬" + "".join(_JOINTS[y in left, y in right] for y in rows[1:])
        if (edge, glyphs) != (self.edge, self._glyphs):
            self.edge, self._glyphs = edge, glyphs
            self.refresh()

    def render(self) -> Content:
        return Content("\n").join(plain(glyph, "$rule") for glyph in self._glyphs)


class _Placed(Layout):
    def __init__(self) -> None:
        self.regions: dict[Widget, Region] = {}

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        # A pane on its own follows the window at once, without waiting to be told.
        regions = self.regions if len(self.regions) > 1 else dict.fromkeys(children, size.region)
        return [
            WidgetPlacement(regions[child], NULL_OFFSET, NULL_SPACING, child)
            for child in children
            if child in regions
        ]


class Panes(Widget):
    """Lays out the panes. Its children are reused, and hidden while they have nothing to show."""

    def __init__(self, state: WindowState) -> None:
        self._state = state
        self._placed = _Placed()
        self._viewports = Viewports()
        self._panes = [Pane(state, self._viewports)]
        self._dividers: list[Divider] = []
        self._current = self._panes[0]
        super().__init__(self._current)

    @property
    def layout(self) -> Layout:
        return self._placed

    @property
    def current_view(self) -> TerminalView:
        return self._current.view

    @property
    def shown(self) -> list[Pane]:
        return [pane for pane in self._panes if pane.tab]

    async def make_enough(self) -> None:
        while len(self._panes) < self._state.tabs.layouts.most_panes:
            pane, divider = Pane(self._state, self._viewports), Divider()
            pane.display = divider.display = False
            await self.mount(pane, divider)
            self._panes.append(pane)
            self._dividers.append(divider)

    def sync(self) -> None:
        tabs = self._state.tabs
        arrangement = tabs.tiling.arrangement if tabs.focused else Arrangement()
        if len(arrangement.panes) > len(self._panes):
            return
        regions = self._assign(arrangement)
        upright = [edge for edge in arrangement.edges if edge.split.is_beside]
        for divider, edge in zip(self._dividers, upright, strict=False):
            divider.show(edge, list(arrangement.panes.values()))
            regions[divider] = Region(edge.at, edge.whole.y, 1, edge.whole.height)
        if regions != self._placed.regions:
            self._placed.regions = regions
            for child in (*self._panes, *self._dividers):
                child.display = child in regions
            # Textual lays out again what is around a widget that asks, not what is in it.
            self._current.refresh(layout=True)
        if tabs.focused:
            columns, rows = arrangement.panes[tabs.focused.key].size
        else:
            columns, rows = self.size
        if columns and rows > 1:
            self._state.workspace.caller.size = columns, rows - 1

    def _assign(self, arrangement: Arrangement) -> dict[Widget, Region]:
        """Give each visible tab a pane, and return the regions.

        A tab keeps the pane that it has.
        """
        tabs = self._state.tabs
        kept = {pane.tab: pane for pane in self._panes if pane.tab in tabs.visible}
        free = [pane for pane in self._panes if pane.tab not in kept]
        free.sort(key=lambda pane: pane is not self._current)
        regions: dict[Widget, Region] = {}
        for tab in tabs.visible:
            pane = kept.get(tab) or free.pop(0)
            regions[pane] = arrangement.panes[tab.key]
            pane.show(tab, regions[pane].size)
            self._current = pane if tab.is_focused else self._current
        for pane in free:
            pane.show(None, self.size)
        return regions or {self._current: self.size.region}

    def on_unmount(self) -> None:
        self._viewports.close()

    def on_resize(self) -> None:
        self._state.tabs.tiling.area = self.size
        self._state.tabs.retile()
        self.sync()

    def on_grip_dragged(self, message: Grip.Dragged) -> None:
        tabs, to = self._state.tabs, message.to - self.region.offset
        if isinstance(message.grip, Divider):
            edge = message.grip.edge
        else:
            pane = self._placed.regions.get(message.grip.query_ancestor(Pane), Region())
            edges = (edge for edge in tabs.tiling.arrangement.edges if not edge.split.is_beside)
            edge = next((e for e in edges if e.at == pane.y and e.whole.overlaps(pane)), None)
        if edge:
            tabs.tiling.move(edge, to.x if edge.split.is_beside else to.y)
            self.sync()
