"""Connections into and out of a VM, as streams on its helper. `forward` and ssh both use these."""

import contextlib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager

from agentcore_tui.background import TaskSet
from agentcore_tui.vm.sockets import Duplex, join
from agentcore_tui.vm.streams import Stream
from agentcore_tui.workspace.helpers.shared import SharedHelper
from agentcore_tui.workspace.helpers.supervised import HelperError

Dial = Callable[[], AbstractAsyncContextManager[Duplex]]

# The VM decides how many it opens, and each takes a descriptor here.
_MOST_CONNECTIONS = 512


async def carry(stream: Stream, ours: Duplex) -> None:
    """Pass bytes both ways, and wait until the VM has delivered the last of them."""
    await join(stream, ours)
    await stream.result()


class VmListener:
    """A port or a Unix socket in the VM. Each connection to it goes to one place, chosen here."""

    def __init__(self, helper: SharedHelper, stream: Stream, address: int | str) -> None:
        self.address = address
        """The port, or the path."""
        self._helper = helper
        self._stream = stream

    async def serve(self, dial: Dial, connections: TaskSet) -> None:
        """Carry each connection to what `dial` gives, which may raise OSError."""
        while message := await self._stream.receive():
            await connections.fewer_than(_MOST_CONNECTIONS)
            connections.start(self._carry(int(message[0]), dial))

    async def _carry(self, number: int, dial: Dial) -> None:
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(contextlib.suppress(OSError, HelperError))
            ours = None
            with contextlib.suppress(OSError):
                ours = await stack.enter_async_context(dial())
            async with self._helper.stream("accept", number, ours is not None) as stream:
                await (carry(stream, ours) if ours else stream.result())


@contextlib.asynccontextmanager
async def listening(helper: SharedHelper, host: str, port: int | None) -> AsyncIterator[VmListener]:
    """Listen in the VM at a port, or with none at the path `host`. Raises OSError."""
    async with helper.stream("listen", host, port) as stream:
        address, _ = await stream.receive() or ("", b"")
        yield VmListener(helper, stream, str(address) if port is None else int(address) & 0xFFFF)
