"""The server's process. `control.starting` starts it, and reads one message from its stdout."""

import argparse
import asyncio
import contextlib
import logging
import os
import shutil
import signal
import sys
from pathlib import Path

from agentcore_tui.background import AbandoningExecutor, on_fault, spawn
from agentcore_tui.clock import Clock
from agentcore_tui.control import replies
from agentcore_tui.control.wire import encode
from agentcore_tui.errors import ServerError, UserError
from agentcore_tui.model import Level, Notice
from agentcore_tui.server import interpreter
from agentcore_tui.server.failures import as_reply
from agentcore_tui.server.server import Server


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("start_lock", type=int)
    parser.add_argument("--until-closed", type=int, help="A socket. The folder goes at its end.")
    parser.add_argument("--demo", action="store_true")
    options = parser.parse_args()
    os.chdir("/")  # So that no caller's disk stays busy.
    os.umask(0o077)
    interpreter.tune()
    # Libraries log requests, and a full disk must not be an error of its own.
    logging.getLogger().addHandler(logging.NullHandler())
    logging.raiseExceptions = False
    try:
        asyncio.run(_serve(options))
    finally:
        if options.until_closed is not None:
            shutil.rmtree(options.folder, ignore_errors=True)


async def _serve(options: argparse.Namespace) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(AbandoningExecutor())  # A DNS look-up may hang.
    server = Server(options.folder, Clock(), is_demo=options.demo)
    async with contextlib.AsyncExitStack() as stack:
        try:
            await stack.enter_async_context(server)
        except UserError as error:
            _answer_starter(as_reply(error))
            return
        except OSError as error:
            text = f"Cannot use {options.folder}: {error}. Check its free space and permissions."
            _answer_starter(as_reply(ServerError(text)))
            return

        def tell(fault: str) -> None:
            text = f"A fault in agentcore-tui ({fault}). Your shells carry on. Please report it."
            server.holdings.core.audience.notify(Notice(text, Level.ERROR))

        on_fault(tell)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, server.ended.set)
        if options.until_closed is not None:
            server.exits_when_idle = False
            loop.add_reader(options.until_closed, server.ended.set)
            stack.callback(loop.remove_reader, options.until_closed)
        os.close(options.start_lock)
        _answer_starter(replies.Done())
        spawn(interpreter.load_everything())
        await server.ended.wait()


def _answer_starter(answer: replies.Ending) -> None:
    """Say how the start went, and let go of the pipes that the starter reads to their end."""
    with contextlib.suppress(OSError):
        os.write(sys.stdout.fileno(), encode(answer))
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        for stream in (sys.stdout, sys.stderr):
            os.dup2(nowhere.fileno(), stream.fileno())
