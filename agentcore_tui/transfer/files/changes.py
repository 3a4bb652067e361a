"""Noticing that a source changed while it was read, so that no mixture or fragment is kept."""

import asyncio
import contextlib
from collections.abc import Sequence

from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item, PathError, Side
from agentcore_tui.vm.disk import Status

# A file is read again once it has been left alone for one pause.
_PAUSE_SECONDS, _MOST_PAUSES = 0.25, 8


class Changes:
    """Compares each source with how it was listed, and gathers those that must be read again."""

    def __init__(self, source: Side, destination: Side, report: CopyReport) -> None:
        self._source = source
        self._destination = destination
        self._report = report
        self._is_first_reading = True
        self.changed: list[Item] = []

    async def statuses(self, files: Sequence[Item]) -> list[Status | None]:
        """How they are now. None for one that has gone."""
        found = await self._source.statuses([file.source for file in files])
        for file in files:
            if file.is_named and (status := found.get(file.source)) and status.is_link:
                del found[file.source]
                with contextlib.suppress(PathError):
                    found[file.source] = await self._source.status(file.source, follow=True)
        return [found.get(file.source) for file in files]

    async def accepts_sum(self, file: Item, size: int, checksum: bytes) -> bool:
        """As `accepts`, for a reader that has only the checksum of what it read."""
        most = max(size, file.status.size)
        reads_alike = await self._source.checksum(file.source, most) == checksum
        (now,) = await self.statuses([file])
        return await self.accepts(file, size, now, reads_alike=reads_alike)

    async def accepts(
        self, file: Item, size: int, now: Status | None, *, reads_alike: bool
    ) -> bool:
        """Whether the `size` bytes that were read are the file as it was listed."""
        listed = file.status
        # A file in /proc is listed as empty, and may never read the same twice.
        if now == listed and (reads_alike or not listed.size):
            return True
        if now and reads_alike and size >= listed.size and await self._is_a_growing_log(file, now):
            name = self._source.name(file.source)
            self._report.remarks.append(
                f"{name} grew while it was copied. The copy has its first {size:,} bytes."
            )
            return True
        self.changed.append(file)
        return False

    async def settled(self) -> list[Item]:
        """Those that changed, listed anew once they are still. The others are reported."""
        self._is_first_reading = False
        files, self.changed = self.changed, []
        before = now = await self.statuses(files)
        for _ in range(_MOST_PAUSES):
            await asyncio.sleep(_PAUSE_SECONDS)
            before, now = now, await self.statuses(files)
            if now == before:
                break
        still = []
        for file, earlier, status in zip(files, before, now, strict=True):
            if not (status and status.is_file):
                name = self._source.name(file.source)
                self._report.cannot("copy", name, "It was removed while it was copied")
            elif status != earlier:
                self.give_up(file)
            else:
                self._report.total_bytes = (
                    (self._report.total_bytes or 0) + status.size - file.status.size
                )
                still.append(file._replace(status=status))
        return still

    def give_up(self, file: Item) -> None:
        why = "It keeps changing. Copy it again when nothing is writing to it"
        self._report.cannot("copy", self._source.name(file.source), why)

    async def _is_a_growing_log(self, file: Item, now: Status) -> bool:
        """A file that is being written anew grows too, so nothing of the old copy may be lost."""
        listed, old = file.status, file.replaces
        if not (self._is_first_reading and now.inode == listed.inode and now.size > listed.size):
            return False
        if not (old and old.is_file):
            return True
        return old.size <= listed.size and (
            await self._destination.checksum(file.target, old.size)
            == await self._source.checksum(file.source, old.size)
        )
