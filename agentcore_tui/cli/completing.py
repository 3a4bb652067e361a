"""Completing the names in the roster."""

import click

from agentcore_tui.api.offline import read_roster
from agentcore_tui.control import places
from agentcore_tui.errors import UserError


def _completing(incomplete: str, *, shells: bool, sessions: bool) -> list[str]:
    try:
        roster = read_roster(places.ServerFiles())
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
