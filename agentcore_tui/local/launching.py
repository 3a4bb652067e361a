"""How each kind of target turns a command's text into a program, and ends it at its time-out."""

import contextlib
import os
import re
import signal

from agentcore_tui.local import errors
from agentcore_tui.local.processes import ProcessFamily

_WORD = re.compile(r"""\s*(?:'([^']*)'|"((?:[^"\\]|\\.)*)"|([^\s'"]+))\s*""", re.DOTALL)
# A family ends with its leader, so this one stands above the `sh`. On SIGUSR1 it kills only that,
# and stays until everything that inherited descriptor 9 has ended.
_ABOVE_SH = r"""
exec 3>&1 4>&2 2>/dev/null
exec 5< <(
    /bin/sh -c 'echo $$ >&9; exec /bin/sh -c "$1"' sh "$1" 9>&1 >&3 2>&4 3>&- 4>&-
    echo $?
)
read -u 5 sh
trap 'kill -9 $sh; while read -u 5; do :; done; exit' USR1
read -u 5 status
exit $status
"""


def on_a_harness(text: str) -> list[str]:
    return ["bash", "--norc", "-c", "--", text]


def on_a_microvm(text: str) -> list[str]:
    """Split into words. Nothing is expanded, and adjacent quotes do not join."""
    words, at = [], 0
    while at < len(text):
        if not (found := _WORD.match(text, at)):
            raise errors.invalid("command cannot be split into arguments.")
        single, double, bare = found.groups("")
        words.append(single + re.sub(r'\\(["\\])', r"\1", double) + bare)
        at = found.end()
    return words


def on_a_capacity_provider(text: str) -> list[str]:
    return ["bash", "--norc", "-c", _ABOVE_SH, "bash", text]


def kill_only_sh(family: ProcessFamily) -> None:
    """Time out what `on_a_capacity_provider` started."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(family.pid, signal.SIGUSR1)
