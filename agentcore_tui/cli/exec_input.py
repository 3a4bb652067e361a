"""`exec -i`, which needs a helper shell, since the service gives a command no input."""

import os
import select
import sys

from agentcore_tui.cli.console import carry_out
from agentcore_tui.cli.exec_output import Gathered, Streamed
from agentcore_tui.protocol.command import Output
from agentcore_tui.transfer.piping import check_command, run_with_input
from agentcore_tui.workspace.operations.command_run import RunResult
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

_READ_BYTES = 256 * 1024


async def run_piped(
    workspace: Workspace,
    request: Request,
    line: str,
    output: Streamed | Gathered,
    timeout: int | None,
    *,
    yes: bool,
) -> RunResult:
    code = os.fsencode(line)
    check_command(code)
    if output.wanted is Output.EXACT_MERGED:
        code = b"exec 2>&1; " + code
    if request.session_id is None:
        async with workspace.errands.borrowed_session(request) as session:
            workspace.helpers.allow_new_vm(session.key)
            return await run_with_input(workspace, session.key, code, _read, output.write, timeout)
    session = workspace.opening.describe_session(request)
    workspace.roster.add(session)
    workspace.gateway.propose(session)
    try:
        await carry_out(workspace.helpers.ask_first(session.key), yes=yes)
        return await run_with_input(workspace, session.key, code, _read, output.write, timeout)
    finally:
        workspace.roster.forget_if_never_reached(session.key)


def _read() -> bytes:
    if sys.stdin is None:
        return b""
    select.select([sys.stdin], [], [])  # It may be set not to block.
    return os.read(sys.stdin.fileno(), _READ_BYTES)
