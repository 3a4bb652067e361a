"""One short command, beside OpenSSH with a shared connection, at a 50 ms round trip."""

import statistics
import subprocess
import sys
from functools import partial
from time import perf_counter, sleep

from agentcore_tui import Client
from benchmarks import table
from benchmarks.distant_service import distant_service
from benchmarks.openssh import shared_connection
from benchmarks.processes import SETTLING_SECONDS
from tests.support.terminal import COMMAND

ROUND_TRIP = 0.050
ROUNDS = table.count(41, quick=3)
# So that none is charged for what the one before it left to finish.
PAUSE_SECONDS = 0.1
SSH = "`ssh host true`"
PYTHON, RUN, EXEC = '`shell.run("true")` from Python', "`run dev -- true`", "`exec dev -- true`"
INPUT = "`exec -i dev -- true`"
MOST_TIMES_SSH = {PYTHON: 0.6, RUN: 1.2, EXEC: 1.35, INPUT: 1.35}


def process(*command):
    subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )


def from_python(shell):
    assert shell.run("true").exit_code == 0


def medians(ways, rounds=ROUNDS):
    """Time each in turn, round after round."""
    times = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            sleep(PAUSE_SECONDS)
            started = perf_counter()
            way()
            times[name].append(perf_counter() - started)
    return {name: statistics.median(each) for name, each in times.items()}


async def compare(*names):
    with (
        distant_service(ROUND_TRIP) as arn,
        shared_connection(ROUND_TRIP) as ssh,
        Client() as client,
    ):
        ways = {
            SSH: partial(process, *ssh, "true"),
            PYTHON: partial(from_python, client.new_shell(arn, name="dev")),
            RUN: partial(process, COMMAND, "run", "dev", "--", "true"),
            EXEC: partial(process, COMMAND, "exec", "dev", "--", "true"),
            INPUT: partial(process, COMMAND, "exec", "-i", "dev", "--", "true"),
        }
        sleep(SETTLING_SECONDS)
        seconds = medians({name: ways[name] for name in (SSH, *names)})
    for name in names:
        ratio, most = seconds[name] / seconds[SSH], MOST_TIMES_SSH[name]
        figures = f"{seconds[name] * 1000:.0f} ms; {SSH} {seconds[SSH] * 1000:.0f} ms; {ratio:.2f}x"
        yield name, figures, f"at most {most}x", ratio <= most


if __name__ == "__main__":
    sys.exit(table.main(__doc__, {"true": partial(compare, PYTHON, RUN, EXEC, INPUT)}))
