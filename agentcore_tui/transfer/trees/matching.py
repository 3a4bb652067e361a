"""Making one tree match another."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agentcore_tui.text import printable
from agentcore_tui.transfer.files.moving import Mover
from agentcore_tui.transfer.files.placing import carry_out
from agentcore_tui.transfer.files.plan import Plan, permissions_for
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item
from agentcore_tui.transfer.trees.comparing import Base, Comparison, Differences, folded
from agentcore_tui.transfer.trees.tree import FOLDER, Tree, folder_of, identity_of
from agentcore_tui.vm import trees


@dataclass
class Matched:
    """What was done, by paths below the root."""

    report: CopyReport = field(default_factory=CopyReport)
    copied: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)
    """Why each was left alone."""


@dataclass
class Matcher:
    """Compares two trees that have been looked at, and changes the destination to match.

    Whatever is replaced is checked again just before.
    """

    source: Tree
    destination: Tree
    base: Base
    deletes: bool = False
    may_lose: Callable[[str], bool] = lambda _: False
    keeps_modes: bool = False
    """Permissions arrive as they are, whatever the umask and the old files' are."""

    async def compare(self, matched: Matched) -> Differences:
        source, destination = self.source, self.destination
        comparison = Comparison(source, destination, self.base, self.deletes, self.may_lose)
        found = await comparison.differences()
        matched.conflicts = found.conflicts
        for tree in (source, destination):
            for path, why in tree.unreadable.items():
                if path or not tree.is_missing:
                    matched.report.cannot("read", tree.name(path), why)
        return found

    async def apply(self, found: Differences, matched: Matched) -> None:
        destination, paths = self.destination, [*found.folders, *found.contents]
        for path in paths:
            if path not in destination.entries:  # If this is cut short, its lack is no deletion.
                self.base.pop(path, None)
        try:
            if destination.is_missing:
                destination.forget([""])
                await destination.make_root()
            await self._remove(found.removals, matched)
            await self._write(paths, matched)
            await self._remove(self._superseded(found, matched), matched)
        finally:
            touched = [*paths, *found.removals, *found.superseded]
            destination.forget(f for path in touched for f in (folder_of(path), f"{path}/"))

    def _superseded(self, found: Differences, matched: Matched) -> list[str]:
        lacking = {*found.contents, *self.source.unreadable}.difference(matched.copied)
        return [
            path
            for path, repository in found.superseded.items()
            if not any(each.startswith(repository) for each in lacking)
        ]

    async def _remove(self, paths: list[str], matched: Matched) -> None:
        tree = self.destination
        cases = [(str(tree.path(path)), tree.entries[path]) for path in paths]
        for path, why in await tree.side.for_each(trees.remove, paths, cases):
            if not why:
                matched.deleted += [] if tree.entries[path].is_folder else [path]
                del tree.entries[path]
                self.base.pop(path, None)
            elif not tree.entries[path].is_folder:
                matched.report.cannot("delete", tree.name(path), printable(str(why)))

    async def _write(self, paths: list[str], matched: Matched) -> None:
        source, destination, report = self.source, self.destination, matched.report
        plan, relative = Plan(), {}
        for path in self._writable(paths, matched):
            item = self._item(path)
            relative[item.target], status = path, item.status
            if status.is_folder:
                plan.folders.append(item)
            else:
                (plan.files if status.is_file else plan.links).append(item)
        plan.new_folders = plan.folders
        changes = source.changes(destination.side, report)
        mover = Mover(source.side, destination.side, changes, report, sums=True)
        made: list[Item] = []
        try:
            made = await carry_out(plan, source.side, destination.side, mover.run, changes, report)
        finally:
            for item in (*mover.arrived, *made):
                self._note_arrival(relative[item.target], item, mover.arrived.get(item), matched)
        self._name_lookalikes(set(relative.values()) - set(matched.copied), matched)

    def _writable(self, paths: list[str], matched: Matched) -> list[str]:
        """Leave out what a folder or a file that could not be removed is still in the way of."""
        closed, writable = set(), []
        for path in paths:
            new, old = self.source.entries[path], self.destination.entries.get(path)
            is_blocked = old is not None and old.is_folder != new.is_folder
            if is_blocked:
                matched.conflicts[path] = "It is in the way, and holds what is not to be deleted"
            if is_blocked or folder_of(path) in closed:
                closed.add(f"{path}/")
            else:
                writable.append(path)
        return writable

    def _item(self, path: str) -> Item:
        new, old = self.source.entries[path], self.destination.entries.get(path)
        permissions = permissions_for(new, old, self.destination.side.umask)
        if self.keeps_modes:
            permissions = permissions_for(new, None, 0)
        source, target = self.source.path(path), self.destination.path(path)
        return Item(source, target, new, permissions, old, is_guarded=True)

    def _note_arrival(self, path: str, item: Item, digest: str | None, matched: Matched) -> None:
        """Note what the destination now has, which may be newer than what was compared."""
        if item.status.is_folder:
            self.base[path] = FOLDER
            return
        matched.copied.append(path)
        if not digest or trees.is_gits_index(str(item.source)):
            digest = self.source.digests[path]
        self.base[path] = identity_of(item.status, digest)

    def _name_lookalikes(self, unwritten: set[str], matched: Matched) -> None:
        """Say why a name was taken, if the destination cannot tell it from another."""
        if not matched.report.problems:
            return
        alike: dict[str, set[str]] = {}
        for path in (*self.source.entries, *self.destination.entries):
            alike.setdefault(folded(path), set()).add(path)
        for path in sorted(unwritten - self.base.keys()):
            if others := alike[folded(path)] - {path}:
                other = printable(min(others))
                matched.conflicts[path] = f"Its name differs from {other} only by case or form"
