"""Running a command with standard input."""

import asyncio
from collections.abc import Awaitable, Callable

from agentcore_tui.errors import UserError
from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.protocol.channel.wire import Stream
from agentcore_tui.transfer.program import HelperError, RemoteProgram, running
from agentcore_tui.workspace.operations.command_run import RunResult, Write
from agentcore_tui.workspace.workspace import Workspace

# Linux takes no longer argument.
_LONGEST_COMMAND_BYTES = 131_000
_STREAM_NAMES = {Stream.OUTPUT: "stdout", Stream.ERRORS: "stderr"}

Read = Callable[[], Awaitable[bytes]]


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
    async with running(workspace, session, HelperPurpose.EXEC, line) as program:
        feeding = asyncio.create_task(_feed(program, read))
        work: Awaitable[None] = _pass_on(program, write)
        try:
            await (workspace.clock.within(timeout, work) if timeout else work)
        except TimeoutError:
            return RunResult(timed_out=True, problem="The command timed out, and was sent SIGHUP.")
        except HelperError as error:
            return RunResult(
                problem=f"The command started, and how it ended is unknown. {error} "
                "Check what it did before you run it again."
            )
        finally:
            feeding.cancel()
        return RunResult(program.status)


async def _feed(program: RemoteProgram, read: Read) -> None:
    try:
        while data := await read():
            await program.write(data)
        program.close_input()
    except OSError as error:  # Ending its input would pass a part for the whole.
        program.fail(f"Cannot read the input: {error.strerror}.")
    except HelperError:
        pass  # The reader of its output reports this.


async def _pass_on(program: RemoteProgram, write: Write) -> None:
    while frame := await program.next_frame():
        await write(_STREAM_NAMES[frame.stream], frame.data)
