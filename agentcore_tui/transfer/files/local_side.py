"""This computer's side of a copy."""

import asyncio
import contextlib
import hashlib
import os
import secrets
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TypeVar

from agentcore_tui.background import off_loop
from agentcore_tui.environment import Environment
from agentcore_tui.text import printable
from agentcore_tui.transfer.files.side import (
    TEMPORARY_PREFIX,
    UNREADABLE,
    Item,
    PathError,
    Reasons,
    Status,
)

T = TypeVar("T")

_READ_BYTES = 2**20


async def on_disk(work: Callable[[], T]) -> T:
    """Do disk work off the loop. It is waited for if cancelled, so it leaves no temporary file."""
    task = asyncio.ensure_future(off_loop(work))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


def reason(error: OSError) -> str:
    return error.strerror or str(error)


def open_source(path: PurePosixPath) -> BinaryIO:
    """Open a file to read, without waiting for a writer if a pipe has taken its place."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


class LocalSide:
    """This computer's side of a copy, with the caller's folder and umask."""

    def __init__(self, environment: Environment) -> None:
        self.umask = environment.umask
        self._folder = PurePosixPath(environment.folder)

    def name(self, path: PurePosixPath | str) -> str:
        place = PurePosixPath(path)
        is_inside = place.is_relative_to(self._folder) and self._folder != self._folder.parent
        return printable(str(place.relative_to(self._folder) if is_inside else path))

    async def locate(self, text: str) -> PurePosixPath:
        return self._folder / text

    async def matches(self, text: str) -> list[PurePosixPath]:
        """Return just the path, since patterns are left to the user's shell."""
        return [self._folder / text]

    async def status(self, path: PurePosixPath, *, follow: bool) -> Status:
        try:
            return _status(await off_loop(Path(path).stat, follow_symlinks=follow))
        except OSError as error:
            raise PathError(reason(error)) from None

    async def statuses(self, paths: Sequence[PurePosixPath]) -> dict[PurePosixPath, Status]:
        found = {}

        def look() -> None:
            for path in paths:
                with contextlib.suppress(OSError):
                    found[path] = _status(Path(path).lstat())

        await off_loop(look)
        return found

    async def resolve(self, path: PurePosixPath) -> PurePosixPath:
        return PurePosixPath(await off_loop(lambda: os.path.realpath(path)))

    async def checksum(self, path: PurePosixPath, size: int) -> bytes:
        def read() -> bytes:
            total, left = hashlib.md5(usedforsecurity=False), size
            with contextlib.suppress(OSError), open_source(path) as stream:
                while piece := stream.read(min(left, _READ_BYTES)):
                    total.update(piece)
                    left -= len(piece)
            return total.hexdigest().encode()

        return await off_loop(read)

    async def walk(self, folder: PurePosixPath) -> list[tuple[str, Status]]:
        return await off_loop(lambda: list(_walk(Path(folder))))

    async def read_links(self, paths: Sequence[PurePosixPath]) -> list[str]:
        def read(path: PurePosixPath) -> str:
            with contextlib.suppress(OSError):
                return os.readlink(path)  # noqa: PTH115 (a Path would tidy the text)
            return ""

        return await off_loop(lambda: list(map(read, paths)))

    async def make_folders(self, folders: Sequence[Item]) -> Reasons:
        return await _for_each(folders, _make_folder)

    async def make_links(self, links: Sequence[tuple[Item, str]]) -> Reasons:
        texts = dict(links)

        def make(link: Item) -> None:
            temporary = Path(link.target.with_name(TEMPORARY_PREFIX + secrets.token_hex(4)))
            temporary.symlink_to(texts[link])
            try:
                temporary.replace(link.target)
            finally:
                temporary.unlink(missing_ok=True)

        return await _for_each(list(texts), make)

    async def set_times(self, folders: Sequence[Item]) -> None:
        await _for_each(folders, lambda item: os.utime(item.target, (item.status.modified_at,) * 2))


def _make_folder(item: Item) -> None:
    folder = Path(item.target)
    folder.mkdir(item.permissions)
    # The server's own umask is stricter than the caller's. Some file systems have no permissions.
    with contextlib.suppress(PermissionError):
        folder.chmod(folder.stat().st_mode & stat.S_ISGID | item.permissions)


async def _for_each(items: Sequence[Item], step: Callable[[Item], None]) -> Reasons:
    reasons = {}

    def work() -> None:
        for item in items:
            try:
                step(item)
            except OSError as error:
                reasons[item.target] = reason(error)

    await on_disk(work)
    return reasons


def _status(result: os.stat_result) -> Status:
    return Status(
        result.st_mode,
        result.st_size,
        int(result.st_mtime),
        (result.st_uid, result.st_gid),
        result.st_nlink,
        result.st_ino,
        str(result.st_ctime_ns),
    )


def _walk(top: Path) -> Iterator[tuple[str, Status]]:
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        try:
            for path in sorted((top / prefix).iterdir()):
                with contextlib.suppress(FileNotFoundError):
                    status = _status(path.lstat())
                    yield prefix + path.name, status
                    waiting += [f"{prefix}{path.name}/"] * status.is_folder
        except OSError:
            yield prefix, UNREADABLE
