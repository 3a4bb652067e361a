"""What is said on leaving: what is kept, what runs on, and how to get back."""

import shlex
from collections.abc import Iterator

from agentcore_tui.model import SessionKey, ShellRecord
from agentcore_tui.roster import Roster, Slots, Standing, deadlines, names
from agentcore_tui.roster.slots import MAY_BE_RUNNING
from agentcore_tui.text import counted
from agentcore_tui.workspace.workspace import Workspace


def exit_summary(workspace: Workspace, sessions: set[SessionKey]) -> Iterator[str]:
    """Yield lines about the sessions that a window or `attach` has used."""
    roster = workspace.roster
    used = [roster.slots(key) for key in roster.sessions if key in sessions]
    shells = [
        shell.key for slots in used for shell in slots.living if _is_left(workspace, slots, shell)
    ]
    with_shells = dict.fromkeys(key.session for key in shells)
    yield from _what_runs_on(roster, sessions - with_shells.keys())
    if shells:
        yield f"Detached {counted(len(shells), 'shell')}. To reattach, run `agentcore-tui`, or:"
    for key in shells:
        yield f"  agentcore-tui attach {shlex.quote(names.shortest_name(roster, key))}"
    for slots in used:
        if slots.session.is_kept:
            name = names.session_argument(roster, slots.session.key)
            let_go = f"`agentcore-tui keep {name} --off` lets it go."
            yield f"{workspace.keeping.describe(slots.session.key)} {let_go}"
    if not_kept := [
        roster.sessions[key] for key in with_shells if not roster.sessions[key].is_kept
    ]:
        yield deadlines.idle_warning(not_kept)


def _is_left(workspace: Workspace, slots: Slots, record: ShellRecord) -> bool:
    """Whether it is still there, and no other window or `attach` has it."""
    shell = workspace.shells.find(record.key)
    may_exist = record.started or not shell or shell.link.may_have_started
    return may_exist and slots.standing(record) in (Standing.KEPT, Standing.DETACHED)


def _what_runs_on(roster: Roster, without_shells: set[SessionKey]) -> Iterator[str]:
    for key, session in roster.sessions.items():
        is_left = key in without_shells
        if not (is_left or session.stopping_at) or (slots := roster.slots(key)).why_stopped:
            continue
        stop = names.stop_command(roster, key)
        if session.stopping_at:
            yield f"Session {session.label} may not have stopped. {stop} makes sure."
        elif session.active_at and slots.vm_state == MAY_BE_RUNNING:
            yield (
                f"The VM of session {session.label} is left running, and billed until it idles "
                f"out in {deadlines.idle_time(session)}. {stop} stops it."
            )
