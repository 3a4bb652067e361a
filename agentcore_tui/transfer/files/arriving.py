"""Putting a downloaded file in place on this computer. files.sh does the same in the VM."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import BinaryIO

from agentcore_tui.transfer.files.side import TEMPORARY_PREFIX, Item


class Arriving:
    """A temporary file, which becomes the target at `keep` and is otherwise gone at `close`."""

    def __init__(self, file: Item) -> None:
        self._file = file
        self._target = Path(file.target)
        # Where the folder takes no new file, the old one may still be writable.
        self._is_beside = not file.replaces or os.access(self._target.parent, os.W_OK)
        folder = self._target.parent if self._is_beside else None
        descriptor, name = tempfile.mkstemp(dir=folder, prefix=TEMPORARY_PREFIX)
        self._path = Path(name)
        self.stream: BinaryIO = os.fdopen(descriptor, "wb")

    def keep(self) -> None:
        """Rename the file into place, unless that fails or loses its owner or other names."""
        self.stream.close()  # A network file system may report a failed write only now.
        if not (old := self._file.replaces):
            self._set_permissions_and_time(self._path)
            self._path.replace(self._target)
            return
        with self._path.open("rb") as content:  # Before its new permissions can forbid that.
            if not (self._is_beside and old.names == 1 and self._rename_as(old.owner)):
                _overwrite(self._target, content)
                self._set_permissions_and_time(self._target)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # What it could not write is not wanted.
            self.stream.close()

    def _rename_as(self, owner: tuple[int, int]) -> bool:
        _copy_attributes(self._target, self._path)
        self._set_permissions_and_time(self._path)
        try:
            os.chown(self._path, *owner)
            self._path.replace(self._target)
        except OSError:
            return False
        return True

    def _set_permissions_and_time(self, path: Path) -> None:
        # Some file systems have neither, and only a file's owner may set them.
        with contextlib.suppress(OSError):
            path.chmod(self._file.permissions)
        with contextlib.suppress(OSError):
            os.utime(path, (self._file.status.modified_at,) * 2)


def _overwrite(path: Path, content: BinaryIO) -> None:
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


def _copy_attributes(old: Path, new: Path) -> None:
    """The extended ones, which hold access control lists. Python reads them on Linux alone."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for name in os.listxattr(old):
                with contextlib.suppress(OSError):
                    os.setxattr(new, name, os.getxattr(old, name))
