"""A window's layouts: the one in view, and those of the sessions that it has left."""

from collections.abc import Sequence

from agentcore_tui.model import ShellKey
from agentcore_tui.roster import Roster
from agentcore_tui.ui import splits
from agentcore_tui.ui.splits import Node, Split
from agentcore_tui.ui.tiling import Tiling


class Layouts:
    """A shell has at most one pane among them all. Sessions share a layout only by `split`."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self.front = Tiling(roster)
        self._all = [self.front]

    def holding(self, key: ShellKey) -> Tiling | None:
        return next((tiling for tiling in self._all if key in tiling.keys), None)

    @property
    def most_panes(self) -> int:
        return max(len(tiling.keys) for tiling in self._all)

    @property
    def places(self) -> dict[ShellKey, str]:
        return {key: place for tiling in self._all for key, place in tiling.places.items()}

    def show(self, key: ShellKey, fellows: Sequence[ShellKey]) -> None:
        """Go to its pane, or give it that of the first of `fellows` that has one, or a new one."""
        for holder in (key, *fellows):
            if tiling := self.holding(holder):
                tiling.show(holder)
                break
        else:
            tiling = self._add()
        tiling.area, self.front = self.front.area, tiling
        tiling.show(key)
        self._all = [each for each in self._all if each.keys]

    def split(self, key: ShellKey, *, is_beside: bool) -> None:
        """Give it a pane in the front layout, in place of any that it has in another."""
        if key not in self.front.keys:
            self.remove(key)
        self.front.split(key, is_beside=is_beside)

    def remove(self, key: ShellKey) -> None:
        if tiling := self.holding(key):
            tiling.remove(key)

    def restore(self, available: list[ShellKey], wanted: ShellKey | None = None) -> None:
        """Take up the stored layouts of `wanted`, and of sessions that have not been shown here."""
        records = filter(None, map(self._roster.shell, available))
        for tree in splits.rebuilt({it.key: it.pane for it in records if it.pane}).values():
            if isinstance(tree, Split) and self._may_restore(tree, wanted):
                for lone_pane in self._of_same_sessions(tree):
                    lone_pane.remove(*lone_pane.keys)
                self._add().adopt(tree)

    def save(self) -> None:
        for tiling in self._all:
            tiling.save()

    def _may_restore(self, tree: Node, wanted: ShellKey | None) -> bool:
        keys, shown = splits.leaves(tree), self._of_same_sessions(tree)
        if wanted in keys:
            return all(len(tiling.keys) == 1 for tiling in shown)
        return not shown and not any(wanted and wanted.session == key.session for key in keys)

    def _of_same_sessions(self, tree: Node) -> list[Tiling]:
        sessions = {key.session for key in splits.leaves(tree)}
        return [it for it in self._all if any(key.session in sessions for key in it.keys)]

    def _add(self) -> Tiling:
        self._all.append(tiling := Tiling(self._roster))
        return tiling
