"""`ls`, `kill`, `forget`, `rename` and `keep`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from agentcore_tui.cli import lookup, places
from agentcore_tui.cli.options import Options, examples, json_option, shared_options, yes_option
from agentcore_tui.cli.output import print_json, print_table, say
from agentcore_tui.model import UserError, parse_duration
from agentcore_tui.text import age

if TYPE_CHECKING:
    from agentcore_tui.roster import Roster
    from agentcore_tui.workspace.operations.ending import Ending
    from agentcore_tui.workspace.outcomes import Outcome
    from agentcore_tui.workspace.workspace import Workspace


@click.command("ls", epilog=examples("agentcore-tui ls", "agentcore-tui ls --json"))
@json_option
@shared_options
def list_shells(_: Options, as_json: bool) -> None:
    """List the shells known to this machine, offline."""
    from agentcore_tui.cli import listing
    from agentcore_tui.keeper.news import News
    from agentcore_tui.roster import kept
    from agentcore_tui.roster.names import session_argument
    from agentcore_tui.roster.slots import MAY_BE_RUNNING
    from agentcore_tui.workspace.operations.stopping import what_outlives

    roster = lookup.read_roster()
    sessions = roster.all_slots()
    shells = [(slots, shell) for slots in sessions for shell in slots.living + slots.history]
    if as_json:
        print_json([listing.describe(slots, shell) for slots, shell in shells])
    elif not shells:
        say("This machine knows no shells. Run `agentcore-tui` to open one.")
    else:
        rows = [
            (
                shell.label,
                listing.state_in_words(slots, shell),
                age(slots.now - shell.changed_at),
                slots.session.label,
                slots.session.key.arn.name,
                shell.key.shell_id,
            )
            for slots, shell in shells
        ]
        print_table(("NAME", "STATE", "FOR", "SESSION", "TARGET", "SHELL ID"), rows)
    for notice in [] if as_json else News(places.state_folder()).read():
        say(notice.text)
    for slots in sessions:
        session = slots.session
        if not as_json and session.pulsed_at and slots.living and not slots.why_stopped:
            command = f"agentcore-tui keep {session_argument(roster, session.key)}"
            if session.kept_by:
                say(f"{kept.in_full(slots)} `{command} --off` lets it go.")
            else:
                say(f"The keeper of session {session.label} has ended. `{command}` starts one.")
        name = f"Session {session.label} of {session.key.arn.name}"
        if not as_json and not slots.living and slots.vm_state == MAY_BE_RUNNING:
            say(f"{name} has no shell here, and {MAY_BE_RUNNING}.")
        if not as_json and slots.why_stopped and session.storage and session.storage.has_volumes:
            say(" ".join([f"{name} is {slots.vm_state}.", *what_outlives(session)]))


def _change(
    options: Options,
    yes: bool,
    what: str,
    text: str,
    find: Callable[[Roster, str], list[Any]],
    operation: Callable[[Ending, Any], Outcome],
) -> None:
    from agentcore_tui.cli.console import carry_out
    from agentcore_tui.cli.wiring import in_workspace

    async def work(workspace: Workspace) -> None:
        key = lookup.the_only(workspace.roster, find(workspace.roster, text), what, text)
        await carry_out(operation(workspace.ending, key), yes=yes)

    in_workspace(options, work)


@click.command(epilog=examples("agentcore-tui kill build", "agentcore-tui kill fix-login/build -y"))
@click.argument("shell", shell_complete=lookup.shell_names)
@yes_option
@shared_options
def kill(options: Options, shell: str, yes: bool) -> None:
    """End a shell and everything running in it.

    SHELL is a name, SESSION/NAME or a shell id. Ending it means connecting, which starts a
    billed VM if its own has stopped. `forget` drops it without connecting.
    """
    from agentcore_tui.roster import names
    from agentcore_tui.workspace.operations.ending import Ending

    _change(options, yes, "shell", shell, names.find_shells, Ending.end_shell)


@click.command(
    epilog=examples("agentcore-tui forget build", "agentcore-tui forget fix-login --yes")
)
@click.argument("name", shell_complete=lookup.all_names)
@yes_option
@shared_options
def forget(options: Options, name: str, yes: bool) -> None:
    """Remove a shell or a session from the roster.

    The service is told nothing, so what is running keeps running.
    """
    from agentcore_tui.roster.names import find_shells_or_sessions
    from agentcore_tui.workspace.operations.ending import Ending

    _change(options, yes, "shell or session", name, find_shells_or_sessions, Ending.forget)


@click.command(
    epilog=examples("agentcore-tui rename shell-1 build", "agentcore-tui rename dev/dev b")
)
@click.argument("old", metavar="SHELL|SESSION", shell_complete=lookup.all_names)
@click.argument("name")
@shared_options
def rename(options: Options, old: str, name: str) -> None:
    """Name a shell or a session. An empty NAME brings back the automatic one."""
    from agentcore_tui.cli.wiring import in_workspace
    from agentcore_tui.roster.names import find_shells_or_sessions

    async def work(workspace: Workspace) -> None:
        roster = workspace.roster
        key = lookup.the_only(roster, find_shells_or_sessions(roster, old), "shell or session", old)
        roster.rename(key, name)
        await roster.require_saved()

    in_workspace(options, work)


@click.command(epilog=examples("agentcore-tui keep dev --for 4h", "agentcore-tui keep dev --off"))
@click.argument("session", shell_complete=lookup.session_names)
@click.option("--for", "how_long", metavar="TIME", help="At least this long, even if nothing runs.")
@click.option("--off", is_flag=True, help="Let it go, so that its VM idles out.")
@shared_options
def keep(options: Options, session: str, how_long: str | None, off: bool) -> None:
    """Keep a session's VM awake, and billed, or let it go.

    With no option it is kept while anything runs in it, and for keep_idle_minutes after.
    """
    from agentcore_tui.cli import holders
    from agentcore_tui.cli.wiring import in_workspace
    from agentcore_tui.control.messages import Done, Keep
    from agentcore_tui.roster import kept
    from agentcore_tui.roster.names import find_sessions

    if off and how_long is not None:
        raise click.UsageError("Give --for or --off, and not both.")
    seconds = None if how_long is None else parse_duration(how_long)
    roster = lookup.read_roster()
    key = lookup.the_only(roster, find_sessions(roster, session), "session", session)

    async def record_wish(workspace: Workspace) -> float:
        outcome = (
            workspace.keeping.let_go(key) if off else workspace.keeping.wish_kept(key, seconds)
        )
        await workspace.roster.require_saved()
        if outcome.notice:
            say(outcome.notice.text)
        return workspace.config.keep_idle_minutes

    idle_minutes = in_workspace(options, record_wish)
    if not off:
        holders.talk(options, key, lambda channel: channel.ask(Keep(key), Done))
        slots = lookup.read_roster().slots(key)
        if not slots.session.kept_by:
            raise UserError(f"Session {slots.session.label} could not be kept. `ls` may say why.")
        say(kept.in_full(slots, idle_minutes))
