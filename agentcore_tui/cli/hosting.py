"""Running the app or `attach` so that its shells can outlast it, and starting a keeper."""

import asyncio
import os
import signal
import sys
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NoReturn

from agentcore_tui.background import spawn
from agentcore_tui.cli import places, wiring
from agentcore_tui.cli.beginning import Beginning
from agentcore_tui.cli.farewell import say_how_to_return
from agentcore_tui.cli.options import Options
from agentcore_tui.cli.output import say
from agentcore_tui.config import load_config
from agentcore_tui.keeper import process
from agentcore_tui.keeper.news import News
from agentcore_tui.keeper.server import ControlServer
from agentcore_tui.model import UserError
from agentcore_tui.shell import AttachedShell
from agentcore_tui.workspace.gateway import require_profile
from agentcore_tui.workspace.workspace import Workspace

# Roomy enough for most programs' tables, and it fits a window that takes the shell later.
_SIZE_FOR_SCRIPTS = 120, 40
_DELIVERY_SECONDS = 0.9


class Host:
    """What the app or `attach` runs in."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.may_carry_on = True

    def leave_on_signals(self, leave: Callable[[int], None]) -> None:
        """A closed terminal is like quitting. The other signals ask for the process to end."""

        def handle(number: int) -> None:
            self.may_carry_on &= number == signal.SIGHUP
            leave(number)

        for number in wiring.STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, handle, number)

    def tell_news(self) -> None:
        for notice in News(self.workspace.folder).take():
            self.workspace.frontend.notify(notice)


def host_window(
    beginning: Beginning,
    options: Options,
    work: Callable[[Host], Awaitable[int]],
    *,
    failure_status: int = 1,
) -> NoReturn:
    """Exit with the status that `work` gives, and carry on behind if there is anything to keep."""
    require_profile(options.profile)
    config, parent = beginning

    async def run() -> int:
        loop = asyncio.get_running_loop()
        if parent:
            loop.add_reader(parent, _follow_parent, parent)
        async with wiring.open_workspace(options, config=config) as workspace:
            host, server = Host(workspace), ControlServer(workspace)
            async with server.serving():
                try:
                    status = await work(host)
                except Exception as error:
                    if not workspace.keeping.sessions:
                        say_how_to_return(workspace)
                        raise
                    status = failure_status
                    _report(error)
                await _wind_down(host, server, parent, status)
                return status

    sys.exit(wiring.run_loop(run()))


def _report(error: Exception) -> None:
    if isinstance(error, UserError):
        say(f"agentcore-tui: {error}")
    else:
        say("".join(traceback.format_exception(error)))


def _follow_parent(parent: process.Parent) -> None:
    """It was killed, which was meant for us, unless a terminal did that as it closed."""
    asyncio.get_running_loop().remove_reader(parent)
    os.kill(os.getpid(), signal.SIGTERM if sys.stdin.isatty() else signal.SIGHUP)


async def _wind_down(
    host: Host, server: ControlServer, parent: process.Parent | None, status: int
) -> None:
    from agentcore_tui.keeper.keeper import Keeper

    workspace = host.workspace
    keeper = Keeper(workspace, server)
    await workspace.roster.sync()
    workspace.keeping.review()
    if not (parent and host.may_carry_on and keeper.has_work):
        workspace.keeping.drop_all()
        say_how_to_return(workspace)
        return
    keeper.take_over()
    await asyncio.gather(
        *(_say_if_undelivered(workspace, each) for each in workspace.shells.all_open)
    )
    await workspace.roster.sync()
    say_how_to_return(workspace)
    asyncio.get_running_loop().remove_reader(parent)
    parent.leave()
    parent.release(str(status))
    await _until_told_to_end(keeper.run())


async def _say_if_undelivered(workspace: Workspace, shell: AttachedShell) -> None:
    label = workspace.shells.label_of(shell.key)
    try:
        await asyncio.wait_for(shell.delivered(), _DELIVERY_SECONDS)
    except TimeoutError:
        say(f"{label}: Your last keys may not have arrived yet. Its tab will say if they are lost.")


async def _until_told_to_end(work: Coroutine[Any, Any, None]) -> None:
    loop, task = asyncio.get_running_loop(), spawn(work)
    loop.add_signal_handler(signal.SIGHUP, lambda: None)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, task.cancel)
    await asyncio.wait([task])


def start_keeper(options: Options) -> str:
    """Start one with this command's login, and give its instance. No event loop may be running."""
    require_profile(options.profile)
    config = load_config(places.config_file())
    parent = process.fork()
    if not isinstance(parent, process.Parent):
        word = process.last_word(parent[1]) or "!The keeper did not start."
        if word.startswith("!"):
            raise UserError(word[1:])
        return word

    async def run() -> None:
        from agentcore_tui.keeper.keeper import Keeper

        async with wiring.open_workspace(options, config=config) as workspace:
            server = ControlServer(workspace)
            keeper = Keeper(workspace, server)
            workspace.shells.default_size = _SIZE_FOR_SCRIPTS
            async with server.serving():
                if server.problem:
                    raise UserError(server.problem)
                keeper.take_over()
                server.used_at = workspace.clock.monotonic()
                parent.release(workspace.roster.instance)
                await _until_told_to_end(keeper.run())

    try:
        parent.leave()
        wiring.run_loop(run())
    except UserError as error:
        parent.release(f"!{error}")
    finally:
        os._exit(0)  # The rest of the command is the parent's.
