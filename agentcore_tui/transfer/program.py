"""A program in the VM, with its input and output on a channel over a helper shell."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from time import monotonic

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.errors import UserError
from agentcore_tui.model import HelperPurpose, Level, Notice, SessionKey
from agentcore_tui.protocol.channel.end import ChannelEnd
from agentcore_tui.protocol.channel.wire import Frame, Stream
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.protocol.quoting import quoted
from agentcore_tui.transfer import vm
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.workspace import Workspace

_TICK_SECONDS = 3.0
_MOST_SILENT_TICKS = 20
_KEPT_ERROR_BYTES = 400
_GATHER_SECONDS = 0.001


class HelperError(UserError):
    """The helper is of no more use, and how far its program got is unknown."""


def first_line(tag: str) -> bytes:
    """What is typed into the user's own bash, whatever its aliases, functions and options are.

    That bash must save no history, and pass on no ignored signal, which nothing could undo.
    """
    script = vm.script("launch.sh") + b"\n" + vm.in_clean_bash(vm.script("channel.sh"), b'"$1"')
    commands = [
        rb"\builtin unset HISTFILE || \builtin history -c",
        rb"\builtin trap - HUP INT QUIT PIPE ALRM TERM CHLD",
        rb'\builtin exec "${BASH:-bash}" -pc %s bash %s' % (quoted(script), tag.encode()),
    ]
    return b"\x15  %s\n" % b"; ".join(commands)


class RemoteProgram:
    def __init__(
        self, helper: Helper, code: bytes, clock: Clock, notify: Callable[[Notice], None]
    ) -> None:
        self._helper = helper
        self._clock = clock
        self._notify = notify
        self._channel = ChannelEnd(helper.tag)
        self._channel.write(code + b"\0")
        self._news = asyncio.Event()
        self._writing = asyncio.Lock()
        self._flushing: asyncio.Handle | None = None
        self._problem: str | None = None
        self._has_warned = False
        self._errors = b""
        self._watching = spawn(self._watch())
        self.status: int | None = None
        helper.heard.connect(self._take)
        helper.connected.connect(self._resume)
        helper.changed.connect(self._link_changed)

    @property
    def is_connected(self) -> bool:
        return self._helper.link.phase is Phase.ATTACHED

    async def started(self) -> None:
        await self._until(lambda: self._channel.is_running)

    async def write(self, data: bytes) -> None:
        """Writers take turns, and what one call writes stays together."""
        async with self._writing:
            await self._until(lambda: self._channel.has_room)
            self._channel.write(data)
            self._flush_soon()

    def close_input(self) -> None:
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

    def fail(self, problem: str) -> None:
        """Raise HelperError in whoever waits on the program, now or later."""
        self._problem = self._problem or problem
        self._news.set()

    def close(self) -> bytes:
        """Gives what to send so that the helper tidies up."""
        self._watching.cancel()
        self.fail("The helper was closed.")
        return self._channel.farewell() if self._channel.is_running else b""

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._wait()

    async def _wait(self) -> None:
        if lacks := ", ".join(self._channel.lacks).replace("_4_2", " 4.2").replace("_", " "):
            raise HelperError(
                f"The VM lacks {lacks}. A helper needs bash, and coreutils or BusyBox: add them "
                "to the image."
            )
        if self._problem:
            raise HelperError(self._problem)
        if problem := self._helper.problem:
            failure = self._helper.link.state.failure
            raise HelperError(problem) from (FailureError(failure) if failure else None)
        self._news.clear()
        await self._news.wait()

    def _take(self, output: bytes) -> None:
        before = self._channel.lines_heard
        self._channel.receive(output)
        if self._channel.lines_heard != before:
            self._news.set()
            self._flush_soon()

    def _flush_soon(self) -> None:
        """Flush in a moment, so that what is written at about the same time goes in one frame."""
        loop = asyncio.get_running_loop()
        self._flushing = self._flushing or loop.call_later(_GATHER_SECONDS, self._flush)

    def _flush(self) -> None:
        channel, self._flushing = self._channel, None
        if self.is_connected and not self._problem:
            now, round_trip = monotonic(), self._helper.shortest_round_trip
            channel.send_window.note(channel.delivered, now, round_trip)
            channel.receive_window.note(channel.consumed, now, round_trip)
            self._helper.send(channel.to_send())
        self._news.set()

    def _resume(self) -> None:
        # A start-up file may have taken the line for the answer to a question of its own.
        if not (self._channel.is_running or self._problem):
            self._helper.send(first_line(self._helper.tag))
        self._channel.resume()
        self._flush_soon()

    def _link_changed(self) -> None:
        state = self._helper.link.state
        is_waiting = state.phase is Phase.WAITING and self._channel.is_running
        if is_waiting and state.failure and not (self._has_warned or self._problem):
            self._has_warned = True
            said = " ".join(filter(None, [state.failure.summary, state.failure.advice]))
            self._notify(Notice(f"{said} The helper carries on once it is back.", Level.WARNING))
        self._has_warned &= not self.is_connected
        self._news.set()

    async def _watch(self) -> None:
        """Poll the helper, which finds what stray output has damaged and tells it we are here."""
        channel, silent_ticks = self._channel, 0
        while silent_ticks < _MOST_SILENT_TICKS:
            heard = channel.lines_heard
            await self._clock.sleep(_TICK_SECONDS)
            self._helper.keep_current()
            is_silent = self.is_connected and channel.lines_heard == heard and channel.awaits_answer
            silent_ticks = silent_ticks + 1 if is_silent else 0
            if is_silent:
                self._resume()
            elif self.is_connected:
                channel.poll()
                self._flush_soon()
        self.fail(
            "The helper shell has stopped answering. The VM may have been replaced."
            if channel.is_running
            else "The helper shell did not start. See whether a new shell there reaches a prompt."
        )


@contextlib.asynccontextmanager
async def running(
    workspace: Workspace, session: SessionKey, purpose: HelperPurpose, code: bytes
) -> AsyncIterator[RemoteProgram]:
    """Run `code` in bash. It goes over the channel, so AWS does not log it."""
    helper = await workspace.helpers.open(session, purpose, workspace.gateway)
    program = RemoteProgram(helper, code, workspace.clock, workspace.frontend.notify)
    try:
        await program.started()
        yield program
    finally:
        await workspace.helpers.end(helper, program.close())
