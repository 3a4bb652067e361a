"""The blocking API made to look like the other, since the local service needs this thread."""

import asyncio
import inspect

from agentcore_tui import Forward, Session, Shell

_END = object()


class Threaded:
    def __init__(self, blocking):
        self._blocking = blocking

    def __getattr__(self, name):
        found = getattr(self._blocking, name)
        if inspect.isgeneratorfunction(found):
            return lambda *args, **kwargs: _iterate(found(*args, **kwargs))
        if inspect.ismethod(found):
            return lambda *args, **kwargs: _call(found, *args, **kwargs)
        return _wrapped(found)


def _wrapped(value):
    return Threaded(value) if isinstance(value, Shell | Session | Forward) else value


async def _call(method, *args, **kwargs):
    return _wrapped(await asyncio.to_thread(method, *args, **kwargs))


async def _iterate(items):
    try:
        while (item := await asyncio.to_thread(next, items, _END)) is not _END:
            yield item
    finally:
        if not items.gi_running:
            await asyncio.to_thread(items.close)
