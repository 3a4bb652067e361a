"""Finding what the caller named."""

import contextlib
from collections.abc import Sequence
from typing import TypeVar

from agentcore_tui.control.requests import Address
from agentcore_tui.errors import AmbiguousNameError, NotFoundError, UserError
from agentcore_tui.model import (
    Arn,
    Auth,
    SessionKey,
    ShellKey,
    parse_qualifier,
    parse_session_id,
    parse_shell_id,
)
from agentcore_tui.roster import Roster
from agentcore_tui.roster.names import find_sessions, shortest_name
from agentcore_tui.text import counted, printable, trimmed
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

Key = TypeVar("Key", bound=SessionKey | ShellKey)

# A shorter start of an id could be the name of a target that the roster does not know.
_UNLIKE_A_NAME = 8


def the_only(roster: Roster, matches: Sequence[Key], what: str, text: str) -> Key:
    if len(matches) == 1:
        return matches[0]
    if not matches:
        lister = f"`agentcore-tui {'sessions' if what == 'session' else 'ls'}`"
        raise NotFoundError(
            f"The roster has no {what} called '{printable(text)}'. {lister} lists it all."
        )
    lines = [
        f"  {shortest_name(roster, key)}  (a shell of {key.session.arn.name})"
        if isinstance(key, ShellKey)
        else f"  {key.session_id}  (a session of {key.arn.name})"
        for key in matches
    ]
    raise AmbiguousNameError("\n".join([f"'{printable(text)}' is ambiguous. Use one of:", *lines]))


def is_session_id(text: str) -> bool:
    with contextlib.suppress(UserError):
        return bool(parse_session_id(text))
    return False


async def request_for(workspace: Workspace, address: Address) -> Request:
    """Check an address, and look up its target. Bad input is refused before any call to AWS."""
    roster, target, session = workspace.roster, address.target, address.session_id
    shell_id = None if address.shell_id is None else parse_shell_id(address.shell_id)
    qualifier = None if address.qualifier is None else parse_qualifier(address.qualifier)
    if address.auth not in (None, *Auth):
        raise UserError(f"auth must be one of {', '.join(Auth)}.")
    if session is not None and not find_sessions(roster, session):
        parse_session_id(session)
    if session is None and (named := _session_named(roster, target)):
        target, session = str(named.arn), named.session_id
    arn, endpoint = await workspace.directory.resolve(target)
    if endpoint and qualifier not in (None, endpoint):
        raise UserError(
            f"The ARN names the endpoint {endpoint} and --qualifier names {qualifier}. "
            "Give only one."
        )
    return Request(
        arn,
        None if session is None else _session_id_of(roster, arn, session),
        shell_id,
        endpoint or qualifier,
        Auth(address.auth) if address.auth else None,
        workspace.caller.profile,
    )


def _session_named(roster: Roster, text: str) -> SessionKey | None:
    """Return the session that stands in a target's place. A target of that name comes first."""
    is_target = any(trimmed(text) in (arn.name, arn.resource_id) for arn in roster.targets)
    matches = [] if is_target else find_sessions(roster, text, _UNLIKE_A_NAME)
    return the_only(roster, matches, "session", text) if matches else None


def _session_id_of(roster: Roster, arn: Arn, id_or_name: str) -> str:
    if is_session_id(id_or_name):
        return parse_session_id(id_or_name)
    named = find_sessions(roster, id_or_name, of=arn)
    if len(named) != 1:
        raise (AmbiguousNameError if named else NotFoundError)(
            f"{arn.name} has {counted(len(named), 'session')} called '{printable(id_or_name)}'. "
            "Give the session's own target, or its id from `agentcore-tui sessions --json`."
        )
    return named[0].session_id
