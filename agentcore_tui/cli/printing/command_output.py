"""Where the output of `exec` and `run` goes: straight out, or into one JSON object."""

import binascii
import codecs
import os
import re
import sys
from collections.abc import Callable
from typing import Literal

from agentcore_tui.api.result import Result
from agentcore_tui.cli.printing import lines
from agentcore_tui.errors import TimedOutError, UnfinishedError, UserError

Wanted = Literal["exact", "merged", "text"]

TIMED_OUT = 124
_STREAMS = "stdout", "stderr"
_TERMINAL_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Streamed:
    """A pipe or a file gets the output exactly. A terminal gets text, and no escape sequence."""

    def __init__(self) -> None:
        self._terminals = {
            stream: codecs.getincrementaldecoder("utf-8")("replace")
            for stream in _STREAMS
            if lines.is_terminal(stream)
        }

    @property
    def wanted(self) -> Wanted:
        if len(self._terminals) == len(_STREAMS):
            return "text"
        if sys.stdout and sys.stderr and os.path.sameopenfile(1, 2):
            return "merged"
        return "exact"

    def write(self, stream: str, data: bytes) -> None:
        if decoder := self._terminals.get(stream):
            data = _TERMINAL_CONTROLS.sub("", decoder.decode(data)).encode()
        lines.write(stream, data)

    def finish(self, exit_code: int | None, problem: str | None) -> None:
        """Everything has been written already."""


class Gathered:
    wanted: Wanted = "exact"

    def __init__(self) -> None:
        self._streams = {stream: bytearray() for stream in _STREAMS}

    def write(self, stream: str, data: bytes) -> None:
        self._streams[stream] += data

    def finish(self, exit_code: int | None, problem: str | None) -> None:
        report: dict[str, object] = {
            "success": exit_code == 0 and not problem,
            "exitCode": exit_code,
        }
        for stream, data in self._streams.items():
            text = report[stream] = data.decode(errors="replace")
            if text.encode() != data:
                report[f"{stream}Base64"] = binascii.b2a_base64(data, newline=False).decode()
        lines.print_json(report | ({"error": problem} if problem else {}))


def status_of(run: Callable[[], Result], output: Streamed | Gathered) -> int:
    """Run a remote command that writes to `output`, and return the status to exit with."""
    try:
        exit_code = run().exit_code
    except UserError as error:
        lines.say(f"agentcore-tui: {error}")
        output.finish(error.exit_code if isinstance(error, UnfinishedError) else None, str(error))
        return TIMED_OUT if isinstance(error, TimedOutError) else lines.OWN_FAILURE
    except KeyboardInterrupt:
        output.finish(None, "Interrupted.")
        raise
    output.finish(exit_code, None)
    return exit_code
