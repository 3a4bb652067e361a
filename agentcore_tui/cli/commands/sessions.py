"""`sessions`, `stop` and `prune`."""

import click

from agentcore_tui.cli import completing
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.printing.lines import print_json
from agentcore_tui.control.agent_words import RECENT_SECONDS


@click.command(
    epilog=examples(
        "agentcore-tui sessions",
        "agentcore-tui sessions --json",
        "agentcore-tui sessions --recent support_agent",
    )
)
@click.option("--recent", metavar="TARGET", help="List those that others started, from its logs.")
@click.option("--since", metavar="DURATION", help="How far back --recent looks. The default is 1h.")
@opt.qualifier_option
@opt.json_option
@opt.shared_options
def sessions(
    options: Options, recent: str | None, since: str | None, qualifier: str | None, as_json: bool
) -> None:
    """List the sessions known to this machine, offline."""
    from agentcore_tui.cli.printing.roster_tables import print_recent, print_sessions
    from agentcore_tui.model import parse_duration

    client = options.client()
    if recent is not None:
        seconds = parse_duration(since) if since else RECENT_SECONDS
        found = client.recent_sessions(recent, since=seconds, qualifier=qualifier)
        if as_json:
            print_json([session.as_dict() for session in found])
        else:
            print_recent(found, recent, seconds)
    elif since or qualifier:
        raise click.UsageError("--since and --qualifier go with --recent.")
    elif as_json:
        print_json([session.as_dict() for session in client.sessions()])
    else:
        print_sessions(client.caller)


@click.command(
    epilog=examples(
        "agentcore-tui stop fix-login calm-otter --yes",
        "agentcore-tui stop --all",
        "agentcore-tui stop SESSION_ID --target support_agent",
    )
)
@click.argument("names", metavar="[SESSION]...", nargs=-1, shell_complete=completing.session_names)
@click.option("--all", "everything", is_flag=True, help="Every session that may be running.")
@click.option("--target", metavar="TARGET", help="For ids that this machine does not know.")
@click.option("--force", is_flag=True, help="Even if a carried folder's last copy fails.")
@opt.qualifier_option
@opt.yes_option
@opt.shared_options
def stop(
    options: Options,
    names: tuple[str, ...],
    everything: bool,
    target: str | None,
    qualifier: str | None,
    yes: bool,
    force: bool,
) -> None:
    """Stop sessions' VMs, ending all their shells.

    SESSION is a session's name, its id, or the start of its id.
    """
    if everything == bool(names):
        raise click.UsageError("Name one session or more, or else give --all.")
    if qualifier and not (target and names):
        raise click.UsageError("--qualifier goes with a session's id and --target.")
    client = options.client()
    client.stop(
        *names, everything=everything, target=target, qualifier=qualifier, yes=yes, force=force
    )


@click.command(epilog=examples("agentcore-tui prune"))
@click.option("--stored", is_flag=True, help="Also those whose id may still reach stored files.")
@opt.yes_option
@opt.shared_options
def prune(options: Options, stored: bool, yes: bool) -> None:
    """Drop the sessions that are certainly over from the roster.

    Those are the ones that were stopped, never started, or are past their target's lifetime.
    """
    options.client().prune(stored=stored, yes=yes)
