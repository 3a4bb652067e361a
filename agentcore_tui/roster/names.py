"""Finding sessions and shells by what people call them, and naming them back."""

import shlex

from agentcore_tui.model import SessionKey, ShellKey
from agentcore_tui.roster.roster import Roster
from agentcore_tui.text import trimmed


def find_shells(roster: Roster, text: str) -> list[ShellKey]:
    """By id, name or `SESSION/NAME`. Shells that have finished count only if no other matches."""
    wanted = trimmed(text)
    matches = []
    for shell in roster.all_shells():
        session = roster.sessions[shell.key.session]
        names = {shell.key.shell_id, shell.label}
        prefixes = (session.label, session.key.session_id)
        if wanted in names | {f"{prefix}/{name}" for prefix in prefixes for name in names}:
            matches.append(shell)
    return [shell.key for shell in [s for s in matches if s.state.holds_slot] or matches]


def find_sessions(roster: Roster, text: str) -> list[SessionKey]:
    wanted = trimmed(text)
    return [
        key for key, session in roster.sessions.items() if wanted in (key.session_id, session.label)
    ]


def shortest_name(roster: Roster, key: ShellKey) -> str:
    """The handiest name that `find_shells` takes to mean only this shell."""
    shell, session = roster.require_shell(key), roster.sessions[key.session]
    exact = f"{key.session.session_id}/{key.shell_id}"
    # An automatic name soon belongs to a shell of another session as well.
    names = [shell.name, f"{session.label}/{shell.label}", key.shell_id]
    return next((name for name in names if name and find_shells(roster, name) == [key]), exact)


def stop_command(roster: Roster, key: SessionKey) -> str:
    return f"`agentcore-tui stop {session_argument(roster, key)}`"


def session_argument(roster: Roster, key: SessionKey) -> str:
    """The handiest word that names only this session on a command line."""
    label = roster.sessions[key].label if key in roster.sessions else key.session_id
    namesakes = [other.key for other in roster.sessions.values() if other.label == label]
    return shlex.quote(label if namesakes == [key] else key.session_id)
