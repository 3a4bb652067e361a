"""The ports of one session that are forwarded."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from functools import partial

from agentcore_tui.background import TaskSet, cancel_once
from agentcore_tui.errors import UserError
from agentcore_tui.model import HelperPurpose, Level, Notice, SessionKey
from agentcore_tui.text import printable
from agentcore_tui.transfer import tunnels
from agentcore_tui.transfer.ports import LOCALHOST, Ports
from agentcore_tui.vm import sockets
from agentcore_tui.vm.disk import reason
from agentcore_tui.vm.tasks import together
from agentcore_tui.workspace.helpers.shared import SharedHelper
from agentcore_tui.workspace.helpers.supervised import HelperError
from agentcore_tui.workspace.workspace import Workspace

# A browser tries many times at once.
_REPEAT_SECONDS = 5.0
_IN_USE = "Address already in use"
_REFUSED = "Connection refused"


class Forwarding:
    """A port here listens from the moment it is added. Its connections wait for `run`."""

    def __init__(self, workspace: Workspace, session: SessionKey) -> None:
        self.workspace = workspace
        self._session = session
        self._servers: dict[Ports, asyncio.Task[None]] = {}
        self._tasks = TaskSet()
        self._helper: SharedHelper | None = None
        self._told_at: dict[Ports, float] = {}
        self.is_ready = asyncio.Event()

    def __str__(self) -> str:
        return " ".join(map(str, self._servers))

    @property
    def ports(self) -> list[Ports]:
        return list(self._servers)

    @property
    def is_connected(self) -> bool:
        return bool(self._helper and self._helper.is_connected)

    def add(self, wanted: Ports) -> Ports:
        """Listen on this computer."""
        try:
            listeners = sockets.bind(wanted.bind, wanted.listen)
        except OSError as error:
            raise _refusal(wanted, error) from None
        ports = wanted._replace(listen=listeners[0].getsockname()[1])
        self._servers[ports] = self._tasks.start(self._serve(ports, listeners))

        def close(_: object) -> None:
            for listener in listeners:
                listener.close()

        self._servers[ports].add_done_callback(close)
        return ports

    async def add_reverse(self, wanted: Ports) -> Ports:
        """Listen in the VM, once `run` is ready."""
        await self.is_ready.wait()
        bound = asyncio.Future[Ports]()
        serving = self._tasks.start(self._serve_reverse(wanted, bound))
        self._servers[ports := await bound] = serving
        return ports

    def remove(self, ports: Ports) -> None:
        """Stop listening. Connections that are open carry on."""
        cancel_once(self._servers.pop(ports))

    def close(self) -> None:
        self._servers.clear()
        self._tasks.cancel()

    async def run(self) -> None:
        """Forward until cancelled, or until it raises UserError."""
        purpose = HelperPurpose.FORWARD
        async with self.workspace.use_python(self._session, purpose, "Forwarding") as helper:
            self._helper = helper
            self.is_ready.set()
            self.workspace.changed.send()
            try:
                await helper.until(lambda: False)
            finally:
                await self._tasks.end()

    async def _serve(self, ports: Ports, listeners: list[socket.socket]) -> None:
        async def accept_from(listener: socket.socket) -> None:
            while True:
                self._tasks.start(self._carry(ports, await sockets.accepted(listener)))

        await self.is_ready.wait()
        await together(*map(accept_from, listeners))

    async def _carry(self, ports: Ports, connection: sockets.Socket) -> None:
        assert self._helper
        with connection, contextlib.suppress(OSError, HelperError):
            async with self._helper.stream("connect", ports.host, ports.target) as stream:

                async def pass_back() -> None:
                    await stream.receive()
                    await sockets.pass_on(stream, connection)

                try:
                    # The request goes right behind the opening, so both take one round trip.
                    await together(sockets.pass_on(connection, stream), pass_back())
                except OSError as error:
                    if not stream.has_received and stream.is_closed:
                        self._tell_unreachable(ports, error)
                    raise
                await stream.result()

    async def _serve_reverse(self, wanted: Ports, bound: asyncio.Future[Ports]) -> None:
        assert self._helper
        try:
            async with tunnels.listening(self._helper, wanted.bind, wanted.listen) as listener:
                bound.set_result(ports := wanted._replace(listen=int(listener.address)))
                await listener.serve(partial(self._dial_here, ports), self._tasks)
        except (OSError, HelperError) as error:
            if not bound.done():
                bound.set_exception(
                    _refusal(wanted, error) if isinstance(error, OSError) else error
                )

    @contextlib.asynccontextmanager
    async def _dial_here(self, ports: Ports) -> AsyncIterator[sockets.Socket]:
        try:
            connection = await sockets.dial(ports.host, ports.target)
        except OSError as error:
            self._tell_unreachable(ports, error)
            raise
        with connection:
            yield connection

    def _tell_unreachable(self, ports: Ports, error: OSError) -> None:
        now = self.workspace.clock.monotonic()
        if now - self._told_at.get(ports, -_REPEAT_SECONDS) < _REPEAT_SECONDS:
            return
        self._told_at[ports] = now
        side = "this computer" if ports.is_reverse else "the VM"
        if ports.host == LOCALHOST and reason(error) == _REFUSED:
            where = f"{'on' if ports.is_reverse else 'in'} {side}"
            text = (
                f"Port {ports.target} {where} refused the connection. Start the server there first."
            )
        else:
            text = f"{ports.destination} could not be reached from {side}: {reason(error)}."
        self.workspace.frontend.notify(Notice(printable(text), Level.WARNING))


def _refusal(ports: Ports, error: OSError) -> UserError:
    where = f"Port {ports.listen} {'in the VM' if ports.is_reverse else 'on this computer'}"
    why = printable(reason(error))
    if why != _IN_USE and ports.bind != LOCALHOST:
        return UserError(f"{where} cannot be used at {ports.bind} ({why}). Check that address.")
    state = "is in use" if why == _IN_USE else f"cannot be used ({why})"
    example = f"{ports.target % 10_000 + 10_000}:{ports.destination}"
    return UserError(
        f"{where} {state}. Choose another, as in {example}, or any free one with "
        f"0:{ports.destination}."
    )
