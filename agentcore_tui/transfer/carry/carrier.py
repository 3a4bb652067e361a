"""Carrying one session's folders."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from math import inf
from pathlib import PurePosixPath
from time import monotonic
from typing import NamedTuple

from agentcore_tui.errors import NetworkError, NotFoundError, UserError
from agentcore_tui.model import HelperPurpose, Level, Notice, SessionKey
from agentcore_tui.roster import names
from agentcore_tui.text import printable
from agentcore_tui.transfer import lineage, stored
from agentcore_tui.transfer.carry import restoring
from agentcore_tui.transfer.carry.store import Folder, Store
from agentcore_tui.transfer.carry.updating import Updater
from agentcore_tui.transfer.files.disk_side import HelperSide
from agentcore_tui.transfer.trees.matching import Matched
from agentcore_tui.transfer.trees.tree import Sums, Tree
from agentcore_tui.transfer.vm_files import python_side
from agentcore_tui.vm.tasks import first_of, on_disk
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.helpers.supervised import HelperError
from agentcore_tui.workspace.workspace import Workspace

_POLL_SECONDS = 1.0
# A folder that never rests is copied for no more than this share of the time.
_REST_FACTOR, _LONGEST_REST_SECONDS = 5, 30.0
_SWEEP_SECONDS = 60.0
_PATIENCE_SECONDS = 20.0
_MOST_TOLD = 3


class Visit:
    """One use of the helper, in one VM."""

    def __init__(self, vm: HelperSide, vm_id: str) -> None:
        self.vm = vm
        self.vm_id = vm_id
        self.updaters: dict[str, Updater] = {}


class Found(NamedTuple):
    """What a new VM has where a copy is to be put back."""

    place: PurePosixPath
    work: set[str]
    """The files that must stay."""


class Carrier:
    def __init__(self, core: Core, session: SessionKey, store: Store) -> None:
        self.store = store
        self.problems: dict[str, str] = {}
        """Why each folder's copy is not up to date."""
        self.to_put_back: dict[str, bool] = {}
        """The folders whose copies are of an earlier VM, and whether this one has files there."""
        self.is_wanted_soon = asyncio.Event()
        self.is_due = False
        """Something has run in the VM since the last update began."""
        self.turn = asyncio.Lock()
        self._core = core
        self._session = session
        self._sums: dict[str, Sums] = {}
        self._swept_at = float("-inf")

    @property
    def carried(self) -> dict[str, Folder]:
        return {name: folder for name, folder in self.store.folders.items() if folder.is_on}

    @property
    def has_copies(self) -> bool:
        return any(folder.copies for folder in self.carried.values())

    @property
    def empty_folders(self) -> list[str]:
        """Those that a VM has had, but never with a file in them, so that they have no copy."""
        return [name for name, it in self.carried.items() if it.was_empty and not it.copies]

    @contextlib.asynccontextmanager
    async def visit(self, workspace: Workspace, purpose: HelperPurpose) -> AsyncIterator[Visit]:
        async with python_side(workspace, self._session, purpose, "Carrying") as vm:
            yield Visit(vm, await vm.vm_id())

    async def follow(self, workspace: Workspace) -> None:
        """Copy each change for as long as something else keeps the VM awake, and then once more."""
        core = self._core
        async with self.visit(workspace, HelperPurpose.WATCH) as visit:
            while True:
                is_last = not (core.helper_pool.is_awake(self._session) and self.carried)
                self.is_wanted_soon.clear()
                self.is_due = False
                began = monotonic()
                has_copied = await self.update(visit)
                if is_last:
                    break
                worked = monotonic() - began if has_copied else 0
                rest = min(worked * _REST_FACTOR, _LONGEST_REST_SECONDS)
                rests = (each.tree.rest_seconds for each in visit.updaters.values())
                resting = core.clock.wait(self.is_wanted_soon, max(_POLL_SECONDS, rest, *rests))
                await first_of(resting, visit.vm.helper.until(lambda: False))
        await self.save()

    async def update_now(self, workspace: Workspace) -> UserError | None:
        """Bring every copy up to date, or note and return why not. It waits for no dead network."""
        try:
            async with self.visit(workspace, HelperPurpose.COPY) as visit:
                await first_of(self.update(visit), self._give_up(visit.vm))
            await self.save()
        except UserError as error:
            self.problems |= dict.fromkeys(self.carried, str(error))
            return error
        return None

    async def update(self, visit: Visit) -> bool:
        """Say whether anything had changed."""
        async with self.turn:
            copied = [await self._update(visit, *each) for each in self.carried.items()]
            if any(copied) and monotonic() - self._swept_at > _SWEEP_SECONDS:
                self._swept_at = monotonic()
                await on_disk(self.store.sweep)
        return any(copied)

    async def save(self) -> None:
        async with self.turn:
            await on_disk(self.store.save)

    async def begin(self, visit: Visit, name: str) -> None:
        """Carry a folder as it is in this VM. Raises, and leaves it as it was, if it cannot be."""
        async with self.turn:
            folder = self.store.folders.get(name) or Folder()
            updater = await self._updater(visit, name, folder)
            has_files = await updater.has_files()
            if updater.tree.is_missing and not folder.copies:
                raise NotFoundError(f"There is no folder {updater.tree.name()}. Make it first.")
            if folder.copies and folder.vm_id != visit.vm_id:
                folder.copies[0].is_spared = True
            if has_files or not folder.copies:  # An empty folder never takes a copy's place.
                folder.vm_id = visit.vm_id
                self.to_put_back.pop(name, None)
            folder.is_on, self.store.folders[name] = True, folder
            updater.tree.forget()
            await self._update(visit, name, folder)
        await self.save()

    async def look_before_putting_back(self, visit: Visit, *, is_fresh: bool) -> dict[str, Found]:
        """Return the folders that are due. `is_fresh`: this computer has not used the VM yet."""
        due = (name for name, it in self.carried.items() if it.copies and it.vm_id != visit.vm_id)
        return {name: await self._look(visit, name, is_fresh=is_fresh) for name in due}

    async def _look(self, visit: Visit, name: str, *, is_fresh: bool) -> Found:
        tree, slots = await self._tree(visit, name), self._core.roster.slots(self._session)
        place, storage = await visit.vm.resolve(tree.root), slots.session.storage
        is_on_a_mount = "mnt" in (*tree.root.parts, *place.parts)
        was_used = not is_fresh or self.store.folders[name].used_vm_id == visit.vm_id
        if was_used or is_on_a_mount or (storage and storage.has_volumes):
            since = -inf
        elif slots.is_shared or not slots.session.is_ours:  # Another client may have worked in it.
            since = self.store.folders[name].copies[0].made_at
        else:  # It has only the image's files, however new they are.
            since = inf
        return Found(place, await restoring.files_since(since, tree))

    async def put_back(self, visit: Visit, name: str, found: Found) -> Matched:
        async with self.turn:
            folder, tree = self.store.folders[name], await self._tree(visit, name)
            if await visit.vm.resolve(tree.root) != found.place:  # The set-up has made it a link.
                found = await self._look(visit, name, is_fresh=True)
            matched = await restoring.write_out(
                self.store, name, folder.copies[0], tree, found.work
            )
            if matched.conflicts or matched.report.problems:
                folder.copies[0].is_spared = True
            elif folder.vm_id and folder.current_at:
                where = str(visit.vm.from_home(tree.root))
                caches = [PurePosixPath(path).name for path in folder.skipped]
                step = lineage.PutBack(where, folder.vm_id, visit.vm_id, folder.current_at, caches)
                await on_disk(lineage.note, self.store.path, step)
            folder.vm_id = visit.vm_id
            self.to_put_back.pop(name, None)
            self.problems.pop(name, None)
        await self.save()
        return matched

    async def make_empty(self, visit: Visit, name: str) -> None:
        """Make a folder that has no copy, unless the VM has it. Raises UserError."""
        await (await self._tree(visit, name)).make_root()

    async def _tree(self, visit: Visit, name: str) -> Tree:
        sums = self._sums.setdefault(name, {})
        return Tree(visit.vm, await visit.vm.locate(name), sums, is_exact=True)

    async def _updater(self, visit: Visit, name: str, folder: Folder) -> Updater:
        if name not in visit.updaters:
            tree = await self._tree(visit, name)
            visit.updaters[name] = Updater(self.store, folder, tree, self._core.clock)
        return visit.updaters[name]

    async def _update(self, visit: Visit, name: str, folder: Folder) -> bool:
        updater, now = await self._updater(visit, name, folder), self._core.clock.now()
        tree, skipped = updater.tree, folder.skipped
        is_as_seen = tree.is_listed and not (await tree.poll() or tree.unsettled)
        if is_as_seen and name not in self.problems:
            folder.current_at = now if folder.copies and tree.entries else folder.current_at
            return False
        try:
            with stored.writing_in(self.store.path):
                problems = await self._copy(visit, name, folder, updater)
        except HelperError:
            raise
        except UserError as error:
            problems = [str(error)]
        self._note(name, problems)
        if news := [path for path in folder.skipped if path not in skipped]:
            text = f"In {name}, caches are not carried: {', '.join(news)}."
            self._core.audience.remark(Notice(printable(text)))
        return True

    async def _copy(self, visit: Visit, name: str, folder: Folder, updater: Updater) -> list[str]:
        has_files = await updater.has_files()
        if folder.copies and folder.vm_id != visit.vm_id:
            self.to_put_back[name] = has_files
            if folder.used_vm_id != visit.vm_id:
                folder.used_vm_id = visit.vm_id
                await on_disk(self.store.save)
            session = names.session_argument(self._core.roster, self._session)
            raise UserError(
                f"This VM is new, and has not had it put back. `agentcore-tui resume {session}` "
                "does that."
            )
        if folder.copies and updater.tree.is_missing:
            raise UserError("The folder has been moved or removed in the VM.")
        folder.vm_id = visit.vm_id
        folder.was_empty = not (has_files or updater.tree.is_missing)
        return await updater.update() if has_files else []

    def _note(self, name: str, problems: list[str]) -> None:
        was_well = self.problems.pop(name, None) is None
        if problems:
            untold = len(problems) - _MOST_TOLD
            more = f" {untold:,} more failed too." if untold > 0 else ""
            self.problems[name] = " ".join(problems[:_MOST_TOLD]) + more
            if was_well:
                text = printable(f"The copy of {name} is not up to date. {self.problems[name]}")
                self._core.audience.alert(self._session, Notice(text, Level.WARNING))
        self._core.changed.send()

    async def _give_up(self, vm: HelperSide) -> None:
        helper = vm.helper
        while True:
            await helper.until(lambda: not helper.is_connected)
            try:
                await self._core.clock.within(
                    _PATIENCE_SECONDS, helper.until(lambda: helper.is_connected)
                )
            except TimeoutError:
                raise NetworkError("The connection to the VM was lost.") from None
