"""A command, and what it came to."""

import io
import os
import select
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import BinaryIO, Literal

from agentcore_tui.api.caller import require_plain_functions
from agentcore_tui.api.conversation import Conversation
from agentcore_tui.control import replies, requests
from agentcore_tui.errors import IncompleteError, TimedOutError, UnfinishedError, UserError

Command = str | Sequence[str]
"""A shell line, or words that arrive exactly as given."""
Stream = Literal["stdout", "stderr"]
Input = str | bytes | BinaryIO
OnOutput = Callable[[Stream, bytes], None]

_READ_BYTES = 256 * 1024


class Result:
    """A command that ran to its end. Output that went to `on_output` is not kept here."""

    def __init__(
        self, exit_code: int, stdout_bytes: bytes, stderr_bytes: bytes, ended_shell: bool = False
    ) -> None:
        self.exit_code = exit_code
        self.stdout_bytes = stdout_bytes
        self.stderr_bytes = stderr_bytes
        self.ended_shell = ended_shell
        """Whether a `run` took its shell with it, as `exit` and `set -e` do."""

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    def __repr__(self) -> str:
        return f"Result(exit_code={self.exit_code}, stdout={self.stdout!r}, stderr={self.stderr!r})"


def as_line(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)


async def gather(
    conversation: Conversation,
    on_output: OnOutput | None,
    source: Input | None = None,
    on_started: Callable[[], None] | None = None,
) -> Result:
    """Follow a command to its end, giving it `source` as its input."""
    kept = {"stdout": bytearray(), "stderr": bytearray()}
    require_plain_functions(on_output, on_started)
    file = None if source is None else _as_file(source)
    end = replies.Finished(problem="The server did not say how the command ended.")
    async with conversation:
        async for reply in conversation:
            match reply:
                case replies.Started() if on_started:
                    on_started()
                case replies.Output(data, stream) if on_output:
                    on_output(stream, data)
                case replies.Output(data, stream):
                    kept[stream] += data
                case replies.InputWanted() if file:
                    conversation.send_later(partial(_read, file))
                case replies.Finished():
                    end = reply
    stdout, stderr = bytes(kept["stdout"]), bytes(kept["stderr"])
    if end.exit_code is not None and not end.problem:
        return Result(end.exit_code, stdout, stderr, end.ended_shell)
    error: UnfinishedError = (TimedOutError if end.timed_out else IncompleteError)(end.problem)
    error.exit_code, error.stdout_bytes, error.stderr_bytes = end.exit_code, stdout, stderr
    raise error


def _as_file(source: Input) -> BinaryIO:
    if isinstance(source, str):
        return io.BytesIO(source.encode(errors="surrogateescape"))
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if not hasattr(source, "read"):
        raise UserError("The input must be text, bytes or an open file.")
    return source


def _read(file: BinaryIO) -> requests.Input:
    """Take what is there, without waiting for a buffer to fill."""
    read = getattr(file, "read1", file.read)
    try:
        while (data := read(_READ_BYTES)) is None:  # It is set not to block.
            select.select([file], [], [])
        return requests.Input(os.fsencode(data))
    except (OSError, ValueError) as error:
        return requests.Input(problem=getattr(error, "strerror", None) or str(error))
