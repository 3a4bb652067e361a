"""Writing a carried copy out: back into a VM, or into a folder on this computer."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from agentcore_tui.environment import Environment
from agentcore_tui.errors import UserError
from agentcore_tui.text import printable
from agentcore_tui.transfer.carry.store import Copy, Entry, Store
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.disk_side import DiskSide, LocalSide
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item
from agentcore_tui.transfer.trees.ignoring import Caches
from agentcore_tui.transfer.trees.matching import Matched, Matcher
from agentcore_tui.transfer.trees.tree import Tree, has_contents
from agentcore_tui.vm import trees
from agentcore_tui.vm.disk import Status
from agentcore_tui.vm.tasks import on_disk


class _Objects(LocalSide):
    """The store, where a link is a file that holds its text."""

    async def read_links(self, paths: Sequence[PurePosixPath]) -> list[str]:
        return await on_disk(lambda: [os.fsdecode(Path(path).read_bytes()) for path in paths])


class _Unchanging(Changes):
    async def accepts(
        self, file: Item, size: int, now: Status | None, *, reads_alike: bool
    ) -> bool:
        return True


class _StoredTree(Tree):
    def __init__(self, store: Store, name: str, entries: dict[str, Entry]) -> None:
        super().__init__(_Objects(Environment({}, "/", 0)), PurePosixPath(name), {})
        self._store = store
        self._stored = entries
        self.entries = {path: Status(*entries[path][:3]) for path in sorted(entries)}

    def path(self, relative: str) -> PurePosixPath:
        return PurePosixPath(self._store.object(self._stored[relative].digest))

    def name(self, relative: str = "") -> str:
        return printable(f"the copy of {self.root / relative}")

    def changes(self, destination: DiskSide, report: CopyReport) -> Changes:
        return _Unchanging(self.side, destination, report)

    async def sum_up(self, paths: Iterable[str]) -> None:
        """Check each against its digest, so that what a disk has damaged is not passed on."""
        wanted = list(paths)
        places = [str(self.path(path)) for path in wanted]
        for path, found in await self.side.for_each(trees.digests, wanted, places, True):
            if found == (self._stored[path].digest,):
                self.digests[path] = found[0]
            else:
                self.unreadable[path] = "It is damaged on this computer's disk"


async def files_since(moment: float, destination: Tree) -> set[str]:
    """Return the files there that were written after this moment."""
    await destination.look(Caches())
    entries = destination.entries.items()
    return {path for path, it in entries if has_contents(it) and it.modified_at > moment}


async def write_out(
    store: Store, name: str, copy: Copy, destination: Tree, spared: set[str] | None = None
) -> Matched:
    """Make a folder hold the copy. With `spared`, all else but caches is replaced or deleted."""
    source = _StoredTree(store, name, await on_disk(store.entries_of, copy))
    destination.forget()
    await destination.look(Caches())
    if "" in destination.unreadable and not destination.is_missing:
        raise UserError(f"Cannot write into {destination.name()}: {destination.unreadable['']}.")

    def may_lose(path: str) -> bool:
        return spared is not None and path not in spared

    matcher = Matcher(source, destination, {}, spared is not None, may_lose, keeps_modes=True)
    matched = Matched()
    await matcher.apply(await matcher.compare(matched), matched)
    # What only the destination has is in the way of nothing in the copy.
    matched.conflicts = {it: why for it, why in matched.conflicts.items() if it in source.entries}
    return matched
