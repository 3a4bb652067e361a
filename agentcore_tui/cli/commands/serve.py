"""`serve`."""

import shlex

import click

from agentcore_tui.cli.options import Options, examples, shared_options
from agentcore_tui.cli.printing.lines import say
from agentcore_tui.errors import UserError


@click.command(
    epilog=examples(
        "agentcore-tui serve", "agentcore-tui serve --port 8765 --set lifetime_seconds=600"
    )
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option(
    "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Change one setting."
)
@click.option("--until-stdin-closes", is_flag=True, hidden=True)
@shared_options
def serve(_: Options, port: int, assignments: tuple[str, ...], until_stdin_closes: bool) -> None:
    """Run a stand-in for AgentCore on this computer.

    It prints the variables that point a client at it. Its shells run as you, unsandboxed.
    """
    import asyncio

    from agentcore_tui import local

    settings = local.Settings()
    for assignment in assignments:
        name, _equals, value = assignment.partition("=")
        try:
            settings.assign(name, value)
        except ValueError as error:
            raise UserError(str(error)) from None

    def announce(environment: dict[str, str]) -> None:
        click.echo("\n".join(f"export {k}={shlex.quote(v)}" for k, v in environment.items()))
        say("# Paste these into another terminal, and unset AWS_SESSION_TOKEN there if it is set.")
        say("# The shells run on this computer. Ctrl+C stops the service.")

    try:
        asyncio.run(local.run(settings, port, announce, until_stdin_closes=until_stdin_closes))
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error}. Choose another --port.") from None
