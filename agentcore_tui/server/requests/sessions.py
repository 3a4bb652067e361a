"""Listing targets; and keeping, stopping and handing out sessions."""

from dataclasses import replace

from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import NotFoundError, UserError
from agentcore_tui.model import Level, Notice, SessionKey, SessionRecord
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.protocol.limits import PRESIGNED_SECONDS
from agentcore_tui.roster.names import find_sessions
from agentcore_tui.roster.storage import what_outlives
from agentcore_tui.server.requests import lookup
from agentcore_tui.server.requests.context import Context
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

# Any longer, and its end could not be written as a date.
_LONGEST_KEEP_SECONDS = 1e11


async def list_targets(context: Context) -> None:
    directory = context.workspace.directory
    await directory.load()
    failures = [listing.failure for listing in directory.listings.values() if listing.failure]
    distinct = {failure.summary + failure.advice: FailureError(failure) for failure in failures}
    problem = "\n".join(map(str, distinct.values()))
    targets = [
        replies.TargetInfo(t.name, t.arn.kind, t.status, str(t.arn)) for t in directory.targets
    ]
    if failures and not targets:
        raise UserError(problem) from FailureError(failures[0])
    if not targets:
        context.call.notify(Notice(f"There are no harnesses or runtimes in {directory.region}."))
    context.call.send(replies.Targets(targets, problem or None))


async def keep(context: Context, request: requests.Keep) -> None:
    workspace, key = context.workspace, describing.session_key(request.session)
    if request.seconds is not None and not 0 <= request.seconds <= _LONGEST_KEEP_SECONDS:
        raise UserError("The time to keep it for is below 0, or too long.")
    workspace.gateway.propose(with_callers_profile(workspace, key))
    outcome = await workspace.keeping.keep_proven(key, workspace.gateway, request.seconds)
    await workspace.roster.require_saved()
    await context.call.carry_out(outcome, yes=False)


async def let_go(context: Context, request: requests.LetGo) -> None:
    workspace, key = context.workspace, describing.session_key(request.session)
    times_asked = workspace.keeping.times_asked[key]
    if losses := await workspace.core.belongings.make_last_copy(key, workspace.gateway):
        context.call.notify(Notice(" ".join(losses), Level.WARNING))
    if workspace.keeping.times_asked[key] != times_asked:
        raise UserError(
            "The session was not let go, since a later `keep` came while its last copy was made. "
            "Let it go again if you no longer need it."
        )
    outcome = workspace.keeping.let_go(key)
    await workspace.roster.require_saved()
    await context.call.carry_out(outcome, yes=False)


async def stop(context: Context, request: requests.Stop) -> None:
    workspace, roster = context.workspace, context.workspace.roster
    if request.everything == bool(request.sessions):
        raise UserError("Name one session or more, or else ask for everything.")
    known, wanted = set(roster.sessions), list[SessionKey]()
    try:
        for named in request.sessions:
            wanted.append(await _session_to_stop(workspace, named, request))
        if request.everything:
            arn = (await workspace.directory.resolve(request.target))[0] if request.target else None
            wanted = [key for key in workspace.bulk.stoppable() if arn in (None, key.arn)]
        if wanted:
            outcome = workspace.bulk.stop(list(dict.fromkeys(wanted)), is_forced=request.force)
            await context.call.carry_out(outcome, yes=request.yes)
        else:
            context.call.notify(Notice("No session that this machine knows may be running."))
    finally:
        for key in set(wanted) - known:
            session = roster.sessions.get(key)
            if not (session and what_outlives(session)):
                roster.forget_if_never_reached(key)


async def _session_to_stop(
    workspace: Workspace, named: requests.SessionId | str, request: requests.Stop
) -> SessionKey:
    if not isinstance(named, str):
        return describing.session_key(named)
    if request.target:
        address = requests.Address(request.target, named, qualifier=request.qualifier)
        wanted = await lookup.request_for(workspace, address)
        session = workspace.opening.describe_session(wanted, must_be_ready=False)
        workspace.roster.add(replace(session, default_name=session.key.session_id[:8]))
        return session.key
    matches = find_sessions(workspace.roster, named)
    if not matches and lookup.is_session_id(named):
        raise NotFoundError(
            f"This machine does not know session {named}. Name its target with --target."
        )
    return lookup.the_only(workspace.roster, matches, "session", named)


async def presign(context: Context, request: requests.Presign) -> None:
    workspace, call = context.workspace, context.call
    if not 1 <= request.seconds <= PRESIGNED_SECONDS:
        raise UserError(f"A URL can last from 1 to {PRESIGNED_SECONDS} seconds.")
    wanted = await lookup.request_for(workspace, request.address)
    outcome = await workspace.one_offs.presign(
        wanted, request.seconds, lambda url: call.send(replies.Url(url))
    )
    await call.carry_out(outcome, yes=request.yes)


async def reach_for_helper(context: Context, session: SessionKey, *, yes: bool) -> None:
    """Take the caller's profile for a known session, and ask if a helper might start a VM."""
    workspace = context.workspace
    workspace.gateway.propose(with_callers_profile(workspace, session))
    await context.call.carry_out(workspace.helpers.ask_first(session), yes=yes)
    workspace.core.underway.worked_in.add(session)


def with_callers_profile(workspace: Workspace, key: SessionKey) -> SessionRecord:
    workspace.roster.slots(key)  # It raises for one that has been forgotten.
    request = Request(key.arn, key.session_id, profile=workspace.caller.profile)
    return workspace.opening.describe_session(request)
