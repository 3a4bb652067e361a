"""`open`, `attach`, `url` and `targets`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from agentcore_tui.cli import lookup
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Address, Options, examples
from agentcore_tui.cli.output import OWN_FAILURE, print_json, print_line, print_table, say
from agentcore_tui.model import UserError
from agentcore_tui.protocol.limits import PRESIGNED_SECONDS

if TYPE_CHECKING:
    from agentcore_tui.workspace.workspace import Workspace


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

    TARGET is a harness, runtime or endpoint ARN, a target's name, or a session's.
    """
    from agentcore_tui.cli.beginning import begin_window

    beginning = begin_window()
    from agentcore_tui.cli.launch import launch

    launch(beginning, options, target, Address(**address))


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
    from agentcore_tui.cli import hosting, wiring
    from agentcore_tui.cli.beginning import begin_window
    from agentcore_tui.cli.console import carry_out
    from agentcore_tui.cli.raw_attach import RawAttachment
    from agentcore_tui.roster import names
    from agentcore_tui.tty.device import terminal_size

    address = Address(**fields)

    async def work(host: hosting.Host) -> int:
        workspace, roster = host.workspace, host.workspace.roster
        names_a_target = address.session_id or address.shell_id
        matches = [] if names_a_target else names.find_shells(roster, shell)
        if matches:
            key = lookup.the_only(roster, matches, "shell", shell)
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
        workspace.shells.default_size = terminal_size()
        opened = await carry_out(workspace.opening.open_request(request), yes=yes)
        attached = opened and workspace.shells.find(opened)
        assert attached  # A question that is declined raises.
        host.tell_news()
        attachment = RawAttachment(workspace, attached)
        host.leave_on_signals(attachment.interrupt)
        return await attachment.run()

    hosting.host_window(begin_window(), options, work, failure_status=OWN_FAILURE)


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
    from agentcore_tui.cli.console import carry_out

    async def work(workspace: Workspace) -> None:
        request = await wiring.request_for(workspace, options, target, Address(**address))
        await carry_out(await workspace.errands.presign(request, expires, print_line), yes=yes)
        say(f"Warning: for {expires} s this URL grants a shell to anyone who has it.")

    wiring.in_workspace(options, work)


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
