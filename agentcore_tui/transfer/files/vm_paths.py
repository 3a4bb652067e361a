"""Paths in a VM, as the user writes them and as messages show them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from agentcore_tui.text import printable
from agentcore_tui.vm.disk import Status

_USER = re.compile(r"~[a-z_][\w.-]*", re.ASCII | re.IGNORECASE)
_BRACKETS = re.compile(r"\[[!^]?\]?(?:\[:\w+:\]|[^]])*\]")
_WILDCARDS = re.compile(r"[*?[]")


class VmPaths(ABC):
    """The part of a VM's side of a copy that is the same with Python there and without."""

    def __init__(self, label: str, home: PurePosixPath, scratch: PurePosixPath, umask: int) -> None:
        self.label = label
        self.home = home
        self.scratch = scratch
        """A folder for temporary files."""
        self.umask = umask
        self.folder = home
        """Where relative paths start."""

    def name(self, path: PurePosixPath | str) -> str:
        if isinstance(path, PurePosixPath):
            path = self.from_home(path)
        return printable(f"{self.label}:{path}")

    def from_home(self, path: PurePosixPath) -> PurePosixPath:
        """Write a path with `~`, if it is in the home folder."""
        is_inside = self.home.name and path.is_relative_to(self.home)
        return "~" / path.relative_to(self.home) if is_inside else path

    async def locate(self, text: str) -> PurePosixPath:
        first, _, rest = text.partition("/")
        if first == "~":
            return self.home / rest.lstrip("/")
        if _USER.fullmatch(first):
            return self.folder / await self._home_of(first) / rest.lstrip("/")
        return self.folder / text

    async def matches(self, text: str) -> list[PurePosixPath]:
        path = await self.locate(text)
        if not _WILDCARDS.search(text) or await self.statuses([path]):
            return [path]
        # Only what the user wrote is a pattern, and not the folder that it is relative to.
        base = next((b for b in (self.folder, self.home) if path.is_relative_to(b)), path.anchor)
        literal = re.sub(r"[*?[\\]", r"\\\g<0>", str(base).rstrip("/"))
        slash = "/" if text.endswith("/") else ""
        names = await self._expand(f"{literal}/{path.relative_to(base)}{slash}")
        found = (PurePosixPath(name) for name in names if name)
        # As scp does, take no name from the VM that was not asked for.
        wanted = _BRACKETS.sub("?", path.name)
        return [each for each in found if fnmatchcase(each.name, wanted)] or [path]

    @abstractmethod
    async def names_in(self, folder: PurePosixPath) -> list[str]:
        """Return the names in a folder, with a slash after those of folders."""

    @abstractmethod
    async def statuses(self, paths: Sequence[PurePosixPath]) -> dict[PurePosixPath, Status]: ...

    @abstractmethod
    async def _home_of(self, user: str) -> str: ...

    @abstractmethod
    async def _expand(self, pattern: str) -> list[str]: ...
