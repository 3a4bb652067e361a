"""An SSH connection, which `ssh-proxy` passes through as bytes."""

import asyncio
import socket

from agentcore_tui.control import replies, requests
from agentcore_tui.errors import GoneError
from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.roster import Roster, names
from agentcore_tui.server.call import Call, TerminalInput
from agentcore_tui.server.requests import lookup
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.sessions import with_callers_profile
from agentcore_tui.vm.tasks import beside
from agentcore_tui.workspace.helpers.helpers import why_stopped

_READ_BYTES = 256 * 1024


async def connect(context: Context, request: requests.Ssh) -> None:
    from agentcore_tui.ssh import endpoint  # It takes a quarter of a second to load.

    workspace, call = context.workspace, context.call
    key = _session_of(workspace.roster, request.host)
    if why := why_stopped(workspace.roster.slots(key)):
        name = names.session_argument(workspace.roster, key)
        raise GoneError(f"{why} ssh starts no VM. To start one, run `agentcore-tui resume {name}`.")
    workspace.gateway.propose(with_callers_profile(workspace, key))
    workspace.core.underway.worked_in.add(key)
    async with (
        context.working_in(key),
        workspace.use_python(key, HelperPurpose.SSH, "ssh") as helper,
    ):
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=_READ_BYTES)

        def take(message: TerminalInput) -> None:
            # Each channel's window bounds what the client sends.
            if isinstance(message, requests.Input) and not writer.is_closing():
                writer.write(message.data)

        call.on_input = take
        call.send(replies.Started())
        try:
            async with beside(_pass_out(reader, call)):
                await endpoint.serve(theirs, helper)
        finally:
            writer.close()


async def _pass_out(reader: asyncio.StreamReader, call: Call) -> None:
    while data := await reader.read(_READ_BYTES):
        call.send(replies.Output(data))
        await call.drained()


def _session_of(roster: Roster, host: str) -> SessionKey:
    """Find the session that a host is called after. ssh puts a host's name in lower case."""
    alike = {host} | {each.label for each in roster.sessions.values() if each.label.lower() == host}
    matches = [key for name in sorted(alike) for key in names.find_sessions(roster, name)]
    living = [key for key in matches if roster.slots(key).may_be_running]
    return lookup.the_only(roster, living or matches[:1], "session", host)
