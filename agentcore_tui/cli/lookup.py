"""Finding what the user named in the roster, and completing those names."""

import contextlib
from typing import TYPE_CHECKING

import click

from agentcore_tui.cli import places
from agentcore_tui.model import SessionKey, ShellKey, UserError, parse_session_id
from agentcore_tui.text import printable, trimmed

if TYPE_CHECKING:
    from agentcore_tui.workspace.ledger import Ledger


def read_ledger() -> "Ledger":
    """The roster as it is now, for reading only."""
    from agentcore_tui.roster import Roster
    from agentcore_tui.workspace.ledger import Ledger

    with contextlib.closing(Roster(places.state_folder())) as roster:
        return Ledger(roster, on_trouble=lambda _: None)


def session_id_for(text: str) -> str:
    """A session id as given, or that of the one roster session with this name."""
    try:
        return parse_session_id(text)
    except UserError:
        named = [key for key, s in read_ledger().sessions.items() if s.label == trimmed(text)]
        if len(named) != 1:
            raise
        return named[0].session_id


def the_only(
    ledger: "Ledger", matches: list[SessionKey | ShellKey], what: str, text: str
) -> SessionKey | ShellKey:
    from agentcore_tui.workspace.addresses import shortest_name

    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise UserError(
            f"The roster has no {what} called '{printable(text)}'. `agentcore-tui ls` lists it all."
        )
    lines = [
        f"  {shortest_name(ledger, key)}  (a shell of {key.session.arn.name})"
        if isinstance(key, ShellKey)
        else f"  {key.session_id}  (a session of {key.arn.name})"
        for key in matches
    ]
    raise UserError("\n".join([f"'{printable(text)}' is ambiguous. Use one of:", *lines]))


def _completing(incomplete: str, *, shells: bool, sessions: bool) -> list[str]:
    try:
        ledger = read_ledger()
    except UserError:
        return []
    names = [record.label for record in ledger.sessions.values()] if sessions else []
    for shell in ledger.shells.values():
        if shells and shell.state.holds_slot:
            names += [shell.label, f"{ledger.sessions[shell.key.session].label}/{shell.label}"]
    return sorted({name for name in names if name.startswith(incomplete)})


def shell_names(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return _completing(incomplete, shells=True, sessions=False)


def session_names(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return _completing(incomplete, shells=False, sessions=True)


def all_names(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return _completing(incomplete, shells=True, sessions=True)
