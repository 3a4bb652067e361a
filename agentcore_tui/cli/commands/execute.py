"""`exec`."""

import contextlib
import fcntl
import io
import sys
import termios
from functools import partial
from typing import Any, BinaryIO

import click

from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.printing.command_output import Gathered, Streamed, status_of
from agentcore_tui.cli.printing.lines import is_terminal, say

_NO_INPUT = (
    "agentcore-tui: The input is ignored. Add -i to pass it on, or </dev/null to silence this."
)


@click.command(
    "exec",
    epilog=examples(
        "agentcore-tui exec support_agent -- 'ls -l | wc -l'",
        "agentcore-tui exec support_agent --json -- printf '%s\\n' 'two words'",
        "tar c . | agentcore-tui exec -i dev -- tar x",
    ),
)
@click.argument("target")
@click.argument("command", nargs=-1, required=True)
@opt.session_id_option
@opt.qualifier_option
@opt.auth_option
@click.option(
    "--timeout",
    type=click.IntRange(1, 3600),
    metavar="SECONDS",
    help="Kill the command after this long. The default is 300, and with -i no limit.",
)
@click.option("-i", "--stdin", "passes_input", is_flag=True, help="Pass standard input on.")
@opt.json_option
@opt.yes_option
@opt.shared_options
def execute(
    options: Options,
    target: str,
    command: tuple[str, ...],
    passes_input: bool,
    as_json: bool,
    **others: Any,
) -> None:
    """Run one command, and exit with its status.

    One argument is a shell line; several arrive exactly as given. Unless TARGET is a session's
    name, or --session-id is given, a VM is started for the command and stopped afterwards. It gets
    standard input only with -i. A time-out exits with 124, and any other failure that is not the
    command's own with 255.
    """
    output = Gathered() if as_json else Streamed()
    run = partial(
        options.client().exec,
        target,
        command[0] if len(command) == 1 else command,
        input=_standard_input() if passes_input else None,
        output=output.wanted,
        on_output=output.write,
        **others,
    )
    if had_input := not passes_input and _input_is_waiting():
        say(_NO_INPUT)
    status = status_of(run, output)
    if not (had_input or passes_input) and _input_is_waiting():
        say(_NO_INPUT)
    sys.exit(status)


def _standard_input() -> bytes | BinaryIO:
    """Return stdin unbuffered, since a thread waiting on a buffer at exit makes Python abort."""
    return b"" if sys.stdin is None else io.FileIO(sys.stdin.fileno(), closefd=False)


def _input_is_waiting() -> bool:
    """Look without taking any: it may be meant for the loop that runs us."""
    with contextlib.suppress(OSError):
        if sys.stdin and not is_terminal("stdin"):
            return any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
    return False
