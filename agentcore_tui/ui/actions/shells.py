"""Opening, naming and ending shells and sessions."""

import asyncio
from functools import partial

from agentcore_tui.background import spawn_in_window
from agentcore_tui.model import DEFAULT_ENDPOINT, Arn, SessionKey, ShellKey
from agentcore_tui.ui.actions import lasting
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.outcomes import Outcome

_NEW_VM = "starts a billed VM"
# Keys wait meanwhile. Unfolding the target has usually listed them already.
_LIST_ENDPOINTS_SECONDS = 0.7


def new_shell(context: Context, session: SessionKey) -> Outcome:
    if (tab := context.tabs.focused) and tab.key.session == session:
        return context.workspace.opening.new_shell_beside(tab.key)
    return context.workspace.opening.new_shell(session)


def reattach_session(context: Context, session: SessionKey) -> Outcome:
    return context.workspace.opening.reattach_session(session)


def detach(context: Context, tab: Tab) -> Outcome:
    return context.workspace.ending.detach(tab.key)


def end_shell(context: Context, key: ShellKey) -> Outcome:
    return context.workspace.ending.end_shell(key)


def stop_session(context: Context, session: SessionKey) -> Outcome:
    return context.workspace.ending.stop_session(session)


def toggle_keeping(context: Context, session: SessionKey) -> Outcome:
    return context.workspace.keeping.toggle(session, context.workspace.gateway)


def forget(context: Context, key: SessionKey | ShellKey) -> Outcome:
    return context.workspace.ending.forget(key)


def clear_history(context: Context, session: SessionKey) -> None:
    context.workspace.ending.clear_history(session)


def retry(context: Context, tab: Tab) -> Response:
    preparation = context.state.jobs.preparations.under_way(tab.key.session)
    if preparation and preparation.step:
        preparation.skip.set()
    elif lasting.has_more_to_resume(context, tab):
        return lasting.resume(context, tab.key.session)
    elif not context.frontend.open_waiting_prompt():
        context.frontend.expect_prompt()
        context.workspace.opening.retry(tab.shell)
    return None


async def new_session(context: Context, arn: Arn) -> Response:
    """Offer a new session, always in a dialog, so that a stray key starts no VM."""
    from agentcore_tui.ui.screens.picker import Picker
    from agentcore_tui.ui.screens.question import Question

    directory = context.workspace.directory
    await asyncio.wait([spawn_in_window(directory.endpoints(arn))], timeout=_LIST_ENDPOINTS_SECONDS)
    start = partial(context.workspace.opening.new_session, arn)
    if others := directory.other_endpoints.get(arn):
        choices = [Choice(DEFAULT_ENDPOINT, start, detail=_NEW_VM)]
        choices += [Choice(name, partial(start, name), detail=_NEW_VM) for name in others]
        return Picker(f"New session of {arn.name}: which endpoint?", choices, harmless=False)
    title, choice = f"New session of {arn.name}?", Choice("Start it", start, "y")
    where = "" if arn in directory.other_endpoints else ", on the default endpoint"
    return Question(title, [f"This {_NEW_VM}{where}."], [choice], suggests_first=True)


def rename(context: Context, key: SessionKey | ShellKey) -> Response:
    from agentcore_tui.ui.screens.prompt import Prompt

    roster = context.workspace.roster
    record = roster.require_shell(key) if isinstance(key, ShellKey) else roster.sessions[key]

    def accept(name: str) -> None:
        if name != record.label:  # An automatic name left as it was stays automatic.
            roster.rename(key, name)

    title = f"Rename {'shell' if isinstance(key, ShellKey) else 'session'} {record.label}"
    return Prompt(title, "Leave it empty for the automatic name.", accept, value=record.label)


def join_session(context: Context, pasted: str = "") -> Response:
    from agentcore_tui.ui.screens.prompt import Prompt

    default = context.screen.subject.arn
    of_target = f" of {default.name}" if default else " with its target's ARN"
    explanation = f"Paste a session id{of_target}, an ARN, or a reattach command."
    join = partial(context.workspace.joining.join_pasted, default=default)
    return Prompt("Join a session", explanation, join, value=pasted)


def list_sessions(context: Context, wanted: str = "") -> Response:
    from agentcore_tui.ui.screens.session_table import SessionTable

    return SessionTable(
        context.workspace, context.attempt, partial(lasting.show_or_resume, context), wanted
    )
