"""The command that keeps a VM awake, and reports which VM it is and whether anything runs there.

A job is a process on a terminal that is neither a shell at rest nor our helper, or one that came
from a shell and has left its terminal. An image may give every process a shell's TERM, so the
latter must also have bash's SHLVL, and be in a process session that is younger than the VM's first
shell.

VMs restored from one snapshot share a boot id. So the first pulse leaves a random mark in the VM's
memory, along with when that first shell started. AWS logs the text, so it says what it is for.
"""

import re
import secrets
from typing import NamedTuple

# After the name in /proc/PID/stat: $1 is the state, $4 the session, $5 the terminal and ${20} the
# time of starting. Session 1 is the container's own.
_LOOK_AT_PROCESSES = (
    "t=0 j=0 first= born=() loose=(); "
    "for p in /proc/[0-9]*; do read -r s <$p/stat || continue; set -- ${s##*) }; "
    "((${born[$4]:-${20}} < ${20})) || born[$4]=${20}; [[ $p == */$$ ]] && own=$4; "
    "if (($5 && $4 != 1)); then ((t++)); ((${first:-${20}} < ${20})) || first=${20}; "
    "[[ $1 == Z || $s =~ [(]agentcore-tui[)] || "
    "$p == */$4 && $1 != R && $s =~ [(](ba|z)?sh[)] ]] || ((j++)); "
    "elif (($4 > 1)); then loose+=($4:$p); fi; done; "
)
_KEEP_MARK = (
    "f=/dev/shm/.agentcore-tui; read -r m since <$f; "
    "[[ $m =~ ^[0-9a-f]+$ ]] && mark=$m; [[ $since =~ ^[0-9]+$ ]] && first=$since; "
    "[[ ! -L $f ]] && echo $mark $first >$f || mark=; "
)
_COUNT_DAEMONS = (
    "for p in ${loose[@]}; do s=${p%%:*} n=0; "
    "[[ $first && $s != $own ]] && ((born[s] > first)) || continue; "
    'while read -rd "" e; do [[ $e == TERM=xterm-256color || $e == SHLVL=* ]] && ((n++)); '
    "done <${p#*:}/environ; ((n < 2 || j++)); done; "
)
_REPORT = re.compile(r"terminals=(\d+) jobs=(\d+) vm=([\w-]{0,64})", re.ASCII)


class PulseReport(NamedTuple):
    terminals: int = 0
    jobs: int = 0
    vm_id: str = ""


def new_pulse() -> str:
    """A line for bash, with the mark to leave in a VM that has none."""
    return (
        ": agentcore-tui keeps this session awake and counts its jobs; exec 2>/dev/null; "
        f"mark={secrets.token_hex(6)}; {_LOOK_AT_PROCESSES}{_KEEP_MARK}{_COUNT_DAEMONS}"
        "echo terminals=$t jobs=$j vm=$(</proc/sys/kernel/random/boot_id)$mark"
    )


def read_report(output: str) -> PulseReport:
    found = _REPORT.search(output)
    return PulseReport(int(found[1]), int(found[2]), found[3]) if found else PulseReport()
