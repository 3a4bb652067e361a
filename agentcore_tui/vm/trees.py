"""Listing, summing and watching the folders of a tree, on either side of a sync.

A folder is named by its path below the root, with a slash at its end. The root is "".
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import secrets
import stat
import struct
import time
from collections import deque
from typing import Any, BinaryIO, NamedTuple

from agentcore_tui.vm import disk
from agentcore_tui.vm.disk import READ_BYTES, Status

IGNORE_FILE = ".gitignore"
MARKS = ".agentcore-tui-vm"
"""A folder in the VM's home, which tells that VM from the session's next."""

_LONGEST_IGNORE_FILE = 2**20
_GITS_INDEX = re.compile(r"/\.git/(?:(?:modules|worktrees)/.+/)?index$")
_INDEX_ENTRY = struct.Struct("!24x4s12x20sH")


class Listed(NamedTuple):
    entries: list[tuple[str, Status]]
    rules: str
    """The text of its ignore file."""
    fingerprint: str


def list_folders(root: str, folders: list[str], most: int) -> tuple[int, dict[str, Listed | str]]:
    """Return the time, and what is in these folders or why that cannot be read.

    Until it has `most` entries it lists the folders below them too, which saves a round trip each.
    """
    now, found, count = time.time_ns(), {}, 0
    waiting = deque(folders)
    for number in range(len(folders) + most):
        if not waiting or (number >= len(folders) and count >= most):
            break
        folder = waiting.popleft()
        (listed,) = disk.for_each(_list, [(f"{root}/{folder}",)])
        found[folder] = listed
        if not isinstance(listed, str):
            count += len(listed.entries)
            waiting += (f"{folder}{name}/" for name, status in listed.entries if status.is_folder)
    return now, found


def _list(folder: str) -> Listed:
    entries, rules = disk.listing(folder), ""
    if any(name == IGNORE_FILE and status.is_file for name, status in entries):
        with disk.open_source(folder + IGNORE_FILE) as file:
            rules = (file.read(_LONGEST_IGNORE_FILE) or b"").decode("utf-8-sig", "surrogateescape")
    return Listed(entries, rules, _fingerprint(entries))


def _fingerprint(entries: list[tuple[str, Status]]) -> str:
    # A folder's own times follow what is in it, which may be left out.
    seen = [(name, status.mode if status.is_folder else tuple(status)) for name, status in entries]
    return hashlib.sha256(ascii(seen).encode()).hexdigest()[:16]


def changed_folders(root: str, fingerprints: dict[str, str]) -> tuple[list[str], float]:
    """Return those that are no longer as listed, and the seconds that it took to tell."""
    began = time.monotonic()

    def now(folder: str) -> str:
        with contextlib.suppress(OSError):
            return _fingerprint(disk.listing(f"{root}/{folder}"))
        return ""

    changed = [folder for folder, before in fingerprints.items() if now(folder) != before]
    return changed, time.monotonic() - began


def digests(paths: list[str], is_exact: bool) -> list[tuple[str] | str]:
    """Sum each file's contents or link's text. A digest comes in a tuple, and a reason does not."""

    def digest(path: str) -> tuple[str]:
        if stat.S_ISLNK(os.lstat(path).st_mode):
            return (hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest(),)
        with disk.open_source(path) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise OSError(0, disk.CHANGED)
            if not is_exact and is_gits_index(path):
                return (hashlib.sha256(_staged(file.read())).hexdigest(),)
            return (digest_of(file),)

    return disk.for_each(digest, [(path,) for path in paths])


def digest_of(file: BinaryIO) -> str:
    total = hashlib.sha256()
    while piece := file.read(READ_BYTES):
        total.update(piece)
    return total.hexdigest()


def is_gits_index(path: str) -> bool:
    return path.endswith("/index") and bool(_GITS_INDEX.search(path))


def packed_refs(path: str, names: list[str]) -> list[str]:
    """Return those of the refs that git's file of packed ones holds."""
    with contextlib.suppress(OSError), disk.open_source(path) as file:
        held = {os.fsdecode(line.partition(b" ")[2]) for line in file.read().splitlines()}
        return [name for name in names if name in held]
    return []


def _staged(index: bytes) -> bytes:
    """Return what git's index says is staged. `git status` rewrites the rest, which is no edit."""
    is_usual = index[:8] == b"DIRC\0\0\0\2" and hashlib.sha1(index[:-20]).digest() == index[-20:]
    staged, at = [], 12
    try:
        for _ in range(int.from_bytes(index[8:12], "big") if is_usual else 0):
            end = index.index(b"\0", at + _INDEX_ENTRY.size)
            staged.append(
                (_INDEX_ENTRY.unpack_from(index, at), index[at + _INDEX_ENTRY.size : end])
            )
            at += (end - at + 8) // 8 * 8
    except ValueError:
        return index
    return ascii(staged).encode() if is_usual else index


def remove(paths: list[tuple[str, Any]]) -> list[str | None]:
    """Remove each file or link if it is still as it was listed, and each folder if it is empty."""

    def remove_one(path: str, listed: Any) -> None:
        if disk.status_from(listed).is_folder:
            os.rmdir(path)
        else:
            disk.require_unchanged(path, listed)
            os.unlink(path)

    return disk.for_each(remove_one, paths)


def make_root(path: str, umask: int) -> str | None:
    """Make a folder and those above it, and return the reason if that fails."""
    missing = []
    while not os.path.exists(path):
        missing.append((path, 0o777 & ~umask | 0o700))
        path = os.path.dirname(path)
    return next(filter(None, disk.make_folders(missing[::-1])), None)


def vm_id(home: str, scratch: str) -> str:
    """Return what tells this VM from others. The first call in it makes that up."""
    folder = f"{home if os.access(home, os.W_OK) else scratch}/{MARKS}"
    path = f"{folder}/id"
    os.makedirs(folder, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(secrets.token_hex(8), path)
    return os.readlink(path)
