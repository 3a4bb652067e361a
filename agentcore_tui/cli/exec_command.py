"""`exec`."""

from __future__ import annotations

import contextlib
import fcntl
import shlex
import sys
import termios
from typing import TYPE_CHECKING, Any

import click

from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Address, Options, examples
from agentcore_tui.cli.output import OWN_FAILURE, is_terminal, say
from agentcore_tui.model import UserError

if TYPE_CHECKING:
    from agentcore_tui.workspace.operations.command_run import RunResult
    from agentcore_tui.workspace.workspace import Workspace

TIMED_OUT = 124
_DEFAULT_SECONDS = 300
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
    timeout: int | None,
    passes_input: bool,
    as_json: bool,
    yes: bool,
    **address: Any,
) -> None:
    """Run one command, and exit with its status.

    One argument is a shell line; several arrive exactly as given. Unless TARGET is a session's
    name, or --session-id is given, a VM is started for the command and stopped afterwards. It gets
    standard input only with -i. A time-out exits with 124, and any other failure that is not the
    command's own with 255.
    """
    from agentcore_tui.cli import wiring
    from agentcore_tui.cli.exec_output import Gathered, Streamed
    from agentcore_tui.protocol.command import prepare

    line = command[0] if len(command) == 1 else shlex.join(command)
    output = Gathered() if as_json else Streamed()

    async def work(workspace: Workspace) -> RunResult:
        request = await wiring.request_for(workspace, options, target, Address(**address))
        if passes_input:
            from agentcore_tui.cli.exec_input import run_piped

            return await run_piped(workspace, request, line, output, timeout, yes=yes)
        prepared = prepare(line, request.arn.kind, output.wanted, timeout or _DEFAULT_SECONDS)
        return await workspace.errands.run_command(request, prepared, output.write)

    if had_input := not passes_input and _input_is_waiting():
        say(_NO_INPUT)
    try:
        outcome = wiring.in_workspace(options, work)
    except UserError as error:
        output.finish(None, str(error))
        raise
    except SystemExit:
        output.finish(None, "Interrupted.")
        raise
    if not (had_input or passes_input) and _input_is_waiting():
        say(_NO_INPUT)
    if outcome.problem:
        say(f"agentcore-tui: {outcome.problem}")
    output.finish(outcome.exit_code, outcome.problem)
    if outcome.timed_out:
        sys.exit(TIMED_OUT)
    sys.exit(OWN_FAILURE if outcome.problem else outcome.exit_code)


def _input_is_waiting() -> bool:
    """Without taking any: it may be meant for the loop that runs us."""
    with contextlib.suppress(OSError):
        if sys.stdin and not is_terminal("stdin"):
            return any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
    return False
