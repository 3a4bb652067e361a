"""The two ways to wait: by blocking, or on the caller's event loop."""

import select
import socket
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Waiter:
    """Blocks, so its coroutines never suspend."""

    async def readable(self, connection: socket.socket, seconds: float) -> bool:
        """Wait at most `seconds` for something to read, and say whether there is."""
        poll = select.poll()
        poll.register(connection, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    async def call(self, function: Callable[[], T]) -> T:
        """Call a function that may block."""
        return function()


class LoopWaiter(Waiter):
    async def readable(self, connection: socket.socket, seconds: float) -> bool:
        import asyncio

        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor := connection.fileno(), ready.set)
        try:
            async with asyncio.timeout(seconds):
                return await ready.wait()
        except TimeoutError:
            return False
        finally:
            loop.remove_reader(descriptor)

    async def call(self, function: Callable[[], T]) -> T:
        from agentcore_tui.background import off_loop

        return await off_loop(function)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through a `Waiter`."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("A blocking call tried to use an event loop.")
