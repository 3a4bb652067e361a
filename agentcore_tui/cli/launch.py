"""Running the app, and saying afterwards how to get back."""

import asyncio
import gc
import shlex
import sys
from collections.abc import Callable
from functools import partial

from agentcore_tui.cli import wiring
from agentcore_tui.cli.options import Address, Options
from agentcore_tui.cli.output import say
from agentcore_tui.model import SessionKey, ShellKey
from agentcore_tui.roster import deadlines
from agentcore_tui.roster.slots import MAY_BE_RUNNING
from agentcore_tui.text import counted
from agentcore_tui.workspace import addresses
from agentcore_tui.workspace.operations import stopping
from agentcore_tui.workspace.operations.outcomes import Outcome
from agentcore_tui.workspace.workspace import Workspace

# The default of 5 ms is how long a key could wait behind a background thread.
_SWITCH_SECONDS = 0.001


def launch(options: Options, target: str | None = None, address: Address | None = None) -> None:
    async def work(workspace: Workspace) -> None:
        first_step = None
        if target is not None:
            request = await wiring.request_for(workspace, options, target, address or Address())
            workspace.opening.describe_session(request)  # To refuse before the screen changes.
            workspace.directory.region = request.arn.region
            first_step = partial(workspace.opening.open_request, request)
        try:
            await run_app(workspace, first_step)
        finally:
            say_how_to_return(workspace)

    wiring.in_workspace(options, work)


async def run_app(
    workspace: Workspace, first_step: Callable[[], Outcome] | None, *, demo: bool = False
) -> None:
    wiring.require_terminal("The app")
    from agentcore_tui.ui.app import AgentCoreApp

    app = AgentCoreApp(workspace, is_demo=demo, first_step=first_step)
    gc.freeze()  # What was imported lives for ever, and going over it again would delay keys.
    sys.setswitchinterval(_SWITCH_SECONDS)
    for number in wiring.STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, app.exit)
    await app.serve()


def say_how_to_return(workspace: Workspace, only: ShellKey | None = None) -> None:
    roster = workspace.roster
    shells = [
        shell.key
        for shell in roster.all_shells()
        if shell.key.session in workspace.shells.sessions_used
        and only in (None, shell.key)
        and shell.state.holds_slot
        and not roster.is_held_elsewhere(shell)
        and not roster.slots(shell.key.session).why_stopped
    ]
    _say_what_runs_on(workspace, besides={key.session for key in shells})
    if not shells:
        return
    lines = [f"Detached {counted(len(shells), 'shell')}. To reattach, run `agentcore-tui`, or:"]
    for key in shells:
        lines.append(f"  agentcore-tui attach {shlex.quote(addresses.shortest_name(roster, key))}")
    lines.append(deadlines.idle_warning([roster.sessions[key.session] for key in shells]))
    say("\n".join(lines))


def _say_what_runs_on(workspace: Workspace, besides: set[SessionKey]) -> None:
    roster = workspace.roster
    for key, session in roster.sessions.items():
        is_left = key in workspace.shells.sessions_used and key not in besides
        if not (is_left or session.stopping_at) or (slots := roster.slots(key)).why_stopped:
            continue
        stop = stopping.stop_command(roster, key)
        if session.stopping_at:
            say(f"Session {session.label} was still being stopped. {stop} makes sure.")
        elif session.active_at and slots.vm_state == MAY_BE_RUNNING:
            say(
                f"The VM of session {session.label} is left running, and billed until it idles "
                f"out in {deadlines.idle_time(session)}. {stop} stops it."
            )
