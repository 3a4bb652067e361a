"""One SSH connection. Only the owner can reach the socket it comes over, so it needs no key."""

import asyncio
import contextlib
import functools
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

import asyncssh

from agentcore_tui.background import TaskSet, cancel_once
from agentcore_tui.ssh.channel import Channel
from agentcore_tui.ssh.session import Session
from agentcore_tui.text import printable
from agentcore_tui.transfer import tunnels
from agentcore_tui.vm.disk import reason
from agentcore_tui.vm.tasks import first_of
from agentcore_tui.workspace.helpers.shared import SharedHelper
from agentcore_tui.workspace.helpers.supervised import HelperError

OpenChannel = Callable[[Callable[[], Channel]], Awaitable[Any]]

# OpenSSH tells a server that its output is no longer read only if the version begins like this.
_VERSION = "OpenSSH_compatible agentcore-tui"
# A client takes its own favourite, and ChaCha20 is slow in asyncssh.
_CIPHERS = "aes128-gcm@openssh.com", "aes256-gcm@openssh.com", "aes256-ctr"
_LOOK_SECONDS = 0.005


async def serve(client: socket.socket, helper: SharedHelper) -> None:
    """Serve until the client leaves. Raises HelperError if the helper ends first."""
    endpoint = _Endpoint(helper)
    try:
        with contextlib.suppress(asyncssh.Error, OSError):  # A client may leave at any time.
            connection = await asyncssh.run_server(
                client, None, _options(), server_factory=lambda: endpoint
            )
            with contextlib.closing(connection):
                await first_of(connection.wait_closed(), helper.until(lambda: False))
    finally:
        await endpoint.tasks.end()


@functools.cache
def _options() -> asyncssh.SSHServerConnectionOptions:
    return asyncssh.SSHServerConnectionOptions(
        config=None,
        # The protocol wants a key. It is never stored.
        server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
        server_version=_VERSION,
        encryption_algs=_CIPHERS,
        compression_algs=["none"],
        gss_host=None,
        login_timeout=0,
        encoding=None,
        line_editor=False,
    )


class _Listener(asyncssh.SSHListener):
    def __init__(self, address: int | str, serving: asyncio.Task[Any]) -> None:
        super().__init__()
        self.address = address
        self._serving = serving

    def get_port(self) -> int:
        return int(self.address)

    def close(self) -> None:
        cancel_once(self._serving)


class _Endpoint(asyncssh.SSHServer):
    """Answers one SSH client. Its requests are carried out in the VM, never on this computer."""

    _connection: asyncssh.SSHServerConnection

    def __init__(self, helper: SharedHelper) -> None:
        self.tasks = TaskSet()
        self._helper = helper
        self._agent: asyncio.Future[_Listener] | None = None

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._connection = conn

    def begin_auth(self, username: str) -> bool:
        return False

    def session_requested(self) -> Session:
        return Session(self._helper, self.tasks, self._agent_path, self._forwards_listen)

    def connection_requested(
        self, dest_host: str, dest_port: int, orig_host: str, orig_port: int
    ) -> Any:
        return self._once_ready(partial(self._connect, dest_host, dest_port))

    def unix_connection_requested(self, dest_path: str) -> Any:
        return self._once_ready(partial(self._connect, dest_path, None))

    def server_requested(self, listen_host: str, listen_port: int) -> Any:
        def opener(port: int | str) -> OpenChannel:
            origin = {"orig_host": "127.0.0.1", "orig_port": 0}
            connect = self._connection.create_connection
            return partial(connect, remote_host=listen_host, remote_port=port, **origin)  # type: ignore[arg-type]

        return self._once_ready(partial(self._listen, listen_host or "*", listen_port, opener))

    def unix_server_requested(self, listen_path: str) -> Any:
        opener = partial(self._connection.create_unix_connection, remote_path=listen_path)
        return self._once_ready(partial(self._listen, listen_path, None, lambda _: opener))

    async def _forwards_listen(self) -> None:
        """Wait for each `-R`. asyncssh takes them in turn, and tells nobody of those that wait."""
        while self._connection._global_request_queue:
            await asyncio.sleep(_LOOK_SECONDS)

    async def _agent_path(self) -> str:
        opener = self._connection.create_agent_connection
        self._agent = self._agent or self._once_ready(
            partial(self._listen, "", None, lambda _: opener)
        )
        return str((await asyncio.shield(self._agent)).address)

    def _once_ready(
        self, work: Callable[[asyncio.Future[Any]], Coroutine[Any, Any, None]]
    ) -> asyncio.Future[Any]:
        """Start work that lasts, and return what it gives asyncssh as soon as it is ready."""
        ready = asyncio.Future[Any]()
        self.tasks.start(work(ready)).add_done_callback(lambda _: ready.cancel())
        return ready

    async def _connect(self, host: str, port: int | None, ready: asyncio.Future[Channel]) -> None:
        try:
            async with self._helper.stream("connect", host, port) as stream:
                await stream.receive()
                with contextlib.closing(Channel()) as channel:
                    ready.set_result(channel)
                    await channel.is_open.wait()
                    await tunnels.carry(stream, channel)
        except (OSError, HelperError) as error:
            if not ready.done():
                why = printable(reason(error) if isinstance(error, OSError) else str(error))
                ready.set_exception(asyncssh.ChannelOpenError(asyncssh.OPEN_CONNECT_FAILED, why))

    async def _listen(
        self,
        host: str,
        port: int | None,
        opener: Callable[[int | str], OpenChannel],
        ready: asyncio.Future[_Listener],
    ) -> None:
        serving = asyncio.current_task()
        assert serving
        try:
            async with tunnels.listening(self._helper, host, port) as listener:
                ready.set_result(_Listener(listener.address, serving))
                await listener.serve(partial(_opened, opener(listener.address)), self.tasks)
        except (OSError, HelperError) as error:
            if not ready.done():
                ready.set_exception(OSError(str(error)))


@contextlib.asynccontextmanager
async def _opened(open_channel: OpenChannel) -> AsyncIterator[Channel]:
    """Open a channel to the client, which takes it only for what it has forwarded."""
    with contextlib.closing(Channel()) as channel:
        try:
            await open_channel(lambda: channel)
        except asyncssh.Error as error:
            raise OSError(str(error)) from None
        yield channel
