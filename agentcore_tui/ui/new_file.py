"""Writing a new text file that is either whole or absent."""

import errno
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from agentcore_tui.background import in_turns, off_loop


class NewFile:
    """A file that only its owner can read, and that replaces none. Both steps raise OSError."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._refuse_to_replace()
        self._descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".agentcore-tui-")
        self._temporary = Path(name)

    async def write(self, pieces: Iterable[str]) -> None:
        """Write the file. If this is cancelled, nothing is left."""
        try:
            await off_loop(self._fill, in_turns(pieces))
            await off_loop(self._take_name)
        finally:
            self._temporary.unlink(missing_ok=True)

    def _fill(self, pieces: Iterable[str]) -> None:
        with os.fdopen(self._descriptor, "w", encoding="utf-8") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file)

    def _take_name(self) -> None:
        try:
            self._path.hardlink_to(self._temporary)  # Unlike a rename, it replaces nothing.
        except OSError:  # Some file systems have no hard links.
            self._refuse_to_replace()
            self._temporary.rename(self._path)

    def _refuse_to_replace(self) -> None:
        try:
            self._path.lstat()
        except FileNotFoundError:
            return
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
