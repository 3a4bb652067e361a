"""Paths as people type, drop and complete them, where there is no shell to read them."""

import asyncio
import glob
import os
import shlex
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from agentcore_tui.background import cancel_once, off_loop, spawn
from agentcore_tui.environment import Environment
from agentcore_tui.errors import UserError
from agentcore_tui.model import SessionKey
from agentcore_tui.text import printable, trimmed
from agentcore_tui.transfer.copying import VmSide, vm_side
from agentcore_tui.vm import disk
from agentcore_tui.workspace.workspace import Workspace


def local_sources(text: str, environment: Environment) -> list[str]:
    """Read typed text as one name, or else as quoted names, URLs or patterns."""
    if not text.strip():
        raise UserError("Give a file or a folder. Tab completes its name.")
    for whole in map(environment.expand, (text, text.strip(), trimmed(text))):
        if os.path.lexists(environment.path(whole)):
            return [whole]
    try:
        found = [_matching(word, environment) for word in shlex.split(text)]
    except ValueError:
        found = []
    if not (found and all(found)):
        raise UserError(f"There is no '{printable(text.strip())}' here. Tab completes a name.")
    return [path for paths in found for path in paths]


def _matching(word: str, environment: Environment) -> list[str]:
    path = unquote(urlsplit(word).path) if word.startswith("file://") else environment.expand(word)
    if os.path.lexists(environment.path(path)):
        return [path]
    return sorted(glob.glob(path, root_dir=environment.folder))  # noqa: PTH207


async def complete_locally(environment: Environment, text: str) -> list[str]:
    names = await off_loop(disk.names_in, str(environment.path(_folder(text))))
    return _completions(text, names)


class VmBrowser:
    """Completes paths in a VM. It uses the helper from the first completion until `close`."""

    def __init__(self, workspace: Workspace, session: SessionKey, folder: str | None) -> None:
        self.workspace = workspace
        self.session = session
        self.folder = folder
        self._found: asyncio.Future[VmSide | UserError] = asyncio.Future()
        self._visit: asyncio.Task[None] | None = None

    async def complete(self, text: str) -> list[str]:
        if not self._visit or self._visit.done():
            self._found, self._visit = asyncio.Future(), spawn(self._stay())
        if isinstance(vm := await asyncio.shield(self._found), UserError):
            raise vm
        return _completions(text, await vm.names_in(await vm.locate(_folder(text))))

    def close(self) -> None:
        if self._visit:
            cancel_once(self._visit)

    async def closed(self) -> None:
        self.close()
        if self._visit:
            await asyncio.wait([self._visit])

    async def _stay(self) -> None:
        try:
            async with vm_side(self.workspace, self.session, self.folder) as vm:
                self._found.set_result(vm)
                await asyncio.Future()
        except UserError as error:
            self._found.set_result(error)


def _folder(text: str) -> str:
    return "~/" if text == "~" else text[: text.rfind("/") + 1]


def _completions(text: str, names: Iterable[str]) -> list[str]:
    folder = _folder(text)
    start = text[len(folder) :]
    shown = (name for name in names if start or not name.startswith("."))
    return sorted(folder + name for name in shown if name.startswith(start))
