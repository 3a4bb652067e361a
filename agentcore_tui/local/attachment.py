"""One client's hold on a shell: what it may send, and how the hold ends."""

import asyncio
import contextlib
import time
from typing import NamedTuple

from aiohttp import WebSocketError, WSMsgType

from agentcore_tui.local import frames
from agentcore_tui.local.client_socket import ClientSocket
from agentcore_tui.local.context import Context
from agentcore_tui.local.frames import CloseCode
from agentcore_tui.local.sender import Sender
from agentcore_tui.local.shell import Shell

MESSAGES_PER_SECOND = 250
MOST_TEXT_MESSAGES = 5
# How long a client has to read up to the close frame. In real time: a jump of the clock must not
# discard output that is on its way.
LINGER_SECONDS = 60


class _Ending(NamedTuple):
    code: int
    reason: str = ""
    last_message: bytes | None = None


class _RateLimit:
    """A token bucket, which forgives the bunching that a busy computer adds to a steady stream."""

    def __init__(self) -> None:
        self._tokens = float(MESSAGES_PER_SECOND)
        self._filled_at = time.monotonic()

    def allows_another(self) -> bool:
        now = time.monotonic()
        earned = (now - self._filled_at) * MESSAGES_PER_SECOND
        self._tokens = min(MESSAGES_PER_SECOND, self._tokens + earned) - 1
        self._filled_at = now
        return self._tokens >= 0


class Attachment:
    def __init__(
        self,
        context: Context,
        client: ClientSocket,
        shell: Shell,
        *,
        method: str,
        confirms: bool,
        reconnected: bool,
    ) -> None:
        self._settings = context.settings
        self._client = client
        self._shell = shell
        self._rate = _RateLimit()
        self._text_messages = 0
        self._ending: asyncio.Future[_Ending] = asyncio.get_running_loop().create_future()
        self._sending: asyncio.Task[None] | None = None
        self.opened_at = context.clock.monotonic()
        shell.attach(self, method)
        self._sender = Sender(
            context,
            client,
            shell,
            confirms=confirms,
            reconnected=reconnected,
            on_stall=self._drop_slow_reader,
        )

    def wake(self) -> None:
        self._sender.wake()

    def inject(self, message: bytes | str) -> None:
        self._sender.inject(message)

    def close(self, code: int, reason: str = "") -> None:
        """Let go of the shell at once. Output not yet sent stays for the next connection."""
        self._end(_Ending(code, reason))

    def finish(self, last_message: bytes, code: int) -> None:
        self._end(_Ending(code, last_message=last_message))

    async def serve(self) -> None:
        try:
            with contextlib.suppress(ConnectionError, TimeoutError):
                await self._client.accept()
                await self._converse()
        finally:
            self.close(CloseCode.NETWORK_DIED)
            self._client.abort()

    def _end(self, ending: _Ending) -> None:
        if self._ending.done():
            return
        self._ending.set_result(ending)
        if self._sending is not None:
            self._sending.cancel()
        self._shell.detach(self)

    async def _converse(self) -> None:
        if not self._ending.done():
            self._sending = asyncio.create_task(self._send())
        receiving = asyncio.create_task(self._receive())
        try:
            ending = await asyncio.shield(self._ending)
            await self._sender.send_injected()
            if ending.last_message is not None:
                await self._sender.send_the_rest()
                await self._client.send(ending.last_message)
            await self._client.send_close(ending.code, ending.reason)
            async with asyncio.timeout(LINGER_SECONDS):
                # Closing a socket with unread input resets it, and the client loses the end.
                await receiving
                await self._client.hang_up()
        finally:
            receiving.cancel()

    async def _send(self) -> None:
        try:
            await self._sender.run()
        except ConnectionError:
            # The receiving side sees this too, once it has delivered the input that came before.
            self._client.abort()

    async def _receive(self) -> None:
        try:
            while True:
                message = await self._client.receive()
                if message.type is WSMsgType.CLOSE:
                    self.close(message.data or CloseCode.NORMAL)
                    return
                if message.type in (WSMsgType.ERROR, WSMsgType.CLOSING, WSMsgType.CLOSED):
                    if _is_too_big(message.data):
                        self._shell.record("violation", "size")
                    return
                if not self._ending.done():
                    await self._take(message.type, message.data)
        finally:
            self.close(CloseCode.NETWORK_DIED)

    async def _take(self, kind: WSMsgType, data: bytes) -> None:
        if kind is WSMsgType.PING:
            with contextlib.suppress(ConnectionError):
                await self._client.send_pong(data)
            self.wake()
        elif kind is WSMsgType.PONG:
            return
        elif not self._rate.allows_another():
            self._shell.record("violation", "rate")
            self.close(CloseCode.POLICY)
        elif len(data) > frames.LARGEST_MESSAGE:
            self._shell.record("violation", "size")
            self.close(CloseCode.TOO_BIG)
        elif kind is WSMsgType.TEXT:
            self._shell.record("violation", "text")
            self._text_messages += 1
            if self._text_messages >= MOST_TEXT_MESSAGES:
                self.close(CloseCode.TEXT_MESSAGES)
        else:
            self._text_messages = 0
            await self._obey(bytes(data))

    async def _obey(self, message: bytes) -> None:
        channel, payload = message[:1], message[1:]
        if channel == frames.INPUT:
            self._shell.type(payload)
            await self._shell.terminal.room_for_input()
        elif channel == frames.HEARTBEAT:
            if self._settings.unanswered != "heartbeat":
                self._sender.echo(message)
        elif channel == frames.RESIZE:
            if size := frames.parse_size(payload):
                self._shell.terminal.resize(*size)
            else:
                self._shell.record("violation", "bad resize")
        elif channel == frames.CLOSE:
            self._kill()

    def _kill(self) -> None:
        if self._settings.unanswered == "kill":
            self._shell.record("kill_ignored")
            return
        self._shell.record("killed")
        if self._settings.unanswered == "close_after_kill":
            self._shell.terminal.kill()
            self._shell.host.forget(self._shell)
            self.inject(frames.CLOSE)
        else:
            self._shell.end()

    def _drop_slow_reader(self) -> None:
        if not self._ending.done():
            self._shell.record("slow_reader")
            self.close(CloseCode.POLICY)


def _is_too_big(error: object) -> bool:
    return isinstance(error, WebSocketError) and error.code == CloseCode.TOO_BIG
