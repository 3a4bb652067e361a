"""Work in a session that needs no shell of ours: one command, or a URL for another client."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from agentcore_tui.model import (
    Auth,
    Doubt,
    Level,
    Notice,
    SessionRecord,
    ShellKey,
    ShellState,
    UserError,
)
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.protocol.command import Command
from agentcore_tui.workspace import inference, opening, stopping
from agentcore_tui.workspace.disposal import Disposal
from agentcore_tui.workspace.opening import Request
from agentcore_tui.workspace.running import Outcome, Run
from agentcore_tui.workspace.workspace import Workspace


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


def _disposal(workspace: Workspace) -> Disposal:
    return Disposal(workspace.ledger, workspace.gateway, workspace.clock, workspace.frontend.notify)


@contextlib.asynccontextmanager
async def borrowed_session(workspace: Workspace, request: Request) -> AsyncIterator[SessionRecord]:
    """A new session of the request's target, which is stopped afterwards."""
    session, _ = await _settled_session(workspace, replace(request, session_id=None))
    try:
        yield session
    finally:
        await _disposal(workspace).dispose_of(session)


async def run_command(
    workspace: Workspace,
    request: Request,
    command: Command,
    timeout: int,
    write: Callable[[str, bytes], None],
) -> Outcome:
    """Run in the session that `request` names, or in a new one that is stopped afterwards."""
    ledger, clock, known = workspace.ledger, workspace.clock, set(workspace.ledger.sessions)
    session, attempt = await _settled_session(workspace, request)
    key, run = session.key, Run(workspace.gateway, clock, command, timeout, write)

    def warn(text: str) -> None:
        workspace.frontend.notify(Notice(text, Level.WARNING))

    def note_contact() -> None:
        ledger.refresh()
        record = ledger.sessions.get(key)
        if record and (record.active_at or 0) < attempt.at:
            inference.learn_from_contact(ledger, key, attempt, Continuity.UNKNOWN, clock.now())
        else:
            ledger.update(key, active_at=clock.now())

    if attempt.vm_seemed_stopped:
        warn(f"Session {session.label} seems to have stopped; if so, this starts a new billed VM.")
    elif session.joined and session.active_at is None:
        warn(f"Session {session.label} is new to this machine. It stays running, and billed.")
    try:
        return await run.complete(session, note_contact)
    finally:
        if not run.may_have_started:
            if key not in known:
                ledger.remove(key)
        elif request.session_id is None:
            await _disposal(workspace).dispose_of(session, in_flight=not run.has_started)
        elif not run.has_ended:
            note_contact()
            warn(
                f"The command may still be running in session {session.label}, for up to "
                f"{timeout} s. {stopping.stop_command(ledger, key)} stops the whole VM."
            )


async def presigned_url(workspace: Workspace, request: Request, seconds: int) -> str:
    session, attempt = await _settled_session(workspace, request)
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
    ledger, now = workspace.ledger, workspace.clock.now()
    if attempt.vm_seemed_stopped:
        # Whoever uses the URL starts another VM, to which the old deadlines do not apply.
        inference.learn_from_contact(ledger, session.key, attempt, Continuity.UNKNOWN, now)
    ledger.update(granted[0], doubt=Doubt.OTHER_CLIENT)
    if not ledger.shells[granted[0]].state.holds_slot:
        ledger.update(granted[0], state=ShellState.DETACHED, changed_at=now, note=None)
    return url
