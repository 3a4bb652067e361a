"""Running the app."""

import gc
import sys
from collections.abc import Callable, Sequence
from functools import partial

from agentcore_tui.cli import wiring
from agentcore_tui.cli.beginning import Beginning
from agentcore_tui.cli.hosting import Host, host_window
from agentcore_tui.cli.options import Address, Options
from agentcore_tui.workspace.outcomes import Opened, Outcome
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

# The default of 5 ms is how long a key could wait behind a background thread.
SWITCH_SECONDS = 0.001


def launch(
    beginning: Beginning,
    options: Options,
    target: str | None = None,
    address: Address | None = None,
) -> None:
    async def work(host: Host) -> int:
        workspace, given = host.workspace, address or Address()
        steps: list[Callable[[], object]] = [
            workspace.keeping.adopt_orphans,
            workspace.opening.take_back_tabs,
        ]
        if target is not None:
            request = await wiring.request_for(workspace, options, target, given)
            workspace.opening.describe_session(request)  # To refuse before the screen changes.
            workspace.directory.region = request.arn.region
            steps.append(partial(_open, workspace, request, given))
        # Last, since going to a tab clears what was said before it.
        steps += host.tell_news, partial(workspace.roster.reloaded.connect, host.tell_news)
        try:
            await run_app(host, steps)
        finally:
            workspace.roster.reloaded.disconnect(host.tell_news)
        return 0

    host_window(beginning, options, work)


def _open(workspace: Workspace, request: Request, given: Address) -> Outcome:
    """A session's name alone asks for its tabs, if it has any, and not for one more."""
    names_session = request.session_id and not (given.session_id or given.shell_id)
    session = workspace.opening.describe_session(request).key
    if names_session and (shells := workspace.shells.open_in(session)):
        in_view = workspace.shells.in_view
        return Opened(in_view if in_view and in_view.session == session else shells[0].key)
    return workspace.opening.open_request(request)


async def run_app(
    host: Host, first_steps: Sequence[Callable[[], object]], *, demo: bool = False
) -> None:
    wiring.require_terminal("The app")
    gc.disable()
    from agentcore_tui.ui.app import AgentCoreApp

    app = AgentCoreApp(host.workspace, is_demo=demo, first_steps=first_steps)
    gc.freeze()  # What was imported lives for ever, and going over it again would delay keys.
    gc.enable()
    sys.setswitchinterval(SWITCH_SECONDS)
    host.leave_on_signals(lambda _: app.exit())
    await app.serve()
