"""Running the service as a process of its own."""

import asyncio
import contextlib
import os
import resource
import signal
import threading
from collections.abc import Callable

from agentcore_tui.local.service import LocalService
from agentcore_tui.local.settings import Settings

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A shell takes three descriptors, and macOS starts a process with 256.
_WANTED_DESCRIPTORS = 4096


async def run(
    settings: Settings,
    port: int,
    announce: Callable[[dict[str, str]], None],
    *,
    until_stdin_closes: bool = False,
) -> None:
    """Serve until a signal says to stop. A busy port raises OSError."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    _raise_descriptor_limit()
    with contextlib.ExitStack() as stack:
        for number in _STOP_SIGNALS:
            loop.add_signal_handler(number, stop.set)
            stack.callback(loop.remove_signal_handler, number)
        async with LocalService(settings, port=port) as service:
            if until_stdin_closes:
                # A thread, because the event loop cannot watch a file or /dev/null.
                threading.Thread(target=_stop_at_eof, args=(loop, stop), daemon=True).start()
            announce(service.environment())
            await stop.wait()


def _stop_at_eof(loop: asyncio.AbstractEventLoop, stop: asyncio.Event) -> None:
    with contextlib.suppress(OSError):
        while os.read(0, 4096):
            pass
    # A signal may have ended the loop first.
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(stop.set)


def _raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _WANTED_DESCRIPTORS:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (_WANTED_DESCRIPTORS, hard))
