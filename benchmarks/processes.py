"""What the server and its clients use, by Linux's accounts."""

import asyncio
import re
import time
from pathlib import Path

from benchmarks.table import count
from tests.support.servers import server_pid

IDLE_SECONDS = count(20, quick=2)
SETTLING_SECONDS = 3


def our_processes(*terminals):
    """The server, the programs on these terminals, and all that they have started."""
    pids = [server_pid(), *(terminal.process.pid for terminal in terminals)]
    assert pids[0], "No server is running."
    for pid in pids:
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            pids.extend(map(int, children.read_text().split()))
    return pids


def cpu_seconds(pid):
    """Read the clock that clock_getcpuclockid names, since /proc counts only in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


async def idle_share(*terminals):
    """The share of one core that the server and the programs on these terminals use together."""
    await asyncio.sleep(SETTLING_SECONDS)
    pids = our_processes(*terminals)
    before = sum(map(cpu_seconds, pids))
    await asyncio.sleep(IDLE_SECONDS)
    return (sum(map(cpu_seconds, pids)) - before) / IDLE_SECONDS


def resident_bytes(pid):
    return _bytes_in_status(pid, "VmRSS")


def peak_bytes(pid):
    return _bytes_in_status(pid, "VmHWM")


def reset_peak(pid):
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def _bytes_in_status(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
