"""What grows with the roster: `ls`, the list of sessions, and idling."""

import subprocess
import sys
import time
import uuid
from time import perf_counter

from agentcore_tui.clock import Clock
from agentcore_tui.control import places
from agentcore_tui.model import SessionKey, SessionRecord, ShellKey, ShellRecord, parse_arn
from agentcore_tui.roster import Roster
from benchmarks import table
from benchmarks.distant_service import distant_service
from benchmarks.processes import idle_share
from benchmarks.responsiveness import SIZE, seconds_until
from tests.support.terminal import COMMAND, ESCAPE, PREFIX, Terminal

SMALL, LARGE = 100, 1000
SHELLS = 10
ROUNDS = table.count(3, quick=1)


async def fill_roster(arn, sessions):
    roster, now = Roster.open(places.state_folder(), Clock()), time.time()
    for number in range(sessions):
        key, at = SessionKey(parse_arn(arn)[0], str(uuid.uuid4())), now - number
        roster.add(SessionRecord(key, at, vm_started_at=at, active_at=at))
        for index in range(SHELLS):
            shell = ShellKey(key, f"tui-{number}-{index}")
            roster.add(ShellRecord(shell, f"shell-{index + 1}", at, at, started=True))
    await roster.close()


def time_ls():
    started = perf_counter()
    subprocess.run([COMMAND, "ls"], stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - started


async def time_the_list(terminal, sessions):
    terminal.type(f"{PREFIX}w")
    took = await seconds_until(terminal, lambda: f"1/{sessions + 1:,} " in terminal.text)
    terminal.type(ESCAPE)
    await terminal.no_longer_shows("Sessions known")
    return took


async def measure_with(sessions):
    with distant_service() as arn:
        await fill_roster(arn, sessions)
        ls = min(time_ls() for _ in range(ROUNDS))
        terminal = Terminal(COMMAND, "open", arn, size=SIZE)
        try:
            await terminal.shows("~ $")
            listing = min([await time_the_list(terminal, sessions) for _ in range(ROUNDS)])
            return ls, listing, await idle_share(terminal)
        finally:
            terminal.close()


def growth(what, small, large):
    most = LARGE // SMALL
    figures = f"{small * 1000:.0f} ms, then {large * 1000:.0f} ms; {large / small:.1f}x"
    what += f", from {SMALL} to {LARGE:,} sessions"
    return what, figures, f"at most {most}x", large / small <= most


async def measure():
    small, large = await measure_with(SMALL), await measure_with(LARGE)
    idle = large[2]
    yield growth("`ls`", small[0], large[0])
    yield growth("Prefix `w`", small[1], large[1])
    yield f"Idling with {LARGE:,} sessions", f"{idle:.2%} of a core", "under 2%", idle < 0.02


if __name__ == "__main__":
    sys.exit(table.main(__doc__, {"growth": measure}))
