"""Finding, renaming, forgetting and pruning."""

from collections.abc import Callable, Sequence

from agentcore_tui.control import describing, requests
from agentcore_tui.model import SessionKey, ShellKey
from agentcore_tui.roster import Roster, names
from agentcore_tui.roster.overview import Overview
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.lookup import the_only

_FINDERS: dict[str, Callable[[Roster, str], Sequence[SessionKey | ShellKey]]] = {
    "shell": names.find_shells,
    "session": names.find_sessions,
    "shell or session": names.find_shells_or_sessions,
}


def find(context: Context, request: requests.Find) -> None:
    roster, what, name = context.workspace.roster, request.what, request.name
    key = the_only(roster, _FINDERS[what](roster, name), what, name)
    if isinstance(key, ShellKey):
        slots = roster.slots(key.session)
        context.call.send(describing.describe_shell(slots, roster.require_shell(key)))
    else:
        context.call.send(describing.describe_session(Overview.of(roster.slots(key))))


async def rename(context: Context, request: requests.Rename) -> None:
    roster = context.workspace.roster
    roster.rename(_known(roster, request.subject), request.name)
    await roster.require_saved()


async def forget(context: Context, request: requests.Forget) -> None:
    key = _known(context.workspace.roster, request.subject)
    await context.call.carry_out(context.workspace.ending.forget(key), yes=request.yes)


async def prune(context: Context, request: requests.Prune) -> None:
    outcome = context.workspace.bulk.prune(with_storage=request.stored)
    await context.call.carry_out(outcome, yes=request.yes)


def _known(roster: Roster, subject: requests.SessionId | requests.ShellId) -> SessionKey | ShellKey:
    if isinstance(subject, requests.ShellId):
        return roster.require_shell(describing.shell_key(subject)).key
    return roster.slots(describing.session_key(subject)).session.key
