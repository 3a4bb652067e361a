"""Finding sessions and shells by what people call them, and naming them back."""

import shlex

from agentcore_tui.model import SessionKey, SessionRecord, ShellKey
from agentcore_tui.roster.roster import Roster
from agentcore_tui.text import trimmed

_SHORTEST_PREFIX = 4


def find_shells(roster: Roster, text: str) -> list[ShellKey]:
    """By id, name or `SESSION/NAME`. Shells that have finished count only if no other matches."""
    wanted = trimmed(text)
    matches = []
    for shell in roster.all_shells():
        session = roster.sessions[shell.key.session]
        names = {shell.key.shell_id, shell.label}
        sessions = (
            wanted.removesuffix(f"/{name}") for name in names if wanted.endswith(f"/{name}")
        )
        if wanted in names or any(
            _is_called(session, it) or _starts(session, it) for it in sessions
        ):
            matches.append(shell)
    return [shell.key for shell in [s for s in matches if s.state.holds_slot] or matches]


def find_sessions(roster: Roster, text: str, shortest: int = _SHORTEST_PREFIX) -> list[SessionKey]:
    """By name or id; or failing that, by the start of an id."""
    wanted, sessions = trimmed(text), roster.sessions.values()
    named = [session.key for session in sessions if _is_called(session, wanted)]
    return named or [session.key for session in sessions if _starts(session, wanted, shortest)]


def _is_called(session: SessionRecord, text: str) -> bool:
    return text in (session.key.session_id, session.label)


def _starts(session: SessionRecord, text: str, shortest: int = _SHORTEST_PREFIX) -> bool:
    return len(text) >= shortest and session.key.session_id.startswith(text)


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
