"""Passing every screen and login from one server to the next, through the socket and no file.

The new server loads first, so that one which cannot start costs nothing. The old one then detaches
and reads each connection to its end, and the service keeps what comes until the new one connects.
"""

import asyncio
import contextlib
import os

from agentcore_tui.aws.auth.mfa_memory import BoughtKeys
from agentcore_tui.background import contained, off_loop
from agentcore_tui.control import describing, replies, requests, starting
from agentcore_tui.control.places import ServerFiles
from agentcore_tui.control.wire import PROTOCOL, Message
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice
from agentcore_tui.server import callers, carrying, memory
from agentcore_tui.server.call import Call
from agentcore_tui.server.holdings import Holdings
from agentcore_tui.transfer.ports import Ports
from agentcore_tui.transfer.trees.request import SyncRequest
from agentcore_tui.version import VERSION
from agentcore_tui.workspace.workspace import Workspace

_INPUT_SECONDS = 1.0
_CLOSE_SECONDS = 5.0
# Writing a million lines out takes a while, and the old server says nothing meanwhile.
_SILENCE_SECONDS = 60.0
_GREETING_SECONDS = 10.0
_LOOK_SECONDS = 0.002
# For windows and scripts to come back.
_RETURN_SECONDS = 10.0


async def put_down(holdings: Holdings) -> list[Message]:
    """Detach every shell, and return all that the next server needs."""
    core = holdings.core
    holdings.is_giving_way = True
    core.stop_looking()
    shells = core.shells.all_held
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_INPUT_SECONDS):
            await asyncio.gather(*(shell.delivered() for shell in shells if shell.phase.is_active))
    states = [shell.state for shell in shells]
    for shell in shells:
        if shell.phase.is_active:
            shell.link.detach()
    await asyncio.gather(*(shell.link.settled(_CLOSE_SECONDS) for shell in shells))
    carried: list[Message] = [memory.CarriedServer(holdings.server_id)]
    carried += (
        memory.CarriedKeys(key, *keys) for key, keys in core.logins.mfa_memory.entries.items()
    )
    for session in core.roster.sessions.values():
        if gateway := core.gateways.find(session.key):
            login = callers.hello_of(gateway.caller, gateway.given_token_variables(session))
            carried.append(memory.CarriedSession(describing.session_id(session.key), login))
    for key, forwarding in holdings.jobs.forwardings.items():
        login = callers.hello_of(forwarding.workspace.caller, {})
        session_id = describing.session_id(key)
        carried += (
            memory.CarriedForward(session_id, each.listen, each.target, login, each.host)
            for each in forwarding.ports
        )
    for watch in holdings.jobs.watches.all:
        wanted, login = watch.wanted, callers.hello_of(watch.workspace.caller, {})
        ends = describing.session_id(wanted.session), wanted.here, wanted.there
        how = wanted.is_upload, list(wanted.excludes), wanted.deletes
        carried.append(memory.CarriedWatch(*ends, *how, login))
    for key, done in holdings.jobs.preparations.latest.items():
        session_id = describing.session_id(key)
        carried.append(
            memory.CarriedSetUp(session_id, done.state, done.problem, bytes(done.output))
        )
    carried += map(carrying.put_down_chat, core.chats.all)
    for shell, state in zip(shells, states, strict=True):
        with contained():
            carried.append(carrying.put_down(core, shell, state))
    return carried


async def take_from_running_server(files: ServerFiles) -> list[Message]:
    """Ask a running server for what it holds, and wait until it has exited."""
    if files.server_pid() is None or not (
        found := await off_loop(starting.connect_if_running, files)
    ):
        return []
    call, carried = Call(*await asyncio.open_unix_connection(sock=found), is_strict=False), []
    call.send(requests.Hello(PROTOCOL, VERSION, [], os.sep, 0o077))
    call.send(requests.GiveWay())
    try:
        async with asyncio.timeout(_GREETING_SECONDS) as patience:
            while message := await call.receive():
                if isinstance(message, replies.Failed):
                    raise starting.error_from(message)
                carried.append(message)
                patience.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
        async with asyncio.timeout(_SILENCE_SECONDS):
            while files.server_pid() is not None:
                await asyncio.sleep(_LOOK_SECONDS)
    except TimeoutError:
        raise starting.not_answering(files) from None
    finally:
        call.writer.close()
    return carried


def take_up(carried: list[Message], holdings: Holdings) -> None:
    """Carry on from the last server. A part that cannot be taken up costs no other."""
    core, predecessor = holdings.core, ""

    def workspace_of(login: requests.Hello) -> Workspace:
        caller = callers.caller_of(login, core.audience, is_demo=False, is_lenient=True)
        core.questions.use(caller.config.attention_rules)
        return Workspace(core, caller)

    for message in carried:
        with contained():
            match message:
                case memory.CarriedServer(server_id):
                    predecessor = server_id
                case memory.CarriedFollowers(count):
                    holdings.recordings.expect(count)
                case memory.CarriedKeys(digest, access_key, secret_key, token, expires_at):
                    keys = BoughtKeys(access_key, secret_key, token, expires_at)
                    core.logins.mfa_memory.entries[digest] = keys
                case memory.CarriedSession(session, login):
                    core.gateways.adopt(
                        describing.session_key(session), workspace_of(login).gateway
                    )
                case memory.CarriedForward(session, local, remote, login, host):
                    key, ports = describing.session_key(session), Ports(local, remote, host)
                    try:
                        holdings.jobs.forward(workspace_of(login), key, ports)
                    except UserError as error:
                        text = f"Not forwarding {ports} after the restart. {error}"
                        core.audience.notify(Notice(text, Level.ERROR))
                case memory.CarriedWatch(session, here, there, is_upload, excludes, deletes, login):
                    key = describing.session_key(session)
                    wanted = SyncRequest(key, here, there, is_upload, tuple(excludes), deletes)
                    holdings.jobs.watches.begin(workspace_of(login), wanted)
                case memory.CarriedSetUp(session, state, problem, output):
                    key = describing.session_key(session)
                    holdings.jobs.preparations.take_up(key, state, problem, output)
                case memory.CarriedChat():
                    carrying.take_up_chat(core, message)
                case memory.CarriedShell():
                    if shell := carrying.take_up(core, message):
                        holdings.recordings.begin(shell, predecessor)
                        core.shells.expect_back(shell.key, _RETURN_SECONDS)
    core.keeping.review()
