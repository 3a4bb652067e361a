"""`sessions`, `stop` and `prune`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from agentcore_tui.cli import lookup
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Address, Options, examples
from agentcore_tui.cli.output import print_json, print_table, say
from agentcore_tui.model import SessionKey, UserError, parse_session_id

if TYPE_CHECKING:
    from agentcore_tui.workspace.workspace import Workspace


@click.command(epilog=examples("agentcore-tui sessions", "agentcore-tui sessions --json"))
@opt.json_option
@opt.shared_options
def sessions(_: Options, as_json: bool) -> None:
    """List the sessions known to this machine, offline."""
    from agentcore_tui.cli.listing import describe_session
    from agentcore_tui.roster.overview import HEADINGS, overviews

    rows = overviews(lookup.read_roster())
    if as_json:
        print_json(list(map(describe_session, rows)))
    elif rows:
        print_table(HEADINGS, [row.cells for row in rows])
    else:
        say("This machine knows no sessions. Run `agentcore-tui` to start one.")


@click.command(
    epilog=examples(
        "agentcore-tui stop fix-login calm-otter --yes",
        "agentcore-tui stop --all",
        "agentcore-tui stop SESSION_ID --target support_agent",
    )
)
@click.argument("names", metavar="[SESSION]...", nargs=-1, shell_complete=lookup.session_names)
@click.option("--all", "everything", is_flag=True, help="Every session that may be running.")
@click.option("--target", metavar="TARGET", help="For ids that this machine does not know.")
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
) -> None:
    """Stop sessions' VMs, ending all their shells.

    SESSION is a session's name, its id, or the start of its id.
    """
    from agentcore_tui.cli import wiring
    from agentcore_tui.cli.console import carry_out
    from agentcore_tui.workspace.operations.stopping import what_outlives

    if everything == bool(names):
        raise click.UsageError("Name one session or more, or else give --all.")
    if qualifier and not (target and names):
        raise click.UsageError("--qualifier goes with a session's id and --target.")

    async def work(workspace: Workspace) -> None:
        known, wanted = set(workspace.roster.sessions), workspace.bulk.stoppable()
        try:
            if names:
                wanted = []
                for name in names:
                    wanted.append(await _session(workspace, options, name, target, qualifier))
            elif target:
                arn, _ = await workspace.directory.resolve(target)
                wanted = [key for key in wanted if key.arn == arn]
            if wanted:
                await carry_out(workspace.bulk.stop(list(dict.fromkeys(wanted))), yes=yes)
            else:
                say("No session that this machine knows may be running.")
        finally:
            for key in set(wanted) - known:
                session = workspace.roster.sessions.get(key)
                if not (session and what_outlives(session)):
                    workspace.roster.forget_if_never_reached(key)

    wiring.in_workspace(options, work)


async def _session(
    workspace: Workspace, options: Options, name: str, target: str | None, qualifier: str | None
) -> SessionKey:
    from agentcore_tui.cli import wiring
    from agentcore_tui.roster.names import find_sessions

    if target:
        address = Address(lookup.session_id_or_name(name), qualifier=qualifier)
        request = await wiring.request_for(workspace, options, target, address)
        session = workspace.opening.describe_session(request, must_be_ready=False)
        workspace.roster.add(replace(session, default_name=session.key.session_id[:8]))
        return session.key
    matches = find_sessions(workspace.roster, name)
    if not matches and _is_an_id(name):
        raise UserError(
            f"This machine does not know session {name}. Name its target with --target."
        )
    return lookup.the_only(workspace.roster, matches, "session", name)


def _is_an_id(text: str) -> bool:
    try:
        return parse_session_id(text) == text
    except UserError:
        return False


@click.command(epilog=examples("agentcore-tui prune"))
@click.option("--stored", is_flag=True, help="Also those whose id may still reach stored files.")
@opt.yes_option
@opt.shared_options
def prune(options: Options, stored: bool, yes: bool) -> None:
    """Drop the sessions that are certainly over from the roster.

    Those are the ones that were stopped, never started, or are past their target's lifetime.
    """
    from agentcore_tui.cli.console import carry_out
    from agentcore_tui.cli.wiring import in_workspace

    in_workspace(options, lambda it: carry_out(it.bulk.prune(with_storage=stored), yes=yes))
