"""`doctor` and its probe."""

import contextlib

from agentcore_tui.config import load_config
from agentcore_tui.control import replies, requests
from agentcore_tui.diagnostics import doctor
from agentcore_tui.errors import UserError
from agentcore_tui.model import Kind, Notice
from agentcore_tui.server import callers
from agentcore_tui.server.requests import lookup
from agentcore_tui.server.requests.context import Context


async def examine(context: Context, request: requests.Examine) -> None:
    call, path = context.call, callers.config_file_of(context.workspace.caller.environment)
    try:
        load_config(path)
        call.send(replies.Finding("config", "ok", str(path) if path.exists() else f"{path} (none)"))
    except UserError as error:
        call.send(replies.Finding("config", "failed", str(error)))
    async for finding in doctor.examine(context.workspace, request.target):
        call.send(finding)


async def probe(context: Context, request: requests.Probe) -> None:
    from agentcore_tui.diagnostics import probe  # It loads botocore.

    workspace, call, is_long = context.workspace, context.call, request.is_long
    wanted = await lookup.request_for(workspace, requests.Address(request.target))
    arn = wanted.arn
    machines = "two billed VMs" if arn.kind is Kind.RUNTIME else "a billed VM"
    body = [f"This starts {machines}, opens up to 21 shells, and then stops what it started."]
    await call.confirm(f"Probe {arn.name}?", body, "Go on?", yes=request.yes)
    takes = "about four idle time-outs; keep this computer awake" if is_long else "a few minutes"
    call.notify(Notice(f"Probing. This takes {takes}."))
    call.send(replies.Probing(arn.kind, arn.region))
    async with contextlib.aclosing(probe.probe(workspace, wanted, is_patient=is_long)) as probing:
        async for seen in probing:
            call.send(seen)
