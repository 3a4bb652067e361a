"""`ls`, `kill`, `forget`, `rename` and `keep`."""

import click

from agentcore_tui.cli import completing
from agentcore_tui.cli.options import Options, examples, json_option, shared_options, yes_option
from agentcore_tui.cli.printing.lines import print_json


@click.command("ls", epilog=examples("agentcore-tui ls", "agentcore-tui ls --json"))
@json_option
@shared_options
def list_shells(options: Options, as_json: bool) -> None:
    """List the shells known to this machine, offline."""
    from agentcore_tui.cli.printing.roster_tables import print_shells

    client = options.client()
    if as_json:
        print_json([shell.as_dict() for shell in client.shells()])
    else:
        print_shells(client.caller)


@click.command(epilog=examples("agentcore-tui kill build", "agentcore-tui kill fix-login/build -y"))
@click.argument("shell", shell_complete=completing.shell_names)
@yes_option
@shared_options
def kill(options: Options, shell: str, yes: bool) -> None:
    """End a shell and everything running in it.

    SHELL is a name, SESSION/NAME or a shell id. Ending it means connecting, which starts a
    billed VM if its own has stopped. `forget` drops it without connecting.
    """
    options.client().shell(shell).kill(yes=yes)


@click.command(
    epilog=examples("agentcore-tui forget build", "agentcore-tui forget fix-login --yes")
)
@click.argument("name", shell_complete=completing.all_names)
@yes_option
@shared_options
def forget(options: Options, name: str, yes: bool) -> None:
    """Remove a shell or a session from the roster.

    The service is told nothing, so what is running keeps running.
    """
    options.client().find(name).forget(yes=yes)


@click.command(
    epilog=examples("agentcore-tui rename shell-1 build", "agentcore-tui rename dev/dev b")
)
@click.argument("old", metavar="SHELL|SESSION", shell_complete=completing.all_names)
@click.argument("name")
@shared_options
def rename(options: Options, old: str, name: str) -> None:
    """Name a shell or a session. An empty NAME brings back the automatic one."""
    options.client().find(old).rename(name)


@click.command(epilog=examples("agentcore-tui keep dev --for 4h", "agentcore-tui keep dev --off"))
@click.argument("session", shell_complete=completing.session_names)
@click.option("--for", "how_long", metavar="TIME", help="At least this long, even if nothing runs.")
@click.option("--off", is_flag=True, help="Let it go, so that its VM idles out.")
@shared_options
def keep(options: Options, session: str, how_long: str | None, off: bool) -> None:
    """Keep a session's VM awake, and billed, or let it go.

    With no option it is kept while anything runs in it, and for keep_idle_minutes after.
    """
    from agentcore_tui.model import parse_duration

    if off and how_long is not None:
        raise click.UsageError("Give --for or --off, and not both.")
    seconds = None if how_long is None else parse_duration(how_long)
    found = options.client().session(session)
    if off:
        found.let_go()
    else:
        found.keep(seconds)
