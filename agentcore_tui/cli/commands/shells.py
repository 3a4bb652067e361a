"""`open`, `attach`, `url` and `targets`."""

import sys
from typing import Any

import click

from agentcore_tui.api import terminal
from agentcore_tui.api.client import LONGEST_URL_SECONDS, PartlyListedError
from agentcore_tui.cli import completing
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.printing.lines import OWN_FAILURE, print_json, print_line, print_table, say
from agentcore_tui.control.requests import Address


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
def open_shell(options: Options, target: str, **address: str | None) -> None:
    """Open the app with a shell attached.

    TARGET is a harness, runtime or endpoint ARN, a target's name, or a session's.
    """
    terminal.open_window(options.client().caller, Address(target, **address))


@click.command(
    epilog=examples(
        "agentcore-tui attach build",
        "agentcore-tui attach support_agent",
        "agentcore-tui attach ARN --session-id SESSION --shell-id build",
    ),
)
@click.argument("shell", shell_complete=completing.shell_names)
@opt.address_options
@opt.yes_option
@opt.shared_options
def attach(options: Options, shell: str, yes: bool, **address: str | None) -> None:
    """Pass one shell straight to this terminal. Ctrl+] detaches.

    SHELL is a roster name, SESSION/NAME or a shell id; or a target, as for `open`. The exit
    status is the shell's, 0 after a detach, and 255 when the connection fails.
    """
    status = terminal.attach(options.client().caller, Address(shell, **address), yes=yes)
    sys.exit(OWN_FAILURE if status is None else status)


@click.command(epilog=examples("agentcore-tui url support_agent --expires 60"))
@click.argument("target")
@click.option(
    "--expires",
    type=click.IntRange(1, LONGEST_URL_SECONDS),
    default=LONGEST_URL_SECONDS,
    metavar="SECONDS",
    help="How long the URL can be used to connect.",
)
@opt.session_id_option
@opt.shell_id_option
@opt.qualifier_option
@opt.yes_option
@opt.shared_options
def url(options: Options, target: str, expires: int, **others: Any) -> None:
    """Print a presigned WebSocket URL for another client."""
    print_line(options.client().url(target, expires=expires, **others))
    say(f"Warning: for {expires} s this URL grants a shell to anyone who has it.")


@click.command(epilog=examples("agentcore-tui targets --region us-west-2 --json"))
@opt.json_option
@opt.shared_options
def targets(options: Options, as_json: bool) -> None:
    """List the region's harnesses and runtimes."""
    listed, failure = [], None
    try:
        listed = options.client().targets()
    except PartlyListedError as error:
        listed, failure = error.targets, error
    if as_json:
        print_json([target.as_dict() for target in listed])
    elif listed:
        rows = [(each.name, each.kind, each.status, each.arn) for each in listed]
        print_table(("NAME", "KIND", "STATUS", "ARN"), rows)
    if failure:
        raise failure
