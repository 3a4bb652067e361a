"""One layout: which tabs have a pane in it, and which pane is the current one."""

import secrets

from textual.geometry import Size

from agentcore_tui.model import ShellKey
from agentcore_tui.roster import Roster
from agentcore_tui.ui import splits
from agentcore_tui.ui.splits import Arrangement, Edge, Node, Split


class Tiling:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._name = secrets.token_hex(4)
        self._root: Node | None = None
        self.current: ShellKey | None = None
        self.is_zoomed = False
        self.area = Size(0, 0)

    @property
    def keys(self) -> list[ShellKey]:
        return splits.leaves(self._root)

    @property
    def fits(self) -> bool:
        return not self._root or self._has_room_for(self._root)

    def can_split(self, *, is_beside: bool) -> bool:
        if not (self._root and self.current):
            return False
        both = Split(is_beside, self.current, self.current)
        return self._has_room_for(splits.swapped(self._root, self.current, both))

    def _has_room_for(self, node: Node) -> bool:
        least = splits.smallest(node)
        return least.width <= self.area.width and least.height <= self.area.height

    @property
    def arrangement(self) -> Arrangement:
        shown = self._root if self.fits and not self.is_zoomed else self.current
        return splits.arranged(shown, self.area.region) if shown else Arrangement()

    def show(self, key: ShellKey) -> None:
        """Go to its pane, or give it the current one."""
        if key not in self.keys:
            self._swap(self.current, key)
        self.current = key

    def split(self, key: ShellKey, *, is_beside: bool) -> None:
        if self.current and key not in self.keys:
            self._swap(self.current, Split(is_beside, self.current, key))
            self.is_zoomed = False
        self.show(key)

    def remove(self, key: ShellKey) -> None:
        """The other half takes its room. With no other half, nothing is current."""
        if around := splits.split_around(self._root, key):
            other = around.second if around.first == key else around.first
            self._swap(around, other)
            if self.current == key:
                nearest = 0 if around.first == key else -1
                self.current, self.is_zoomed = splits.leaves(other)[nearest], False
        elif self._root == key:
            self._root = self.current = None

    def move(self, edge: Edge, to: int) -> None:
        self._swap(edge.split, splits.moved(edge, to))

    def nudge(self, steps: int, *, is_beside: bool) -> None:
        """Move the nearest edge of the current pane that runs that way."""
        for edge in reversed(self.arrangement.edges):
            if edge.split.is_beside == is_beside and self.current in splits.leaves(edge.split):
                self.move(edge, edge.at + steps)
                return

    def even_out(self) -> None:
        if self._root:
            self._swap(self._root, splits.evened(self._root))

    def adopt(self, tree: Node) -> None:
        """Take up a stored layout."""
        self._swap(self._root, tree)
        self.current = self.keys[0]

    def neighbours(self, across: int, down: int) -> list[ShellKey]:
        """Return the panes that touch the current one on that side, in view or not."""
        if not (self._root and self.current):
            return []
        area = self.area if self.fits else splits.smallest(self._root)
        panes = splits.arranged(self._root, area.region).panes
        own = panes.pop(self.current)
        # A column lies between panes that are side by side.
        reach = own.union(own.translate((2 * across, down)))
        return [key for key, region in panes.items() if region.overlaps(reach)]

    @property
    def places(self) -> dict[ShellKey, str]:
        """Each pane's place, as the roster stores it. A pane on its own has none."""
        return splits.places(self._root, self._name) if isinstance(self._root, Split) else {}

    def save(self) -> None:
        """Store this window's panes, in place of any that another window gave the same shells."""
        places = self.places
        for key in self.keys:
            self._roster.save_pane(key, places.get(key))

    def _swap(self, old: Node | None, new: Node) -> None:
        before = self.keys
        self._root = splits.swapped(self._root, old, new) if self._root and old else new
        if len(before) > 1 or isinstance(self._root, Split):
            places = self.places
            for key in {*before, *places}:
                self._roster.save_pane(key, places.get(key))
        self.is_zoomed &= isinstance(self._root, Split)
