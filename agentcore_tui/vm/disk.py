"""Looking at files, and making folders and links, on either side of a copy.

Each function blocks, and takes and returns only what JSON can carry. A failure for one of many
paths is returned in its place, as the system's reason.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import secrets
import stat
import subprocess
from typing import Any, BinaryIO, Callable, NamedTuple, Sequence, TypeVar

T = TypeVar("T")

TEMPORARY_PREFIX = ".agentcore-tui-"
CHANGED = "It has changed since it was looked at"
READ_BYTES = 512 * 1024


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


def status_of(result: os.stat_result) -> Status:
    owner, changed_at = (result.st_uid, result.st_gid), str(result.st_ctime_ns)
    modified_at = result.st_mtime_ns // 10**9
    return Status(
        result.st_mode,
        result.st_size,
        modified_at,
        owner,
        result.st_nlink,
        result.st_ino,
        changed_at,
    )


def status_from(fields: Sequence[Any]) -> Status:
    """Rebuild a status that has been through JSON. Raises if it is not one."""
    mode, size, modified_at, (user, group), names, inode, changed_at = fields
    owner = int(user), int(group)
    return Status(
        mode & 0o177777, int(size), int(modified_at), owner, int(names), int(inode), str(changed_at)
    )


def reason(error: OSError) -> str:
    return error.strerror or str(error)


def open_source(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file to read, without waiting for a writer if a pipe has taken its place."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def require_unchanged(path: str, expected: Sequence[Any] | None) -> None:
    """Raise unless the path is as it was listed, or if it was not listed, is still free."""
    try:
        now: Status | None = status_of(os.lstat(path))
    except FileNotFoundError:
        now = None
    if now != (expected and status_from(expected)):
        raise OSError(0, CHANGED)


def for_each(step: Callable[..., T], cases: Sequence[Sequence[Any]]) -> list[T | str]:
    results: list[T | str] = []
    for arguments in cases:
        try:
            results.append(step(*arguments))
        except OSError as error:
            results.append(reason(error))
    return results


# Looking.


def statuses(paths: list[str], follow: bool) -> list[Status | str]:
    def look(path: str) -> Status:
        return status_of(os.stat(path, follow_symlinks=follow))

    return for_each(look, [(path,) for path in paths])


def resolve(path: str) -> str:
    return os.path.realpath(path)


def checksum(path: str, size: int) -> str:
    """Sum a file's first `size` bytes as md5sum would, which a VM with no Python uses."""
    total, left = hashlib.new("md5", usedforsecurity=False), size
    with contextlib.suppress(OSError), open_source(path) as file:
        while piece := file.read(min(left, READ_BYTES)):
            total.update(piece)
            left -= len(piece)
    return total.hexdigest()


def listing(folder: str) -> list[tuple[str, Status]]:
    """Return what is in a folder, by name. Raises OSError."""
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                found.append((entry.name, status_of(entry.stat(follow_symlinks=False))))
    return sorted(found)


def walk(top: str) -> list[tuple[str, Status]]:
    """List all below a folder. One that cannot be read is listed once more, as UNREADABLE."""
    found, waiting = [], [""]
    while waiting:
        prefix = waiting.pop()
        try:
            below = [(prefix + name, status) for name, status in listing(f"{top}/{prefix}")]
        except OSError:
            below = [(prefix, UNREADABLE)]
        found += below
        waiting += (f"{name}/" for name, status in below if status.is_folder)
    return found


def read_links(paths: list[str]) -> list[str]:
    """Return each link's text, or an empty one if it cannot be read."""

    def read(path: str) -> str:
        with contextlib.suppress(OSError):
            return os.readlink(path)
        return ""

    return list(map(read, paths))


def names_in(folder: str) -> list[str]:
    """Return the names in a folder, with a slash after those of folders."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return [f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries]
    return []


def home_of(user: str) -> str:
    return os.path.expanduser(user)


def expand(bash: str, pattern: str) -> list[str]:
    """Return what bash makes of a pattern, since `glob` lacks classes such as [[:digit:]]."""
    script = 'IFS=; shopt -s nullglob; printf "%s\\0" $1'
    words = [bash, "-pc", script, "bash", pattern]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, env={}, check=False)
    return os.fsdecode(done.stdout).split("\0")


# Changing. Each returns None for a path, or else the reason.


def make_folders(folders: list[tuple[str, int]]) -> list[str | None]:
    """Make each with these permissions. Nothing is made below one that could not be."""
    not_made: set[str] = set()

    def make(path: str, permissions: int) -> None:
        not_made.add(path)
        # Where case does not count, the parent's name may be a link's.
        if os.path.dirname(path) in not_made:
            raise OSError(0, "Its folder could not be made")
        os.mkdir(path, permissions)
        not_made.remove(path)
        # The umask is not the caller's. Some file systems have no permissions.
        with contextlib.suppress(PermissionError):
            os.chmod(path, os.stat(path).st_mode & stat.S_ISGID | permissions)

    return for_each(make, folders)


def make_links(links: list[tuple[str, str, bool, Status | None]]) -> list[str | None]:
    def make(path: str, text: str, is_guarded: bool, replaces: Status | None) -> None:
        temporary = os.path.join(os.path.dirname(path), TEMPORARY_PREFIX + secrets.token_hex(4))
        os.symlink(text, temporary)
        try:
            if is_guarded:
                require_unchanged(path, replaces)
            os.replace(temporary, path)
        except OSError:
            os.unlink(temporary)
            raise

    return for_each(make, links)


def set_times(paths: list[tuple[str, int]]) -> list[str | None]:
    return for_each(lambda path, at: os.utime(path, (at, at)), paths)
