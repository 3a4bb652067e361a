"""Restart the server again and again, while windows and scripts come, go and are killed."""

import argparse
import asyncio
import contextlib
import itertools
import json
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

from agentcore_tui import AsyncClient
from agentcore_tui.local import LocalService, Settings
from benchmarks.restart_audit import DROPPED, REPEATED, VmAudit, audit_lines, audit_tags
from benchmarks.soak import SERVICES
from tests.support.fault_proxy import FaultProxy
from tests.support.isolation import isolated_environment
from tests.support.servers import end_server, server_pid, write_config
from tests.support.terminal import COMMAND, PREFIX, Terminal
from tests.support.waiting import until

PRINTERS = "soak", "other"
PRINTER = (
    "i=0; until read -st .05; [ -e {home}/enough ]; do"
    ' for _ in 1 2 3 4 5; do echo "<$((++i))>"; done; done; echo total=$i'
)
ROUND_TRIP = 0.020
# Short, so that pulses fall among the restarts, and a session that is no longer kept is lost.
IDLE_SECONDS = 90
PATIENCE = 90
KILLED_SHARE = 0.35
COUNTS = "restarts", "clients", "killed", "lines", "markers"
MUST_BE_ZERO = (
    *("shells lost", DROPPED, REPEATED, "wrong results", "commands run twice"),
    *("clients that failed", "VMs left awake", "VMs started unasked"),
)


def highest_number(terminal):
    return max(map(int, re.findall(r"<(\d+)>", terminal.text)), default=0)


class Soak:
    """Each `visit_` method is one client's stay. All kinds repeat at once, until the last restart.

    The seed fixes what each kind does, and after what pause. How they interleave is up to the
    machine.
    """

    def __init__(self, service, target, home):
        self.service, self.target, self.home = service, target, home
        self.tally = Counter()
        self.vms = VmAudit(service)
        self.is_over = False
        self.tags = (f"tag{number}" for number in itertools.count())
        self.confirmed = []
        self.shells = []

    def fault(self, column, detail):
        self.tally[column] += 1
        print(f"After {self.tally['restarts']} restarts, {column}: {detail}", file=sys.stderr)

    @contextlib.asynccontextmanager
    async def process(self, *arguments):
        """Start the command. Files take its output, so it never waits for a reader."""
        with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as errors:
            process = await asyncio.create_subprocess_exec(
                COMMAND, *arguments, stdin=subprocess.DEVNULL, stdout=out, stderr=errors
            )
            process.printed, process.said = Path(out.name).read_text, Path(errors.name).read_text
            self.tally["clients"] += 1
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.wait()

    async def command(self, *arguments, random=None, status=0):
        """Return its output, or None if it failed. With `random` it may be killed instead."""
        is_doomed = random and random.random() < KILLED_SHARE
        seconds = random.uniform(0.05, 1.2) if is_doomed else PATIENCE
        number = is_doomed and random.choice((signal.SIGKILL, signal.SIGINT, signal.SIGTERM))
        async with self.process(*arguments) as process:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), seconds)
            if process.returncode is None and is_doomed:
                with contextlib.suppress(ProcessLookupError):
                    process.send_signal(number)
                await asyncio.wait_for(process.wait(), PATIENCE)
                self.tally["killed"] += 1
            elif process.returncode == status:
                return process.printed()
            else:
                detail = f"{arguments} gave {process.returncode}: {process.said()}"
                self.fault("clients that failed", detail)
        return None

    async def next_restart(self):
        before = self.tally["restarts"]
        await until(lambda: self.tally["restarts"] > before or self.is_over, patience=2 * PATIENCE)

    async def stay(self, random, arguments, keys_to_leave):
        """Be killed at any point, or else live through a restart, go on painting and leave."""
        terminal = Terminal(COMMAND, *arguments, size=random.choice(((120, 30), (100, 40))))
        self.tally["clients"] += 1
        try:
            if random.random() < KILLED_SHARE:
                await asyncio.sleep(random.uniform(0.05, 3))
                random.choice((terminal.process.kill, terminal.hang_up))()
                await until(lambda: terminal.process.poll() is not None, lambda: terminal.text)
                self.tally["killed"] += 1
                return
            await until(lambda: highest_number(terminal), lambda: terminal.text, PATIENCE)
            await self.next_restart()
            seen = highest_number(terminal)
            await until(lambda: highest_number(terminal) > seen, lambda: terminal.text, PATIENCE)
            await asyncio.sleep(random.uniform(0, 1))
            terminal.type(keys_to_leave)
            assert await terminal.exit_status() == 0, terminal.text
        except AssertionError as error:
            self.fault("clients that failed", f"{arguments}\n{error}")
        finally:
            terminal.close()

    async def visit_window(self, random):
        shell_id = random.choice(self.shells[: len(PRINTERS)])["shell_id"]
        await self.stay(random, ("open", "soak", "--shell-id", shell_id), PREFIX + "q")

    async def visit_attach(self, random):
        await self.stay(random, ("attach", f"soak/{random.choice(PRINTERS)}"), PREFIX)

    async def visit_run(self, random):
        tag, status, lines = next(self.tags), random.randrange(100), random.randrange(1, 30)
        line = (
            f"echo {tag} >> {self.home}/tags; "
            f"for n in $(seq {lines}); do echo {tag} $n; sleep .04; done; (exit {status})"
        )
        printed = await self.command("run", "worker", "--", line, random=random, status=status)
        if printed is None:
            await self.command("wait", "worker", "--prompt")
            return
        self.confirmed.append(tag)
        if printed != "".join(f"{tag} {n + 1}\n" for n in range(lines)):
            self.fault("wrong results", f"{line} printed {printed!r}")

    async def visit_send(self, random):
        tag = next(self.tags)
        line = f"echo {tag} >> {self.home}/tags"
        if await self.command("send", "typist", "--enter", line, random=random) is not None:
            self.confirmed.append(tag)

    async def visit_wait(self, random):
        printer = f"soak/{random.choice(PRINTERS)}"
        await self.command("wait", printer, "--new", "--for", r"<\d+00>", random=random)

    async def visit_follower(self, random):
        printer = f"soak/{random.choice(PRINTERS)}"
        async with self.process("capture", printer, "--follow") as process:
            await asyncio.sleep(random.uniform(0.05, 5))
            if process.returncode is not None:
                self.fault("clients that failed", f"A follower ended: {process.said()}")
            self.tally["killed"] += 1
            self.tally.update(audit_lines(process.printed()))

    async def visit_new(self, random):
        """Open a shell, in a VM of its own or not, use it after a restart, and end it."""
        name, has_own_vm = next(self.tags), random.random() < 0.5
        self.vms.asked_for += has_own_vm
        where = self.target if has_own_vm else "soak"
        if await self.command("new", where, "--name", name, random=random):
            await self.command("run", name, "--", f"mine={name}")
            await self.next_restart()
            if await self.command("run", name, "--", "echo $mine") != f"{name}\n":
                self.fault("shells lost", name)
        await self.end_extras()

    async def end_extras(self):
        """A `new` that was killed may have got as far as its shell."""
        client, ours = AsyncClient(), self.shells[0]["session_id"]
        for session in await client.sessions():
            if session.session_id != ours and session.state != "stopped":
                await self.command("stop", session.session_id, "--yes")
        for shell_id in set(self.service.shells(ours)) - {each["shell_id"] for each in self.shells}:
            # The server may be ending it already, so only the outcome counts.
            async with self.process("kill", shell_id, "--yes") as process:
                await asyncio.wait_for(process.wait(), PATIENCE)
                await until(lambda it=shell_id: it not in self.service.shells(ours), process.said)

    async def repeat(self, visit, random):
        while not self.is_over:
            await visit(random)
            # The pace follows the restarts, so that a slow machine is not swamped with clients.
            for _ in range(random.randint(0, 1 if visit == self.visit_run else 4)):
                await self.next_restart()
            await asyncio.sleep(random.uniform(0, 1.5))

    async def restart(self, times, random):
        for _ in range(times):
            await asyncio.sleep(random.choice((0, random.uniform(0, 2))))
            before = server_pid()
            if await self.command("server", "restart") is not None:
                assert server_pid() != before
                self.tally["restarts"] += 1
            self.vms.read()
            if self.tally["restarts"] % 10 == 0:
                print(f"{self.tally['restarts']} of {times} restarts", file=sys.stderr)
        self.is_over = True

    def shell_pids(self):
        views = (self.service.shell(each["session_id"], each["shell_id"]) for each in self.shells)
        return [view and view.pid for view in views]

    async def audit_printer(self, name, follower):
        await self.command("wait", f"soak/{name}", "--for", r"^total=\d+")
        scrollback = await self.command("capture", f"soak/{name}", "--scrollback")
        total = re.search(r"^total=(\d+)", scrollback, re.M)
        await until(lambda: total[0] in follower.printed(), follower.said)
        for reader, text in ("scrollback", scrollback), ("follower", follower.printed()):
            self.tally.update(found := audit_lines(text, 1, int(total[1])))
            if found[DROPPED] or found[REPEATED]:
                print(f"In the {reader} of {name}: {found}", file=sys.stderr)

    async def audit_commands(self):
        await self.command("wait", "typist", "--prompt")
        await self.command("run", "typist", "--", f"touch {self.home}/tags")
        self.tally.update(audit_tags((self.home / "tags").read_text(), self.confirmed))

    async def audit_vms(self):
        """Stop all that the roster knows of. Neither that nor one more restart may start any."""
        await self.command("stop", "--all", "--yes")
        await self.command("server", "restart")
        try:
            await until(lambda: server_pid() is None)
        except AssertionError:
            status = await AsyncClient().server_status()
            # A client that was killed may have left output unread, which the server has to keep.
            if status and (status.shells or status.kept_sessions or not status.unread_shells):
                self.fault("VMs left awake", f"The server stayed: {status}")
        self.tally.update(self.vms.tally())

    async def run(self, restarts, seed):
        write_config("scrollback = 1000000")
        self.vms.asked_for += 1
        for name in (*PRINTERS, "worker", "typist"):
            where = "soak" if self.shells else self.target
            self.shells.append(
                json.loads(await self.command("new", where, "--name", name, "--json"))
            )
        pids, followers = self.shell_pids(), {}
        async with contextlib.AsyncExitStack() as stack:
            for name in PRINTERS:
                following = self.process("capture", f"soak/{name}", "--follow", "--scrollback")
                followers[name] = await stack.enter_async_context(following)
                await self.command(
                    "send", f"soak/{name}", "--enter", PRINTER.format(home=self.home)
                )
            async with asyncio.TaskGroup() as group:
                group.create_task(self.restart(restarts, Random(seed)))
                for name in dir(self):
                    if name.startswith("visit_"):
                        group.create_task(self.repeat(getattr(self, name), Random(seed + name)))
            (self.home / "enough").touch()
            await asyncio.gather(*itertools.starmap(self.audit_printer, followers.items()))
        await self.audit_commands()
        self.tally["shells lost"] += sum(
            a != b for a, b in zip(pids, self.shell_pids(), strict=True)
        )
        await self.audit_vms()
        return self.tally


async def soak(name, restarts, seed):
    target, behaviour = SERVICES[name]
    settings = Settings(idle_seconds=IDLE_SECONDS, **behaviour)
    with tempfile.TemporaryDirectory() as home:
        async with LocalService(settings) as service, FaultProxy(service.port) as proxy:
            proxy.delay = ROUND_TRIP / 2
            environment = isolated_environment(home) | service.environment()
            environment["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"] = proxy.url
            with mock.patch.dict(os.environ, environment, clear=True):
                try:
                    return await Soak(service, target, Path(home)).run(restarts, f"{seed} {name}")
                finally:
                    await asyncio.to_thread(end_server)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=200, help="Shared among the services.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--row", type=int, choices=range(1, len(SERVICES) + 1), help="Only this.")
    arguments = parser.parse_args()
    columns, failed = (*COUNTS, *MUST_BE_ZERO), False
    headings = " | ".join(column[0].upper() + column[1:] for column in columns)
    print(f"| Service | {headings} |\n|---|{'--:|' * len(columns)}", flush=True)
    for row, name in enumerate(SERVICES, 1):
        if arguments.row in (None, row):
            tally = asyncio.run(soak(name, -(-arguments.restarts // len(SERVICES)), arguments.seed))
            print(f"| {name} | {' | '.join(f'{tally[each]:,}' for each in columns)} |", flush=True)
            failed |= any(tally[column] for column in MUST_BE_ZERO)
    return failed


if __name__ == "__main__":
    sys.exit(main())
