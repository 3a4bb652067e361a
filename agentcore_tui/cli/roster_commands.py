"""`ls`, `kill`, `stop` and `forget`."""

from __future__ import annotations

import sys
import time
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
    from agentcore_tui.workspace.ledger import Ledger
    from agentcore_tui.workspace.slots import Slots
    from agentcore_tui.workspace.workspace import Workspace


@click.command("ls", epilog=examples("agentcore-tui ls", "agentcore-tui ls --json"))
@json_option
@shared_options
def list_shells(_: Options, as_json: bool) -> None:
    """List the shells known to this machine, offline."""
    from agentcore_tui.workspace.slots import MAY_BE_RUNNING, Slots
    from agentcore_tui.workspace.stopping import what_outlives

    ledger, now = lookup.read_ledger(), time.time()
    sessions = [Slots.of(ledger, key, now) for key in ledger.sessions]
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
                age(now - shell.changed_at),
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
    return shell in slots.detached and bool(slots.why_stopped)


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
    find: Callable[[Ledger, str], list[Any]],
    operation: Callable[[Workspace, Any], None],
) -> None:
    from agentcore_tui.cli.console import Console
    from agentcore_tui.cli.wiring import in_workspace

    console = Console(yes=yes)

    async def work(workspace: Workspace) -> None:
        workspace.frontend = console
        key = lookup.the_only(workspace.ledger, find(workspace.ledger, text), what, text)
        operation(workspace, key)
        await workspace.finish_errands()

    in_workspace(options, work)
    sys.exit(console.saw_error)


@click.command(epilog=examples("agentcore-tui kill build", "agentcore-tui kill fix-login/build -y"))
@click.argument("shell", shell_complete=lookup.shell_names)
@yes_option
@shared_options
def kill(options: Options, shell: str, yes: bool) -> None:
    """End a shell and everything running in it.

    SHELL is a name, SESSION/NAME or a shell id. Ending it means connecting, which starts a
    billed VM if its own has stopped. `forget` drops it without connecting.
    """
    from agentcore_tui.workspace import addresses, ending

    _change(options, yes, "shell", shell, addresses.find_shells, ending.end_shell)


@click.command(epilog=examples("agentcore-tui stop fix-login --yes"))
@click.argument("session", shell_complete=lookup.session_names)
@yes_option
@shared_options
def stop(options: Options, session: str, yes: bool) -> None:
    """Stop a session's VM, ending all its shells.

    SESSION is a session's name or id.
    """
    from agentcore_tui.workspace import addresses, ending

    _change(options, yes, "session", session, addresses.find_sessions, ending.stop_session)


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
    from agentcore_tui.workspace import addresses, ending

    def find(ledger: Ledger, text: str) -> list[Any]:
        return [*addresses.find_shells(ledger, text), *addresses.find_sessions(ledger, text)]

    _change(options, yes, "shell or session", name, find, ending.forget)
