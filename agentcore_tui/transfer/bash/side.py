"""The VM's side of a copy, in bash. Every path sent there is absolute, so none is an option."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from agentcore_tui.transfer.bash.program import running
from agentcore_tui.transfer.bash.requests import SEPARATOR, SERVER, Reply, Requests, command
from agentcore_tui.transfer.files.side import Item, PathError, Reasons
from agentcore_tui.transfer.files.vm_paths import VmPaths
from agentcore_tui.vm.disk import Status
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.helpers.supervised import HelperError
from agentcore_tui.workspace.workspace import Workspace

T = TypeVar("T")

BATCH_BYTES = 2 * 2**20
BATCH_FILES = 200

_DESCRIPTION = re.compile(
    rb"([0-9a-f]{1,6}) (\d{1,19}) (-?\d{1,12}) (\d{1,10}):(\d{1,10}) (\d{1,10}) (\d{1,20}) "
    rb"([^|]*)\|(.*)",
    re.DOTALL,
)
_GREETING = re.compile(rb"([0-7]{3,4}) (/[^\0]*)\0(/[^\0]*)")
_SUM = re.compile(rb"^\\?([0-9a-f]{32})  ", re.MULTILINE)


class BashSide(VmPaths):
    def __init__(self, requests: Requests, label: str, greeting: re.Match[bytes]) -> None:
        home, scratch = (PurePosixPath(os.fsdecode(bytes(it))) for it in greeting.group(2, 3))
        super().__init__(label, home, scratch, int(greeting[1], 8))
        self.requests = requests

    async def _home_of(self, user: str) -> str:
        return _text(await self.requests.ask(command(f"printf %s {user}")))

    async def _expand(self, pattern: str) -> list[str]:
        expanding = command("expand", [pattern])
        reply = await self.requests.ask(b"shopt -u dotglob", expanding, b"shopt -s dotglob")
        return _text(reply).split("\0")

    async def names_in(self, folder: PurePosixPath) -> list[str]:
        reply = await self.requests.ask(command("list", [str(folder).rstrip("/")]), quiet=True)
        return _text(reply).split("\0")[:-1]

    async def status(self, path: PurePosixPath, *, follow: bool) -> Status:
        reply = await self.requests.ask(command("describe -L" if follow else "describe", [path]))
        for _, status in descriptions(reply.content):
            return status
        raise PathError(reply.reason)

    async def statuses(self, paths: Sequence[PurePosixPath]) -> dict[PurePosixPath, Status]:
        replies = await self._all((command("describe", some) for some in _some(paths)), quiet=True)
        return {
            PurePosixPath(name): it for reply in replies for name, it in descriptions(reply.content)
        }

    async def resolve(self, path: PurePosixPath) -> PurePosixPath:
        reply = await self.requests.ask(command("readlink -f", [path]), quiet=True)
        return path.parent / (_text(reply).removesuffix("\n") or path)

    async def checksum(self, path: PurePosixPath, size: int) -> bytes:
        reply = await self.requests.ask(command("sum_start", [path, size]), quiet=True)
        return b"".join(checksums(reply.content)[:1])

    async def read_only(self, folders: Sequence[PurePosixPath]) -> set[PurePosixPath]:
        """Those of them that take no new file."""
        replies = await self._all(command("read_only", some) for some in _some(folders))
        return {PurePosixPath(name) for it in replies for name in _text(it).split("\0")[:-1]}

    async def walk(self, folder: PurePosixPath) -> list[tuple[str, Status]]:
        reply = await self.requests.ask(command("walk", [folder]), quiet=True)
        return [(name.removeprefix("./"), status) for name, status in descriptions(reply.content)]

    async def read_links(self, paths: Sequence[PurePosixPath]) -> list[str]:
        replies = await self._all((command("readlink", [path]) for path in paths), quiet=True)
        return [_text(reply).removesuffix("\n").replace("\0", "") for reply in replies]

    async def make_folders(self, folders: Sequence[Item]) -> Reasons:
        paths = [folder.target for folder in folders]
        made = await self._all(command("mkdir", some) for some in _some(paths))
        await self._all(setting_permissions([(each.target, each) for each in folders]))
        if not any(reply.content for reply in made):
            return {}
        found = await self.statuses(paths)
        missing = [path for path in paths if path not in found]
        again = await self._all(command("mkdir", [path]) for path in missing)
        return {path: it.reason for path, it in zip(missing, again, strict=True) if it.content}

    async def make_links(self, links: Sequence[tuple[Item, str]]) -> Reasons:
        replies = await self._all(command("ln -sfn --", [text, it.target]) for it, text in links)
        pairs = zip(links, replies, strict=True)
        return {link.target: reply.reason for (link, _), reply in pairs if reply.content}

    async def set_times(self, folders: Sequence[Item]) -> None:
        await self._all(setting_times([(folder.target, folder) for folder in folders]))

    async def _all(self, commands: Iterable[bytes], *, quiet: bool = False) -> list[Reply]:
        replies = [await self.requests.send(each, quiet=quiet) for each in commands]
        return [await self.requests.wait(reply) for reply in replies]


@contextlib.asynccontextmanager
async def bash_side(workspace: Workspace, shell: Helper, label: str) -> AsyncIterator[BashSide]:
    async with running(workspace, shell, SERVER) as program:
        with contextlib.closing(Requests(program)) as requests:
            if not (greeting := _GREETING.fullmatch((await requests.ask(b"greet")).content)):
                raise HelperError("The VM did not say where its home folder is.")
            yield BashSide(requests, label, greeting)


def batches(files: Sequence[Item]) -> Iterator[list[Item]]:
    """Group files into batches. One that is larger than a batch is alone in one."""
    batch: list[Item] = []
    size = 0
    for file in files:
        if batch and (size + file.status.size > BATCH_BYTES or len(batch) == BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.status.size
    if batch:
        yield batch


def setting_permissions(placed: Sequence[tuple[PurePosixPath, Item]]) -> Iterator[bytes]:
    return _grouped(placed, lambda item: f"chmod {item.permissions:o}")


def setting_times(placed: Sequence[tuple[PurePosixPath, Item]]) -> Iterator[bytes]:
    return _grouped(placed, lambda item: f"touch -c -d @{item.status.modified_at}")


def keeping_owners(placed: Sequence[tuple[PurePosixPath, Item]]) -> Iterator[bytes]:
    owners = {item: item.replaces.owner for _, item in placed if item.replaces}
    replacing = [(path, item) for path, item in placed if item in owners]
    return _grouped(replacing, lambda item: "give_to {}:{}".format(*owners[item]))


def checksums(md5sum_output: bytes | bytearray) -> list[bytes]:
    return [bytes(found) for found in _SUM.findall(md5sum_output)]


def descriptions(output: bytes | bytearray) -> Iterator[tuple[str, Status]]:
    """The paths and statuses that `describe` printed."""
    for record in bytes(output).split(SEPARATOR + b"\n")[:-1]:
        if found := _DESCRIPTION.fullmatch(record):
            size, modified_at, user, group, names, inode = map(int, found.groups()[1:7])
            mode, changed_at = int(found[1], 16), os.fsdecode(found[8])
            status = Status(mode, size, modified_at, (user, group), names, inode, changed_at)
            yield os.fsdecode(found[9]), status


def _grouped(
    placed: Sequence[tuple[PurePosixPath, Item]], name_of: Callable[[Item], str]
) -> Iterator[bytes]:
    groups = defaultdict(list)
    for path, item in placed:
        groups[name_of(item)].append(path)
    return (command(name, some) for name, paths in groups.items() for some in _some(paths))


def _some(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Split the items into groups that each fit on one command line."""
    return (items[at : at + BATCH_FILES] for at in range(0, len(items), BATCH_FILES))


def _text(reply: Reply) -> str:
    return os.fsdecode(bytes(reply.content))
