"""One side's folder, as it was when it was last looked at."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from agentcore_tui.background import Slices
from agentcore_tui.errors import UserError
from agentcore_tui.text import printable
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.disk_side import DiskSide
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.trees.ignoring import Filter
from agentcore_tui.vm import trees
from agentcore_tui.vm.disk import TEMPORARY_PREFIX, Status, status_from

MOST_ENTRIES = 200_000
FOLDER = "d"
"""The identity of every folder."""

Sums = dict[str, tuple[str, str]]
"""For each path, a signature of its status and the digest that it had then."""

# How much one call lists unasked. What is left out cannot be told until it has been listed.
_FIRST_GUESS = 5_000
_SUMS_A_CALL = 2_000
_REST_FACTOR, _LONGEST_REST_SECONDS = 20, 30
# A write this soon after another may leave a file's times as they are.
_FINE_TICK, _COARSE_TICK = 50 * 10**6, 2 * 10**9
_NOT_THERE = "No such file or directory"


@dataclass
class _Listing:
    entries: dict[str, Status]
    rules: str = ""
    fingerprint: str = ""
    at: int = 0
    problem: str | None = None


class Tree:
    """A folder is listed again only after `forget`, and a file read only if its status is new."""

    def __init__(
        self, side: DiskSide, root: PurePosixPath, sums: Sums, *, is_exact: bool = False
    ) -> None:
        """`sums` is kept up to date. Unless `is_exact`, git's index counts by what is staged."""
        self.side = side
        self.root = root
        self.entries: dict[str, Status] = {}
        """Each folder comes before what is in it."""
        self.digests: dict[str, str] = {}
        self.unreadable: dict[str, str] = {}
        """The reason for each file, and for each folder with a slash."""
        self.left_out: list[str] = []
        self.unsettled: set[str] = set()
        """Folders with a file so new that another change to it might not show."""
        self.rest_seconds = 0.0
        """How long to leave between polls, which take the VM's time."""
        self._sums = sums
        self._is_exact = is_exact
        self._listings: dict[str, _Listing] = {}

    @property
    def is_missing(self) -> bool:
        return self.unreadable.get("") == _NOT_THERE

    @property
    def has_files(self) -> bool:
        return not all(status.is_folder for status in self.entries.values())

    @property
    def is_listed(self) -> bool:
        return "" in self._listings

    def path(self, relative: str) -> PurePosixPath:
        return self.root / relative

    def name(self, relative: str = "") -> str:
        return self.side.name(self.root / relative)

    def changes(self, destination: DiskSide, report: CopyReport) -> Changes:
        """Return the judge of whether a file of this tree was read whole."""
        return Changes(self.side, destination, report)

    def identity(self, relative: str) -> str | None:
        """Return what two entries share if they are alike. None if it is not known."""
        status, digest = self.entries.get(relative), self.digests.get(relative)
        if status and status.is_folder:
            return FOLDER
        return identity_of(status, digest) if status and digest else None

    def forget(self, folders: Iterable[str] | None = None) -> list[str]:
        """Have these folders, or all, listed again at the next look. Returns those that it had."""
        given = list(self._listings if folders is None else folders)
        return [folder for folder in given if self._listings.pop(folder, None)]

    def forget_around(self, paths: set[str]) -> list[str]:
        """Forget the folders that hold these paths, and all below one that is itself a folder."""
        roots = tuple(self._listings.keys() & {f"{path}/" for path in paths})
        below = [folder for folder in self._listings if folder.startswith(roots)]
        return self.forget([*map(folder_of, paths), *below])

    async def poll(self) -> list[str]:
        """Forget the folders that are no longer as they were listed, and return them."""
        prints = {folder: listing.fingerprint for folder, listing in self._listings.items()}
        changed, seconds = await self.side.call(trees.changed_folders, str(self.root), prints)
        longest = min(2 * self.rest_seconds + 1, _LONGEST_REST_SECONDS)  # One slow poll is no sign.
        self.rest_seconds = min(float(seconds) * _REST_FACTOR, longest)
        return self.forget(changed)

    async def make_root(self) -> None:
        """Make the folder and those above it, unless it is there."""
        if why := await self.side.call(trees.make_root, str(self.root), self.side.umask):
            raise UserError(f"Cannot make {self.name()}: {printable(str(why))}.")

    async def list_ahead(self) -> None:
        """Begin a first look before it is known what will be wanted."""
        if not self._listings:
            self._listings = await self._list([""], _FIRST_GUESS, Slices())

    async def look(self, wanted: Filter, *, sets_rules: bool = False) -> None:
        """Bring `entries` up to date. With `sets_rules`, its ignore files are given to `wanted`."""
        self.forget(self.unsettled)
        known, self._listings, guess = self._listings, {}, 0 if self._listings else _FIRST_GUESS
        self.entries, self.unreadable, self.left_out, self.unsettled = {}, {}, [], set()
        self.digests, waiting, slices = {}, [""], Slices()
        while waiting:
            unlisted = []
            while waiting:
                if listing := known.get(folder := waiting.pop()):
                    if sets_rules:
                        wanted.learn(folder, listing.rules)
                    waiting += await self._take(folder, listing, wanted, slices)
                else:
                    unlisted.append(folder)
            if waiting := unlisted:
                known = await self._list(unlisted, guess, slices) | known
                guess = max(2 * guess, _FIRST_GUESS)
        for gone in self._sums.keys() - self.entries.keys():
            del self._sums[gone]

    async def sum_up(self, paths: Iterable[str]) -> None:
        """Put the digests of these files and links in `digests`, or a reason in `unreadable`."""
        unknown = []
        async for piece in Slices().in_pieces(paths):
            for path in piece:
                signature, digest = self._sums.get(path, ("", ""))
                if signature == _signature(self.entries[path]):
                    self.digests[path] = digest
                else:
                    unknown.append(path)
        for at in range(0, len(unknown), _SUMS_A_CALL):
            some = unknown[at : at + _SUMS_A_CALL]
            places = [f"{self.root}/{path}" for path in some]
            for path, found in await self.side.for_each(
                trees.digests, some, places, self._is_exact
            ):
                self._take_digest(path, found)

    def _take_digest(self, path: str, found: Any) -> None:
        status, folder = self.entries[path], folder_of(path)
        if isinstance(found, str):
            self.unreadable[path] = printable(found)
            return
        digest = self.digests[path] = bytes.fromhex(found[0])[:32].hex()
        changed_at = int(status.changed_at)
        tick = _FINE_TICK if changed_at % 10**9 else _COARSE_TICK
        if abs(self._listings[folder].at - changed_at) > tick:
            self._sums[path] = _signature(status), digest
        else:
            self.unsettled.add(folder)

    async def _take(
        self, folder: str, listing: _Listing, wanted: Filter, slices: Slices
    ) -> list[str]:
        """Add a folder's entries, and return those of them that are folders."""
        if wanted.leaves_out_by_contents(folder, listing.entries):
            del self.entries[folder[:-1]]
            self.left_out.append(folder)
            return []
        self._listings[folder], below = listing, []
        if listing.problem:
            self.unreadable[folder] = listing.problem
        async for piece in slices.in_pieces(listing.entries.items()):
            for name, status in piece:
                path = f"{folder}{name}/" if status.is_folder else folder + name
                if wanted.leaves_out(path):
                    self.left_out.append(path)
                else:
                    self.entries[folder + name] = status
                    below += [path] if status.is_folder else []
        if len(self.entries) > MOST_ENTRIES:
            raise UserError(
                f"{self.name()} has over {MOST_ENTRIES:,} files. Choose a folder inside it."
            )
        return below

    async def _list(self, folders: list[str], guess: int, slices: Slices) -> dict[str, _Listing]:
        at, found = await self.side.call(trees.list_folders, str(self.root), folders, guess)
        listings = {}
        for folder, listed in dict(found).items():
            if isinstance(listed, str):
                listings[folder] = _Listing({}, problem=printable(listed))
            else:
                entries, rules, fingerprint = listed
                named = {name: status_from(it) for name, it in entries if _is_a_name(name)}
                listings[folder] = _Listing(named, str(rules), str(fingerprint), int(at))
            await slices.pause_if_due()
        if not listings.keys() >= set(folders):
            raise ValueError("A folder was not listed.")
        return listings


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def identity_of(status: Status, digest: str) -> str:
    return ("l" if status.is_link else "x" if status.mode & 0o100 else "f") + digest


def has_contents(status: Status) -> bool:
    return status.is_file or status.is_link


def _signature(status: Status) -> str:
    return f"{status.size} {status.modified_at} {status.inode} {status.changed_at}"


def _is_a_name(name: object) -> bool:
    """Whether it is one of the user's, and can lead nowhere but into its own folder."""
    if not isinstance(name, str) or name in ("", ".", "..") or "/" in name or "\0" in name:
        return False
    return not name.startswith(TEMPORARY_PREFIX)
