"""The two sides of a copy. Both run the same functions: here on a thread, there in the helper."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Sequence
from pathlib import PurePosixPath
from typing import Any, TypeVar

from agentcore_tui.environment import Environment
from agentcore_tui.text import printable
from agentcore_tui.transfer.files.side import Item, PathError, Reasons
from agentcore_tui.transfer.files.vm_paths import VmPaths
from agentcore_tui.vm import batches, disk, trees
from agentcore_tui.vm.disk import Status, status_from
from agentcore_tui.vm.file_services import messages
from agentcore_tui.vm.streams import Stream
from agentcore_tui.vm.tasks import beside, on_disk
from agentcore_tui.workspace.helpers.shared import SharedHelper
from agentcore_tui.workspace.helpers.supervised import HelperError

T = TypeVar("T")
Batch = tuple[Sequence[Any], bytes]


class DiskSide(ABC):
    """A disk that is copied from or to. Results are rebuilt, since the VM's may be anything."""

    umask: int

    @abstractmethod
    def name(self, path: PurePosixPath | str) -> str: ...

    @abstractmethod
    async def locate(self, text: str) -> PurePosixPath: ...

    @abstractmethod
    async def matches(self, text: str) -> list[PurePosixPath]: ...

    @abstractmethod
    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a blocking function of `vm` on this side."""

    @abstractmethod
    def read(self, sources: Sequence[batches.Source]) -> AsyncGenerator[Batch, None]: ...

    @abstractmethod
    def write(self, given: AsyncIterable[Batch]) -> AsyncGenerator[Sequence[str | None], None]: ...

    async def for_each(
        self, function: Callable[..., Any], paths: Sequence[T], cases: Sequence[Any], *more: Any
    ) -> list[tuple[T, Any]]:
        """Call a function that has a result for each case, and pair those with the paths."""
        results = await self.call(function, cases, *more) if paths else []
        return list(zip(paths, results, strict=True))

    async def status(self, path: PurePosixPath, *, follow: bool) -> Status:
        (found,) = await self.call(disk.statuses, [str(path)], follow)
        if isinstance(found, str):
            raise PathError(printable(found))
        return status_from(found)

    async def statuses(self, paths: Sequence[PurePosixPath]) -> dict[PurePosixPath, Status]:
        found = await self.for_each(disk.statuses, paths, list(map(str, paths)), False)
        return {path: status_from(it) for path, it in found if not isinstance(it, str)}

    async def resolve(self, path: PurePosixPath) -> PurePosixPath:
        return PurePosixPath(await self.call(disk.resolve, str(path)))

    async def checksum(self, path: PurePosixPath, size: int) -> bytes:
        return str(await self.call(disk.checksum, str(path), size)).encode(errors="replace")

    async def walk(self, folder: PurePosixPath) -> list[tuple[str, Status]]:
        return [
            (str(name), status_from(it)) for name, it in await self.call(disk.walk, str(folder))
        ]

    async def read_links(self, paths: Sequence[PurePosixPath]) -> list[str]:
        found = await self.for_each(disk.read_links, paths, list(map(str, paths)))
        return [str(text).replace("\0", "") for _, text in found]

    async def make_folders(self, folders: Sequence[Item]) -> Reasons:
        cases = [(str(each.target), each.permissions) for each in folders]
        return await self.change(disk.make_folders, folders, cases)

    async def make_links(self, links: Sequence[tuple[Item, str]]) -> Reasons:
        cases = [(str(it.target), text, it.is_guarded, it.replaces) for it, text in links]
        return await self.change(disk.make_links, [link for link, _ in links], cases)

    async def set_times(self, folders: Sequence[Item]) -> None:
        cases = [(str(each.target), each.status.modified_at) for each in folders]
        await self.change(disk.set_times, folders, cases)

    async def change(
        self, function: Callable[..., Any], items: Sequence[Item], cases: Sequence[Any]
    ) -> Reasons:
        found = await self.for_each(function, items, cases)
        return {item.target: printable(str(why)) for item, why in found if why}


class LocalSide(DiskSide):
    """This computer's side, with the caller's folder and umask."""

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

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await on_disk(function, *arguments)

    def read(self, sources: Sequence[batches.Source]) -> AsyncGenerator[Batch, None]:
        return batches.read_batches(sources)

    def write(self, given: AsyncIterable[Batch]) -> AsyncGenerator[Sequence[str | None], None]:
        return batches.write_batches(given)


class HelperSide(VmPaths, DiskSide):
    """The VM's side, through its Python helper."""

    def __init__(self, helper: SharedHelper, label: str) -> None:
        greeting = helper.greeting
        super().__init__(label, greeting.home, greeting.scratch, greeting.umask)
        self.helper = helper

    statuses = DiskSide.statuses

    async def names_in(self, folder: PurePosixPath) -> list[str]:
        return list(map(str, await self.call(disk.names_in, str(folder))))

    async def vm_id(self) -> str:
        return str(await self.call(trees.vm_id, str(self.home), str(self.scratch)))

    async def _home_of(self, user: str) -> str:
        return str(await self.call(disk.home_of, user))

    async def _expand(self, pattern: str) -> list[str]:
        return list(map(str, await self.call(disk.expand, self.helper.greeting.bash, pattern)))

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        async with self._stream("call", function.__module__, function.__name__) as stream:
            await stream.send(arguments)
            result, _ = await stream.receive() or (None, b"")
            await stream.result()
            return result

    async def read(self, sources: Sequence[batches.Source]) -> AsyncGenerator[Batch, None]:
        async with self._stream("read") as stream:
            await stream.send(sources)
            async for batch in messages(stream):
                yield batch

    async def write(
        self, given: AsyncIterable[Batch]
    ) -> AsyncGenerator[Sequence[str | None], None]:
        async def send_all(stream: Stream) -> None:
            try:
                async for batch in given:
                    await stream.send(*batch)
            finally:
                stream.write_end()

        async with self._stream("write") as stream, beside(send_all(stream)) as (sending,):
            async for problems, _ in messages(stream):
                yield problems
            await sending

    @contextlib.asynccontextmanager
    async def _stream(self, service: str, *arguments: Any) -> AsyncGenerator[Stream, None]:
        try:
            async with self.helper.stream(service, *arguments) as stream:
                yield stream
        except OSError as error:
            why = printable(disk.reason(error))
            raise HelperError(f"The helper in the VM failed: {why}.") from None
