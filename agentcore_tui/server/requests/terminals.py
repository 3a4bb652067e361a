"""The app and `attach`, on a caller's terminal."""

import asyncio
import contextlib
import traceback
from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import ServerError, UserError
from agentcore_tui.model import Notice, ShellKey
from agentcore_tui.roster import names
from agentcore_tui.server import interpreter
from agentcore_tui.server.exit_summary import exit_summary
from agentcore_tui.server.remote_terminal import RemoteTerminal
from agentcore_tui.server.requests import lookup
from agentcore_tui.server.requests.context import Context
from agentcore_tui.shell import AttachedShell
from agentcore_tui.tty.keys import key_label
from agentcore_tui.workspace.outcomes import Done, Opened, Outcome
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.viewers import Viewer
from agentcore_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agentcore_tui.ui.app import AgentCoreApp
    from agentcore_tui.ui.screens.dialog import Step

_DELIVERY_SECONDS = 0.9


async def window(context: Context, request: requests.Window) -> None:
    from agentcore_tui.ui.app import AgentCoreApp  # A server for scripts starts without it.

    workspace, holdings = context.workspace, context.holdings
    steps: list[Step] = [workspace.opening.take_back_tabs]
    if request.layout:
        steps = [partial(_as_before, workspace, request.layout)]
    if address := request.address:
        wanted = await lookup.request_for(workspace, address)
        workspace.opening.describe_session(wanted)  # To refuse before the screen changes.
        workspace.directory.region = wanted.arn.region
        steps.append(partial(_open, workspace, wanted, address))
    if not request.has_terminal:
        raise UserError("The app needs a terminal. In a script, use `agentcore-tui exec`.")
    if holdings.is_demo:
        prefix = key_label(workspace.config.prefix[0])
        tips = f"{prefix} @ for the agent, {prefix} s for detached shells."
        context.news.append(Notice(f"Try it: {tips}"))

    def tell_news() -> None:
        context.news += holdings.core.audience.news.take()
        context.tell_news()

    async def reopen_sides() -> None:
        for place in (request.layout and request.layout.side_panes) or ():
            side = await app.main.work_area.open(describing.session_key(place.session), place.kind)
            side.is_zoomed, side.draft = place.is_zoomed, place.draft
            if place.has_keys:
                app.state.tabs.select(side.session)
                app.main.action_focus_side()

    terminal = RemoteTerminal(context.call, (request.columns, request.rows))
    async with _viewing(context, is_window=True):
        # The news is last, since going to a tab clears what was said before it.
        app = AgentCoreApp(
            workspace,
            holdings.jobs,
            terminal,
            [*steps, reopen_sides, tell_news],
            is_demo=holdings.is_demo,
        )
        context.call.resume = partial(_window_again, app, terminal)
        context.call.is_steady = lambda: app.is_steady
        try:
            await app.serve()
        except Exception as error:
            raise ServerError("".join(traceback.format_exception(error))) from None
        finally:
            context.call.resume = None
            interpreter.free_closed_window()


def _open(workspace: Workspace, wanted: Request, address: requests.Address) -> Outcome:
    """Open what was asked for. A session's name alone asks for its tabs, and not for one more."""
    names_session = wanted.session_id and not (address.session_id or address.shell_id)
    session, viewer = workspace.opening.describe_session(wanted).key, workspace.caller.viewer
    if names_session and (shells := workspace.shells.open_in(session)):
        front = viewer.in_front if viewer else None
        return Opened(front if front and front.session == session else shells[0].key)
    return workspace.opening.open_request(wanted)


def _as_before(workspace: Workspace, layout: requests.Layout) -> Outcome:
    """Go back to where the window was when the last server gave way."""
    if layout.front is None:
        return Done()
    front = describing.shell_key(layout.front)
    workspace.roster.save_pane(front, None)
    for shell, place in zip(layout.panes, layout.places, strict=True):
        workspace.roster.save_pane(describing.shell_key(shell), place)
    return Opened(front)


def _window_again(app: "AgentCoreApp", terminal: RemoteTerminal) -> requests.Window:
    tabs = app.state.tabs
    front, panes = tabs.focused, tabs.layouts.places
    sides = [
        requests.SidePlace(
            describing.session_id(key), side.kind, side.has_keys, side.is_zoomed, side.draft
        )
        for key, side in app.main.work_area.sides.items()
    ]
    layout = requests.Layout(
        describing.shell_id(front.key) if front else None,
        list(map(describing.shell_id, panes)),
        list(panes.values()),
        sides or None,
    )
    return requests.Window(*terminal.size, layout=layout)


async def attach(context: Context, request: requests.Attach) -> None:
    from agentcore_tui.server.raw_attach import RawAttachment

    workspace, call = context.workspace, context.call
    wanted = await _shell_or_target(workspace, request.address)
    if not request.has_terminal:
        raise UserError("attach needs a terminal. In a script, use `agentcore-tui exec`.")
    if wanted.session_id is None:
        call.notify(Notice(f"Starting a new session of {wanted.arn.name}."))
    workspace.caller.size = request.columns, request.rows
    async with _viewing(context, is_window=False) as viewer:
        key = await call.carry_out(workspace.opening.open_request(wanted), yes=request.yes)
        shell = workspace.shells.find(key) if key else None
        assert shell  # A question that is declined raises.
        context.news += context.holdings.core.audience.news.take()
        context.tell_news()
        workspace.core.viewers.claim(viewer, shell.key)
        viewer.in_front, viewer.in_view = shell.key, {shell.key}
        terminal = RemoteTerminal(call, workspace.caller.size)
        attachment = RawAttachment(context.holdings, workspace, shell, terminal)
        call.resume = partial(_attach_again, context, terminal, shell.key)
        with workspace.shells.using(shell.key, lingers=False):
            try:
                call.send(replies.Finished(await attachment.run(request.after)))
            finally:
                call.resume = None


async def _shell_or_target(workspace: Workspace, address: requests.Address) -> Request:
    roster, text = workspace.roster, address.target
    names_a_target = address.session_id or address.shell_id
    if matches := [] if names_a_target else names.find_shells(roster, text):
        key = lookup.the_only(roster, matches, "shell", text)
        return await lookup.request_for(workspace, _address_of(key, address))
    try:
        return await lookup.request_for(workspace, address)
    except UserError as error:
        if names_a_target or ":" in text or address.qualifier:
            raise
        raise UserError(f"`agentcore-tui ls` shows no such shell. {error}") from error


def _address_of(key: ShellKey, options: requests.Address | None = None) -> requests.Address:
    qualifier, auth = (options.qualifier, options.auth) if options else (None, None)
    arn, session_id = str(key.session.arn), key.session.session_id
    return requests.Address(arn, session_id, key.shell_id, qualifier, auth)


def _attach_again(context: Context, terminal: RemoteTerminal, key: ShellKey) -> requests.Attach:
    # One that is behind has skipped output, and is drawn afresh.
    after = context.holdings.server_id if terminal.drained.is_set() else None
    return requests.Attach(*terminal.size, _address_of(key), after=after)


@contextlib.asynccontextmanager
async def _viewing(context: Context, *, is_window: bool) -> AsyncIterator[Viewer]:
    """Make the caller a viewer, and tell it afterwards what it has left running."""
    workspace, core = context.workspace, context.holdings.core
    viewer = workspace.caller.viewer = Viewer(workspace.frontend, is_window)
    try:
        with core.viewers.present(viewer):
            try:
                yield viewer
            finally:
                if not context.holdings.is_giving_way:
                    shells = filter(None, map(core.shells.find, viewer.claimed))
                    await asyncio.gather(*(_say_if_undelivered(workspace, it) for it in shells))
    finally:
        workspace.caller.viewer = None
        if not context.holdings.is_giving_way:
            core.keeping.review()
            core.unattended.review()
            await core.shells.settled()
            for line in exit_summary(workspace, viewer.sessions):
                context.call.notify(Notice(line))


async def _say_if_undelivered(workspace: Workspace, shell: AttachedShell) -> None:
    label = workspace.shells.label_of(shell.key)
    try:
        if shell.phase.is_active:
            async with asyncio.timeout(_DELIVERY_SECONDS):
                await shell.delivered()
    except TimeoutError:
        text = (
            f"{label}: Your last keys may not have arrived yet. Its tab will say if they are lost."
        )
        workspace.frontend.notify(Notice(text))
