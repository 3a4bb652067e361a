"""What is said on leaving: what is kept, what runs on, and how to get back."""

import shlex

from agentcore_tui.cli.output import say
from agentcore_tui.model import SessionKey, ShellRecord
from agentcore_tui.roster import Standing, deadlines, names
from agentcore_tui.roster.slots import MAY_BE_RUNNING
from agentcore_tui.text import counted
from agentcore_tui.workspace.workspace import Workspace

_LEFT = Standing.HERE, Standing.KEPT, Standing.DETACHED


def say_how_to_return(workspace: Workspace) -> None:
    roster = workspace.roster
    used = [roster.slots(key) for key in roster.sessions if key in workspace.shells.sessions_used]
    shells = [
        shell.key
        for slots in used
        for shell in slots.living
        if slots.standing(shell) in _LEFT and not slots.why_stopped and _may_exist(workspace, shell)
    ]
    sessions = [roster.sessions[key] for key in dict.fromkeys(key.session for key in shells)]
    _say_what_runs_on(workspace, besides={session.key for session in sessions})
    lines = [f"Detached {counted(len(shells), 'shell')}. To reattach, run `agentcore-tui`, or:"]
    lines *= bool(shells)
    for key in shells:
        lines.append(f"  agentcore-tui attach {shlex.quote(names.shortest_name(roster, key))}")
    for slots in used:
        if slots.session.kept_by:
            name = names.session_argument(roster, slots.session.key)
            let_go = f"`agentcore-tui keep {name} --off` lets it go."
            lines.append(f"{workspace.keeping.describe(slots.session.key)} {let_go}")
    if not_kept := [session for session in sessions if not session.kept_by]:
        lines.append(deadlines.idle_warning(not_kept))
    if lines:
        say("\n".join(lines))


def _may_exist(workspace: Workspace, record: ShellRecord) -> bool:
    shell = workspace.shells.find(record.key)
    return record.started or not shell or shell.link.may_have_started


def _say_what_runs_on(workspace: Workspace, besides: set[SessionKey]) -> None:
    roster = workspace.roster
    for key, session in roster.sessions.items():
        is_left = key in workspace.shells.sessions_used and key not in besides
        if not (is_left or session.stopping_at) or (slots := roster.slots(key)).why_stopped:
            continue
        stop = names.stop_command(roster, key)
        if session.stopping_at:
            say(f"Session {session.label} was still being stopped. {stop} makes sure.")
        elif session.active_at and slots.vm_state == MAY_BE_RUNNING:
            say(
                f"The VM of session {session.label} is left running, and billed until it idles "
                f"out in {deadlines.idle_time(session)}. {stop} stops it."
            )
