"""Fetching files: small ones many to a request, and the others as a stream each."""

import contextlib
import hashlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from agentcore_tui.protocol.channel.wire import checksum
from agentcore_tui.transfer.bash.requests import SEPARATOR, Reply, command
from agentcore_tui.transfer.bash.side import BATCH_BYTES, BashSide, batches, checksums, descriptions
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.disk_side import LocalSide
from agentcore_tui.transfer.files.report import DAMAGED, CopyReport
from agentcore_tui.transfer.files.side import Item, PathError
from agentcore_tui.vm.arriving import Arriving
from agentcore_tui.vm.disk import reason
from agentcore_tui.vm.tasks import on_disk

_BATCHES_AHEAD = 3


@dataclass
class _Batch:
    files: list[Item]
    content: bytearray = field(default_factory=bytearray)
    counted: int = 0


class Download:
    def __init__(
        self, local: LocalSide, vm: BashSide, changes: Changes, report: CopyReport
    ) -> None:
        self._changes = changes
        self._vm = vm
        self._local = local
        self._requests = vm.requests
        self._report = report

    async def run(self, files: Sequence[Item]) -> None:
        alone = [file for file in files if file.status.size > BATCH_BYTES]
        ahead: deque[tuple[Reply, _Batch]] = deque()
        for some in batches([file for file in files if file.status.size <= BATCH_BYTES]):
            batch, fetching = _Batch(some), command("fetch_many", [file.source for file in some])
            reply = await self._requests.send(fetching, sink=partial(self._keep, batch), quiet=True)
            ahead.append((reply, batch))
            if len(ahead) > _BATCHES_AHEAD:
                alone += await self._save(*ahead.popleft())
        while ahead:
            alone += await self._save(*ahead.popleft())
        for file in alone:
            await self._fetch(file)

    async def _keep(self, batch: _Batch, data: bytes) -> None:
        if len(batch.content) < 2 * BATCH_BYTES:  # A file may have grown since it was listed.
            batch.content += data
        counted = min(len(batch.content), sum(file.status.size for file in batch.files))
        self._report.done_bytes += counted - batch.counted
        batch.counted = counted

    async def _save(self, reply: Reply, batch: _Batch) -> list[Item]:
        """Save a batch, and return the files that are not as listed. Fetching one shows why."""
        await self._requests.wait(reply)
        contents, _, rest = bytes(batch.content).partition(SEPARATOR)
        sums, _, described = rest.partition(SEPARATOR)
        now = dict(descriptions(described))
        again: list[Item] = []
        failed: list[tuple[Item, str]] = []

        def save() -> None:
            start, found = 0, checksums(sums)
            is_in_step = len(found) == len(batch.files)
            for index, file in enumerate(batch.files):
                content, start = (
                    contents[start : start + file.status.size],
                    start + file.status.size,
                )
                is_as_listed = now.get(str(file.source)) == file.status
                if not (is_in_step and is_as_listed and checksum(content) == found[index]):
                    again.append(file)
                    continue
                try:
                    with contextlib.closing(Arriving(file.placed)) as arriving:
                        arriving.stream.write(content)
                        arriving.keep()
                except OSError as error:
                    failed.append((file, reason(error)))

        await on_disk(save)
        unsaved = {*again, *(file for file, _ in failed)}
        saved = [file for file in batch.files if file not in unsaved]
        self._report.done_files += len(saved)
        self._report.done_bytes += sum(file.status.size for file in saved) - batch.counted
        for file, why in failed:
            self._report.cannot("write", self._local.name(file.target), why)
        return again

    async def _fetch(self, file: Item) -> None:
        received, report = hashlib.md5(usedforsecurity=False), self._report
        done_before, was_asked = report.done_bytes, False
        try:
            with contextlib.closing(Arriving(file.placed)) as arriving:

                async def write(data: bytes) -> None:
                    received.update(data)
                    await on_disk(partial(arriving.stream.write, data))
                    report.done_bytes += len(data)

                was_asked = True
                fetching = command("fetch", [file.source, file.most_bytes])
                await self._requests.send(fetching, sink=write, quiet=True)
                outcome = await self._requests.ask(b"fetched")
                was_asked = False
                complaint, _, last_line = outcome.content.rpartition(b"\n")
                total = received.hexdigest().encode()
                if complaint or checksums(last_line) != [total]:
                    raise PathError(Reply(None, complaint).reason or DAMAGED)
                if not await self._changes.accepts_sum(file, arriving.stream.tell(), total):
                    report.done_bytes = done_before
                    return
                await on_disk(arriving.keep)
        except PathError as error:
            report.done_bytes = done_before
            report.cannot("read", self._vm.name(file.source), str(error))
        except OSError as error:
            report.done_bytes = done_before
            # The rest of the file is on its way, and nothing can get past it.
            report.cannot("write", self._local.name(file.target), reason(error), is_fatal=was_asked)
        else:
            report.done_files += 1
