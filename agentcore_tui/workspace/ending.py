"""Ending shells and stopping sessions."""

import asyncio
from functools import partial

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import Doubt, Level, Notice, SessionKey, ShellKey, ShellState, UserError
from agentcore_tui.protocol.arrival import Continuity, Expectation
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.protocol.limits import ATTACHED_SHELLS
from agentcore_tui.text import counted
from agentcore_tui.workspace import deadlines, stopping
from agentcore_tui.workspace.caution import SESSION_STOPPED
from agentcore_tui.workspace.frontend import Choice, Question
from agentcore_tui.workspace.slots import Standing
from agentcore_tui.workspace.workspace import Workspace

# The service never told us of these: they were worked out.
_INFERRED = (ShellState.EVICTED, ShellState.EXPIRED)


def end_shell(workspace: Workspace, key: ShellKey) -> None:
    tab = workspace.open_tab(key)
    shell = workspace.ledger.shells.get(key)
    if tab and (shell is None or not shell.state.holds_slot):
        workspace.close_tab(tab)
        return
    if shell is None or not (shell.state.holds_slot or shell.state in _INFERRED):
        raise UserError("That shell has ended already.")
    slots, name = workspace.slots(key.session), workspace.label_of(key)
    standing = slots.standing(shell)
    just_forget = partial(_forget, workspace, key)
    if not shell.holder and deadlines.cannot_be_alive(shell, slots.session, slots.now):
        why = "was stopped" if slots.session.stopped else "has passed its lifetime"
        gone = f"{name} is gone already: its VM {why}."

        def say_and_forget() -> None:
            workspace.frontend.notify(Notice(gone))
            just_forget()

        choice = Choice("y", "Forget it", say_and_forget)
        workspace.frontend.ask(Question(f"Forget {name}?", [gone], [choice]))
        return
    if not shell.holder:
        _require_slot(workspace, key)
    if standing is Standing.FINISHED and slots.is_full:
        raise UserError(
            f"{name} is listed as {shell.state}, and the session is full, so connecting to make "
            "sure could evict another shell. End another first."
        )
    body = ["This kills the shell and everything running in it."]
    choices = [Choice("y", "End it", lambda: workspace.run(kill(workspace, key)))]
    if standing is Standing.ELSEWHERE:
        body.append("Another window is using it.")
    elif shell.doubt is Doubt.OTHER_CLIENT:
        body.append("Another client may be using it.")
    if slots.why_stopped and not shell.holder:
        body.append(f"Its VM probably {slots.why_stopped}. If so, connecting starts a billed one.")
        choices.append(Choice("f", "Only forget it", just_forget))
    elif slots.session.active_at is None and standing is Standing.DETACHED:
        body.append("Its VM may never have started, and then connecting starts a billed one.")
    workspace.frontend.ask(Question(f"End {name}?", body, choices))


def _require_slot(workspace: Workspace, key: ShellKey) -> None:
    if len(workspace.slots(key.session).held) >= ATTACHED_SHELLS:
        raise UserError(
            f"Ending a detached shell means attaching to it, and all {ATTACHED_SHELLS} slots for "
            "attached shells are taken. Detach one first."
        )


async def kill(workspace: Workspace, key: ShellKey) -> None:
    """Connect if need be and end the shell. If that fails, it is left as it was."""
    tab = workspace.tab_for(key, Expectation.EXISTING)
    ledger, before, last_arrival = workspace.ledger, tab.record, tab.last_arrival
    name, vm_was_running = tab.label, workspace.slots(key.session).any_attached
    if tab.link.phase is not Phase.ATTACHED:
        tab.connect()
    if not await tab.link.kill():
        failure = tab.link.state.failure
        if not workspace.open_tab(key):
            tab.link.detach()
        if not before.state.holds_slot:
            ledger.update(key, state=before.state, changed_at=before.changed_at)
        raise UserError(f"Could not end {tab.label}. {FailureError(failure) if failure else ''}")
    arrival = None if tab.last_arrival is last_arrival else tab.last_arrival
    found = arrival[1].continuity if arrival else Continuity.SAME
    if found.is_new:
        ledger.update(key, note="It was gone already")
        text = f"{name} was gone already."
    elif found is Continuity.UNKNOWN and not vm_was_running:
        text = f"{name} is gone now. The service does not say whether it was still there."
    else:
        workspace.frontend.notify(Notice(f"Ended {name}."))
        return
    if not vm_was_running and key.session in ledger.sessions:
        # It is not stopped unasked: the shell may just have exited, in a VM that holds work.
        text += (
            " If its VM had stopped, connecting started a new one, billed until it idles out in "
            f"{deadlines.idle_time(ledger.sessions[key.session])}. "
            f"{stopping.stop_command(ledger, key.session)} stops it."
        )
    workspace.frontend.notify(Notice(text, Level.WARNING))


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
    if key == session and (remains := stopping.what_outlives(slots.session)):
        body += [*remains, "Nothing else records that id."]
    choice = Choice("y", "Forget it", partial(_forget, workspace, key))
    workspace.frontend.ask(Question(f"Forget {_name(workspace, key)}?", body, [choice]))


def _name(workspace: Workspace, key: SessionKey | ShellKey) -> str:
    if isinstance(key, ShellKey):
        return workspace.label_of(key)
    return f"session {workspace.slots(key).session.label}"


def _forget(workspace: Workspace, key: SessionKey | ShellKey) -> None:
    if key in workspace.ledger.shells or key in workspace.ledger.sessions:
        name = _name(workspace, key)
        session = workspace.ledger.sessions[key.session if isinstance(key, ShellKey) else key]
        workspace.forget(key)
        remains = (
            [] if session.key in workspace.ledger.sessions else stopping.what_outlives(session)
        )
        level = Level.WARNING if remains else Level.INFO
        workspace.frontend.notify(Notice(" ".join([f"Forgot {name}.", *remains]), level))


def clear_history(workspace: Workspace, session: SessionKey) -> None:
    for shell in workspace.slots(session).history:
        workspace.forget(shell.key)


def stop_session(workspace: Workspace, session: SessionKey) -> None:
    slots = workspace.slots(session)
    names = ", ".join(workspace.label_of(shell.key) for shell in slots.kept)
    if names:
        body = [f"These shells will die: {names}. So will any that other machines opened."]
    else:
        body = ["This machine knows no shell in it. Any that other machines opened will die."]
    if slots.session.storage is None:
        body.append("The VM's files are lost, except under any /mnt mount that its target has.")
    elif slots.session.storage.mounts:
        body.append("The VM's files are lost, except those on its mounts.")
    else:
        body.append("The VM's files are lost.")
    body += stopping.what_outlives(slots.session)
    choice = Choice("y", "Stop it", lambda: workspace.run(stop(workspace, session)))
    workspace.frontend.ask(Question(f"Stop session {slots.session.label}?", body, [choice]))


async def stop(workspace: Workspace, key: SessionKey) -> None:
    ledger = workspace.ledger
    session = workspace.slots(key).session
    workspace.gateway.try_afresh()
    try:
        settled = await workspace.gateway.settle(session)
        was_running = await stopping.stop_vm(ledger, workspace.gateway, workspace.clock, settled)
    except FailureError as error:
        fate = "may still be running" if error.failure.may_have_taken_effect else "was not stopped"
        raise UserError(f"Session {session.label} {fate}. {error}") from None
    except asyncio.CancelledError:
        text = f"Stopping was interrupted, so session {session.label} may still be running."
        workspace.frontend.notify(Notice(text, Level.WARNING))
        raise
    for tab in workspace.tabs_of(key):
        tab.link.give_up(SESSION_STOPPED)
    workspace.tidy()
    remains = stopping.what_outlives(ledger.sessions.get(key, session))
    text = f"Stopped session {session.label}."
    if not was_running:
        text = f"Session {session.label} was not found: it had stopped already."
    level = Level.INFO if was_running and not remains else Level.WARNING
    workspace.frontend.notify(Notice(" ".join([text, *remains]), level))
