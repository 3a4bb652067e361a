"""Where each part of the screen goes."""

from dataclasses import dataclass

from textual.geometry import Region

from agentcore_tui.protocol.limits import TERMINAL_CELLS

_NARROWEST_WITH_SIDEBAR = 64
_WIDE = 130


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    wants_sidebar: bool

    @property
    def sidebar_is_docked(self) -> bool:
        """Otherwise it shows only while it has the focus, on top of the terminal."""
        return self.wants_sidebar and self.width >= _NARROWEST_WITH_SIDEBAR

    @property
    def header(self) -> Region:
        return Region(0, 0, self.width, 1)

    @property
    def status(self) -> Region:
        return Region(0, self.height - 1, self.width, 1)

    @property
    def sidebar(self) -> Region:
        return Region(
            0, 1, min(36 if self.width >= _WIDE else 28, self.width), max(self.height - 2, 0)
        )

    @property
    def tabs(self) -> Region:
        """The tab bar and the rule under it."""
        left = self.sidebar.width if self.sidebar_is_docked else 0
        return Region(left, 1, self.width - left, 2)

    @property
    def pane(self) -> Region:
        columns, rows = max(self.tabs.width, 2), max(self.height - 4, 1)
        return Region(self.tabs.x, 3, min(columns, TERMINAL_CELLS), min(rows, TERMINAL_CELLS))
