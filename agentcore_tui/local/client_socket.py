"""A WebSocket whose writes never wait, so that a stalled client can hold nothing up."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Mapping

from aiohttp import WSMessage, WSMsgType, web

from agentcore_tui.local import errors
from agentcore_tui.local.authority import (
    BEARER_SUBPROTOCOL,
    COMMAND_SUBPROTOCOL,
    offered_subprotocols,
)
from agentcore_tui.local.frames import LARGEST_MESSAGE, CloseCode

_SEND_BUFFER_BYTES = 64 * 1024
_NEVER_WAIT = 2**62
# Above the protocol's limit, because aiohttp drops the socket, unsent output and all, at its own.
_LARGEST_PARSED_MESSAGE = 16 * LARGEST_MESSAGE


class ClientSocket:
    def __init__(self, request: web.Request, headers: Mapping[str, str]) -> None:
        # aiohttp logs the offered subprotocols when none matches, and one of them may be a token.
        offered = offered_subprotocols(request)
        known = [name for name in offered if name in (BEARER_SUBPROTOCOL, COMMAND_SUBPROTOCOL)]
        if offered and not known:
            raise errors.invalid("None of the offered subprotocols is supported.")
        self.response = web.WebSocketResponse(
            autoclose=False,
            autoping=False,
            compress=False,
            protocols=known,
            max_msg_size=_LARGEST_PARSED_MESSAGE,
            writer_limit=_NEVER_WAIT,
        )
        if not self.response.can_prepare(request).ok:
            raise errors.invalid("This operation needs a WebSocket upgrade.")
        self.response.headers.update(headers)
        self._request = request
        self._draining: asyncio.Task[None] | None = None

    @property
    def connected(self) -> bool:
        transport = self._request.transport
        return transport is not None and not transport.is_closing()

    @property
    def congested(self) -> bool:
        """Whether the kernel has yet to take something that was sent."""
        return self._request.protocol.writing_paused

    async def accept(self) -> None:
        await self.response.prepare(self._request)
        if transport := self._request.transport:
            transport.set_write_buffer_limits(high=0)
            with contextlib.suppress(OSError):
                raw = transport.get_extra_info("socket")
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)

    async def receive(self) -> WSMessage:
        return await self.response.receive()

    async def send(self, message: bytes | str) -> None:
        if isinstance(message, str):
            await self.response.send_str(message)
        else:
            await self.response.send_bytes(message)

    async def send_pong(self, payload: bytes) -> None:
        await self.response.pong(payload)

    async def send_close(self, code: int, reason: str = "") -> None:
        if code == CloseCode.NETWORK_DIED:
            self.abort()
        else:
            # aiohttp's own close would wait for the client, and stop `receive` meanwhile.
            await self.response.send_frame(code.to_bytes(2) + reason.encode(), WSMsgType.CLOSE)

    def when_drained(self, callback: Callable[[], None]) -> None:
        """Call back once the congestion clears or the socket dies."""
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain(callback))

    async def hang_up(self) -> None:
        """Close the socket once all that was sent has left."""
        with contextlib.suppress(ConnectionError):
            await self._request.writer.drain()
        if transport := self._request.transport:
            transport.close()

    def abort(self) -> None:
        if self.connected and (transport := self._request.transport):
            transport.abort()

    async def _drain(self, callback: Callable[[], None]) -> None:
        with contextlib.suppress(ConnectionError):
            await self._request.writer.drain()
        callback()
