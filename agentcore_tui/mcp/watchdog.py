"""A process that lets a coding agent's sessions go when the MCP server ends, even by SIGKILL.

Each line of its input lists the ids of the agent's sessions. At the end it acts on the last.
"""

import contextlib
import signal
import subprocess
import sys
from collections.abc import Iterable

from agentcore_tui.api.blocking import Client
from agentcore_tui.errors import NotFoundError, UserError

ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class Watchdog:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            # -P, so that nothing is imported from the folder that downloads go to.
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # Clients kill the server's whole process group.
        )

    def watch(self, session_ids: Iterable[str]) -> None:
        """Replace the sessions that are to be let go."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError, ValueError):  # It has ended, or is finishing.
            self._process.stdin.write(f"{' '.join(session_ids)}\n".encode())

    def close(self) -> None:
        """Have it let the sessions go, and wait until it has."""
        self._process.communicate()


def _main() -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    lines = ["", *sys.stdin]
    for session_id in lines[-1].split():
        _let_go(session_id)


def _let_go(session_id: str) -> None:
    try:
        Client(on_notice=_say).session(session_id).let_go()
    except NotFoundError:
        pass  # The owner has dropped it from the roster.
    except UserError as error:
        _say(f"Session {session_id} may still be kept and billed, so stop it yourself. {error}")


def _say(text: str) -> None:
    with contextlib.suppress(OSError):  # Whoever read it may have left.
        print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    _main()
