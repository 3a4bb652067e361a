"""What a copy needs of either side, and the things that it copies."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from agentcore_tui.vm.arriving import Target
from agentcore_tui.vm.disk import Status

_ANY_SIZE = 2**62


class PathError(Exception):
    """A path cannot be used. The text is the system's reason, such as `Permission denied`."""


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
    is_guarded: bool = False
    """It is written only if the target is still as `replaces` says, whatever kind that is."""

    @property
    def most_bytes(self) -> int:
        """How much to read: a file may grow faster than it is carried, and /proc lists no sizes."""
        return self.status.size or _ANY_SIZE

    @property
    def placed(self) -> Target:
        path, modified_at = str(self.target), self.status.modified_at
        return Target(path, self.permissions, modified_at, self.replaces, self.is_guarded)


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
