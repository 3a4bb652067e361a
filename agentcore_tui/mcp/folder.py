"""The one folder of this computer that a coding agent's files may come from and go to."""

import os
import tempfile
from pathlib import Path, PurePath

from agentcore_tui.api.session import AsyncSession
from agentcore_tui.background import off_loop
from agentcore_tui.control.replies import Copied
from agentcore_tui.errors import CopyError, UserError
from agentcore_tui.mcp.calls import Calls
from agentcore_tui.text import counted, printable


class Folder:
    def __init__(self, given: Path | None, calls: Calls) -> None:
        self.root = given.resolve() if given else _present_project()
        self._calls = calls

    async def upload(self, session: AsyncSession, local: str, remote: str) -> Copied:
        source = self._inside(local)
        if not os.path.lexists(source):
            raise UserError(f"There is no {printable(str(source))}. Check local_path.")
        is_contents = local.rstrip("/").rpartition("/")[2] == "."
        return await session.upload(f"{source}/." if is_contents else source, remote)

    async def download(self, session: AsyncSession, remote: str, local: str) -> Copied:
        """Copy to a new name. The copy is made aside, so no link is in place before its check."""
        target = self._new_place(local)
        with tempfile.TemporaryDirectory(prefix=".agentcore-tui-", dir=target.parent) as aside:
            copy = Path(aside, target.name)
            if "*" in remote or "?" in remote:
                copy.mkdir()
            try:
                copied = await session.download(remote, copy)
            except CopyError:
                if copy.is_dir() and any(copy.iterdir()):
                    await self._put_in_place(copy, target)
                raise
            await self._put_in_place(copy, target)
        return Copied(copied.files, copied.size, [str(target)])

    async def _put_in_place(self, copy: Path, target: Path) -> None:
        if removed := await off_loop(_remove_links_out_of, copy):
            links, names = counted(len(removed), "symbolic link"), printable(", ".join(removed))
            self._calls.note(f"Left out {links} that could lead out of the copy: {names}")
        _require_new(target)
        copy.rename(target)

    def _inside(self, text: str) -> Path:
        """Return where a path really leads, if that is within the folder."""
        if self.root is None:
            raise UserError(
                "Moving files is off, because this server did not start in a project's folder. "
                "The user can name one with --folder."
            )
        if not text or "\0" in text:
            raise UserError("local_path is empty or holds a NUL character. Give a path.")
        path = Path(os.path.realpath(self.root / os.path.expanduser(text)))  # noqa: PTH111
        if not path.is_relative_to(self.root):
            raise UserError(
                f"'{printable(text)}' leads out of {self.root}. Give a path inside that folder."
            )
        return path

    def _new_place(self, text: str) -> Path:
        target = self._inside(text)
        assert self.root
        # Programs run what they find in such places as .git/hooks and .envrc.
        if any(name.startswith(".") for name in target.relative_to(self.root).parts):
            raise UserError("A download cannot go to a hidden file or folder. Give another path.")
        _require_new(target)
        if not target.parent.is_dir():
            raise UserError(f"There is no folder {printable(str(target.parent))}. Make it first.")
        return target


def _present_project() -> Path | None:
    """Return the present folder, unless it holds the home folder and so the user's keys."""
    try:
        folder = Path.cwd().resolve()
    except OSError:
        return None
    return None if Path.home().resolve().is_relative_to(folder) else folder


def _require_new(target: Path) -> None:
    if os.path.lexists(target):
        raise UserError(
            f"{printable(str(target))} exists, and a download replaces nothing. Give a new name "
            "for the copy."
        )


def _remove_links_out_of(top: Path) -> list[str]:
    removed = []
    for folder, folders, files in os.walk(top):
        for path in (Path(folder, name) for name in folders + files):
            place = path.relative_to(top)
            if path.is_symlink() and not _stays_inside(path.readlink(), len(place.parts) - 1):
                path.unlink()
                removed.append(str(place))
    return sorted(removed)


def _stays_inside(link: PurePath, depth: int) -> bool:
    """Judge a link by its text. A `..` after a name could climb from wherever that name leads."""
    climbs = link.parts.count("..")
    return not link.is_absolute() and climbs <= depth and ".." not in link.parts[climbs:]
