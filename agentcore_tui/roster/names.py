"""Finding sessions and shells by what people call them, and naming them back.

Every search follows one rule. Whatever is alive wins over whatever has finished, and if all have
finished, the one that was alive last wins. So several results are all alive, and the user must
choose. The roster keeps that rare: see `namesakes`.
"""

import shlex
from collections.abc import Sequence
from typing import TypeVar

from agentcore_tui.model import Arn, SessionKey, ShellKey
from agentcore_tui.roster.roster import Roster
from agentcore_tui.text import trimmed

Key = TypeVar("Key", bound=SessionKey | ShellKey)

_SHORTEST_PREFIX = 4


def find_sessions(
    roster: Roster, text: str, shortest: int = _SHORTEST_PREFIX, *, of: Arn | None = None
) -> list[SessionKey]:
    """Find by name or id, or else by the start of an id. `of` limits it to one target's."""
    wanted = trimmed(text)
    sessions = roster.sessions_of(of) if of else roster.sessions.values()
    matches = [each.key for each in sessions if wanted in (each.key.session_id, each.label)]
    if not matches and len(wanted) >= shortest:
        matches = [each.key for each in sessions if each.key.session_id.startswith(wanted)]
    return _preferred(roster, matches)


def find_shells(roster: Roster, text: str) -> list[ShellKey]:
    """Find by name or id, alone or after `SESSION/`. A name wins over another shell's id."""
    wanted = trimmed(text)
    in_session = {
        (session, wanted[at + 1 :])
        for at, character in enumerate(wanted)
        if character == "/"  # Either name may hold a slash of its own.
        for session in find_sessions(roster, wanted[:at])
    }

    def is_wanted(key: ShellKey, name: str) -> bool:
        return name == wanted or (key.session, name) in in_session

    shells = list(roster.all_shells())
    by_name = [each.key for each in shells if is_wanted(each.key, each.label)]
    by_id = [each.key for each in shells if is_wanted(each.key, each.key.shell_id)]
    matches = _preferred(roster, list(dict.fromkeys(by_name + by_id)))
    return [key for key in matches if key in by_name] or matches


def find_shells_or_sessions(roster: Roster, text: str) -> list[SessionKey | ShellKey]:
    """Find either kind. A session wins over its own shell, which `NAME/NAME` still reaches."""
    sessions = find_sessions(roster, text)
    shells = [key for key in find_shells(roster, text) if key.session not in sessions]
    matches: list[SessionKey | ShellKey] = [*shells, *sessions]
    return _preferred(roster, matches)


def _preferred(roster: Roster, matches: Sequence[Key]) -> list[Key]:
    if living := [key for key in matches if _is_alive(roster, key)]:
        return living
    return sorted(matches, key=lambda key: _last_alive_at(roster, key))[-1:]


def _is_alive(roster: Roster, key: SessionKey | ShellKey) -> bool:
    if isinstance(key, ShellKey):
        return any(shell.key == key for shell in roster.slots(key.session).alive)
    return roster.slots(key).may_be_running


def _last_alive_at(roster: Roster, key: SessionKey | ShellKey) -> float:
    if isinstance(key, SessionKey):
        session = roster.sessions[key]
        return session.active_at or session.used_at
    shell = roster.require_shell(key)
    if shell.state.holds_slot:  # It went when its VM did.
        return max(shell.changed_at, _last_alive_at(roster, key.session))
    return shell.changed_at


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
    return shlex.quote(label if find_sessions(roster, label) == [key] else key.session_id)
