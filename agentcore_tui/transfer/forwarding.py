"""The ports of one session that are forwarded, all over one helper."""

import asyncio
import errno
import os
import socket
from functools import partial

from agentcore_tui.model import Errand, Level, Notice, SessionKey, UserError
from agentcore_tui.protocol.quoting import quoted
from agentcore_tui.transfer import vm
from agentcore_tui.transfer.ports import LOOPBACK, Ports
from agentcore_tui.transfer.program import HelperError, RemoteProgram, running
from agentcore_tui.transfer.vm.relay import Relay
from agentcore_tui.workspace.workspace import Workspace

_NO_PYTHON = "The VM has no python3, which forwarding needs. Install it there, and try again."
_RELAY = b"type python3 &>/dev/null || { echo %s >&2; exit 1; }; exec python3 -I -c %s" % (
    quoted(_NO_PYTHON.encode()),
    quoted(vm.source("relay.py")),
)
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
        self._workspace = workspace
        self._session = session
        self._listeners: dict[Ports, socket.socket] = {}
        self._servers: dict[Ports, asyncio.Task[None]] = {}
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
        listener = _listen(wanted)
        ports = Ports(listener.getsockname()[1], wanted.remote)
        self._listeners[ports] = listener
        self._servers[ports] = asyncio.create_task(self._serve(ports.remote, listener))
        return ports

    def remove(self, ports: Ports) -> None:
        """Connections that are open carry on."""
        listener, serving = self._listeners.pop(ports), self._servers.pop(ports)
        serving.cancel()
        serving.add_done_callback(lambda _: listener.close())

    def close(self) -> None:
        for ports in self.ports:
            self.remove(ports)

    async def run(self) -> None:
        """Until cancelled, or until it raises UserError."""
        async with running(self._workspace, self._session, Errand.FORWARD, _RELAY) as program:
            self._program, self._relay = program, _LocalRelay(program, self._workspace)
            try:
                while True:
                    self._relay.feed(await program.read())
                    if self._relay.is_ready and not self.is_ready.is_set():
                        self.is_ready.set()
                        self._workspace.changed.send()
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


def _listen(ports: Ports) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, ports.local))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        state = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({why})"
        example = f"{ports.remote % 10_000 + 10_000}:{ports.remote}"
        raise UserError(
            f"Port {ports.local} on this computer {state}. Choose another, as in {example}, "
            f"or any free one with 0:{ports.remote}."
        ) from None
