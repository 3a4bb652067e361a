"""One WebSocket to a shell, speaking in the protocol's events."""

import asyncio
import contextlib
import socket
import ssl
import struct
from dataclasses import dataclass, field

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from agentcore_tui.aws.network import Route, network_failure
from agentcore_tui.protocol import frames
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.protocol.policy import NETWORK_DIED, after_refusal, read_refusal
from agentcore_tui.version import VERSION

# Reaching the host is quick even when the session behind it is cold.
_REACH_SECONDS = 10
# Output in this queue is output that Ctrl+C has to wait for.
_QUEUED_MESSAGES = 4


@dataclass(frozen=True)
class Upgrade:
    """A signed request for a shell."""

    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    route: Route


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc

    async def open_tcp_connection(self) -> ClientConnection:
        async with asyncio.timeout(_REACH_SECONDS):
            return await super().open_tcp_connection()


class ShellSocket:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        assert connection.response
        self.request_id = _first(connection.response.headers.get_all("x-amzn-RequestId"))

    @classmethod
    async def open(cls, upgrade: Upgrade) -> "ShellSocket":
        route = upgrade.route
        tls: dict[str, ssl.SSLContext] = {"ssl": route.tls} if route.tls else {}
        if route.tls and route.proxy and route.proxy.startswith("https:"):
            tls["proxy_ssl"] = route.tls
        try:
            return cls(
                await _Connect(
                    upgrade.url,
                    additional_headers=upgrade.headers,
                    user_agent_header=f"agentcore-tui/{VERSION}",
                    proxy=route.proxy,
                    compression=None,
                    max_queue=_QUEUED_MESSAGES,
                    # The link times these itself, on a clock that tests can move.
                    open_timeout=None,
                    ping_interval=None,
                    **tls,  # type: ignore[arg-type]
                )
            )
        except InvalidStatus as error:
            response = error.response
            refusal = read_refusal(
                response.status_code,
                _first(response.headers.get_all("x-amzn-ErrorType")) or "",
                bytes(response.body),
                _first(response.headers.get_all("x-amzn-RequestId")),
            )
            raise FailureError(after_refusal(refusal)) from None
        except (OSError, EOFError, ImportError, WebSocketException) as error:
            raise FailureError(network_failure(error, route)) from None

    async def receive(self) -> frames.Event | int | None:
        """The next event, None for a message to ignore, or the close code."""
        try:
            return frames.decode(await self._connection.recv())
        except ConnectionClosed as closed:
            return closed.rcvd.code if closed.rcvd else NETWORK_DIED

    async def send(self, message: bytes) -> None:
        with contextlib.suppress(ConnectionClosed):  # `receive` reports it.
            await self._connection.send(message)

    async def close(self) -> None:
        await self._connection.close()

    def limit_receive_buffer(self, size: int) -> None:
        self._set_option(socket.SO_RCVBUF, struct.pack("i", size))

    def abort(self) -> None:
        # Without this the system would go on trying to deliver old keys after we gave up on them.
        self._set_option(socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._connection.transport.abort()

    def _set_option(self, option: int, value: bytes) -> None:
        if raw := self._connection.transport.get_extra_info("socket"):
            with contextlib.suppress(OSError):  # It may be closed already.
                raw.setsockopt(socket.SOL_SOCKET, option, value)


def _first(values: list[str]) -> str | None:
    return values[0] if values else None
