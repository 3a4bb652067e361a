"""Lines, tables and JSON, with outside text made harmless."""

import contextlib
import json
import os
import select
import sys
from collections.abc import Sequence

import click

from agentcore_tui.control.wire import Message
from agentcore_tui.errors import UserError
from agentcore_tui.text import printable

OWN_FAILURE = 255
"""The status, as with ssh, of a failure that must not be taken for the remote side's."""


class ReaderLeftError(Exception):
    """The output's reader has gone. An OSError would be taken for a network failure."""


def write(stream: str, data: bytes) -> None:
    """Write all of `data` to stdout or stderr, waiting for room even if that does not block."""
    file, left = getattr(sys, stream), memoryview(data)
    if file is None and left:
        raise UserError(f"Cannot write to {stream}: it is closed.")
    while left:
        try:
            left = left[os.write(file.fileno(), left) :]
        except BlockingIOError:
            select.select([], [file], [])
        except BrokenPipeError:
            raise ReaderLeftError from None
        except OSError as error:
            raise UserError(
                f"Cannot write to {stream}: {error.strerror}. The output is incomplete."
            ) from None


def is_terminal(stream: str) -> bool:
    file = getattr(sys, stream)
    return file is not None and file.isatty()


def print_line(text: str, stream: str = "stdout") -> None:
    encoding = getattr(getattr(sys, stream), "encoding", "utf-8")
    write(stream, f"{text}\n".encode(encoding, errors="replace"))


def say(message: str) -> None:
    # With nowhere to say it, the work must still go on: it may be stopping a VM.
    with contextlib.suppress(UserError, ReaderLeftError):
        print_line("\n".join(map(printable, message.split("\n"))), "stderr")


def print_json(value: object) -> None:
    print_line(json.dumps(value, indent=2, default=Message.as_dict))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    cells = [list(headings), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells):
        line = "  ".join(map(set_cell_size, row, widths)).rstrip()
        print_line(click.style(line, bold=True) if index == 0 and is_terminal("stdout") else line)
