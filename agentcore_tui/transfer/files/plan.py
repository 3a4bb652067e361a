"""Deciding what goes where, by scp's rules, so that nothing is written outside the destination."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agentcore_tui.errors import UserError
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item, PathError, Side
from agentcore_tui.vm.disk import UNREADABLE, Status
from agentcore_tui.vm.tasks import together

_NOT_NAMES = ("", ".", "..")


@dataclass
class Plan:
    folders: list[Item] = field(default_factory=list)
    """Each comes before what is in it."""
    new_folders: list[Item] = field(default_factory=list)
    files: list[Item] = field(default_factory=list)
    links: list[Item] = field(default_factory=list)


@dataclass
class Planner:
    source: Side
    destination: Side
    report: CopyReport
    recursive: bool
    is_upload: bool

    async def plan(self, sources: Sequence[str], destination: str) -> Plan:
        found = [(text, path) for text in sources for path in await self.source.matches(text)]
        place = await self.destination.locate(destination)
        is_folder = await self._is_folder(place, must_be=len(found) > 1)
        items: list[Item] = []
        for text, path in found:
            if status := await self._status_of_source(text, path):
                if destination.endswith("/") and not (is_folder or status.is_folder):
                    raise self._no_folder(place)
                # As with cp, `folder/.` stands for what is in it.
                is_contents = text.rstrip("/").rpartition("/")[2] in _NOT_NAMES or not path.name
                target = place / path.name if is_folder and not is_contents else place
                self.report.targets.append(target)
                if not (is_folder and is_contents):
                    items.append(Item(path, target, status, is_named=True))
                if status.is_folder:
                    items += await self._below(path, target)
        return await self._sort_out(items, place if is_folder else place.parent)

    async def _is_folder(self, place: PurePosixPath, *, must_be: bool) -> bool:
        async def look(path: PurePosixPath) -> Status | PathError:
            try:
                return await self.destination.status(path, follow=True)
            except PathError as error:
                return error

        found, parent = await together(look(place), look(place.parent))
        if isinstance(found, Status) and found.is_folder:
            return True
        if isinstance(found, PathError) and not (isinstance(parent, Status) and parent.is_folder):
            name = self.destination.name(place)
            raise UserError(f"Cannot write {name}: {found}. Check its folder.")
        if must_be:
            raise self._no_folder(place)
        return False

    def _no_folder(self, place: PurePosixPath) -> UserError:
        name = self.destination.name(place)
        return UserError(f"There is no folder {name}. Make it first, or give another.")

    async def _status_of_source(self, text: str, path: PurePosixPath) -> Status | None:
        name = self.source.name(path)
        must_be_folder = text.rpartition("/")[2] in _NOT_NAMES
        try:
            status = await self.source.status(path, follow=True)
        except PathError as error:
            self.report.cannot("read", name, str(error))
            return None
        if must_be_folder and not status.is_folder:
            self.report.cannot("read", name, "Not a directory")
            return None
        if status.is_folder and not self.recursive:
            self.report.cannot("copy", name, "It is a folder. Add -r")
            return None
        return status

    async def _below(self, folder: PurePosixPath, target: PurePosixPath) -> list[Item]:
        items = []
        for relative, status in await self.source.walk(folder):
            if status == UNREADABLE:
                await self._report_unreadable(folder / relative)
            elif "\0" in relative or any(name in _NOT_NAMES for name in relative.split("/")):
                self.report.cannot("copy", self.source.name(relative), "That is no file's name")
            else:
                items.append(Item(folder / relative, target / relative, status))
        return items

    async def _report_unreadable(self, path: PurePosixPath) -> None:
        try:
            await self.source.status(path, follow=False)
        except PathError as error:
            self.report.cannot("read", self.source.name(path), str(error))
        else:
            self.report.cannot("read", self.source.name(path), "Permission denied")

    async def _sort_out(self, items: list[Item], top: PurePosixPath) -> Plan:
        """Plan where entries go: only into `top`, or a real folder that this copy made or met."""
        existing = await self.destination.statuses([item.target for item in items])
        plan, open_folders, planned = Plan(), {top}, dict[PurePosixPath, Item]()
        for item in items:
            if item.target.parent not in open_folders or item.target.name in _NOT_NAMES:
                continue
            old = existing.get(item.target)
            if item.is_named and item.status.is_file and old and old.is_link:
                try:
                    target, old = await self._behind_link(item.target)
                except PathError as error:
                    self.report.cannot("write", self.destination.name(item.target), str(error))
                    continue
                item = item._replace(target=target)
            earlier = planned.get(item.target)
            if earlier and (
                earlier == item or (earlier.status.is_folder and item.status.is_folder)
            ):
                continue
            if reason := _why_not(item.status, old, is_taken=earlier is not None):
                names = f"{self.source.name(item.source)} to {self.destination.name(item.target)}"
                self.report.cannot("copy", names, reason)
                continue
            planned[item.target] = item
            item = item._replace(
                permissions=permissions_for(item.status, old, self.destination.umask),
                replaces=old if old and old.is_file else None,
            )
            if item.status.is_folder:
                open_folders.add(item.target)
                plan.folders.append(item)
                if old is None:
                    plan.new_folders.append(item)
            else:
                (plan.files if item.status.is_file else plan.links).append(item)
        return plan

    async def _behind_link(self, link: PurePosixPath) -> tuple[PurePosixPath, Status]:
        """What a named file is written to when its target is a link. Raises PathError."""
        try:
            status = await self.destination.status(link, follow=True)
        except PathError:
            raise PathError("It is a symbolic link that leads nowhere. Remove it") from None
        target = await self.destination.resolve(link)
        # An earlier download may have brought the link, to reach what the VM could not.
        if not (
            self.is_upload or target.is_relative_to(await self.destination.resolve(link.parent))
        ):
            raise PathError(
                "It is a symbolic link that leads out of its folder. Name what it leads to, or "
                "remove it"
            )
        return target, status


def permissions_for(new: Status, old: Status | None, umask: int) -> int:
    if old and old.is_file:  # Replacing a private file must not show it to others.
        return old.mode & 0o666 | new.mode & 0o111 & (old.mode & 0o444) >> 2
    allowed = new.mode & 0o777 & ~umask
    return allowed | 0o700 if new.is_folder else allowed


def _why_not(new: Status, old: Status | None, *, is_taken: bool) -> str | None:
    if not (new.is_file or new.is_folder or new.is_link):
        return "It is not a file, a folder or a link"
    if is_taken:
        return "Another source has the same name"
    if old is None or (old.is_folder and new.is_folder):
        return None
    if new.is_folder:
        return f"A {'symbolic link' if old.is_link else 'file'} is in the way"
    if old.is_folder:
        return "A folder is in the way"
    return None if old.is_file or old.is_link else "A device, pipe or socket is in the way"
