"""Getting a script the connected shell that it asks for."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import GoneError, NoRoomError, NotAtPromptError, UserError
from agentcore_tui.model import Doubt, ShellKey
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.roster import Roster, Standing
from agentcore_tui.shell import AttachedShell
from agentcore_tui.shell.waiting import until
from agentcore_tui.workspace.held.reconnect_guard import LET_GO
from agentcore_tui.workspace.outcomes import Choose, Confirm, NoRoom
from agentcore_tui.workspace.workspace import Workspace

USE_SEND = "Type into it with `agentcore-tui send`"
_USE_ATTACH = "To find out, use `agentcore-tui attach`."
_RECONNECT_SECONDS = 10.0
_REPAINT_SECONDS = 0.5


@contextlib.asynccontextmanager
async def connected(workspace: Workspace, key: ShellKey) -> AsyncIterator[AttachedShell]:
    """Give the connected shell. It starts no VM on purpose, and displaces no other client."""
    shells, before = workspace.shells, workspace.shells.find(key)
    is_fresh = not (before and before.phase.is_active)
    last_arrival = before.last_arrival if before else None
    with shells.using(key):
        if is_fresh:
            await _begin_connecting(workspace, key)
        shell = shells.find(key)
        assert shell
        try:
            await until_connected(workspace, shell, may_retry=not is_fresh)
        except UserError:
            if is_fresh and not workspace.core.viewers.is_claimed(key):
                shells.close(key, keeps_place=True)  # Or it would go on trying this login.
            raise
        arrival = shell.last_arrival
        if is_fresh and arrival and arrival is not last_arrival and arrival.continuity.is_new:
            label = shells.label_of(key)
            raise GoneError(f"{label} was gone, and the service made a new shell for it.")
        if is_fresh and shell.is_repainting:
            await asyncio.sleep(_REPAINT_SECONDS)
        workspace.keeping.note_use(key.session)
        try:
            yield shell
        finally:
            if shell.phase is Phase.ATTACHED and workspace.roster.shell(key):
                workspace.keeping.note_use(key.session)


def require_marks(workspace: Workspace, key: ShellKey) -> None:
    record, shell = workspace.roster.require_shell(key), workspace.shells.find(key)
    if not (record.marks_prompts or (shell and shell.set_up.is_pending)):
        raise NotAtPromptError(
            f"The prompts of {record.label} cannot be told from other output, since it "
            f"has no shell integration. {USE_SEND}, and use `wait --for`."
        )


async def _begin_connecting(workspace: Workspace, key: ShellKey) -> None:
    shells, roster = workspace.shells, workspace.roster
    record, slots = roster.require_shell(key), roster.slots(key.session)
    if not record.state.holds_slot:
        raise GoneError(f"{record.label} has finished ({record.note or record.state}).")
    workspace.core.underway.require_no_unconfirmed_stop(key.session)
    if record.doubt is Doubt.MAYBE_GONE or slots.standing(record) is Standing.PROBABLY_GONE:
        why = f"is probably gone: its VM {slots.why_stopped}." if slots.why_stopped else ""
        raise GoneError(
            f"{record.label} {why or 'may be gone with its VM.'} Connecting would then start a "
            f"new billed VM. {_USE_ATTACH}"
        )
    if (shell := shells.find(key)) and shells.is_open(key):
        if shell.phase in (Phase.PAUSED, Phase.TAKEN) and shell.state.failure is not LET_GO:
            raise not_connected(shell, roster)
        shells.connect(key, workspace.gateway)
        return
    await shells.make_place(key.session)
    match workspace.opening.reattach(key):
        case Confirm(title, body):
            raise GoneError(f"{title} {' '.join(body)} To go on, use `agentcore-tui attach`.")
        case NoRoom(body=body) | Choose(body=body):
            raise NoRoomError(f"The session has no room. {' '.join(body)} Free a slot first.")


async def until_connected(workspace: Workspace, shell: AttachedShell, *, may_retry: bool) -> None:
    """Wait out a start, and a passing fault. Raises with the reason if it is not connected then."""
    await until(shell, lambda: shell.phase is not Phase.OPENING, None)
    failure = shell.state.failure
    if shell.phase is not Phase.ATTACHED and (may_retry or not (failure and failure.needs_login)):
        shell.link.retry_now()
        await until(shell, lambda: not _is_on_its_way(shell), _RECONNECT_SECONDS)
    if shell.phase is not Phase.ATTACHED:
        raise not_connected(shell, workspace.roster)


async def at_prompt(shell: AttachedShell, roster: Roster, seconds: float | None) -> bool:
    """Wait until the shell is certainly at an empty prompt, and say whether it is."""
    await until(shell, lambda: shell.is_at_prompt or not shell.phase.is_active, seconds)
    if shell.phase is not Phase.ATTACHED:
        raise not_connected(shell, roster)
    return shell.is_at_prompt


def not_connected(shell: AttachedShell, roster: Roster) -> UserError:
    state, key = shell.state, shell.key.session
    slots = roster.slots(key) if key in roster.sessions else None
    if slots and slots.session.stopped:
        return GoneError("The session was stopped.")
    if slots and slots.is_being_stopped:
        return GoneError("The session was stopped, or is being stopped.")
    if state.phase.is_over:
        return GoneError(f"The shell has ended ({state.exit}).")
    if state.failure is None:
        return GoneError("The shell is not connected.")
    error = UserError(f"The shell is not connected. {FailureError(state.failure)}")
    error.__cause__ = FailureError(state.failure)
    return error


def _is_on_its_way(shell: AttachedShell) -> bool:
    return shell.phase.is_active and shell.phase is not Phase.ATTACHED
