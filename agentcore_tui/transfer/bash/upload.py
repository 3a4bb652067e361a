"""Sending files. Each batch is written to staging folders, checked there, and then moved."""

import hashlib
import re
import secrets
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from agentcore_tui.background import off_loop
from agentcore_tui.transfer.bash.requests import Reply, command, side_by_side
from agentcore_tui.transfer.bash.side import (
    BashSide,
    batches,
    checksums,
    keeping_owners,
    setting_permissions,
    setting_times,
)
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.disk_side import LocalSide
from agentcore_tui.transfer.files.report import DAMAGED, CopyReport
from agentcore_tui.transfer.files.side import Item
from agentcore_tui.vm.disk import TEMPORARY_PREFIX, open_source, reason

PIECE_BYTES = 512 * 1024
# Up to here bash writes a file itself, which is quicker than starting a program.
_SMALL_BYTES = 24 * 1024
_NOT_FOR_PRINTF = re.compile(rb"[\x00\x01\x7f\\]")


@dataclass(eq=False)
class _Staged:
    file: Item
    path: PurePosixPath
    checksum: bytes = b""
    counted: int = 0
    has_failed: bool = False

    @property
    def is_for_renaming(self) -> bool:
        """Whether it is renamed into place, and not written into the old file."""
        old = self.file.replaces
        return self.path.parent.parent == self.file.target.parent and not (old and old.names > 1)


@dataclass
class _Batch:
    files: list[_Staged]

    @property
    def stages(self) -> dict[PurePosixPath, list[_Staged]]:
        stages = defaultdict(list)
        for staged in self.files:
            stages[staged.path.parent].append(staged)
        return stages


class Upload:
    """Sending never waits for a reply. Each is dealt with once it is there."""

    def __init__(
        self, local: LocalSide, vm: BashSide, changes: Changes, report: CopyReport
    ) -> None:
        self._changes = changes
        self._local = local
        self._vm = vm
        self._requests = vm.requests
        self._report = report
        self._writes: deque[tuple[Reply, _Staged, int]] = deque()
        self._checks: deque[tuple[Reply, _Batch]] = deque()
        self._moves: deque[tuple[Reply, list[_Staged]]] = deque()

    async def run(self, files: Sequence[Item]) -> None:
        folders = {file.target.parent for file in files if file.replaces}
        read_only = await self._vm.read_only(list(folders))
        for some in batches(files):
            await self._stage(self._new_batch(some, read_only))
        while waiting := self._writes or self._checks or self._moves:
            await self._requests.wait(waiting[0][0])
            await self._take_replies()

    def _new_batch(self, files: list[Item], read_only: set[PurePosixPath]) -> _Batch:
        # Beside the target, so that moving is a rename, and under its own name, so that one `mv`
        # does for a whole folder.
        name, batch = TEMPORARY_PREFIX + secrets.token_hex(4), _Batch([])
        for number, file in enumerate(files):
            stage = file.target.parent / name
            if file.replaces and file.target.parent in read_only:
                stage = self._vm.scratch / f"{name}-{number}"
            batch.files.append(_Staged(file, stage / file.target.name))
        return batch

    async def _stage(self, batch: _Batch) -> None:
        await self._requests.send(command("stage", batch.stages))
        files = [staged.file for staged in batch.files]
        contents = await off_loop(_read_small, files)
        statuses = await self._changes.statuses(files)
        for staged, content, now in zip(batch.files, contents, statuses, strict=True):
            if content is None or now != staged.file.status:
                await self._send_in_pieces(staged)
            else:
                staged.checksum = hashlib.md5(content, usedforsecurity=False).hexdigest().encode()
                escaped = _NOT_FOR_PRINTF.sub(lambda found: b"\\x%02x" % found[0][0], content)
                await self._write("put_small", staged, escaped, len(content))
        for stage, some in batch.stages.items():
            if old := [it.file.target for it in some if it.file.replaces and it.is_for_renaming]:
                await self._requests.send(command("inherit", [stage, *old]), quiet=True)
        summing = command("md5sum", [staged.path for staged in batch.files])
        self._checks.append((await self._requests.send(summing, quiet=True), batch))

    async def _send_in_pieces(self, staged: _Staged) -> None:
        checksum, file, size = hashlib.md5(usedforsecurity=False), staged.file, 0
        await self._write("put_small", staged, b"", 0)
        try:
            with await off_loop(open_source, file.source) as stream:
                while not staged.has_failed and (
                    piece := await off_loop(stream.read, min(PIECE_BYTES, file.most_bytes - size))
                ):
                    checksum.update(piece)
                    size += len(piece)
                    await self._write("put_piece", staged, piece, len(piece))
        except OSError as error:
            self._leave_out(staged)
            self._report.cannot("read", self._local.name(file.source), reason(error))
        staged.checksum = checksum.hexdigest().encode()
        if not (staged.has_failed or await self._changes.accepts_sum(file, size, staged.checksum)):
            self._leave_out(staged)

    async def _write(self, how: str, staged: _Staged, data: bytes, size: int) -> None:
        reply = await self._requests.send(command(how, [staged.path, len(data)]), data=data)
        self._writes.append((reply, staged, size))
        await self._take_replies()

    async def _take_replies(self) -> None:
        while self._writes and self._writes[0][0].is_whole:
            reply, staged, size = self._writes.popleft()
            if reply.content:
                self._fail(staged, reply.reason)
            elif not staged.has_failed:
                staged.counted += size
                self._report.done_bytes += size
        while (
            self._checks and self._checks[0][0].is_whole and self._are_written(self._checks[0][1])
        ):
            await self._move(*self._checks.popleft())
        while self._moves and self._moves[0][0].is_whole:
            reply, moved = self._moves.popleft()
            if reply.content:
                await self._blame(moved, reply.reason)
            self._report.done_files += sum(not staged.has_failed for staged in moved)

    def _are_written(self, batch: _Batch) -> bool:
        """Whether the batch is written. Replies may have come while the last one was moved."""
        return not (self._writes and self._writes[0][1] in batch.files)

    async def _move(self, sums: Reply, batch: _Batch) -> None:
        found = checksums(sums.content)
        if len(found) != len(batch.files):  # Some are missing, so the lines do not pair up.
            found = [await self._checksum(staged.path) for staged in batch.files]
        for staged, checksum in zip(batch.files, found, strict=True):
            if checksum != staged.checksum:
                self._fail(staged, DAMAGED)
        whole = [staged for staged in batch.files if not staged.has_failed]
        placed = [(staged.path, staged.file) for staged in whole]
        # Some file systems have no permissions or times, and the contents matter more.
        await self._requests.send(
            side_by_side([*setting_permissions(placed), *setting_times(placed)])
        )
        for some in _Batch([it for it in whole if it.is_for_renaming]).stages.values():
            owning = keeping_owners([(staged.path, staged.file) for staged in some])
            moving = command("move", [staged.path for staged in some])
            self._moves.append((await self._requests.send(*owning, moving), some))
        for staged in whole:
            if not staged.is_for_renaming:
                writing = command("overwrite", [staged.path, staged.file.target])
                self._moves.append((await self._requests.send(writing), [staged]))
        await self._requests.send(command("unstage", batch.stages))

    async def _checksum(self, path: PurePosixPath) -> bytes:
        reply = await self._requests.ask(command("md5sum", [path]), quiet=True)
        return b"".join(checksums(reply.content)[:1])

    async def _blame(self, moved: list[_Staged], why: str) -> None:
        """Report the files that could not be put in place."""
        for staged in moved:
            if await self._checksum(staged.file.target) != staged.checksum:
                self._fail(staged, why)

    def _fail(self, staged: _Staged, why: str) -> None:
        if not staged.has_failed:
            self._leave_out(staged)
            self._report.cannot("write", self._vm.name(staged.file.target), why)

    def _leave_out(self, staged: _Staged) -> None:
        self._report.done_bytes -= staged.counted
        staged.has_failed, staged.counted = True, 0


def _read_small(files: list[Item]) -> list[bytes | None]:
    """Read each file, giving None for one that is large, has grown or cannot be read."""

    def read(file: Item) -> bytes | None:
        try:
            with open_source(file.source) as stream:
                content = stream.read(_SMALL_BYTES + 1) or b""
        except OSError:
            return None
        return content if len(content) <= _SMALL_BYTES else None

    return [read(file) if file.status.size <= _SMALL_BYTES else None for file in files]
