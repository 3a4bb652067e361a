"""Bringing one folder's copy up to date."""

import os
from pathlib import Path, PurePosixPath

from agentcore_tui.clock import Clock
from agentcore_tui.environment import Environment
from agentcore_tui.errors import UserError
from agentcore_tui.text import byte_size
from agentcore_tui.transfer.carry.store import Entry, Folder, Store
from agentcore_tui.transfer.files.disk_side import LocalSide
from agentcore_tui.transfer.files.moving import Mover
from agentcore_tui.transfer.files.placing import carry_out
from agentcore_tui.transfer.files.plan import Plan
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item
from agentcore_tui.transfer.trees.ignoring import Caches
from agentcore_tui.transfer.trees.tree import Tree, folder_of, has_contents
from agentcore_tui.vm.disk import Status
from agentcore_tui.vm.tasks import on_disk

MOST_BYTES = 2 * 2**30

_MOST_SKIPPED_KEPT = 20
_GONE = "No such file or directory", "It was removed while it was copied"


class Updater:
    """Copies one folder. It remembers the tree, so that an update reads only what has changed."""

    def __init__(self, store: Store, folder: Folder, tree: Tree, clock: Clock) -> None:
        self.tree = tree
        self._store = store
        self._folder = folder
        self._clock = clock
        self._latest: tuple[str, dict[str, Entry]] = "", {}

    async def has_files(self) -> bool:
        """Look at the folder, and say whether anything is in it. Raises if it cannot be carried."""
        tree = self.tree
        await tree.look(Caches())
        if "" in tree.unreadable and not tree.is_missing:
            raise UserError(f"Cannot read the folder {tree.name()}: {tree.unreadable['']}.")
        sizes = [status.size for status in tree.entries.values() if has_contents(status)]
        if sum(sizes) > MOST_BYTES:
            raise UserError(
                f"{tree.name()} holds {byte_size(sum(sizes))}, and at most {byte_size(MOST_BYTES)} "
                "can be carried. Move data out of it, or carry a folder inside it."
            )
        return bool(sizes)

    async def update(self) -> list[str]:
        """Store what `has_files` saw. Returns what could not be read, whose last version stays."""
        tree, folder, store, began = self.tree, self._folder, self._store, self._clock.now()
        await tree.sum_up(path for path, status in tree.entries.items() if has_contents(status))
        before, report = await on_disk(self._latest_entries), CopyReport()
        for path, why in tree.unreadable.items():
            report.cannot("read", tree.name(path), why)
        entries = await self._fetch(report)
        for path, entry in before.items():
            if path not in entries and self._was_missed(path, entries):
                entries[path] = entry
        folder.skipped = _outermost(tree.left_out)
        if _essentials(entries) != _essentials(before):
            lost = sum(1 for path, entry in before.items() if entry.digest and path not in entries)
            await on_disk(store.add_copy, folder, entries, lost, began)
            self._latest = folder.copies[0].name, entries
        problems = [each for each in report.problems if not each.rstrip(".").endswith(_GONE)]
        if not (problems and folder.current_at):
            folder.current_at = began
        return problems

    def _latest_entries(self) -> dict[str, Entry]:
        copies = self._folder.copies
        if copies and copies[0].name != self._latest[0]:
            self._latest = copies[0].name, self._store.entries_of(copies[0])
        return self._latest[1]

    def _was_missed(self, path: str, entries: dict[str, Entry]) -> bool:
        """Whether a path of the last copy may still be there, though it could not be read."""
        tree, folder = self.tree, folder_of(path)
        if folder and not (folder[:-1] in entries and not entries[folder[:-1]].digest):
            return False
        is_in_unreadable = any(path.startswith(it) for it in tree.unreadable if it.endswith("/"))
        return is_in_unreadable or (path in tree.entries and has_contents(tree.entries[path]))

    async def _fetch(self, report: CopyReport) -> dict[str, Entry]:
        """Return the tree's entries, having stored the contents that were not held already."""
        tree, store = self.tree, self._store
        held = await on_disk(store.held)
        # Each is fetched once, however many files have it.
        wanted = {digest: path for path, digest in tree.digests.items() if digest not in held}
        arrived = await self._bring(wanted, report) if wanted else {}
        entries = {}
        for path, status in tree.entries.items():
            digest = tree.digests.get(path, "")
            if path in arrived:
                entries[path] = arrived[path]
            elif status.is_folder or digest in held or _is_as_summed(digest, wanted, arrived):
                entries[path] = _entry(status, digest, status.size)
        return entries

    async def _bring(self, wanted: dict[str, str], report: CopyReport) -> dict[str, Entry]:
        tree, store = self.tree, self._store
        await on_disk(store.clear_incoming)
        incoming, here = PurePosixPath(store.incoming), LocalSide(Environment({}, "/", 0o077))
        items = [
            Item(tree.path(path), incoming / digest, tree.entries[path], 0o600)
            for digest, path in wanted.items()
        ]
        changes = tree.changes(here, report)
        mover = Mover(tree.side, here, changes, report)
        plan = Plan(files=[item for item in items if item.status.is_file])
        await carry_out(plan, tree.side, here, mover.run, changes, report)
        links = [item for item in items if item.status.is_link]
        texts = dict(
            zip(links, await tree.side.read_links([it.source for it in links]), strict=True)
        )

        def take_in() -> dict[str, Entry]:
            for link in filter(texts.get, links):
                Path(link.target).write_bytes(os.fsencode(texts[link]))
            return {
                wanted[item.target.name]: _entry(item.status, *store.take_in(Path(item.target)))
                for item in (*mover.arrived, *filter(texts.get, links))
            }

        return await on_disk(take_in)


def _is_as_summed(digest: str, wanted: dict[str, str], arrived: dict[str, Entry]) -> bool:
    entry = arrived.get(wanted.get(digest, ""))
    return entry is not None and entry.digest == digest


def _entry(status: Status, digest: str, size: int) -> Entry:
    return Entry(status.mode, size if digest else 0, status.modified_at, digest)


def _essentials(entries: dict[str, Entry]) -> dict[str, object]:
    """Leave out folders' times, which a cache that comes and goes would change."""
    return {path: entry if entry.digest else entry.mode for path, entry in entries.items()}


def _outermost(left_out: list[str]) -> list[str]:
    """Return one path for each name, since a project has many a __pycache__."""
    by_name = {PurePosixPath(path).name: path for path in sorted(left_out, key=len, reverse=True)}
    return sorted(path.rstrip("/") for path in by_name.values())[:_MOST_SKIPPED_KEPT]
