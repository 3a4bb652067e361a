"""The helper's child processes, and the orphans that they leave."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import subprocess
import time

_BECOME_SUBREAPER = 36
_LOOKS, _LOOK_SECONDS = 30, 0.01


class Children:
    def __init__(self) -> None:
        self._awaited: dict[int, tuple[subprocess.Popen[bytes], asyncio.Event]] = {}
        # A daemon then becomes our child, and so can be seen to run.
        with contextlib.suppress(ImportError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_BECOME_SUBREAPER, 1, 0, 0, 0)

    def watch(self) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._reap)

    def exit_of(self, process: subprocess.Popen[bytes]) -> asyncio.Event:
        """Return an event that is set once the process has its `returncode`."""
        self._awaited[process.pid] = process, asyncio.Event()
        return self._awaited[process.pid][1]

    def any_outlast_a_moment(self) -> bool:
        """Whether any still runs, once those that were just hung up have had time to go."""
        for _ in range(_LOOKS):
            if not self._reap():
                return False
            time.sleep(_LOOK_SECONDS)
        return True

    def _reap(self) -> bool:
        """Collect those that have ended, and say whether any is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                return True
            if pid in self._awaited:
                process, has_exited = self._awaited.pop(pid)
                was_killed = os.WIFSIGNALED(status)
                process.returncode = -os.WTERMSIG(status) if was_killed else os.WEXITSTATUS(status)
                has_exited.set()
