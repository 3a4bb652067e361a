"""The ports of one session that are forwarded, all over one helper."""

import asyncio
import socket
from functools import partial

from agentcore_tui.model import HelperPurpose, Level, Notice, SessionKey
from agentcore_tui.protocol.quoting import quoted
from agentcore_tui.transfer import vm
from agentcore_tui.transfer.listening import listen
from agentcore_tui.transfer.ports import Ports
from agentcore_tui.transfer.program import HelperError, RemoteProgram, running
from agentcore_tui.transfer.vm.relay import Relay
from agentcore_tui.workspace.workspace import Workspace

_NO_PYTHON = (
    "The VM has no python3 (3.7 or later), which forwarding needs. Install it there, and try again."
)
# The second is the default harness's, which may not be on PATH.
_PYTHONS = "python3", "/opt/amazon/bin/python3"
# A browser tries many times at once.
_REPEAT_SECONDS = 5.0
_REFUSED_ON_LINUX = 111


class _LocalRelay(Relay):
    def __init__(self, program: RemoteProgram, workspace: Workspace) -> None:
        super().__init__(program.write)
        self._workspace = workspace
        self._told_at: dict[int, float] = {}

    def refused(self, port: int, error_number: int) -> None:
        now = self._workspace.clock.monotonic()
        if now - self._told_at.get(port, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
            self._told_at[port] = now
            text = f"Port {port} in the VM refused the connection. Start the server there first."
            if error_number != _REFUSED_ON_LINUX:
                text = f"Port {port} in the VM could not be reached (errno {error_number})."
            self._workspace.frontend.notify(Notice(text, Level.WARNING))


class Forwarding:
    """A port listens from the moment it is added. Its connections wait until `run` is ready."""

    def __init__(self, workspace: Workspace, session: SessionKey) -> None:
        self.workspace = workspace
        self._session = session
        self._listeners: dict[Ports, list[socket.socket]] = {}
        self._servers: dict[Ports, list[asyncio.Task[None]]] = {}
        self._relay: Relay | None = None
        self._program: RemoteProgram | None = None
        self.is_ready = asyncio.Event()

    def __str__(self) -> str:
        return " ".join(map(str, self._listeners))

    @property
    def ports(self) -> list[Ports]:
        return list(self._listeners)

    @property
    def is_connected(self) -> bool:
        return bool(self.is_ready.is_set() and self._program and self._program.is_connected)

    def add(self, wanted: Ports) -> Ports:
        listeners = listen(wanted)
        ports = Ports(listeners[0].getsockname()[1], wanted.remote)
        self._listeners[ports] = listeners
        self._servers[ports] = [
            asyncio.create_task(self._serve(ports.remote, listener)) for listener in listeners
        ]
        return ports

    def remove(self, ports: Ports) -> None:
        """Connections that are open carry on."""
        for pair in zip(self._servers.pop(ports), self._listeners.pop(ports), strict=True):
            _stop(*pair)

    def close(self) -> None:
        for ports in self.ports:
            self.remove(ports)

    async def run(self) -> None:
        """Forward until cancelled, or until it raises UserError."""
        async with running(
            self.workspace, self._session, HelperPurpose.FORWARD, _relay()
        ) as program:
            self._program, self._relay = program, _LocalRelay(program, self.workspace)
            try:
                while True:
                    self._relay.feed(await program.read())
                    if self._relay.is_ready and not self.is_ready.is_set():
                        self.is_ready.set()
                        self.workspace.changed.send()
            except ValueError:
                raise HelperError("The VM's python3 printed something of its own.") from None
            finally:
                self._relay.close()

    async def _serve(self, port: int, listener: socket.socket) -> None:
        await self.is_ready.wait()
        assert self._relay
        server = await asyncio.start_server(partial(self._relay.accept, port), sock=listener)
        try:
            await asyncio.Future()
        finally:
            server.close()


def _stop(serving: asyncio.Task[None], listener: socket.socket) -> None:
    serving.cancel()
    serving.add_done_callback(lambda _: listener.close())


def _relay() -> bytes:
    """Bash that runs the relay in the first Python that can, without the user's settings for it."""
    return b"""for python in %s; do
        "$python" -ISc 'from asyncio import run' </dev/null &>/dev/null && exec "$python" -ISc %s
    done; echo %s >&2; exit 1""" % (
        b" ".join(quoted(python.encode()) for python in _PYTHONS),
        quoted(vm.source("relay.py")),
        quoted(_NO_PYTHON.encode()),
    )
