"""Moving the contents of files from one side to the other, in either direction."""

from collections import deque
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from agentcore_tui.text import printable
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.disk_side import Batch, DiskSide
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item
from agentcore_tui.vm.batches import DROP, KEEP, MORE, Read, Source, Write
from agentcore_tui.vm.disk import status_from

# A larger file goes by itself, so that it can be given up as soon as it cannot be written.
_LARGEST_IN_COMPANY = 32 * 2**20


@dataclass
class _Moving:
    file: Item
    read: int = 0
    written: int = 0
    digest: str = ""


class Mover:
    """Reading runs ahead of writing by as much as a stream holds, so no file waits for a reply."""

    def __init__(
        self,
        source: DiskSide,
        destination: DiskSide,
        changes: Changes,
        report: CopyReport,
        *,
        sums: bool = False,
    ) -> None:
        self._source = source
        self._destination = destination
        self._changes = changes
        self._report = report
        self._sums = sums
        self.arrived: dict[Item, str] = {}
        """The files that were written. With `sums`, each has the digest of what was read."""

    async def run(self, files: Sequence[Item]) -> None:
        small = [file for file in files if file.status.size <= _LARGEST_IN_COMPANY]
        large = [[file] for file in files if file.status.size > _LARGEST_IN_COMPANY]
        for group in filter(None, [small, *large]):
            await self._move(group)

    async def _move(self, files: list[Item]) -> None:
        unanswered: deque[tuple[_Moving, Write]] = deque()
        async with (
            aclosing(self._batches(files, unanswered)) as batches,
            aclosing(self._destination.write(batches)) as answers,
        ):
            async for problems in answers:
                for problem in problems:
                    moving, part = unanswered.popleft()
                    is_hopeless = bool(problem) and len(files) == 1
                    self._count(moving, part, problem, is_over=is_hopeless or part.then != MORE)
                    if is_hopeless:
                        return
        if unanswered:
            raise ValueError("Some writes were not answered.")

    async def _batches(
        self, files: list[Item], unanswered: deque[tuple[_Moving, Write]]
    ) -> AsyncGenerator[Batch, None]:
        """Say of each stretch that was read where it goes, and whether its file is to be kept."""
        sources = [
            Source(str(file.source), file.most_bytes, file.is_named, self._sums) for file in files
        ]
        unread = deque(map(_Moving, files))
        async with aclosing(self._source.read(sources)) as reading:
            async for reads, data in reading:
                parts = []
                for read in (Read(*fields) for fields in reads):
                    moving = unread[0]
                    moving.read += read.length
                    part = Write(moving.file.placed, read.length, await self._verdict(moving, read))
                    parts.append(part)
                    unanswered.append((moving, part))
                    if part.then != MORE:
                        unread.popleft()
                yield parts, data
        if unread:
            raise ValueError("Some files were not read.")

    async def _verdict(self, moving: _Moving, read: Read) -> int:
        file = moving.file
        if read.problem:
            self._report.cannot("read", self._source.name(file.source), printable(read.problem))
            return DROP
        if not read.ending:
            return MORE
        fields, reads_alike, digest = read.ending
        moving.digest = str(digest)[:64]
        now = status_from(fields) if fields else None
        is_whole = await self._changes.accepts(file, moving.read, now, reads_alike=reads_alike)
        return KEEP if is_whole else DROP

    def _count(self, moving: _Moving, part: Write, problem: str | None, *, is_over: bool) -> None:
        report = self._report
        if not (problem or part.then == DROP):
            moving.written += part.length
            report.done_bytes += part.length
            if is_over:
                report.done_files += 1
                self.arrived[moving.file] = moving.digest
        elif is_over:
            report.done_bytes -= moving.written
            if problem and part.then != DROP:
                name = self._destination.name(moving.file.target)
                report.cannot("write", name, printable(problem))
