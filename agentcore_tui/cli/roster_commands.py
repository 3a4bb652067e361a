"""`ls`, `kill`, `stop` and `forget`."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from agentcore_tui.cli import lookup
from agentcore_tui.cli.options import Options, examples, json_option, shared_options, yes_option
from agentcore_tui.cli.output import print_json, print_table, say
from agentcore_tui.model import ShellRecord, ShellState
from agentcore_tui.text import age

if TYPE_CHECKING:
    from agentcore_tui.roster import Roster
    from agentcore_tui.roster.slots import Slots
    from agentcore_tui.workspace.operations.ending import Ending
    from agentcore_tui.workspace.operations.outcomes import Outcome
    from agentcore_tui.workspace.workspace import Workspace


@click.command("ls", epilog=examples("agentcore-tui ls", "agentcore-tui ls --json"))
@json_option
@shared_options
def list_shells(_: Options, as_json: bool) -> None:
    """List the shells known to this machine, offline."""
    from agentcore_tui.roster.slots import MAY_BE_RUNNING
    from agentcore_tui.workspace.operations.stopping import what_outlives

    sessions = lookup.read_roster().all_slots()
    shells = [(slots, shell) for slots in sessions for shell in slots.kept + slots.history]
    if as_json:
        print_json([_describe(slots, shell) for slots, shell in shells])
    elif not shells:
        say("This machine knows no shells. Run `agentcore-tui` to open one.")
    else:
        rows = [
            (
                shell.label,
                _state(shell) + ", probably gone" * _is_probably_gone(slots, shell),
                age(slots.now - shell.changed_at),
                slots.session.label,
                slots.session.key.arn.name,
                shell.key.shell_id,
            )
            for slots, shell in shells
        ]
        print_table(("NAME", "STATE", "FOR", "SESSION", "TARGET", "SHELL ID"), rows)
    for slots in sessions:
        session = slots.session
        name = f"Session {session.label} of {session.key.arn.name}"
        if not as_json and not slots.kept and slots.vm_state == MAY_BE_RUNNING:
            say(f"{name} has no shell here, and {MAY_BE_RUNNING}.")
        if not as_json and slots.why_stopped and session.storage and session.storage.has_volumes:
            say(" ".join([f"{name} is {slots.vm_state}.", *what_outlives(session)]))


def _state(shell: ShellRecord) -> str:
    return "connecting" if shell.holder and shell.state is ShellState.DETACHED else shell.state


def _is_probably_gone(slots: Slots, shell: ShellRecord) -> bool:
    from agentcore_tui.roster import Standing

    return slots.standing(shell) is Standing.PROBABLY_GONE


def _describe(slots: Slots, shell: ShellRecord) -> dict[str, object]:
    session = slots.session
    return {
        "target": str(session.key.arn),
        "session_id": session.key.session_id,
        "shell_id": shell.key.shell_id,
        "name": shell.label,
        "state": _state(shell),
        "since": datetime.fromtimestamp(shell.changed_at, UTC).isoformat(timespec="seconds"),
        "probably_gone": _is_probably_gone(slots, shell),
        "doubt": shell.doubt,
        "note": shell.note,
        "session_name": session.label,
        "qualifier": session.qualifier,
        "profile": session.profile,
        "region": session.key.arn.region,
    }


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
    from agentcore_tui.workspace import addresses
    from agentcore_tui.workspace.operations.ending import Ending

    _change(options, yes, "shell", shell, addresses.find_shells, Ending.end_shell)


@click.command(epilog=examples("agentcore-tui stop fix-login --yes"))
@click.argument("session", shell_complete=lookup.session_names)
@yes_option
@shared_options
def stop(options: Options, session: str, yes: bool) -> None:
    """Stop a session's VM, ending all its shells.

    SESSION is a session's name or id.
    """
    from agentcore_tui.workspace import addresses
    from agentcore_tui.workspace.operations.ending import Ending

    _change(options, yes, "session", session, addresses.find_sessions, Ending.stop_session)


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
    from agentcore_tui.workspace import addresses
    from agentcore_tui.workspace.operations.ending import Ending

    def find(roster: Roster, text: str) -> list[Any]:
        return [*addresses.find_shells(roster, text), *addresses.find_sessions(roster, text)]

    _change(options, yes, "shell or session", name, find, Ending.forget)
