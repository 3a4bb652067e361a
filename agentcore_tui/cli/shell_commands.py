"""`open`, `attach`, `exec`, `url` and `targets`."""

from __future__ import annotations

import os
import re
import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from agentcore_tui.cli import lookup
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Address, Options, examples
from agentcore_tui.cli.output import print_json, print_table, say
from agentcore_tui.model import ShellKey, UserError
from agentcore_tui.protocol.limits import PRESIGNED_SECONDS

if TYPE_CHECKING:
    from agentcore_tui.workspace.workspace import Workspace

OWN_FAILURE = 255
"""As with ssh, so that it is not taken for the remote command's status."""
TIMED_OUT = 124
BROKEN_PIPE = 141


@click.command(
    "open",
    epilog=examples(
        "agentcore-tui open support_agent",
        "agentcore-tui open ARN --session-id SESSION --shell-id build",
    ),
)
@click.argument("target")
@opt.address_options
@opt.shared_options
def open_shell(options: Options, target: str, **address: Any) -> None:
    """Open the app with a shell attached.

    TARGET is a harness, runtime or endpoint ARN, or a name.
    """
    from agentcore_tui.cli.launch import launch

    launch(options, target, Address(**address))


@click.command(
    epilog=examples(
        "agentcore-tui attach build",
        "agentcore-tui attach support_agent",
        "agentcore-tui attach ARN --session-id SESSION --shell-id build",
    ),
)
@click.argument("shell", shell_complete=lookup.shell_names)
@opt.address_options
@opt.yes_option
@opt.shared_options
def attach(options: Options, shell: str, yes: bool, **fields: Any) -> None:
    """Pass one shell straight to this terminal. Ctrl+] detaches.

    SHELL is a roster name, SESSION/NAME or a shell id; or a target, as for `open`. The exit
    status is the shell's, 0 after a detach, and 255 when the connection fails.
    """
    from agentcore_tui.cli import launch, wiring
    from agentcore_tui.cli.raw_attach import RawAttachment
    from agentcore_tui.workspace import addresses, opening

    address = Address(**fields)

    async def work(workspace: Workspace) -> int:
        ledger = workspace.ledger
        names_a_target = address.session_id or address.shell_id
        matches = [] if names_a_target else addresses.find_shells(ledger, shell)
        if matches:
            key = lookup.the_only(ledger, [*matches], "shell", shell)
            assert isinstance(key, ShellKey)
            known = Address(key.session.session_id, key.shell_id, address.qualifier, address.auth)
            request = await wiring.request_for(workspace, options, str(key.session.arn), known)
        else:
            try:
                request = await wiring.request_for(workspace, options, shell, address)
            except UserError as error:
                if names_a_target or ":" in shell:
                    raise
                raise UserError(f"`agentcore-tui ls` shows no such shell. {error}") from None
        wiring.require_terminal("attach")
        if request.session_id is None:
            say(f"Starting a new session of {request.arn.name}.")
        attachment = RawAttachment(workspace)
        opening.open_request(workspace, request)
        tab = workspace.focused
        assert tab  # The console raises if the user declines a question.
        try:
            return await attachment.run(tab) or 0
        finally:
            if tab.last_arrival or tab.link.may_have_started:
                launch.say_how_to_return(workspace, only=tab.key)

    sys.exit(wiring.in_workspace(options, work, yes=yes))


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


_TERMINAL_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@click.command(epilog=examples("agentcore-tui url support_agent --expires 60"))
@click.argument("target")
@click.option(
    "--expires",
    type=click.IntRange(1, PRESIGNED_SECONDS),
    default=PRESIGNED_SECONDS,
    metavar="SECONDS",
    help="How long the URL can be used to connect.",
)
@opt.session_id_option
@opt.shell_id_option
@opt.qualifier_option
@opt.yes_option
@opt.shared_options
def url(options: Options, target: str, expires: int, yes: bool, **address: Any) -> None:
    """Print a presigned WebSocket URL for another client."""
    from agentcore_tui.cli import wiring
    from agentcore_tui.workspace import one_off

    async def work(workspace: Workspace) -> None:
        request = await wiring.request_for(workspace, options, target, Address(**address))
        click.echo(await one_off.presigned_url(workspace, request, expires))
        say(f"Warning: for {expires} s this URL grants a shell to anyone who has it.")

    wiring.in_workspace(options, work, yes=yes)


@click.command(epilog=examples("agentcore-tui targets --region us-west-2 --json"))
@opt.json_option
@opt.shared_options
def targets(options: Options, as_json: bool) -> None:
    """List the region's harnesses and runtimes."""
    from agentcore_tui.cli import wiring
    from agentcore_tui.protocol.failures import FailureError

    async def work(workspace: Workspace) -> None:
        directory = workspace.directory
        await directory.load()
        failures = [listing.failure for listing in directory.listings.values() if listing.failure]
        rows = [(t.name, t.arn.kind, t.status, str(t.arn)) for t in directory.targets]
        if as_json and (rows or not failures):
            print_json([dict(zip(("name", "kind", "status", "arn"), r, strict=True)) for r in rows])
        elif rows:
            print_table(("NAME", "KIND", "STATUS", "ARN"), rows)
        elif not failures:
            say(f"There are no harnesses or runtimes in {directory.region}.")
        if failures:
            distinct = {failure.summary + failure.advice: failure for failure in failures}
            raise UserError("\n".join(str(FailureError(failure)) for failure in distinct.values()))

    wiring.in_workspace(options, work)
