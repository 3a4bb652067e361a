"""Passing what a shell prints on to a script: all of it, or one command's."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Iterator
from functools import partial

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import GoneError, IncompleteError, NotAtPromptError, UserError
from agentcore_tui.model import Notice, ShellKey
from agentcore_tui.protocol.arrival import Arrival, Continuity
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.server import carrying
from agentcore_tui.server.requests import reaching
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.shells import final_screen
from agentcore_tui.shell import AttachedShell, Subscriber
from agentcore_tui.shell.waiting import until
from agentcore_tui.terminal.plain import PlainText

_LONGEST_COMMAND_BYTES = 64 * 1024
_PROMPT_SECONDS = 2.0
_REPORT_SECONDS = 0.5
_MOST_UNREAD_BYTES = 16 * 2**20
_STILL_RUNNING = "It is still running: use `wait --prompt`, or `send --key ctrl+c`."


class _Follower(Subscriber):
    """Follows a shell until `end` is called, or the shell is no longer there."""

    def __init__(self, context: Context, shell: AttachedShell) -> None:
        self.call = context.call
        self.shell = shell
        self.has_ended = False
        self._context = context
        self._changed = asyncio.Event()
        self._error: UserError | None = None

    def end(self, error: UserError | None = None) -> None:
        if not self.has_ended:
            self.has_ended, self._error = True, error
            self._changed.set()

    async def follow(self, after: str | None) -> None:
        """Return at the end, or at the shell's exit. `after` is the server before a restart."""
        shell = self.shell
        if after:
            self._context.holdings.recordings.play(shell, after, self)
        unsubscribe = shell.subscribe(self)
        try:
            while shell.phase.is_active and not self.has_ended:
                self._changed.clear()
                await self._changed.wait()
            if not self.has_ended:
                await shell.link.settled()
        finally:
            unsubscribe()
        await self._context.outlast_restart()
        if self._error:
            raise self._error
        if not (self.has_ended or shell.state.exit):
            raise reaching.not_connected(shell, self._context.workspace.roster)

    def link_changed(self) -> None:
        self._changed.set()

    def arrived(self, arrival: Arrival) -> None:
        if arrival.continuity is Continuity.REPLACED:
            self.end(GoneError("The shell is gone, and the service made a new one in its place."))


class _OutputFollower(_Follower):
    """Passes output on without holding the shell up. A reader far behind is cut off."""

    def output(self, data: bytes, *, stale: bool) -> None:
        if self.call.unread_bytes > _MOST_UNREAD_BYTES:
            self.call.resume = None
            self.end(
                IncompleteError(
                    f"The reader fell {_MOST_UNREAD_BYTES >> 20} MB behind the shell, and was cut "
                    "off so that the job runs on. `capture --scrollback` has the latest output."
                )
            )
        elif not self.has_ended:
            self.call.send(replies.Output(data))

    def gap(self, text: str, *, cuts_output: bool) -> None:
        self.call.send(replies.Gap(text))

    def link_changed(self) -> None:
        super().link_changed()
        self.call.send(replies.Linked(self.shell.phase is Phase.ATTACHED))

    def resized(self) -> None:
        self.call.send(replies.Resized(self.shell.emulator.columns, self.shell.emulator.rows))


class _RunFollower(_Follower):
    """The command goes no faster than its caller reads, as it would in a pipe."""

    def __init__(
        self, context: Context, shell: AttachedShell, request: requests.Run, reader: RunReader
    ) -> None:
        super().__init__(context, shell)
        self.reader = reader
        self.last_gap: str | None = None
        self.plain = PlainText() if request.is_plain else None

    def output(self, data: bytes, *, stale: bool) -> None:
        if not self.has_ended:
            self._write(self.reader.feed(data))
            if self.reader.is_over:
                self._context.workspace.shells.note_status_read(self.shell.key)
                self.end()

    async def drained(self) -> None:
        await self.call.drained()

    def gap(self, text: str, *, cuts_output: bool) -> None:
        if not self.has_ended:
            self.last_gap = text
            self.reader.note_gap()

    def result(self) -> replies.Finished:
        """Send what was held back, and say how the run ended."""
        exit, gap = self.shell.state.exit, self.last_gap
        status = exit.shell_status if exit and not self.reader.is_over else self.reader.status
        if not self.reader.is_over:
            self._write(self.reader.finish())
        if self.plain:
            self.call.send(replies.Output(self.plain.finish()))
        if status is None:
            why = f"a gap in its output ({gap})" if gap else "the end of its shell"
            problem = f"After {why}, whether the command ran is unknown. It was not typed again."
            return replies.Finished(None, problem)
        problem = f"A gap cut the output: {gap}. The exit status was {status}."
        ended_shell = exit is not None and not self.reader.is_over
        return replies.Finished(status, problem if gap else None, ended_shell=ended_shell)

    def _write(self, data: bytes) -> None:
        if data := self.plain.feed(data) if self.plain else data:
            self.call.send(replies.Output(data))


async def follow(context: Context, request: requests.Follow) -> None:
    workspace, call, key = context.workspace, context.call, describing.shell_key(request.shell)
    async with contextlib.AsyncExitStack() as stack:
        if request.after:
            shell = stack.enter_context(_held(context, key))
        elif request.first != "nothing" and (finished := final_screen(workspace, key)):
            shell = finished
        else:
            shell = await stack.enter_async_context(reaching.connected(workspace, key))
        follower = _OutputFollower(context, shell)
        if not request.after:
            shell.catch_up()
            whole = request.first == "scrollback"
            state = (
                b"" if request.first == "nothing" else shell.emulator.export_state(scrollback=whole)
            )
            call.send(replies.Started(state))
        if request.after or shell.phase.is_active:
            call.resume = lambda: requests.Follow(request.shell, after=context.holdings.server_id)
            await follower.follow(request.after)
        exit = shell.state.exit
        call.send(replies.Finished(exit.shell_status if exit else None))


async def run(context: Context, request: requests.Run | requests.ResumeRun) -> None:
    asked = request if isinstance(request, requests.Run) else request.run
    seconds = None if asked.deadline is None else asked.deadline - time.time()
    follower: _RunFollower | None = None
    try:
        async with asyncio.timeout(seconds), contextlib.AsyncExitStack() as stack:
            if isinstance(request, requests.Run):
                follower, after = await _begin_run(context, request, stack), None
            else:
                follower, after = _resume_run(context, request, stack), request.after
            context.call.resume = partial(_resumption, context, asked, follower)
            await follower.follow(after)
            context.call.resume = None
            context.workspace.shells.note_read(follower.shell.key)
            result = follower.result()
    except TimeoutError:
        fate = _STILL_RUNNING if follower else "It was not typed."
        result = replies.Finished(None, f"The command timed out. {fate}", timed_out=True)
    except asyncio.CancelledError:
        if follower:
            context.call.notify(Notice(f"agentcore-tui: Interrupted. {_STILL_RUNNING}"))
        raise
    except UserError as error:
        if not follower:
            raise
        typed = "The command had been typed, and how it ended is unknown."
        result = replies.Finished(None, f"{error} {typed}")
    context.call.resume = None
    if follower and follower.reader.is_over:
        await _until_reported(follower.shell)
    context.call.send(result)


async def _until_reported(shell: AttachedShell) -> None:
    """Wait for the status and folder that follow a run's end, so that `ls` agrees with it."""

    def is_reported() -> bool:
        return shell.emulator.activity.command is None or not shell.phase.is_active

    shell.catch_up()
    await until(shell, is_reported, _REPORT_SECONDS)


async def _begin_run(
    context: Context, request: requests.Run, stack: contextlib.AsyncExitStack
) -> _RunFollower:
    workspace, key = context.workspace, describing.shell_key(request.shell)
    command = request.command.encode(errors="surrogateescape")
    if not command.strip():
        raise UserError("The command is empty. Give one after --.")
    if len(command) > _LONGEST_COMMAND_BYTES:
        raise UserError("The command is over 64 KB. Build a script in the VM with several.")
    if b"\0" in command:
        raise UserError("The command holds a NUL character, which bash cannot take.")
    reaching.require_marks(workspace, key)
    shell = await stack.enter_async_context(reaching.connected(workspace, key))
    if not await reaching.at_prompt(shell, workspace.roster, _PROMPT_SECONDS):
        raise NotAtPromptError(
            f"{workspace.shells.label_of(key)} is not certainly at an empty prompt, so nothing "
            f"was typed. {reaching.USE_SEND}, wait with `wait --prompt`, or get a fresh prompt "
            "with `send --key ctrl+c`."
        )
    tag = secrets.token_hex(6)
    shell.begin_run(command, tag)
    context.call.send(replies.Started())
    return _RunFollower(context, shell, request, RunReader(tag))


def _resume_run(
    context: Context, request: requests.ResumeRun, stack: contextlib.AsyncExitStack
) -> _RunFollower:
    shell = stack.enter_context(_held(context, describing.shell_key(request.run.shell)))
    follower = _RunFollower(context, shell, request.run, carrying.reader_at(request.progress))
    follower.last_gap = request.gap
    if request.status is not None:
        follower.reader.is_over, follower.reader.status = True, request.status
        follower.end()
    if follower.plain:
        follower.plain.feed(bytes.fromhex(request.unfinished_text))
    return follower


def _resumption(
    context: Context, asked: requests.Run, follower: _RunFollower
) -> requests.ResumeRun:
    reader, unfinished = follower.reader, follower.plain.unfinished if follower.plain else b""
    progress, server_id = carrying.progress_of(reader), context.holdings.server_id
    return requests.ResumeRun(
        asked, server_id, progress, follower.last_gap, unfinished.hex(), reader.status
    )


@contextlib.contextmanager
def _held(context: Context, key: ShellKey) -> Iterator[AttachedShell]:
    """Give the shell that the last server passed on, connected or not."""
    if not (shell := context.workspace.shells.find(key)):
        raise IncompleteError("The server restarted, and no longer has the shell's output.")
    with context.workspace.shells.using(key):
        yield shell
