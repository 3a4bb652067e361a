"""Ending shells and stopping sessions."""

from functools import partial

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import Doubt, Level, Notice, SessionKey, ShellKey, ShellState, UserError
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.protocol.failures import Cause, FailureError
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.text import counted
from agentcore_tui.workspace.caution import SESSION_STOPPED
from agentcore_tui.workspace.frontend import Choice, Question
from agentcore_tui.workspace.slots import Standing
from agentcore_tui.workspace.workspace import Workspace


def end_shell(workspace: Workspace, key: ShellKey) -> None:
    tab = workspace.open_tab(key)
    shell = workspace.ledger.shells.get(key)
    if tab and (shell is None or not shell.state.holds_slot):
        workspace.close_tab(tab)
        return
    if shell is None or not shell.state.holds_slot:
        raise UserError("That shell has ended already.")
    slots, name = workspace.slots(key.session), workspace.label_of(key)
    standing = slots.standing(shell)
    if standing is Standing.PROBABLY_GONE:
        body = [
            f"Its VM probably {slots.why_stopped}. Connecting to end it would start a billed VM, "
            "so it is only forgotten."
        ]
        choice = Choice("y", "Forget it", partial(_forget, workspace, key))
    else:
        if standing is Standing.DETACHED:
            _require_slot(workspace, key)
        body = ["This kills the shell and everything running in it."]
        if standing is Standing.ELSEWHERE:
            body.append("Another window is using it.")
        elif shell.doubt is Doubt.OTHER_CLIENT:
            body.append("Another client may be using it.")
        if slots.session.active_at is None and standing is Standing.DETACHED:
            body.append("Its VM may never have started, and then connecting starts a billed one.")
        choice = Choice("y", "End it", lambda: workspace.run(kill(workspace, key)))
    workspace.frontend.ask(Question(f"End {name}?", body, [choice]))


def _require_slot(workspace: Workspace, key: ShellKey) -> None:
    if len(workspace.slots(key.session).held) >= ATTACHED_SHELLS:
        raise UserError(
            f"Ending a detached shell means attaching to it, and all {ATTACHED_SHELLS} slots for "
            "attached shells are taken. Detach one first."
        )


async def kill(workspace: Workspace, key: ShellKey) -> None:
    """Connect if need be and end the shell. If that fails, it is left as it was."""
    tab = workspace.tab_for(key, Expectation.EXISTING)
    if tab.link.phase is not Phase.ATTACHED:
        tab.connect()
    if not await tab.link.kill():
        failure = tab.link.state.failure
        if not workspace.open_tab(key):
            tab.link.detach()
        raise UserError(f"Could not end {tab.label}. {FailureError(failure) if failure else ''}")


def forget(workspace: Workspace, key: SessionKey | ShellKey) -> None:
    session = key.session if isinstance(key, ShellKey) else key
    slots = workspace.slots(session)
    kept = [shell for shell in slots.kept if key in (shell.key, session)]
    if any(slots.standing(shell) is Standing.ELSEWHERE for shell in kept):
        raise UserError("Another window is using it. Detach it there first.")
    if isinstance(key, ShellKey) and not kept:
        _forget(workspace, key)
        return
    body = ["It leaves this machine's roster. The service is told nothing."]
    if kept and not slots.why_stopped:
        body.append(f"{counted(len(kept), 'shell')} will keep running, and nothing can list them.")
    choice = Choice("y", "Forget it", partial(_forget, workspace, key))
    workspace.frontend.ask(Question(f"Forget {_name(workspace, key)}?", body, [choice]))


def _name(workspace: Workspace, key: SessionKey | ShellKey) -> str:
    if isinstance(key, ShellKey):
        return workspace.label_of(key)
    return f"session {workspace.slots(key).session.label}"


def _forget(workspace: Workspace, key: SessionKey | ShellKey) -> None:
    if key in workspace.ledger.shells or key in workspace.ledger.sessions:
        name = _name(workspace, key)
        workspace.forget(key)
        workspace.frontend.notify(Notice(f"Forgot {name}."))


def clear_history(workspace: Workspace, session: SessionKey) -> None:
    for shell in workspace.slots(session).history:
        workspace.forget(shell.key)


def stop_session(workspace: Workspace, session: SessionKey) -> None:
    slots = workspace.slots(session)
    names = ", ".join(workspace.label_of(shell.key) for shell in slots.kept)
    body = [
        f"These shells will die: {names}." if names else "This machine knows no shell in it.",
        "So will any that other machines opened, and the VM's files.",
    ]
    choice = Choice("y", "Stop it", lambda: workspace.run(stop(workspace, session)))
    workspace.frontend.ask(Question(f"Stop session {slots.session.label}?", body, [choice]))


async def stop(workspace: Workspace, key: SessionKey) -> None:
    ledger = workspace.ledger
    session = workspace.slots(key).session
    workspace.gateway.try_afresh()
    outcome = Notice(f"Stopped session {session.label}.")
    try:
        settled = await workspace.gateway.settle(session)
        # First, so that no tab in any window answers the cut by reconnecting.
        ledger.update(key, stopping_at=workspace.clock.now())
        await (await workspace.gateway.aws()).sessions.stop(settled)
    except FailureError as error:
        if error.failure.cause is not Cause.NOT_FOUND:
            ledger.update(key, stopping_at=None)
            raise UserError(f"Session {session.label} was not stopped. {error}") from None
        text = f"Session {session.label} was not found: it had stopped already."
        outcome = Notice(text, Level.WARNING)
    ledger.update(key, stopped=True, stopping_at=None)
    for shell in ledger.shells_of(key):
        if shell.state.holds_slot:
            now = workspace.clock.now()
            ledger.update(shell.key, state=ShellState.STOPPED, changed_at=now)
    for tab in workspace.tabs_of(key):
        tab.link.give_up(SESSION_STOPPED)
    workspace.tidy()
    workspace.frontend.notify(outcome)
