"""Running a command with standard input."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Protocol

from agentcore_tui.errors import UserError
from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.protocol.channel import wire
from agentcore_tui.text import printable
from agentcore_tui.transfer.bash.program import RemoteProgram, running
from agentcore_tui.vm.commands import Command
from agentcore_tui.vm.disk import reason
from agentcore_tui.vm.streams import ERRORS, Stream
from agentcore_tui.vm.tasks import beside
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.helpers.supervised import HelperError
from agentcore_tui.workspace.operations.command_run import RunResult, Write
from agentcore_tui.workspace.workspace import Workspace

# Linux takes no longer argument.
_LONGEST_COMMAND_BYTES = 131_000

Read = Callable[[], Awaitable[bytes]]


class _Input(Protocol):
    async def write(self, data: bytes) -> None: ...

    def write_end(self) -> None: ...


def check_command(line: bytes) -> None:
    if not line.strip():
        raise UserError("The command is empty. Give one after --.")
    if len(line) > _LONGEST_COMMAND_BYTES:
        raise UserError(
            f"The command is too long: {len(line):,} bytes, of at most "
            f"{_LONGEST_COMMAND_BYTES:,}. Send it as the input of `bash` instead."
        )


async def run_with_input(
    workspace: Workspace,
    session: SessionKey,
    line: bytes,
    read: Read,
    write: Write,
    timeout: float | None,
) -> RunResult:
    """Run a command, and pass its streams on. It raises only if the command did not start."""
    async with _started(workspace, session, line) as command:
        work = _converse(command, read, write)
        try:
            return RunResult(await (workspace.clock.within(timeout, work) if timeout else work))
        except TimeoutError:
            return RunResult(timed_out=True, problem="The command timed out, and was sent SIGHUP.")
        except HelperError as error:
            return RunResult(
                problem=f"The command started, and how it ended is unknown. {error} "
                "Check what it did before you run it again."
            )


@contextlib.asynccontextmanager
async def _started(
    workspace: Workspace, session: SessionKey, line: bytes
) -> AsyncIterator[Stream | RemoteProgram]:
    async with workspace.use_helper(session, HelperPurpose.EXEC) as helper:
        if isinstance(helper, Helper):
            async with running(workspace, helper, line) as program:
                yield program
        else:
            command = Command(line.decode(errors="surrogateescape"))
            async with helper.stream("run", *command) as stream:
                yield stream


async def _converse(command: Stream | RemoteProgram, read: Read, write: Write) -> int | None:
    passing = (
        _from_stream(command, write) if isinstance(command, Stream) else _from_bash(command, write)
    )
    async with beside(_feed(command, read), passing) as (feeding, passed):
        await asyncio.wait([feeding, passed], return_when=asyncio.FIRST_COMPLETED)
        if not passed.done():
            await feeding
        status: int | None = await passed
        return status


async def _feed(command: _Input, read: Read) -> None:
    while True:
        try:
            data = await read()
        except OSError as error:  # Ending its input would pass a part for the whole.
            raise HelperError(f"Cannot read the input: {error.strerror}.") from None
        try:
            if not data:
                command.write_end()
                return
            await command.write(data)
        except (OSError, HelperError):
            return  # The reader of its output says how it ended.


async def _from_stream(stream: Stream, write: Write) -> int:
    try:
        while (piece := await stream.next_piece())[1]:
            await write("stderr" if piece[0] == ERRORS else "stdout", piece[1])
        return int(await stream.result())
    except OSError as error:
        raise UserError(f"The command did not start: {printable(reason(error))}.") from None


async def _from_bash(program: RemoteProgram, write: Write) -> int | None:
    while frame := await program.next_frame():
        await write("stderr" if frame.stream is wire.Stream.ERRORS else "stdout", frame.data)
    return program.status
