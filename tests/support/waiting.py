"""Waiting on conditions."""

import asyncio
import time

PATIENCE = 30.0


async def until(condition, describe=None, patience=PATIENCE):
    """Return `condition()` once it is true. `describe()` explains a failure."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, describe() if describe else "it never came true"
        await asyncio.sleep(0.005)
    return result


def until_blocking(condition, describe=None, patience=PATIENCE):
    """`until`, for tests that run no event loop."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, describe() if describe else "it never came true"
        time.sleep(0.01)
    return result
