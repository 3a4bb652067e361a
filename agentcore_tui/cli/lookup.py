"""Finding what the user named in the roster, and completing those names."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import click

from agentcore_tui.cli import places
from agentcore_tui.model import (
    Arn,
    SessionKey,
    ShellKey,
    UserError,
    parse_session_id,
)
from agentcore_tui.text import counted, printable, trimmed

if TYPE_CHECKING:
    from agentcore_tui.roster import Roster

Key = TypeVar("Key", bound=SessionKey | ShellKey)

# A shorter start of an id could be the name of a target that the roster does not know.
_UNLIKE_A_NAME = 8


def read_roster() -> "Roster":
    """The roster as it is now, for reading only."""
    from agentcore_tui.clock import Clock
    from agentcore_tui.roster import Roster

    roster = Roster(places.state_folder(), Clock())
    roster.close_unchanged()
    return roster


def session_id_or_name(text: str) -> str:
    return trimmed(text) if _sessions_called(text) else parse_session_id(text)


def _sessions_called(text: str, of: Arn | None = None) -> list[SessionKey]:
    """None, if `text` is a whole id."""
    from agentcore_tui.roster.names import find_sessions

    with contextlib.suppress(UserError):
        parse_session_id(text)
        return []
    return find_sessions(read_roster(), text, of=of)


def session_id_of(arn: Arn, id_or_name: str) -> str:
    named = _sessions_called(id_or_name, arn)
    if len(named) != 1 and _sessions_called(id_or_name):
        raise UserError(
            f"{arn.name} has {counted(len(named), 'session')} called '{printable(id_or_name)}'. "
            "Give the session's own target, or its id from `agentcore-tui sessions --json`."
        )
    return named[0].session_id if named else id_or_name


def the_only(roster: "Roster", matches: Sequence[Key], what: str, text: str) -> Key:
    from agentcore_tui.roster.names import shortest_name

    if len(matches) == 1:
        return matches[0]
    if not matches:
        lister = f"`agentcore-tui {'sessions' if what == 'session' else 'ls'}`"
        raise UserError(
            f"The roster has no {what} called '{printable(text)}'. {lister} lists it all."
        )
    lines = [
        f"  {shortest_name(roster, key)}  (a shell of {key.session.arn.name})"
        if isinstance(key, ShellKey)
        else f"  {key.session_id}  (a session of {key.arn.name})"
        for key in matches
    ]
    raise UserError("\n".join([f"'{printable(text)}' is ambiguous. Use one of:", *lines]))


def session_named(roster: "Roster", text: str) -> SessionKey | None:
    """The session that stands in a target's place. A target of the same name comes first."""
    from agentcore_tui.roster.names import find_sessions

    is_target = any(trimmed(text) in (arn.name, arn.resource_id) for arn in roster.targets)
    matches = [] if is_target else find_sessions(roster, text, _UNLIKE_A_NAME)
    return the_only(roster, matches, "session", text) if matches else None


def _completing(incomplete: str, *, shells: bool, sessions: bool) -> list[str]:
    try:
        roster = read_roster()
    except UserError:
        return []
    names = [record.label for record in roster.sessions.values()] if sessions else []
    for shell in roster.all_shells():
        if shells and shell.state.holds_slot:
            names += [shell.label, f"{roster.sessions[shell.key.session].label}/{shell.label}"]
    return sorted({name for name in names if name.startswith(incomplete)})


def shell_names(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return _completing(incomplete, shells=True, sessions=False)


def session_names(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return _completing(incomplete, shells=False, sessions=True)


def all_names(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return _completing(incomplete, shells=True, sessions=True)
