"""Windows and keepers of version 0.2, which write to the roster themselves.

Each holds a lock on a file in `instances/`. The roster must not be upgraded under one, since it
would go on keeping sessions awake and hear of no change.
"""

import contextlib
import fcntl
import os
import signal
import time
from pathlib import Path

from agentcore_tui.errors import ServerError

_EXIT_SECONDS = 15.0
_LOOK_SECONDS = 0.02


def refuse_beside_older_processes(folder: Path) -> None:
    if pids := _older_processes(folder):
        raise ServerError(
            f"An older agentcore-tui is still running (process {', '.join(map(str, pids))}). Read "
            "what you need from its screens, and then run `agentcore-tui server restart`. That "
            "ends it, and keeps its shells running."
        )


def end_older_processes(folder: Path) -> bool:
    """Have each detach its shells and exit, and say whether there was one. It blocks."""
    pids, give_up_at = _older_processes(folder), time.monotonic() + _EXIT_SECONDS
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    while left := _older_processes(folder):
        if time.monotonic() > give_up_at:
            raise ServerError(f"An older agentcore-tui does not end. Run `kill -9 {left[0]}`.")
        time.sleep(_LOOK_SECONDS)
    return bool(pids)


def _older_processes(folder: Path) -> list[int]:
    pids = []
    for path in (folder / "instances").glob("*"):
        with contextlib.suppress(FileNotFoundError, ValueError), path.open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                pids.append(int(lock.read()))
    return pids
