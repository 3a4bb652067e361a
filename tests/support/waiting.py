"""Waiting on conditions."""

import asyncio
import time

PATIENCE = 30.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.05


def _pauses(patience, describe):
    """Yield ever longer pauses, since looking at a screen takes time from what is awaited."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < patience:
        yield min(max(waited / 8, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    raise AssertionError(describe() if describe else "it never came true")


async def until(condition, describe=None, patience=PATIENCE):
    """Return `condition()` once it is true. `describe()` explains a failure."""
    pauses = _pauses(patience, describe)
    while not (result := condition()):
        await asyncio.sleep(next(pauses))
    return result


def until_blocking(condition, describe=None, patience=PATIENCE):
    """`until`, for tests that run no event loop."""
    pauses = _pauses(patience, describe)
    while not (result := condition()):
        time.sleep(next(pauses))
    return result
