"""The command that keeps a VM awake, and reports which VM it is and whether anything runs there.

A job is a process on a terminal that is not a shell at rest, or one that has left its terminal
and still has a shell's TERM. AWS logs the text, so it says what it is for.
"""

import re
from typing import NamedTuple

PULSE = (
    ": agentcore-tui keeps this session awake and counts its jobs; t=0; j=0; "
    "for p in /proc/[0-9]*; do read -r s <$p/stat || continue; set -- ${s##*) }; "
    "if [[ $5 != 0 ]]; then ((t++)); "
    "[[ $1 == Z || $p == */$4 && $1 != R && $s =~ [(](ba|z)?sh[)] ]] || ((j++)); "
    "elif [[ $p != */$$ && $p != */$PPID ]]; then while read -rd '' e; "
    "do [[ $e == TERM=xterm-256color ]] && ((j++)); done <$p/environ; fi; done 2>/dev/null; "
    "echo terminals=$t jobs=$j vm=$(</proc/sys/kernel/random/boot_id)"
)

_REPORT = re.compile(r"terminals=(\d+) jobs=(\d+) vm=([\w-]{0,64})", re.ASCII)


class Report(NamedTuple):
    terminals: int = 0
    jobs: int = 0
    vm_id: str = ""


def read_report(output: str) -> Report:
    found = _REPORT.search(output)
    return Report(int(found[1]), int(found[2]), found[3]) if found else Report()
