"""Work in a session that needs no shell of ours: one command, or a URL for another client."""

import contextlib
import shlex
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING

from agentcore_tui.model import Auth, Doubt, Kind, Level, Notice, SessionRecord, ShellKey, UserError
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.protocol.failures import Cause, FailureError
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.protocol.policy import CONFLICT_SECONDS
from agentcore_tui.workspace import inference, opening
from agentcore_tui.workspace.opening import Request
from agentcore_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agentcore_tui.aws.sessions import CommandResult


async def _settled_session(
    workspace: Workspace, request: Request
) -> tuple[SessionRecord, inference.Attempt]:
    """The request's session, written down first so that a crash cannot hide a running VM."""
    session = opening.describe_session(workspace, request)
    was_known = session.key in workspace.ledger.sessions
    workspace.ledger.add(session)
    try:
        settled = await workspace.gateway.settle(session)
    except BaseException:
        if not was_known:
            workspace.forget(session.key)
        raise
    return settled, inference.begin_attempt(workspace.ledger, session.key, workspace.clock.now())


@contextlib.asynccontextmanager
async def borrowed_session(workspace: Workspace, request: Request) -> AsyncIterator[SessionRecord]:
    """The session that `request` names, or a new one that is stopped afterwards."""
    session, attempt = await _settled_session(workspace, request)
    if attempt.vm_seemed_stopped:
        text = f"Session {session.label} seems to have stopped, so this starts a new billed VM."
        workspace.frontend.notify(Notice(text, Level.WARNING))
    elif session.joined and session.active_at is None:
        text = f"Session {session.label} is new to this machine. It stays running, and billed."
        workspace.frontend.notify(Notice(text, Level.WARNING))
    was_refused = False
    try:
        yield session
    except FailureError as error:
        was_refused = not error.failure.may_have_taken_effect
        raise
    finally:
        if request.session_id is None:
            await _dispose_of(workspace, session, quietly=was_refused)
        elif not was_refused and session.key in workspace.ledger.sessions:
            now, found = workspace.clock.now(), Continuity.UNKNOWN
            inference.learn_from_contact(workspace.ledger, session.key, attempt, found, now)


async def _dispose_of(workspace: Workspace, session: SessionRecord, *, quietly: bool) -> None:
    try:
        await (await workspace.gateway.aws()).sessions.stop(session)
    except FailureError as error:
        if error.failure.cause is not Cause.NOT_FOUND and not quietly:
            text = (
                f"Session {session.key.session_id} may still be running, and billed until it "
                f"idles out: stopping it failed. {error}"
            )
            workspace.frontend.notify(Notice(text, Level.WARNING))
            return
    workspace.forget(session.key)


async def run_command(
    workspace: Workspace,
    request: Request,
    line: str,
    timeout: int | None,
    write: Callable[[str, str], None],
) -> "CommandResult":
    # A harness hands the text to bash. A runtime only splits it into arguments.
    command = line if request.arn.kind is Kind.HARNESS else f"/bin/bash -c {shlex.quote(line)}"
    aws, clock = await workspace.gateway.aws(), workspace.clock
    async with borrowed_session(workspace, request) as session:
        give_up_at = clock.monotonic() + COLD_START_SECONDS
        while True:
            try:
                return await aws.sessions.run_command(session, command, timeout, write)
            except FailureError as error:
                # Only this refusal both passes and shows that the command did not start.
                if error.failure.cause is not Cause.CONFLICT or clock.monotonic() > give_up_at:
                    raise
            await clock.sleep(CONFLICT_SECONDS)


async def presigned_url(workspace: Workspace, request: Request, seconds: int) -> str:
    session, _ = await _settled_session(workspace, request)
    key = ShellKey(session.key, request.shell_id or "")
    granted: list[ShellKey] = [key] if key in workspace.ledger.shells else []
    try:
        if session.auth is Auth.BEARER:
            raise UserError(
                f"{request.arn.name} takes a bearer token, and only AWS credentials can presign."
            )
        if not granted:
            opening.make_room(
                workspace,
                session.key,
                lambda: granted.append(
                    opening.record_shell(workspace, session.key, request.shell_id)
                ),
            )
    finally:
        if not granted and request.session_id is None:
            workspace.forget(session.key)
    if not granted:
        raise UserError("The session is full, so no URL was made.")
    url = await (await workspace.gateway.aws()).presign(session, granted[0], seconds)
    workspace.ledger.update(granted[0], doubt=Doubt.OTHER_CLIENT)
    return url
