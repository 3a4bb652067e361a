"""Uploading bytes that are in no file on this computer."""

import hashlib
import secrets
from pathlib import PurePosixPath

from agentcore_tui.transfer.files.report import DAMAGED, CopyReport
from agentcore_tui.transfer.files.requests import command
from agentcore_tui.transfer.files.side import TEMPORARY_PREFIX
from agentcore_tui.transfer.files.upload import PIECE_BYTES
from agentcore_tui.transfer.files.vm_side import VmSide


async def upload_bytes(vm: VmSide, data: bytes, name: str, report: CopyReport) -> PurePosixPath:
    """Write a private file in the VM's temporary folder. It gets its name only once it is whole."""
    target = vm.scratch / name
    stage = vm.scratch / (TEMPORARY_PREFIX + secrets.token_hex(4))
    staged = stage / name

    async def do(request: bytes, data: bytes = b"") -> None:
        reply = await vm.requests.wait(await vm.requests.send(request, data=data))
        if reply.content:
            report.cannot("write", vm.name(target), reply.reason, is_fatal=True)

    report.total_bytes = len(data)
    await do(command("stage", [stage]))
    for start in range(0, len(data), PIECE_BYTES):
        piece = data[start : start + PIECE_BYTES]
        await do(command("put_piece", [staged, len(piece)]), piece)
        report.done_bytes += len(piece)
    checksum = hashlib.md5(data, usedforsecurity=False).hexdigest().encode()
    if await vm.checksum(staged, len(data)) != checksum:
        report.cannot("write", vm.name(target), DAMAGED, is_fatal=True)
    await do(command("move", [staged]))
    await do(command("unstage", [stage]))
    return target
