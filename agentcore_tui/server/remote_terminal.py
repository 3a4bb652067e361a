"""A client's terminal, as the app and `attach` use it."""

import asyncio
import contextlib
import socket
from collections import deque
from collections.abc import Callable

from agentcore_tui.background import spawn
from agentcore_tui.control import replies, requests
from agentcore_tui.errors import UserError
from agentcore_tui.server.call import Call, TerminalInput
from agentcore_tui.tty.terminal import Terminal, TerminalHandlers

# What waits in the socket is drawn before any later frame, so it must be little.
_SOCKET_BYTES = 32 * 1024
# What is in the socket outlives this server, so a client that is behind still hears of a restart.
_LAST_SOCKET_BYTES = 2**20
_PAUSE_SECONDS = 1.0
# Keys that a window has taken and not yet acted on would be lost.
_LAST_KEYS_SECONDS = 10.0
# Longer than a window waits for its clipboard. One of an older version never answers.
_IMAGE_SECONDS = 15.0


class RemoteTerminal(Terminal):
    def __init__(self, call: Call, size: tuple[int, int]) -> None:
        self.size = size
        self.drained = asyncio.Event()
        self.drained.set()
        self._call = call
        self._handlers: TerminalHandlers | None = None
        self._awaiting_receipts = deque[Callable[[], object]]()
        self._awaiting_images = deque[asyncio.Future[requests.ClipboardImage]]()
        self._undo = b""
        self._taken_bytes = 0

    def start(self, handlers: TerminalHandlers) -> None:
        call, self._handlers = self._call, handlers
        call.on_input, call.on_cancel, call.pause = self._take, handlers.on_hangup, self._pause
        call.writer.transport.set_write_buffer_limits(0)
        self._size_socket(_SOCKET_BYTES)
        call.send(replies.EnterTerminal())

    def write(self, data: bytes, on_seen: Callable[[], None] | None = None) -> None:
        if on_seen:
            self._awaiting_receipts.append(on_seen)
        if data:
            self._call.send(replies.Draw(data, wants_receipt=on_seen is not None))
        if self._call.unread_bytes and self.drained.is_set():
            self.drained.clear()
            spawn(self._note_when_drained())

    def set_undo(self, sequence: bytes) -> None:
        if sequence != self._undo:
            self._undo = sequence
            self._call.send(replies.SetUndo(sequence))

    def stop_reading(self) -> None:
        self._handlers = None

    def restore(self) -> None:
        self.stop_reading()
        self._call.send(replies.LeaveTerminal())

    async def copy(self, text: str) -> bool:
        return bool(await self._call.ask(replies.CopyText(text)))

    async def read_image(self) -> bytes:
        self._awaiting_images.append(answer := asyncio.Future[requests.ClipboardImage]())
        self._call.send(replies.ReadImage())
        await asyncio.wait([answer], timeout=_IMAGE_SECONDS)
        if not answer.done():
            raise UserError("This window did not send the clipboard's image. Open it again.")
        if problem := answer.result().problem:
            raise UserError(problem)
        return answer.result().data

    def open_link(self, url: str) -> None:
        self._call.send(replies.OpenLink(url))

    def _size_socket(self, size: int) -> None:
        with contextlib.suppress(OSError):
            connection = self._call.writer.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, size)

    async def _note_when_drained(self) -> None:
        await self._call.drained()
        self.drained.set()

    async def _pause(self) -> None:
        """Have the client leave later keys in its terminal, for the next server."""
        self._size_socket(_LAST_SOCKET_BYTES)
        paused = asyncio.Event()
        self._awaiting_receipts.append(paused.set)
        self._call.send(replies.StopReading())
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PAUSE_SECONDS):
                await paused.wait()
        # A client that is behind has not heard yet, and may still be sending.
        handlers, self._handlers = self._handlers, None
        if handlers:
            self._call.send(replies.InputEnded(self._taken_bytes))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LAST_KEYS_SECONDS):
                    await handlers.until_idle()

    def _take(self, message: TerminalInput) -> None:
        handlers = self._handlers
        match message:
            case requests.Input(data) if handlers:
                self._taken_bytes += len(data)
                handlers.on_input(data)
            case requests.Resize(columns, rows, was_stopped) if handlers:
                was, self.size = self.size, (columns, rows)
                if was_stopped:
                    handlers.on_resume()
                elif self.size != was:
                    handlers.on_resize()
            case requests.ClipboardImage() if self._awaiting_images:
                self._awaiting_images.popleft().set_result(message)
            case requests.Seen() if self._awaiting_receipts:
                self._awaiting_receipts.popleft()()
