"""Deciding what makes one tree match another, without losing an edit."""

import unicodedata
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from agentcore_tui.background import Slices
from agentcore_tui.transfer.trees.git_files import State, is_gits_to_tidy, state_at
from agentcore_tui.transfer.trees.tree import FOLDER, Tree, folder_of, has_contents
from agentcore_tui.vm import trees
from agentcore_tui.vm.tasks import together

_DELETED = "It has been deleted since the last sync. To keep it so, sync back with --delete"

Base = dict[str, str]
"""What each path was when both sides last had it alike."""


@dataclass
class Differences:
    folders: list[str] = field(default_factory=list)
    """To make."""
    contents: list[str] = field(default_factory=list)
    """The files and links to write."""
    removals: list[str] = field(default_factory=list)
    """Each comes before its folder."""
    conflicts: dict[str, str] = field(default_factory=dict)
    """Why each is left alone."""
    superseded: dict[str, str] = field(default_factory=dict)
    """git's stale files, each to be removed once all that is new in its git folder has arrived."""


@dataclass
class Comparison:
    source: Tree
    destination: Tree
    base: Base
    """It is brought up to date with what is found to be alike."""
    deletes: bool
    may_lose: Callable[[str], bool]
    """Whether a path of the destination may be replaced even though it has changed."""

    async def differences(self) -> Differences:
        stale = {} if self.deletes else await self._stale_git_state()
        await self._sum_up(stale)
        found, slices = Differences(), Slices()
        closed = set(self.source.unreadable)
        if not self.destination.is_missing:
            closed.update(self.destination.unreadable)
        async for piece in slices.in_pieces(self.source.entries):
            for path in piece:
                if folder_of(path) in closed or path in closed or not self._compare(path, found):
                    closed.add(f"{path}/")
        self._leave_deleted_folders(found)
        async for piece in slices.in_pieces(self.destination.entries if self.deletes else ()):
            for path in piece:
                if folder_of(path) in closed:
                    closed.add(f"{path}/")
                elif path not in self.source.entries:
                    self._consider_removing(path, found)
        self._supersede(stale, found)
        found.removals.sort(reverse=True)
        for path in self.base.keys() - self.source.entries.keys() - self.destination.entries.keys():
            del self.base[path]
        return found

    async def _stale_git_state(self) -> dict[str, State]:
        """Return the refs that git has packed in the source, and the records that it has closed.

        Left in place, an old loose ref would rewind its branch, and a rebase would never end.
        """
        source = self.source
        gone = (self.destination.entries.keys() - source.entries.keys()) & self.base.keys()
        states = ((path, state_at(path)) for path in gone)
        stale = {path: it for path, it in states if it and it.successor in source.entries}
        for packed in {state.successor for state in stale.values() if state.is_ref}:
            refs = {state.name: path for path, state in stale.items() if state.successor == packed}
            held = await source.side.call(trees.packed_refs, str(source.path(packed)), list(refs))
            for name in refs.keys() - set(held):
                del stale[refs[name]]  # It was deleted, like any other file.
        return stale

    def _supersede(self, stale: dict[str, State], found: Differences) -> None:
        """Where git has moved on at the destination too, say so and remove nothing."""
        held_back = set(found.conflicts)
        for path in (path for path in stale if not self._is_expendable(path)):
            found.conflicts[path] = self._why_not_delete(path)
            held_back.add(path if stale[path].is_ref else stale[path].successor)
        for path, state in sorted(stale.items(), reverse=True):
            if held_back.isdisjoint((path, state.successor)):
                found.superseded[path] = state.repository

    async def _sum_up(self, stale: Container[str]) -> None:
        source, destination = self.source.entries, self.destination.entries
        at_stake = (
            path
            for path, status in destination.items()
            if has_contents(status)
            and (path in source or path in stale or (self.deletes and path in self.base))
        )
        wanted = (path for path, status in source.items() if has_contents(status))
        await together(self.source.sum_up(wanted), self.destination.sum_up(at_stake))

    def _compare(self, path: str, found: Differences) -> bool:
        """Note what is to be done about a path of the source, and say whether that can be."""
        new, old = self.source.entries[path], self.destination.entries.get(path)
        if not (new.is_folder or has_contents(new)):
            return False  # A socket or a pipe means nothing in another place.
        identity = self.source.identity(path)
        if old and identity == self.destination.identity(path):
            self.base[path] = identity or ""
            return True
        if old and (why := self._why_not_replace(path)):
            found.conflicts[path] = why
            return False
        if not (old or new.is_folder) and self._was_deleted(path, identity):
            found.conflicts[path] = _DELETED
            return False
        if old and old.is_folder != new.is_folder:
            found.removals.append(path)
        (found.folders if new.is_folder else found.contents).append(path)
        return True

    def _leave_deleted_folders(self, found: Differences) -> None:
        """Make a folder again only if something is to go into it."""
        lacking = (path for path in found.folders if path not in self.destination.entries)
        if deleted := {path for path in lacking if self._was_deleted(path, FOLDER)}:
            for path in {*found.contents, *found.folders} - deleted:
                deleted.difference_update(map(str, PurePosixPath(path).parents))
            found.folders = [path for path in found.folders if path not in deleted]

    def _was_deleted(self, path: str, identity: str | None) -> bool:
        """Whether copying what the destination lacks would only undo a deletion there."""
        if identity is None or identity != self.base.get(path) or self.may_lose(path):
            return False
        return self._destination_has_files and not is_gits_to_tidy(path)

    @cached_property
    def _destination_has_files(self) -> bool:
        return self.destination.has_files

    def _why_not_replace(self, path: str) -> str | None:
        new, old = self.source.entries[path], self.destination.entries[path]
        if not (old.is_folder or has_contents(old)):
            return "It is a device, a pipe or a socket"
        if old.is_folder != new.is_folder and not self.deletes:
            kinds = ("a folder", "a file") if old.is_folder else ("a file", "a folder")
            return "It is {}, and the source has {}. --delete replaces it".format(*kinds)
        if old.is_folder or self._is_expendable(path):
            return None
        if path in self.base:
            return "It has changed since the last sync"
        return "It differs, and has never been synced"

    def _consider_removing(self, path: str, found: Differences) -> None:
        old = self.destination.entries[path]
        if self._is_expendable(path):
            found.removals.append(path)
        elif has_contents(old):
            found.conflicts[path] = self._why_not_delete(path)

    def _why_not_delete(self, path: str) -> str:
        what = "has changed" if path in self.base else "is new"
        return f"It {what} since the last sync, so it is not deleted"

    def _is_expendable(self, path: str) -> bool:
        identity = self.destination.identity(path)
        return (identity is not None and identity == self.base.get(path)) or self.may_lose(path)


def folded(path: str) -> str:
    """Return a path as a disk that ignores case and Unicode form sees it."""
    return unicodedata.normalize("NFC", path).casefold()
