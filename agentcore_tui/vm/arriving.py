"""Putting a file in place, on either side of a copy. files.sh does the same without Python."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from typing import BinaryIO, NamedTuple

from agentcore_tui.vm.disk import TEMPORARY_PREFIX, Status, require_unchanged


class Target(NamedTuple):
    path: str
    permissions: int
    modified_at: int
    replaces: Status | None
    """What was there when it was looked at."""
    is_guarded: bool = False
    """It is written only if that is still so."""


class Arriving:
    """A temporary file, which becomes the target at `keep` and is otherwise gone at `close`."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._old = target.replaces if target.replaces and target.replaces.is_file else None
        folder = os.path.dirname(target.path)
        # Where the folder takes no new file, the old one may still be writable.
        self._is_beside = not self._old or os.access(folder, os.W_OK)
        place = folder if self._is_beside else None
        descriptor, self._path = tempfile.mkstemp(dir=place, prefix=TEMPORARY_PREFIX)
        self._is_renamed = False
        self.stream: BinaryIO = os.fdopen(descriptor, "wb")

    def keep(self) -> None:
        """Rename the file into place, unless that fails or loses its owner or other names."""
        target = self._target
        self.stream.close()  # A network file system may report a failed write only now.
        if target.is_guarded:
            require_unchanged(target.path, target.replaces)
        if not (old := self._old):
            self._set_permissions_and_time(self._path)
            self._rename()
            return
        with open(self._path, "rb") as content:  # Before its new permissions can forbid that.
            if not (self._is_beside and old.names == 1 and self._rename_as(old.owner)):
                _overwrite(target.path, content)
                self._set_permissions_and_time(target.path)

    def close(self) -> None:
        if not self._is_renamed:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path)
        with contextlib.suppress(OSError):  # What it could not write is not wanted.
            self.stream.close()

    def _rename(self) -> None:
        os.replace(self._path, self._target.path)
        self._is_renamed = True

    def _rename_as(self, owner: tuple[int, int]) -> bool:
        _copy_attributes(self._target.path, self._path)
        self._set_permissions_and_time(self._path)
        try:
            os.chown(self._path, *owner)
            self._rename()
        except OSError:
            return False
        return True

    def _set_permissions_and_time(self, path: str) -> None:
        # Some file systems have neither, and only a file's owner may set them.
        with contextlib.suppress(OSError):
            os.chmod(path, self._target.permissions)
        with contextlib.suppress(OSError, OverflowError):
            os.utime(path, (self._target.modified_at,) * 2)


def _overwrite(path: str, content: BinaryIO) -> None:
    """What goes past the old end is written first, so that a full disk leaves the old file."""
    descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)

    def write_from(offset: int) -> None:
        with open(descriptor, "wb", closefd=False) as target:
            target.seek(content.seek(offset))
            shutil.copyfileobj(content, target)

    try:
        old_size = os.fstat(descriptor).st_size
        try:
            write_from(old_size)
        except OSError:
            os.ftruncate(descriptor, old_size)
            raise
        write_from(0)
        os.ftruncate(descriptor, content.tell())
    finally:
        os.close(descriptor)


def _copy_attributes(old: str, new: str) -> None:
    """The extended ones, which hold access control lists. Python reads them on Linux alone."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for name in os.listxattr(old):
                with contextlib.suppress(OSError):
                    os.setxattr(new, name, os.getxattr(old, name))
