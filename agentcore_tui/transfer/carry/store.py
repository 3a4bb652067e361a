"""One session's carried copies on disk. Every call here blocks.

A file's contents are stored once, under their digest, and a copy is a list of names for them. So
a copy costs only what changed, and no name or link from the VM is ever made on this disk. A new
copy counts from the moment that the index, which is replaced whole, names it.
"""

import contextlib
import secrets
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from agentcore_tui.errors import UserError
from agentcore_tui.transfer import stored

INDEX = "carried.json"

# Beside the latest two, since a removal in the VM may be noticed only many copies later.
_MOST_SPARED = 5
_MANY_FILES = 10
# Files that vanish within this time of each other count as one removal.
_LULL_SECONDS = 600


class Entry(NamedTuple):
    mode: int
    size: int
    modified_at: int
    digest: str
    """Empty for a folder."""


@dataclass
class Copy:
    name: str
    made_at: float
    files: int
    size: int
    is_spared: bool = False
    """Much that it holds was gone from the next, or from the next few."""
    last_loss_at: float | None = None
    """When files last vanished, if it is from before a removal that may still be going on."""


@dataclass
class Folder:
    is_on: bool = True
    vm_id: str | None = None
    """The VM whose folder the copies are of. Any other must have it put back first."""
    used_vm_id: str | None = None
    """A later VM that was worked in before that, so that its files must not be replaced."""
    current_at: float | None = None
    """When the latest copy was last known to match."""
    copies: list[Copy] = field(default_factory=list)
    """The latest comes first."""
    skipped: list[str] = field(default_factory=list)
    was_empty: bool = False
    """At the last look the VM had it, with no file to copy."""


class Store:
    def __init__(self, path: Path) -> None:
        """Read the index, if there is one. Raises UserError."""
        self.path = path
        self.incoming = path / "incoming"
        self._objects = path / "objects"
        content = stored.read(path / INDEX) or {}
        self.folders = {
            name: Folder(**fields | {"copies": [Copy(**each) for each in fields["copies"]]})
            for name, fields in content.get("folders", {}).items()
        }
        self.shell_folders: dict[str, str] = content.get("shell_folders", {})
        """Where each shell was, by its id."""

    def save(self) -> None:
        folders = {name: asdict(folder) for name, folder in list(self.folders.items())}
        stored.write(self.path / INDEX, {"folders": folders, "shell_folders": self.shell_folders})

    def entries_of(self, copy: Copy) -> dict[str, Entry]:
        if not (content := stored.read(self.path / copy.name)):
            raise UserError(f"{self.path / copy.name} is missing. Try an older copy.")
        return {path: Entry(*fields) for path, fields in content["entries"].items()}

    def object(self, digest: str) -> Path:
        return self._objects / digest

    def held(self) -> set[str]:
        """Return the digests whose contents are stored."""
        self._objects.mkdir(mode=0o700, parents=True, exist_ok=True)
        return {path.name for path in self._objects.iterdir()}

    def clear_incoming(self) -> None:
        shutil.rmtree(self.incoming, ignore_errors=True)
        self.incoming.mkdir(mode=0o700, parents=True)

    def take_in(self, file: Path) -> tuple[str, int]:
        """Store a file that has arrived under its true digest. Returns that, and its size."""
        from agentcore_tui.vm.trees import digest_of

        with file.open("rb") as content:
            digest, size = digest_of(content), content.tell()
        stored.flush(file)
        file.replace(self.object(digest))
        return digest, size

    def add_copy(self, folder: Folder, entries: dict[str, Entry], lost: int, now: float) -> None:
        """Make these the folder's latest copy. `lost` files of the one before are not in it."""
        contents = [entry for entry in entries.values() if entry.digest]
        size = sum(entry.size for entry in contents)
        copy = Copy(f"copy-{secrets.token_hex(8)}.json", now, len(contents), size)
        stored.flush(self._objects)
        stored.write(self.path / copy.name, {"entries": entries})
        before = folder.copies
        folder.copies = [copy, *_worth_keeping(before, copy, lost)]
        try:
            self.save()
        except UserError:
            folder.copies = before
            raise

    def sweep(self) -> None:
        """Delete what no copy needs. Nothing may be arriving."""
        copies = [copy for folder in self.folders.values() for copy in folder.copies]
        names = {copy.name for copy in copies}
        with contextlib.suppress(OSError, UserError):
            for path in self.path.glob("copy-*"):
                if path.name not in names:
                    path.unlink()
            needed = {entry.digest for copy in copies for entry in self.entries_of(copy).values()}
            for digest in self.held() - needed:
                self.object(digest).unlink()


def _worth_keeping(copies: list[Copy], new: Copy, lost: int) -> list[Copy]:
    """Mark the copies from before many files vanished, and return those to keep behind `new`."""
    if not copies:
        return []
    latest, *older = copies
    whole = next((each for each in older if _is_before_removal(each, latest)), latest)
    for each in older:
        if each is not whole:
            each.last_loss_at = None
    if lost:
        is_sudden = _is_much_of(latest, lost)
        latest.is_spared |= is_sudden
        whole.is_spared |= is_sudden or _is_much_of(whole, whole.files - new.files)
        whole.last_loss_at = new.made_at
    spared = [each for each in copies if each.is_spared]
    while len(spared) > _MOST_SPARED:
        # The steps of one long removal must not crowd out the copy from before it.
        steps = spared[: spared.index(whole)] if whole in spared else []
        spared.remove(steps[1] if steps[2:] else spared[-1])
    return [latest, *(each for each in older if each in spared or each is whole)]


def _is_before_removal(copy: Copy, latest: Copy) -> bool:
    if copy.last_loss_at is None or latest.files >= copy.files:
        return False
    return latest.made_at - copy.last_loss_at < _LULL_SECONDS


def _is_much_of(copy: Copy, files: int) -> bool:
    return files >= min(_MANY_FILES, copy.files / 2)
