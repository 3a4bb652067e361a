"""The helper's services for files: the functions that this computer calls on its own disk."""

from __future__ import annotations

import sys
from typing import Any, AsyncIterator, Awaitable, Callable

from agentcore_tui.vm import batches
from agentcore_tui.vm.streams import Stream
from agentcore_tui.vm.tasks import on_disk


async def call(stream: Stream, module: str, name: str) -> None:
    """Call a blocking function. Its arguments come in one message, and its result goes in one."""
    async for arguments, _ in messages(stream):
        await stream.send(await on_disk(getattr(sys.modules[module], name), *arguments))
        return


async def read(stream: Stream) -> None:
    async for sources, _ in messages(stream):
        reading = batches.read_batches(sources)
        try:
            async for batch in reading:
                await stream.send(*batch)
        finally:
            await reading.aclose()
        stream.write_end()
        return


async def write(stream: Stream) -> None:
    writing = batches.write_batches(messages(stream))
    try:
        async for problems in writing:
            await stream.send(problems)
    finally:
        await writing.aclose()
    stream.write_end()


async def messages(stream: Stream) -> AsyncIterator[tuple[Any, bytes]]:
    while message := await stream.receive():
        yield message


SERVICES: dict[str, Callable[..., Awaitable[Any]]] = {"call": call, "read": read, "write": write}
