"""Putting a workspace together for a command, and running the command in it."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from agentcore_tui import __version__
from agentcore_tui.background import AbandoningExecutor, on_fault
from agentcore_tui.cli import lookup, places
from agentcore_tui.cli.console import Console, carry_out
from agentcore_tui.cli.options import Address, Options
from agentcore_tui.config import Config, load_config
from agentcore_tui.model import Level, Notice, SessionKey, UserError
from agentcore_tui.workspace.gateway import require_profile
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

T = TypeVar("T")

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def run_loop(work: Coroutine[Any, Any, T]) -> T:
    """Run `work`. A signal cancels it, so that its clean-up still happens."""
    signalled: list[int] = []

    async def run() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        loop.set_default_executor(AbandoningExecutor())  # A DNS look-up may hang.

        def interrupt(number: int) -> None:
            signalled.append(number)
            task.cancel()

        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, interrupt, number)
        return await task

    try:
        return asyncio.run(run())
    except asyncio.CancelledError:
        sys.exit(128 + signalled[0])


def _start_logging(path: Path | None) -> None:
    # Libraries log requests, and with no handler at all Python would print their warnings.
    logging.getLogger().addHandler(logging.NullHandler())
    if path is None:
        return
    try:
        file = open(path.expanduser(), "a", encoding="utf-8", opener=partial(os.open, mode=0o600))  # noqa: SIM115
    except OSError as error:
        raise UserError(f"Cannot write the log to {path}: {error.strerror}.") from None
    handler = logging.StreamHandler(file)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.raiseExceptions = False  # A full disk must not print over the screen.
    ours = logging.getLogger("agentcore_tui")
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    ours.info("agentcore-tui %s, Python %s, %s", __version__, sys.version.split()[0], sys.platform)


@contextlib.asynccontextmanager
async def open_workspace(
    options: Options, *, folder: Path | None = None, config: Config | None = None
) -> AsyncIterator[Workspace]:
    _start_logging(options.log_file)
    workspace = Workspace(
        folder or places.state_folder(),
        config or load_config(places.config_file()),
        Console(),
        profile=options.profile,
        region=options.region,
        token_command=options.token_command,
    )

    def tell(fault: str) -> None:
        text = f"A fault in agentcore-tui ({fault}). Your shells carry on. Please report it."
        workspace.frontend.notify(Notice(text, Level.ERROR))

    on_fault(tell)
    try:
        yield workspace
    finally:
        await workspace.close()


def in_workspace(options: Options, work: Callable[[Workspace], Awaitable[T]]) -> T:
    async def run() -> T:
        async with open_workspace(options) as workspace:
            return await work(workspace)

    require_profile(options.profile)
    return run_loop(run())


async def request_for(
    workspace: Workspace, options: Options, target: str, address: Address
) -> Request:
    if not address.session_id and (session := lookup.session_named(workspace.roster, target)):
        target, address = str(session.arn), replace(address, session_id=session.session_id)
    arn, qualifier = await workspace.directory.resolve(target)
    if qualifier and address.qualifier not in (None, qualifier):
        raise UserError(
            f"The ARN names the endpoint {qualifier} and --qualifier names {address.qualifier}. "
            "Give only one."
        )
    qualifier = qualifier or address.qualifier
    session_id = address.session_id and lookup.session_id_of(arn, address.session_id)
    return Request(arn, session_id, address.shell_id, qualifier, address.auth, options.profile)


async def reach_for_helper(
    workspace: Workspace, options: Options, session: SessionKey, *, yes: bool
) -> None:
    """Take this command's login for a known session, and ask if a helper might start a VM."""
    request = Request(session.arn, session.session_id, profile=options.profile)
    workspace.gateway.propose(workspace.opening.describe_session(request))
    await carry_out(workspace.helpers.ask_first(session), yes=yes)


def require_terminal(what: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError(f"{what} needs a terminal. In a script, use `agentcore-tui exec`.")
