"""What a copy needs of either side, and the things that it copies."""

import stat
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

TEMPORARY_PREFIX = ".agentcore-tui-"
BATCH_BYTES = 2 * 2**20
BATCH_FILES = 200
_ANY_SIZE = 2**62


class PathError(Exception):
    """A path cannot be used. The text is the system's reason, such as `Permission denied`."""


class Status(NamedTuple):
    mode: int
    size: int
    modified_at: int
    owner: tuple[int, int] = (0, 0)
    """The user and the group."""
    names: int = 1
    """How many hard links it has."""
    inode: int = 0
    changed_at: str = ""
    """As finely as its side tells it. No program can set it back."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


UNREADABLE = Status(0, 0, 0)


class Item(NamedTuple):
    source: PurePosixPath
    target: PurePosixPath
    status: Status
    permissions: int = 0
    """What the copy gets."""
    replaces: Status | None = None
    """The file that is at the target now."""
    is_named: bool = False
    """The user gave it as a source, so if it is a link, it stands for what that leads to."""

    @property
    def most_bytes(self) -> int:
        """How much to read: a file may grow faster than it is carried, and /proc lists no sizes."""
        return self.status.size or _ANY_SIZE


Reasons = dict[PurePosixPath, str]


class Side(Protocol):
    umask: int

    def name(self, path: PurePosixPath | str) -> str:
        """Return the path as a message shows it."""

    async def locate(self, text: str) -> PurePosixPath:
        """The absolute path that the user means."""

    async def matches(self, text: str) -> list[PurePosixPath]:
        """What a source stands for. Itself, unless it is a pattern and no file has that name."""

    async def status(self, path: PurePosixPath, *, follow: bool) -> Status:
        """Raises PathError."""

    async def statuses(self, paths: Sequence[PurePosixPath]) -> dict[PurePosixPath, Status]:
        """Return the status of each path that exists, without following links."""

    async def resolve(self, path: PurePosixPath) -> PurePosixPath:
        """The same place, by a path with no link in it."""

    async def checksum(self, path: PurePosixPath, size: int) -> bytes:
        """Sum a file's first `size` bytes. An unreadable one matches nothing that has bytes."""

    async def walk(self, folder: PurePosixPath) -> list[tuple[str, Status]]:
        """All below it, by relative path. A folder may be listed once more, as UNREADABLE."""

    async def read_links(self, paths: Sequence[PurePosixPath]) -> list[str]:
        """Return each link's target, or an empty string for one that cannot be read."""

    async def make_folders(self, folders: Sequence[Item]) -> Reasons: ...

    async def make_links(self, links: Sequence[tuple[Item, str]]) -> Reasons: ...

    async def set_times(self, folders: Sequence[Item]) -> None: ...


def batches(files: Sequence[Item]) -> Iterator[list[Item]]:
    """A file that is larger than a batch is alone in one."""
    batch: list[Item] = []
    size = 0
    for file in files:
        if batch and (size + file.status.size > BATCH_BYTES or len(batch) == BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.status.size
    if batch:
        yield batch
