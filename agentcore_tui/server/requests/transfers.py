"""`cp` and `forward`."""

import asyncio
import contextlib
from collections.abc import Iterator

from agentcore_tui.background import spawn
from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import CopyError, UserError
from agentcore_tui.model import Level, Notice
from agentcore_tui.server.call import Call
from agentcore_tui.server.requests import copy_paths
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.sessions import reach_for_helper
from agentcore_tui.text import counted
from agentcore_tui.transfer.copying import copy, vm_side
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.forwarding import Forwarding
from agentcore_tui.transfer.ports import LOCALHOST, Ports, parse_bind, parse_ports
from agentcore_tui.vm.tasks import together

_PROGRESS_SECONDS = 0.1


async def copy_files(context: Context, request: requests.Copy) -> None:
    workspace, call, report = context.workspace, context.call, CopyReport()
    session, wanted = copy_paths.read(workspace.roster, request)
    await reach_for_helper(context, session, yes=request.yes)
    try:
        async with context.working_in(session), vm_side(workspace, session) as vm:
            with reporting(call, report):
                await copy(vm, wanted, report, workspace.caller.environment)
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


@contextlib.contextmanager
def reporting(call: Call, report: CopyReport) -> Iterator[None]:
    """Tell the caller how a copy is getting on."""
    task = spawn(_keep_reporting(call, report))
    try:
        yield
    finally:
        task.cancel()
        call.send(_progress(report))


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
    bind = LOCALHOST if request.bind is None else parse_bind(request.bind)
    parsed = (parse_ports(text) for text in request.ports)
    wanted = [each._replace(is_reverse=request.is_reverse, bind=bind) for each in parsed]
    if not (wanted := list(dict.fromkeys(wanted))):
        raise UserError("Give a port to forward, such as 3000.")

    async def announce() -> None:
        await forwarding.is_ready.wait()
        for each in wanted if request.is_reverse else ():
            await forwarding.add_reverse(each)
        texts = [f"{each.listen}:{each.destination}" for each in forwarding.ports]
        again = requests.Forward(request.session, texts, False, request.is_reverse, request.bind)
        call.resume = lambda: again
        call.send(replies.Forwarded(list(map(_described, forwarding.ports))))

    forwarding = Forwarding(context.workspace, key)
    with contextlib.closing(forwarding), context.holdings.jobs.counting(forwarding):
        for each in () if request.is_reverse else wanted:
            forwarding.add(each)
        await reach_for_helper(context, key, yes=request.yes)
        await together(forwarding.run(), announce())


def _described(ports: Ports) -> replies.ForwardedPort:
    if ports.is_reverse:
        words = f"{ports.destination} <- {ports.address}"
        return replies.ForwardedPort(ports.target, ports.listen, words)
    return replies.ForwardedPort(
        ports.listen, ports.target, f"{ports.address} -> {ports.destination}"
    )
