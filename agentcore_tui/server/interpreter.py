"""Setting Python up for a process that must answer keys at once, for days."""

import asyncio
import contextlib
import contextvars
import gc
import importlib
import pkgutil
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

# The defaults collect too often. Much above these, one collection of the young would delay a key.
_COLLECTION_THRESHOLDS = 5_000, 2, 200
# The default of 5 ms is how long a key could wait behind a background thread.
_SWITCH_SECONDS = 0.001
_OPEN_FILES = 8192
_AFTER_FIRST_PAINT_SECONDS = 1.0
_AFTER_CLOSING_SECONDS = 1.0
_PACKAGE = "agentcore_tui"
_NOT_THE_SERVERS = "cli", "local", "mcp", "__main__"


def tune() -> None:
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    sys.setswitchinterval(_SWITCH_SECONDS)
    # macOS starts a process at 256, and every shell, window and forwarded connection takes one.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        with contextlib.suppress(ValueError, OSError):
            wanted = _OPEN_FILES if hard < 0 else min(_OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def load_everything() -> None:
    """Load all our code soon, since an upgrade may replace or remove its files at any time."""
    await asyncio.sleep(_AFTER_FIRST_PAINT_SECONDS)
    gc.freeze()
    gc.enable()
    # An exit waits for this thread. Some libraries keep a temporary file while they load.
    await asyncio.get_running_loop().run_in_executor(ThreadPoolExecutor(1), import_everything)
    gc.freeze()  # What was imported lives for ever, and going over it again would delay keys.


def free_closed_window() -> None:
    """Collect its cycles soon. Full collections are rare here, and pass over what was frozen."""

    def collect() -> None:
        gc.unfreeze()
        gc.collect()
        gc.freeze()

    loop = asyncio.get_running_loop()
    loop.call_later(_AFTER_CLOSING_SECONDS, collect, context=contextvars.Context())


def import_everything(package: str = _PACKAGE) -> None:
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if found.name not in _NOT_THE_SERVERS:
            name = f"{package}.{found.name}"
            importlib.import_module(name)
            if found.ispkg:
                import_everything(name)
