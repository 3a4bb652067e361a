"""`exec`: one command that needs no shell of the user's."""

import asyncio
import contextlib
from typing import Literal

from agentcore_tui.control import replies, requests
from agentcore_tui.errors import UserError
from agentcore_tui.model import SessionKey
from agentcore_tui.protocol.command import Output, prepare
from agentcore_tui.server.call import Call, TerminalInput
from agentcore_tui.server.requests import lookup
from agentcore_tui.server.requests.context import Context
from agentcore_tui.workspace.operations.command_run import RunResult
from agentcore_tui.workspace.outcomes import Confirm
from agentcore_tui.workspace.request import Request

_DEFAULT_SECONDS = 300
_LONGEST_SECONDS = 3600
_OUTPUTS = {"exact": Output.EXACT, "merged": Output.EXACT_MERGED, "text": Output.TEXT}


async def execute(context: Context, request: requests.Exec) -> None:
    workspace, timeout = context.workspace, request.timeout
    if timeout is not None and timeout not in range(1, _LONGEST_SECONDS + 1):
        raise UserError(f"The time-out must be whole seconds, from 1 to {_LONGEST_SECONDS}.")
    if request.output not in _OUTPUTS:
        raise UserError(f"output must be one of {', '.join(_OUTPUTS)}.")
    wanted = await lookup.request_for(workspace, request.address)
    async with contextlib.AsyncExitStack() as stack:
        if wanted.session_id:
            session = SessionKey(wanted.arn, wanted.session_id)
            await stack.enter_async_context(context.working_in(session))
        run = _with_input if request.has_input else _without_input
        result = await run(context, request, wanted)
    context.call.send(replies.Finished(result.exit_code, result.problem, result.timed_out))


async def _without_input(context: Context, request: requests.Exec, wanted: Request) -> RunResult:
    seconds, write = int(request.timeout or _DEFAULT_SECONDS), _Streams(context.call).write
    command = prepare(request.command, wanted.arn.kind, _OUTPUTS[request.output], seconds)
    key = SessionKey(wanted.arn, wanted.session_id) if wanted.session_id else None
    roster = context.workspace.roster
    if key and key in roster.sessions and roster.slots(key).why_stopped:
        question = context.workspace.helpers.ask_first(key)
        if isinstance(question, Confirm):
            await context.call.confirm(question.title, [*question.body], "Go on?", yes=request.yes)
    return await context.workspace.one_offs.run_command(wanted, command, write)


async def _with_input(context: Context, request: requests.Exec, wanted: Request) -> RunResult:
    """Run it in a helper shell, since the service gives a command no input."""
    from agentcore_tui.transfer.piping import check_command, run_with_input

    workspace, streams = context.workspace, _Streams(context.call)
    code = request.command.encode(errors="surrogateescape")
    check_command(code)
    if request.output == "merged":
        code = b"exec 2>&1; " + code

    async def run_in(key: SessionKey) -> RunResult:
        return await run_with_input(
            workspace, key, code, streams.read, streams.write, request.timeout
        )

    if wanted.session_id is None:
        async with workspace.one_offs.borrowed_session(wanted) as session:
            workspace.helpers.allow_new_vm(session.key)
            return await run_in(session.key)
    session = workspace.opening.describe_session(wanted)
    workspace.roster.add(session)
    workspace.gateway.propose(session)
    try:
        await context.call.carry_out(workspace.helpers.ask_first(session.key), yes=request.yes)
        workspace.core.underway.worked_in.add(session.key)
        return await run_in(session.key)
    finally:
        workspace.roster.forget_if_never_reached(session.key)


class _Streams:
    """The caller's standard streams. Neither side gets more than a little ahead of the other."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._inputs = asyncio.Queue[TerminalInput]()
        call.on_input = self._inputs.put_nowait

    async def read(self) -> bytes:
        self._call.send(replies.InputWanted())
        given = await self._inputs.get()
        if not isinstance(given, requests.Input) or given.problem:
            raise OSError(0, getattr(given, "problem", "The client sent something else"))
        return given.data

    async def write(self, stream: str, data: bytes) -> None:
        name: Literal["stdout", "stderr"] = "stderr" if stream == "stderr" else "stdout"
        if data:
            self._call.send(replies.Output(data, name))
            await self._call.drained()
