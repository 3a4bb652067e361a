"""Our end of the Python helper, which carries any number of streams."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import PurePosixPath
from time import monotonic
from typing import Any, NamedTuple

from agentcore_tui.clock import Clock
from agentcore_tui.model import Notice
from agentcore_tui.protocol.channel.window import Window
from agentcore_tui.protocol.channel.wire import ControlLine, LineReader
from agentcore_tui.vm.pipe import Pipe
from agentcore_tui.vm.streams import NONSENSE, Stream, Streams
from agentcore_tui.workspace.helpers import launching
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.helpers.supervised import HelperError, Supervised

_TIDYING_SECONDS = 4.0
_MAKES_NO_SENSE = "The helper in the VM sent something that makes no sense."


class Greeting(NamedTuple):
    """What the helper says of its VM."""

    home: PurePosixPath
    scratch: PurePosixPath
    """A folder for temporary files."""
    umask: int
    bash: str


class SharedHelper(Supervised):
    greeting: Greeting

    def __init__(self, shell: Helper, clock: Clock, notify: Callable[[Notice], None]) -> None:
        super().__init__(shell, clock, notify)
        self._seed = secrets.randbits(32)
        self.pipe = Pipe(shell.tag, self._seed)
        self._streams = Streams(self.pipe, shell.link.input.flush)
        self._lines = LineReader(shell.tag)
        self._has_python: bool | None = None
        self._send_window, self._receive_window = Window(), Window()
        self._fit_windows()

    async def started(self) -> bool:
        """Wait until it runs, and say whether it does. If not, the VM has no Python for it."""
        await self.until(lambda: self.is_running or self._has_python is False)
        if self.is_running:
            with self.distrusting():
                said, _ = await self._streams.greeting.receive() or ({}, b"")
                home, scratch = (PurePosixPath("/", said[name]) for name in ("home", "scratch"))
                self.greeting = Greeting(home, scratch, said["umask"] & 0o777, str(said["bash"]))
        return self.is_running

    @contextlib.asynccontextmanager
    async def stream(self, service: str, *arguments: Any) -> AsyncIterator[Stream]:
        """Open a stream to one of vm/main.py's services. Leaving waits while the VM tidies up."""
        stream = self._streams.start(service, *arguments)
        try:
            with self.distrusting():
                yield stream
        finally:
            stream.cancel()
            if self.is_connected and not stream.is_closed:
                with contextlib.suppress(OSError, HelperError):
                    async with asyncio.timeout(_TIDYING_SECONDS):
                        await stream.result()

    @contextlib.contextmanager
    def distrusting(self) -> Iterator[None]:
        """Turn a failure to read what the VM said into a plain error."""
        try:
            yield
        except NONSENSE as error:
            raise HelperError(_MAKES_NO_SENSE) from error

    def fail(self, problem: str) -> None:
        super().fail(problem)
        assert self.error
        self._streams.fail(self.error)
        self.shell.link.input.outbox.source = None

    # What the link's outbox calls, whenever it has room for a message.

    @property
    def has_output(self) -> bool:
        # The service counts messages, so one that could be fuller waits a moment.
        return self.pipe.has_output and not self._streams.is_filling

    def take(self, most: int) -> bytes:
        frame = self.pipe.take(most)
        self._streams.note_room()
        return frame

    # What `Supervised` calls.

    @property
    def is_running(self) -> bool:
        return self.pipe.frames_heard > 0

    @property
    def _times_heard(self) -> int:
        return self.pipe.frames_heard

    def _take(self, output: bytes) -> None:
        if self.error:
            return
        was_running = self.is_running
        try:
            self._streams.feed(self.pipe.receive(output))
        except NONSENSE:
            self.fail(_MAKES_NO_SENSE)
            return
        if not self.is_running:
            self._follow_start(output)
        elif not was_running:
            self.shell.farewell = launching.quit_order(self.shell.tag)
            self._poll()
            self._news.set()
        self._fit_windows()
        self._streams.note_room()
        if self.pipe.has_output:
            self.shell.link.input.flush()

    def _resume(self) -> None:
        if self.error:
            return
        if not self.is_running:  # A start-up file may have taken the line for an answer.
            self.shell.send(launching.python_line(self.shell.tag))
        if self._has_python:
            self.pipe.resume()
            self._poll()

    def _poll(self) -> None:
        if not self.error:
            self.pipe.poll()
            self.shell.link.input.outbox.source = self
            self.shell.link.input.flush()

    def _follow_start(self, output: bytes) -> None:
        for line in self._lines.feed(output):
            if isinstance(line, ControlLine) and line.verb in ("python", "bash"):
                self._has_python = line.verb == "python"
                if self._has_python:
                    self.shell.send(launching.program(self.shell.tag, self._seed))
                self._news.set()

    def _fit_windows(self) -> None:
        pipe, now, round_trip = self.pipe, monotonic(), self.shell.shortest_round_trip
        self._send_window.note(pipe.delivered, now, round_trip, is_busy=pipe.is_busy)
        self._receive_window.note(pipe.received, now, round_trip, is_busy=pipe.other_is_busy)
        pipe.window, pipe.offer = self._send_window.size, self._receive_window.size
