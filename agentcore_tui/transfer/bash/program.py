"""A program in the VM, with its input and output on a channel over a helper shell."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from time import monotonic

from agentcore_tui.clock import Clock
from agentcore_tui.model import Notice
from agentcore_tui.protocol.channel.end import ChannelEnd
from agentcore_tui.protocol.channel.wire import Frame, Stream
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.helpers.launching import bash_line
from agentcore_tui.workspace.helpers.supervised import HelperError, Supervised
from agentcore_tui.workspace.workspace import Workspace

_KEPT_ERROR_BYTES = 400
_GATHER_SECONDS = 0.001


class RemoteProgram(Supervised):
    def __init__(
        self, shell: Helper, code: bytes, clock: Clock, notify: Callable[[Notice], None]
    ) -> None:
        super().__init__(shell, clock, notify)
        self._channel = ChannelEnd(shell.tag)
        self._channel.write(code + b"\0")
        self._writing = asyncio.Lock()
        self._flushing: asyncio.Handle | None = None
        self._errors = b""
        self.status: int | None = None
        self._resume()

    async def write(self, data: bytes) -> None:
        """Writers take turns, and what one call writes stays together."""
        async with self._writing:
            await self.until(lambda: self._channel.has_room)
            self._channel.write(data)
            self._flush_soon()

    def write_end(self) -> None:
        self._channel.write_end()
        self._flush_soon()

    async def next_frame(self) -> Frame | None:
        """Return the next frame, or None once the program has exited and `status` is set."""
        while self.status is None:
            if not (frame := self._channel.read()):
                await self._wait()
                continue
            self._flush_soon()
            if frame.stream is not Stream.STATUS:
                return frame
            self.status = int(frame.data) if frame.data.strip().isdigit() else 255
        return None

    async def read(self) -> bytes:
        """The next output of a program that should not exit."""
        while frame := await self.next_frame():
            if frame.stream is Stream.OUTPUT:
                return frame.data
            self._errors = (self._errors + frame.data)[-_KEPT_ERROR_BYTES:]
        said = self._errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise HelperError(said or f"The helper in the VM exited with status {self.status}.")

    def close(self) -> None:
        self.let_go()
        self.shell.farewell = self._channel.farewell() if self.is_running else b""

    @property
    def is_running(self) -> bool:
        return self._channel.is_running

    @property
    def _times_heard(self) -> int:
        return self._channel.lines_heard

    def _take(self, output: bytes) -> None:
        before = self._channel.lines_heard
        self._channel.receive(output)
        if lacks := ", ".join(self._channel.lacks).replace("_4_2", " 4.2").replace("_", " "):
            self.fail(
                f"The VM lacks {lacks}. A helper needs Python, or else bash with coreutils or "
                "BusyBox: add them to the image."
            )
        if self._channel.lines_heard != before:
            self._news.set()
            self._flush_soon()

    def _flush_soon(self) -> None:
        """Flush in a moment, so that what is written at about the same time goes in one frame."""
        loop = asyncio.get_running_loop()
        self._flushing = self._flushing or loop.call_later(_GATHER_SECONDS, self._flush)

    def _flush(self) -> None:
        channel, self._flushing = self._channel, None
        if self.is_connected and not self.error:
            now, round_trip = monotonic(), self.shell.shortest_round_trip
            channel.send_window.note(channel.delivered, now, round_trip)
            channel.receive_window.note(channel.consumed, now, round_trip)
            self.shell.send(channel.to_send())
        self._news.set()

    def _resume(self) -> None:
        # A start-up file may have taken the line for the answer to a question of its own.
        if not (self.is_running or self.error):
            self.shell.send(bash_line(self.shell.tag))
        self._channel.resume()
        self._flush_soon()

    def _poll(self) -> None:
        self._channel.poll()
        self._flush_soon()


@contextlib.asynccontextmanager
async def running(workspace: Workspace, shell: Helper, code: bytes) -> AsyncIterator[RemoteProgram]:
    """Run `code` in bash. It goes over the channel, so AWS does not log it."""
    program = RemoteProgram(shell, code, workspace.clock, workspace.frontend.notify)
    with contextlib.closing(program):
        await program.until(lambda: program.is_running)
        yield program
