"""A bare connection that keeps every event in order, for experiments on the service."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.protocol import frames

if TYPE_CHECKING:
    from agentcore_tui.aws.link.socket import ShellSocket

_COMMAND_SECONDS = 60.0


class Recorder:
    def __init__(self, socket: ShellSocket, clock: Clock) -> None:
        self._socket = socket
        self._clock = clock
        self._news = asyncio.Event()
        self.events: list[frames.Event] = []
        self.output = bytearray()
        self.close_code: int | None = None
        spawn(self._read())

    async def _read(self) -> None:
        while self.close_code is None:
            event = await self._socket.receive()
            if isinstance(event, int):
                self.close_code = event
            elif event:
                self.events.append(event)
                self.output += event.data if isinstance(event, frames.Output) else b""
            self._news.set()

    @property
    def confirmations(self) -> list[frames.Confirmed]:
        return [event for event in self.events if isinstance(event, frames.Confirmed)]

    def place_of(self, kind: type[frames.Event]) -> int | None:
        """Where the first event of a kind came."""
        return next((at for at, event in enumerate(self.events) if isinstance(event, kind)), None)

    async def until(self, condition: Callable[[], bool], seconds: float) -> None:
        """Raises TimeoutError, at once if the connection has closed."""

        async def wait() -> None:
            while not condition():
                if self.close_code is not None:
                    raise TimeoutError
                self._news.clear()
                await self._news.wait()

        await self._clock.within(seconds, wait())

    async def confirmation(self, seconds: float) -> frames.Confirmed:
        await self.until(lambda: bool(self.confirmations), seconds)
        return self.confirmations[0]

    async def heartbeat(self) -> None:
        await self._socket.send(frames.encode_heartbeat(b"probe"))

    async def run(self, line: str) -> bytes:
        """Type a command, and give all the output until it has finished."""
        start, mark = len(self.output), secrets.token_hex(4)
        # The quotes keep the echo of the typed line from looking like the mark.
        await self._socket.send(frames.encode_input(f"{line}; echo {mark}''-done\r".encode()))
        await self.until(lambda: f"{mark}-done".encode() in self.output, _COMMAND_SECONDS)
        return bytes(self.output[start:])

    async def close(self) -> None:
        await self._socket.close()

    def abort(self) -> None:
        self._socket.abort()
