"""Ten shells print numbered lines through seeded faults, and every line is accounted for."""

import argparse
import asyncio
import gc
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from unittest import mock

from agentcore_tui.aws.link.renewal import WAIT_FOR_QUIET_SECONDS
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.local import LocalService, Settings
from agentcore_tui.shell import Pasted, Typed
from tests.support.clock import SkippingClock
from tests.support.desk import Desk, LocalServer
from tests.support.fault_proxy import FaultProxy
from tests.support.isolation import isolated_environment

SHELLS = 10
BLOCK_LINES = 3000
MOST_GROWTH = 0.10
SERVICES = {
    "harness, replays the unseen": ("support_agent", {}),
    "harness, replays recent output": ("support_agent", {"replay_seen_output": True}),
    "silent runtime, replays the unseen": ("search_agent", {"runtimes_confirm": False}),
    "silent runtime, replays recent output": (
        "search_agent",
        {"runtimes_confirm": False, "replay_seen_output": True},
    ),
}

# Each number stands twice, so the halves of two lines cannot pass for a third. On SIGUSR1 it
# prints more than a replay holds, and on SIGUSR2 a block that is the same every time.
PRINTER = f"""
import itertools, os, signal, threading, time, tty
tty.setraw(0)
def discard_input():
    while os.read(0, 65536): pass
threading.Thread(target=discard_input, daemon=True).start()
bursts, block_lines = [], {BLOCK_LINES}
signal.signal(signal.SIGUSR1, lambda *_: bursts.append("numbers"))
signal.signal(signal.SIGUSR2, lambda *_: bursts.append("block"))
numbers, out = itertools.count(1), open(1, "w")
def write(lines, mark, numbers):
    for n in itertools.islice(numbers, lines):
        out.write(f"{{mark}}{{n:08}}:{{n:08}}>{{'.' * 60}}\\r\\n")
    out.flush()
while True:
    burst = bursts.pop() if bursts else None
    if burst == "block":
        # Nothing comes between it and its second copy, which the next signal starts.
        write(block_lines, "[", itertools.count(1))
        while not bursts: time.sleep(0.005)
        bursts.clear()
        write(block_lines, "[", itertools.count(1))
    write(4000 if burst == "numbers" else 2, "<", numbers)
    time.sleep(0.02)
"""
LINE = re.compile(r"(?P<mark>[<\[])(?P<number>\d{8}):(?P=number)>")
LINE_BYTES = 81


class Auditor:
    """Reads one tab's text as its user would: the lines, and the markers between them."""

    def __init__(self, tab, tally):
        self.tab, self._tally = tab, tally
        self._next_line = self.last_number = self.block_lines = 0
        self._marked_lost = self._marked_repeated = False

    def read(self):
        emulator = self.tab.emulator
        end = emulator.top_line + emulator.cursor.y
        for line in range(self._next_line, end):
            text = emulator.line_text(line)
            if re.search("lost|elsewhere|repeated", text):
                self._tally["markers"] += 1
                self._marked_lost |= "repeated" not in text or ";" in text
                self._marked_repeated |= "repeated" in text
            for match in LINE.finditer(text):
                self._tally["lines"] += 1
                if match["mark"] == "[":
                    self.block_lines += 1
                else:
                    self._take(int(match["number"]))
        self._next_line = end

    def _take(self, number):
        if number <= self.last_number:
            self._tally["lines repeated with no marker"] += not self._marked_repeated
            return
        # A marker cuts the line that was being printed in two.
        missing = number - self.last_number - 1
        self._tally["gaps"] += missing > 0
        if not (self._marked_lost or (self._marked_repeated and missing == 1)):
            self._tally["lines dropped with no marker"] += missing
            if missing:
                after = self._tally["faults"]
                print(
                    f"After {after} faults, {number} follows {self.last_number}.", file=sys.stderr
                )
        self.last_number = number
        self._marked_lost = self._marked_repeated = False

    def account_for_blocks(self, markers_before):
        if self._tally["markers"] == markers_before:
            missing = 2 * BLOCK_LINES - self.block_lines
            self._tally["lines dropped with no marker"] += max(missing, 0)
            self._tally["lines repeated with no marker"] += max(-missing, 0)
        self.block_lines = 0


class Soak:
    """Each `fault_` method does one kind of harm to a tab, or to all of them."""

    def __init__(self, desk, network, home, random):
        self.desk, self.service, self.clock = desk, desk.service, desk.clock
        self.network, self.home, self.random = network, home, random
        self.tally = Counter()
        self.auditors = []
        self.block_lines = Counter()

    def view(self, tab):
        return self.service.shell(tab.key.session.session_id, tab.key.shell_id)

    async def close(self, tab, code):
        await self.service.close_connection(tab.key.session.session_id, tab.key.shell_id, code)

    async def until(self, condition):
        for _ in range(6000):
            self.desk.tty.received.clear()  # This record of every frame would pass for a leak.
            for auditor in self.auditors:
                auditor.read()
            if condition():
                return
            await asyncio.sleep(0.01)
            waits = [a.tab.link.state.retry_at for a in self.auditors if a.tab.link.state.retry_at]
            if waits:
                self.clock.advance(max(min(waits) - self.clock.now(), 0))
        raise AssertionError(f"The soak is stuck:\n{self.desk.text}")

    async def recover(self):
        """Wait until every tab shows a line that was printed after the fault."""
        links = [auditor.tab.link for auditor in self.auditors]
        await self.until(lambda: all(link.phase is Phase.ATTACHED for link in links))
        printed = {
            a: self.view(a.tab).bytes_produced // LINE_BYTES - self.block_lines[a.tab]
            for a in self.auditors
        }
        await self.until(lambda: all(a.last_number > number for a, number in printed.items()))

    async def wait_out(self, tab, step):
        """Run the clock ever more slowly, or on a busy machine every try would time out."""
        before, pause = tab.link.reconnects, 0.03
        while tab.link.reconnects == before:
            self.clock.advance(step)
            await asyncio.sleep(pause := min(pause * 1.1, step))

    async def fault_reset(self, tab):
        self.network.reset(tab.key.shell_id)

    async def fault_reset_all(self, _):
        self.network.reset()

    async def fault_reset_with_output_in_flight(self, tab):
        self.network.delay = 0.03
        for _ in range(self.random.randint(1, 3)):
            await asyncio.sleep(self.random.uniform(0.03, 0.2))
            self.network.reset(tab.key.shell_id)
        self.network.delay = 0

    async def fault_stall(self, tab):
        self.network.stall(tab.key.shell_id)
        await self.wait_out(tab, 3)
        self.network.reset_stalled()

    async def fault_close_code(self, tab):
        await self.close(tab, self.random.choice((1001, 1006, 1008, 1009, 1011)))

    async def fault_refusals(self, tab):
        refusal = self.random.choice(
            (
                (409, "ConflictException"),
                (424, "RuntimeClientError"),
                (429, "ThrottlingException"),
                (503, ""),
            )
        )
        self.service.refuse_next(*refusal, times=self.random.randint(1, 3))
        await self.close(tab, 1001)

    async def fault_frozen_handshake(self, tab):
        self.network.frozen, before = True, self.network.connections
        await self.close(tab, 1001)
        await self.until(lambda: self.network.connections > before)
        self.network.frozen = False
        await self.wait_out(tab, 3)
        self.network.reset_stalled()

    async def fault_overflow_while_offline(self, tab):
        self.network.offline, produced = True, self.view(tab).bytes_produced
        await self.close(tab, 1001)
        os.kill(self.view(tab).pid, signal.SIGUSR1)
        while self.view(tab).bytes_produced < produced + 320_000:
            await asyncio.sleep(0.01)
        self.network.offline = False

    async def fault_block_printed_again_during_a_gap(self, tab):
        (auditor,) = (auditor for auditor in self.auditors if auditor.tab is tab)
        view, auditor.block_lines = self.view(tab), 0
        os.kill(view.pid, signal.SIGUSR2)
        await self.until(lambda: auditor.block_lines == BLOCK_LINES)
        markers, produced = self.tally["markers"], view.bytes_produced
        tab.link.detach()
        await tab.link.settled()
        os.kill(view.pid, signal.SIGUSR2)
        await self.until(lambda: view.bytes_produced >= produced + BLOCK_LINES * LINE_BYTES)
        self.block_lines[tab] += 2 * BLOCK_LINES
        self.desk.workspace.shells.connect(tab.key, self.desk.workspace.gateway)
        await self.recover()
        auditor.account_for_blocks(markers)

    async def fault_cut_paste(self, tab):
        tab.send(Pasted(self.random.randbytes(1_000_000)))
        await asyncio.sleep(self.random.uniform(0, 0.3))
        self.network.reset(tab.key.shell_id)

    async def fault_takeover(self, tab):
        await self.close(tab, 4000)
        await self.until(lambda: tab.link.phase is Phase.TAKEN)
        self.desk.workspace.shells.connect(tab.key, self.desk.workspace.gateway)

    async def fault_sleep(self, _):
        self.network.stall()
        self.clock.suspend(self.random.uniform(10, 600))
        for auditor, before in [(a, a.tab.link.reconnects) for a in self.auditors]:
            while auditor.tab.link.reconnects == before:
                await self.wait_out(auditor.tab, 1)
        self.network.reset_stalled()

    async def fault_expired_login(self, tab):
        self.service.expire_credentials(self.key_id)
        await self.close(tab, 1001)
        await self.until(
            lambda: tab.link.state.failure and "expired" in tab.link.state.failure.summary
        )
        self.key_id = log_in(self.service, self.home)

    async def fault_hour(self, tab):
        self.service.settings.replace_at_limit = self.random.random() < 0.5
        before = tab.link.reconnects
        # Older connections are cut at their hour on the way; this one is renewed.
        self.clock.advance(tab.link.renews_at + WAIT_FOR_QUIET_SECONDS - self.clock.now())
        await self.until(lambda: tab.link.reconnects > before)
        await self.recover()
        self.service.settings.replace_at_limit = True

    async def run(self, target, faults):
        (self.home / "printer.py").write_text(PRINTER)
        self.key_id = log_in(self.service, self.home)
        await self.desk.ready()
        tabs = [await self.desk.open(target, profile="soak")]
        await self.until(lambda: tabs[0].link.reconnects)  # The trial of what a replay holds.
        tabs += [await self.desk.new_shell() for _ in range(SHELLS - 1)]
        self.desk.workspace.directory.close()
        self.auditors = [Auditor(tab, self.tally) for tab in tabs]
        for tab in tabs:
            tab.send(Typed(f"exec {sys.executable} -S {self.home}/printer.py\r".encode()))
        await self.recover()
        pids = [self.view(tab).pid for tab in tabs]
        # Scrollback and replay buffers grow until they are full, which is not a leak.
        for printed in range(4000, 12_001, 4000):
            for pid in pids:
                os.kill(pid, signal.SIGUSR1)
            await self.until(lambda n=printed: all(a.last_number > n for a in self.auditors))
        kinds = [getattr(self, name) for name in dir(self) if name.startswith("fault_")]
        for count in range(faults):
            if count == faults // 2:
                self.tally["halfway KB"] = resident_kilobytes()
            fault = kinds[count] if count < len(kinds) else self.random.choice(kinds)
            await fault(self.random.choice(tabs))
            await self.recover()
            self.tally["faults"] += 1
        self.tally["final KB"] = resident_kilobytes()
        self.tally["shells lost"] = sum(
            self.view(t).pid != pid for t, pid in zip(tabs, pids, strict=True)
        )
        self.tally["limit violations"] = self.service.count("violation")
        self.tally["reconnects"] = sum(tab.link.reconnects for tab in tabs)
        return self.tally


def log_in(service, home):
    key_id, secret, token = service.issue_credentials()
    keys = f"aws_access_key_id={key_id}\naws_secret_access_key={secret}\naws_session_token={token}"
    (home / "credentials").write_text(f"[soak]\n{keys}\n")
    return key_id


def resident_kilobytes():
    gc.collect()
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())]))


async def soak(name, faults, seed):
    target, behaviour = SERVICES[name]
    clock, crashes = SkippingClock(), []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: crashes.append(context))
    settings = Settings(idle_seconds=10**7, lifetime_seconds=10**7, **behaviour)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        async with (
            LocalService(settings, clock=clock) as service,
            FaultProxy(service.port) as proxy,
        ):
            environment = isolated_environment(home) | service.environment()
            environment["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"] = proxy.url
            environment["AWS_SHARED_CREDENTIALS_FILE"] = str(home / "credentials")
            with mock.patch.dict(os.environ, environment, clear=True):
                desk = Desk(service, LocalServer(home / "state", clock))
                try:
                    tally = await Soak(desk, proxy, home, Random(f"{seed} {name}")).run(
                        target, faults
                    )
                finally:
                    await desk.quit()
    assert crashes == []
    return tally


MUST_BE_ZERO = (
    "shells lost",
    "lines dropped with no marker",
    "lines repeated with no marker",
    "limit violations",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    columns = "faults", "reconnects", "lines", "gaps", *MUST_BE_ZERO
    print(
        f"| Service | {' | '.join(map(str.capitalize, columns))} | Memory, halfway and at the end |"
    )
    print(f"|---|{'--:|' * len(columns)}---|")
    failed = False
    for name in SERVICES:
        tally = asyncio.run(soak(name, -(-arguments.faults // len(SERVICES)), arguments.seed))
        halfway, final = tally["halfway KB"], tally["final KB"]
        figures = " | ".join(f"{tally[column]:,}" for column in columns)
        print(f"| {name} | {figures} | {halfway // 1024} MB, {final // 1024} MB |", flush=True)
        failed |= any(tally[column] for column in MUST_BE_ZERO) or final > halfway * (
            1 + MOST_GROWTH
        )
    print("\nFAILED" if failed else "\nNothing lost, repeated or unreported, and memory is flat.")
    return failed


if __name__ == "__main__":
    sys.exit(main())
