"""`cp` and `forward`."""

import asyncio
import contextlib

from agentcore_tui.background import spawn
from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import CopyError, UserError
from agentcore_tui.model import Level, Notice
from agentcore_tui.server.call import Call
from agentcore_tui.server.requests import copy_paths
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.sessions import reach_for_helper
from agentcore_tui.text import counted
from agentcore_tui.transfer.files.copying import copy
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.vm_side import vm_side
from agentcore_tui.transfer.forwarding import Forwarding
from agentcore_tui.transfer.ports import parse_ports

_PROGRESS_SECONDS = 0.1


async def copy_files(context: Context, request: requests.Copy) -> None:
    workspace, call, report = context.workspace, context.call, CopyReport()
    session, wanted = copy_paths.read(workspace.roster, request)
    await reach_for_helper(context, session, yes=request.yes)
    try:
        async with vm_side(workspace, session) as vm:
            reporting = spawn(_keep_reporting(call, report))
            try:
                await copy(vm, wanted, report, workspace.caller.environment)
            finally:
                reporting.cancel()
                call.send(_progress(report))
    except (UserError, asyncio.CancelledError):
        for line in filter(None, [*report.problems, *report.remarks, report.so_far]):
            call.notify(Notice(line, Level.WARNING))
        raise
    for line in report.remarks:
        call.notify(Notice(line))
    if report.problems:
        failed, copied = counted(len(report.problems), "path"), counted(report.done_files, "file")
        raise CopyError("\n".join([*report.problems, f"{failed} failed; {copied} copied."]))
    call.send(replies.Copied(report.done_files, report.done_bytes, [*map(str, report.targets)]))


async def _keep_reporting(call: Call, report: CopyReport) -> None:
    while True:
        if not call.unread_bytes:
            call.send(_progress(report))
        await asyncio.sleep(_PROGRESS_SECONDS)


def _progress(report: CopyReport) -> replies.CopyProgress:
    return replies.CopyProgress(
        report.done_files, report.total_files, report.done_bytes, report.total_bytes
    )


async def forward(context: Context, request: requests.Forward) -> None:
    call, key = context.call, describing.session_key(request.session)
    if not (wanted := dict.fromkeys(map(parse_ports, request.ports))):
        raise UserError("Give a port to forward, such as 3000.")

    async def announce(forwarding: Forwarding) -> None:
        await forwarding.is_ready.wait()
        ports = forwarding.ports
        call.resume = lambda: requests.Forward(request.session, [f"{a}:{b}" for a, b in ports])
        call.send(replies.Forwarded([replies.ForwardedPort(*each) for each in ports]))

    forwarding = Forwarding(context.workspace, key)
    with contextlib.closing(forwarding), context.holdings.jobs.counting(forwarding):
        for each in wanted:
            forwarding.add(each)
        await reach_for_helper(context, key, yes=request.yes)
        announcing = spawn(announce(forwarding))
        try:
            await forwarding.run()
        finally:
            announcing.cancel()
