"""A program of the user's that prints a secret, run away from the terminal."""

import asyncio
import atexit
import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable

from agentcore_tui.environment import Environment
from agentcore_tui.model import Level, Notice
from agentcore_tui.text import duration

Notify = Callable[[Notice], None]

# A code to enter in a browser lasts about this long.
_LONGEST_RUN_SECONDS = 600
# A program that ends sooner is not waiting for anyone, so what it says is noise.
_LOOK_SECONDS = 0.7
_SHOWN_CHARACTERS = 1500
# A countdown must not bury the code under messages.
_MOST_NOTICES = 8


class LoginProgram:
    def __init__(self, name: str, environment: Environment, notify: Notify) -> None:
        self._name = name
        self._environment = environment
        self._notify = notify
        self.status: str | None = None
        """While it keeps us waiting: that it does, and what it has said."""

    def run(
        self, command: list[str], loop: asyncio.AbstractEventLoop
    ) -> subprocess.CompletedProcess[bytes]:
        """Run the program, which blocks. Only stderr is shown, since the secret is on stdout."""
        pipe = subprocess.PIPE
        # In a session of its own it has no terminal to open.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
            **self._environment.child_options,
        )

        def end() -> None:
            if process.returncode is None:
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)

        atexit.register(end)  # Nor does Ctrl+C reach it there.
        with process:
            try:
                output, said = self._listen(process, loop)
            finally:
                end()
                atexit.unregister(end)
                self.status = None
        last_words = " ".join(_lines(said))[-_SHOWN_CHARACTERS:]
        return subprocess.CompletedProcess(command, process.returncode, output, last_words.encode())

    def _listen(
        self, process: subprocess.Popen[bytes], loop: asyncio.AbstractEventLoop
    ) -> tuple[bytes, bytes]:
        give_up_at = time.monotonic() + _LONGEST_RUN_SECONDS
        told: set[str] = set()
        notices = 0
        while time.monotonic() < give_up_at:
            try:
                return process.communicate(timeout=_LOOK_SECONDS)
            except subprocess.TimeoutExpired as unfinished:
                lines = _lines(unfinished.stderr or b"")
            self.status = self._quoting(lines)
            news = [line for line in lines if _words(line) not in told]
            if news and notices < _MOST_NOTICES:
                notices += 1
                told.update(map(_words, news))
                loop.call_soon_threadsafe(self._notify, Notice(self._quoting(news), Level.WARNING))
        raise TimeoutError(f"It was still running after {duration(_LONGEST_RUN_SECONDS)}.")

    def _quoting(self, lines: list[str]) -> str:
        quote = f" It says: {' '.join(lines)[-_SHOWN_CHARACTERS:]}" if lines else ""
        return f"Waiting for {self._name}.{quote}"


def _lines(said: bytes) -> list[str]:
    """Split into lines as a terminal would, where a carriage return starts its line over."""
    lines = said.decode(errors="replace").split("\n")
    return [text for line in lines if _words(text := line.strip().rpartition("\r")[2])]


def _words(line: str) -> str:
    """Return the line without its spinner or its growing row of dots."""
    return re.sub(r"\W", "", line)
