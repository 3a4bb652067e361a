"""Where the output of `exec` goes: straight out, or into one JSON object."""

import base64
import codecs
import os
import re
import sys

from agentcore_tui.cli import output
from agentcore_tui.protocol.command import Output

_STREAMS = "stdout", "stderr"
_TERMINAL_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Streamed:
    """A pipe or a file gets the output exactly. A terminal gets text, and no escape sequence."""

    def __init__(self) -> None:
        self._terminals = {
            stream: codecs.getincrementaldecoder("utf-8")("replace")
            for stream in _STREAMS
            if output.is_terminal(stream)
        }

    @property
    def wanted(self) -> Output:
        if len(self._terminals) == len(_STREAMS):
            return Output.TEXT
        if sys.stdout and sys.stderr and os.path.sameopenfile(1, 2):
            return Output.EXACT_MERGED
        return Output.EXACT

    def write(self, stream: str, data: bytes) -> None:
        if decoder := self._terminals.get(stream):
            data = _TERMINAL_CONTROLS.sub("", decoder.decode(data)).encode()
        output.write(stream, data)

    def finish(self, exit_code: int | None, problem: str | None) -> None:
        """Everything has been written already."""


class Gathered:
    wanted = Output.EXACT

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
                report[f"{stream}Base64"] = base64.b64encode(data).decode()
        output.print_json(report | ({"error": problem} if problem else {}))
