"""Waiting for several things at once, for threads and for file descriptors, as Python 3.8 can."""

from __future__ import annotations

import asyncio
import contextlib
import os
from typing import Any, AsyncIterator, Awaitable, Callable, TypeVar

T = TypeVar("T")


@contextlib.asynccontextmanager
async def beside(*works: Awaitable[Any]) -> AsyncIterator[list[asyncio.Future[Any]]]:
    """Run these for as long as the block lasts. Their errors are raised only if awaited."""
    tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(work) for work in works]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def together(*works: Awaitable[Any]) -> list[Any]:
    """Return the results of all. The first that fails ends the others."""
    async with beside(*works) as tasks:
        return await asyncio.gather(*map(asyncio.shield, tasks))


async def first_of(*works: Awaitable[Any]) -> Any:
    """Return the result of the first to end, which ends the others."""
    async with beside(*works) as tasks:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()


async def on_disk(work: Callable[..., T], *arguments: Any) -> T:
    """Do disk work on a thread. It is waited for if cancelled, so it leaves no temporary file."""
    task = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


async def readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    await _ready(descriptor, loop.add_reader, loop.remove_reader)


async def write_all(descriptor: int, data: bytes) -> None:
    """Write to a descriptor that does not block."""
    loop, rest = asyncio.get_running_loop(), memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            await _ready(descriptor, loop.add_writer, loop.remove_writer)


def read_waiting(descriptor: int, most: int) -> bytes | None:
    """Read what is there now, since a terminal gives 4 KB at a time. None if nothing is yet."""
    data = bytearray()
    try:
        while len(data) < most and (more := os.read(descriptor, most - len(data))):
            data += more
    except BlockingIOError:
        return bytes(data) or None
    except OSError:  # It is how a terminal ends.
        pass
    return bytes(data)


async def _ready(descriptor: int, add: Callable[..., None], remove: Callable[[int], Any]) -> None:
    is_ready = asyncio.Event()
    add(descriptor, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        remove(descriptor)
