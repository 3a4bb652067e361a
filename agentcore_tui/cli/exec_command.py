"""`exec`."""

from __future__ import annotations

import os
import re
import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Address, Options, examples
from agentcore_tui.cli.output import OWN_FAILURE, print_json, say
from agentcore_tui.model import UserError

if TYPE_CHECKING:
    from agentcore_tui.workspace.workspace import Workspace

TIMED_OUT = 124
BROKEN_PIPE = 141
_TERMINAL_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class _OutputClosedError(Exception):
    """Not an OSError, which would be taken for a network failure on its way up."""


@click.command(
    "exec",
    epilog=examples(
        "agentcore-tui exec support_agent -- 'ls -l | wc -l'",
        "agentcore-tui exec support_agent --json -- printf '%s\\n' 'two words'",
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
    help="Kill the command after this long. The service's default is 300.",
)
@opt.json_option
@opt.shared_options
def execute(
    options: Options,
    target: str,
    command: tuple[str, ...],
    timeout: int | None,
    as_json: bool,
    **address: Any,
) -> None:
    """Run one command, and exit with its status.

    One argument is a shell line; several arrive exactly as given. Without --session-id, a VM
    is started for the command and stopped afterwards. It gets no standard input. A time-out
    exits with 124, and a failure to run the command with 255.
    """
    from agentcore_tui.cli import wiring
    from agentcore_tui.workspace import one_off

    line = command[0] if len(command) == 1 else shlex.join(command)
    gathered: dict[str, list[str]] = {"stdout": [], "stderr": []}

    def write(stream: str, text: str) -> None:
        if as_json:
            gathered[stream].append(text)
            return
        file = sys.stderr if stream == "stderr" else sys.stdout
        try:
            file.buffer.write(_for_file(text, is_terminal=file.isatty()))
            file.buffer.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())
            raise _OutputClosedError from None

    async def work(workspace: Workspace) -> int:
        if not line.strip():
            raise UserError("The command is empty. Give one after --.")
        request = await wiring.request_for(workspace, options, target, Address(**address))
        result = await one_off.run_command(workspace, request, line, timeout, write)
        if result.timed_out:
            say("agentcore-tui: The command timed out and was killed. --timeout allows longer.")
        elif result.exit_code is None:
            say("agentcore-tui: The stream ended with no exit status. The command was not rerun.")
        if as_json:
            success = result.exit_code == 0 and not result.timed_out
            streams = {name: "".join(parts) for name, parts in gathered.items()}
            print_json({"success": success, "exitCode": result.exit_code, **streams})
        if result.timed_out:
            return TIMED_OUT
        status = result.exit_code
        return status if status is not None and 0 <= status < 256 else OWN_FAILURE

    try:
        sys.exit(wiring.in_workspace(options, work))
    except _OutputClosedError:
        sys.exit(BROKEN_PIPE)


def _for_file(text: str, *, is_terminal: bool) -> bytes:
    """A pipe gets the output exactly. A terminal gets its text, and no escape sequence."""
    if is_terminal:
        text = _TERMINAL_CONTROLS.sub("", text)
    return text.encode(errors="replace")
