"""`sync`: a pair of folders, and the record of what they last had alike."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from weakref import WeakValueDictionary

from agentcore_tui.clock import Clock
from agentcore_tui.errors import NotFoundError, UserError
from agentcore_tui.model import HelperPurpose
from agentcore_tui.transfer import lineage, stored
from agentcore_tui.transfer.files.disk_side import HelperSide, LocalSide
from agentcore_tui.transfer.trees.comparing import Base, Differences
from agentcore_tui.transfer.trees.ignoring import Ignored
from agentcore_tui.transfer.trees.matching import Matched, Matcher
from agentcore_tui.transfer.trees.request import SyncRequest
from agentcore_tui.transfer.trees.tree import Sums, Tree, has_contents
from agentcore_tui.transfer.vm_files import python_side
from agentcore_tui.vm.tasks import on_disk, together
from agentcore_tui.workspace.workspace import Workspace


@dataclass(eq=False)
class _Record:
    """What two folders last had alike.

    It serves both directions, so what was synced one way may be edited and synced back.
    """

    path: Path
    base: Base = field(default_factory=dict)
    here: Sums = field(default_factory=dict)
    there: Sums = field(default_factory=dict)
    vm_id: str | None = None
    changed_at: float = 0
    """When `base` last changed."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _saved: dict[str, object] | None = None

    def load(self) -> None:
        if self._saved is None:
            content = stored.read(self.path) or {}
            self.base.update(content.get("base", {}))
            self.here.update(content.get("here", {}))
            self.there.update(content.get("there", {}))
            self.vm_id = content.get("vm_id")
            self.changed_at = content.get("changed_at", 0)
            self._saved = self._content()

    def save(self, at: float) -> None:
        if self._saved and self._saved["base"] != self.base:
            self.changed_at = at
        if (now := self._content()) != self._saved:
            stored.write(self.path, now)
            self._saved = now

    def _content(self) -> dict[str, object]:
        sums = {"here": dict(self.here), "there": dict(self.there)}
        return {"vm_id": self.vm_id, "changed_at": self.changed_at, "base": dict(self.base), **sums}


_records = WeakValueDictionary[Path, _Record]()


class Pair:
    def __init__(
        self,
        wanted: SyncRequest,
        local: Tree,
        vm: HelperSide,
        there: PurePosixPath,
        record: _Record,
        ignored: Ignored,
        clock: Clock,
    ) -> None:
        self.wanted = wanted
        self._clock = clock
        self._vm, self._vm_id = vm, ""
        self._remote = remote = Tree(vm, there, record.there)
        self.source, self.destination = (local, remote) if wanted.is_upload else (remote, local)
        self._record = record
        self.ignored = ignored

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait for other syncs of these folders, and store what is learnt meanwhile."""
        async with self._record.turn:
            await on_disk(self._record.load)
            try:
                yield
            finally:
                await on_disk(self._record.save, self._clock.now())

    async def compare(self, matched: Matched, *, is_forced: bool = False) -> Differences:
        source, destination = self.source, self.destination
        looking = source.look(self.ignored, sets_rules=True)
        await together(looking, destination.list_ahead(), self._identify_vm())
        await destination.look(self.ignored)
        self._require_source()
        if "" in destination.unreadable and not destination.is_missing:
            raise UserError(f"Cannot sync into {destination.name()}: {destination.unreadable['']}.")
        if self._record.vm_id != self._vm_id:
            await self._forget_what_the_vm_lacks()
        return await self._matcher(is_forced).compare(matched)

    async def apply(self, found: Differences, matched: Matched) -> None:
        await self._matcher(is_forced=False).apply(found, matched)

    def pretend(self, found: Differences, matched: Matched) -> None:
        """Note what `apply` would do."""
        matched.copied = found.contents
        removals = *found.removals, *found.superseded
        matched.deleted = [it for it in removals if not self.destination.entries[it].is_folder]
        matched.report.done_bytes = sum(self.source.entries[it].size for it in found.contents)

    def troubles(self, matched: Matched) -> set[str]:
        left = (f"{self.destination.name(path)}: {why}." for path, why in matched.conflicts.items())
        return {*left, *matched.report.problems}

    async def _identify_vm(self) -> None:
        self._vm_id = self._vm_id or await self._vm.vm_id()

    async def _forget_what_the_vm_lacks(self) -> None:
        """Drop from the record what a new VM lacks, so that it is not taken for an edit.

        That is each file that is missing, or that differs and was not carried.
        """
        base, remote = self._record.base, self._remote
        caches = await on_disk(self._caches_left_behind)

        def is_carried(path: str) -> bool:
            if caches is None or path not in remote.entries:
                return False
            return caches.isdisjoint(remote.path(path).parts)

        entries = remote.entries.items()
        await remote.sum_up(path for path, it in entries if path in base and has_contents(it))
        for path, identity in list(base.items()):
            if identity != remote.identity(path) and not is_carried(path):
                del base[path]
        self._record.vm_id = self._vm_id

    def _caches_left_behind(self) -> set[str] | None:
        record, folder = self._record, self._vm.from_home(self._remote.root)
        return lineage.caches_left_behind(
            record.path.parent, folder, record.vm_id or "", self._vm_id, record.changed_at
        )

    def _matcher(self, is_forced: bool) -> Matcher:
        base, deletes = self._record.base, self.wanted.deletes
        return Matcher(self.source, self.destination, base, deletes, lambda _: is_forced)

    def _require_source(self) -> None:
        source, stopped = self.source, "So nothing was synced or deleted."
        if source.is_missing:
            raise NotFoundError(f"There is no folder {source.name()}. {stopped}")
        if why := source.unreadable.get(""):
            hint = "For one file, use `cp`." if why == "Not a directory" else stopped
            raise UserError(f"Cannot read the folder {source.name()}: {why}. {hint}")
        is_at_stake = self.destination.has_files and (self._record.base or self.wanted.deletes)
        if is_at_stake and not source.has_files:
            raise UserError(
                f"{source.name()} is empty, and {self.destination.name()} is not. {stopped} "
                "If that is meant, empty the other folder yourself."
            )


@contextlib.asynccontextmanager
async def pair_of(
    workspace: Workspace, wanted: SyncRequest, purpose: HelperPurpose
) -> AsyncIterator[Pair]:
    ignored, local = Ignored(wanted.excludes), LocalSide(workspace.caller.environment)
    async with python_side(workspace, wanted.session, purpose, "Syncing") as vm:
        there = await vm.locate(wanted.there)
        record = _record_of(workspace, wanted, vm, there)
        here = Tree(local, PurePosixPath(wanted.here), record.here)
        yield Pair(wanted, here, vm, there, record, ignored, workspace.clock)


def _record_of(
    workspace: Workspace, wanted: SyncRequest, vm: HelperSide, there: PurePosixPath
) -> _Record:
    name = stored.short_name(wanted.here, str(vm.from_home(there)))
    path = stored.folder_for(workspace.core.folder, wanted.session) / f"sync-{name}.json"
    return _records.setdefault(path, _Record(path))
