"""Uploading bytes that are in no file on this computer."""

import hashlib
import secrets
import time
from collections.abc import AsyncIterator
from pathlib import PurePosixPath

from agentcore_tui.text import printable
from agentcore_tui.transfer.bash.requests import command
from agentcore_tui.transfer.bash.side import BashSide
from agentcore_tui.transfer.bash.upload import PIECE_BYTES
from agentcore_tui.transfer.copying import VmSide
from agentcore_tui.transfer.files.disk_side import Batch, HelperSide
from agentcore_tui.transfer.files.report import DAMAGED, CopyReport
from agentcore_tui.vm.arriving import Target
from agentcore_tui.vm.batches import KEEP, MORE, Write
from agentcore_tui.vm.disk import TEMPORARY_PREFIX


async def upload_bytes(vm: VmSide, data: bytes, name: str, report: CopyReport) -> PurePosixPath:
    """Write a private file in the VM's temporary folder. It gets its name only once it is whole."""
    path, report.total_bytes = vm.scratch / name, len(data)
    pieces = [data[start : start + PIECE_BYTES] for start in range(0, len(data), PIECE_BYTES)]
    if isinstance(vm, BashSide):
        await _by_bash(vm, pieces, path, report)
    else:
        await _by_python(vm, pieces, path, report)
    return path


async def _by_python(
    vm: HelperSide, pieces: list[bytes], path: PurePosixPath, report: CopyReport
) -> None:
    target = Target(str(path), 0o600, int(time.time()), None)

    async def batches() -> AsyncIterator[Batch]:
        for number, piece in enumerate(pieces, 1):
            yield [Write(target, len(piece), KEEP if number == len(pieces) else MORE)], piece

    problems: list[str | None] = []
    async for (problem,) in vm.write(batches()):
        report.done_bytes += len(pieces[len(problems)])
        problems.append(problem)
    if problem := problems[-1]:
        report.cannot("write", vm.name(path), printable(problem), is_fatal=True)


async def _by_bash(
    vm: BashSide, pieces: list[bytes], path: PurePosixPath, report: CopyReport
) -> None:
    stage = vm.scratch / (TEMPORARY_PREFIX + secrets.token_hex(4))
    staged, total = stage / path.name, hashlib.md5(usedforsecurity=False)

    async def do(request: bytes, data: bytes = b"") -> None:
        reply = await vm.requests.wait(await vm.requests.send(request, data=data))
        if reply.content:
            report.cannot("write", vm.name(path), reply.reason, is_fatal=True)

    await do(command("stage", [stage]))
    for piece in pieces:
        await do(command("put_piece", [staged, len(piece)]), piece)
        total.update(piece)
        report.done_bytes += len(piece)
    if await vm.checksum(staged, report.done_bytes) != total.hexdigest().encode():
        report.cannot("write", vm.name(path), DAMAGED, is_fatal=True)
    await do(command("move", [staged]))
    await do(command("unstage", [stage]))
