"""One session's stand-in for a microVM: a folder, its shells and its deadlines."""

import asyncio
import contextlib
import math
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from agentcore_tui.local import errors, frames, logs
from agentcore_tui.local.context import Alarm, Context
from agentcore_tui.local.frames import CloseCode
from agentcore_tui.local.processes import ProcessFamily
from agentcore_tui.local.shell import Holder, Shell
from agentcore_tui.local.targets import PINNED_VERSION, Target, version_at

_SNAPSHOT_BOOT_ID = "5a9c1b1e-0000-4000-8000-000000000000"
# It has a shell's TERM, and goes on starting workers.
_AGENT = ["bash", "--norc", "-c", "while sleep 1; do :; done"]


class Vm:
    def __init__(
        self,
        context: Context,
        target: Target,
        session_id: str,
        endpoint: str,
        on_stop: Callable[["Vm"], None],
    ) -> None:
        self._context = context
        self._on_stop = on_stop
        self.target = target
        self.session_id = session_id
        self.home = Path(tempfile.mkdtemp(prefix="agentcore-session-")).resolve()
        self.shells: dict[str, Shell] = {}
        self.boot_id = _SNAPSHOT_BOOT_ID if context.settings.from_snapshot else str(uuid.uuid4())
        self._is_pinned = version_at(endpoint) == PINNED_VERSION
        self._shared_memory: Path | None = None
        self.stopped = False
        self._commands: set[ProcessFamily] = set()
        self._left_running: set[ProcessFamily] = set()
        self._agents: list[ProcessFamily] = []
        self._alive: set[asyncio.Future[int]] = set()
        self._booted = asyncio.Event()
        self._started_at = self._active_at = context.clock.monotonic()
        self._alarm = Alarm(context.clock, self.review)
        self.history: list[str] = []
        """The messages that its agent has had."""
        self.awaited_tool: str | None = None
        self._invocations = 0
        self._endpoint = endpoint
        self._log_stream = context.logs.new_stream(target, session_id)
        context.journal.record("vm_started", session_id)
        self.log("The scripted agent has started.")
        if context.settings.image_sets_term:
            self._start_agent()

    @property
    def booting(self) -> bool:
        return not self._booted.is_set()

    @property
    def holders(self) -> list[Holder]:
        return [shell.holder for shell in self.shells.values() if shell.holder is not None]

    @property
    def processes(self) -> set[int]:
        families = [*(shell.terminal.family for shell in self.shells.values()), *self._others]
        return set().union(*(family.members() for family in families))

    @property
    def shared_memory(self) -> Path:
        """The folder that stands for its /dev/shm."""
        if self._shared_memory is None:
            self._shared_memory = Path(tempfile.mkdtemp(prefix="agentcore-shm-"))
        return self._shared_memory

    @property
    def slots_in_use(self) -> int:
        return len(self._commands | self._left_running)

    async def boot(self) -> None:
        self.review()
        await self._booted.wait()
        if self.stopped:
            raise errors.conflict("The session was stopped while it was starting.")

    def start_shell(self, shell_id: str) -> Shell:
        shell = self.shells[shell_id] = Shell(self._context, self, shell_id)
        self._track(shell.terminal.family)
        return shell

    def forget(self, shell: Shell) -> None:
        self.shells.pop(shell.id, None)

    @contextlib.contextmanager
    def running(self, command: ProcessFamily) -> Iterator[None]:
        """Stay busy for as long as `command` is wanted, and then kill it."""
        self._commands.add(command)
        self._track(command)
        try:
            yield
        finally:
            if command not in self._left_running:
                command.kill()
            self._commands.remove(command)
            if self._context.settings.commands_count_as_activity:
                self.note_activity()

    @contextlib.contextmanager
    def invoked(self) -> Iterator[None]:
        """Stay busy while the agent answers."""
        kind = "invoked_while_answering" if self._invocations else "invoked"
        self._context.journal.record(kind, self.session_id)
        self.log("POST /invocations")
        self._invocations += 1
        try:
            yield
        finally:
            self._invocations -= 1
            self.note_activity()
            self._context.journal.record("invocation_ended", self.session_id)

    def log(self, line: str) -> None:
        """Write a line of the agent's own output."""
        self._context.logs.write(self.target, self._endpoint, self._log_stream, line)

    def record(self, body: object) -> None:
        """Write an OpenTelemetry record, which names the session."""
        line = logs.record(self.session_id, body)
        self._context.logs.write(self.target, self._endpoint, logs.RECORDS_STREAM, line)

    def leave_running(self, command: ProcessFamily) -> None:
        """Let what a command started hold its slot, without keeping the VM awake."""

        def free_slot(_: object) -> None:
            self._left_running.remove(command)
            self._context.journal.record("slot_freed", self.session_id)

        self._left_running.add(command)
        command.returncode.add_done_callback(free_slot)

    def note_activity(self) -> None:
        self._active_at = self._context.clock.monotonic()

    def review(self) -> None:
        """Act on every deadline that has passed, and set the alarm for the next."""
        if self.stopped:
            return
        settings = self._context.settings
        now = self._context.clock.monotonic()
        boots_at = self._started_at + settings.cold_start_seconds
        if self._busy:
            self._active_at = now
        if now >= boots_at:
            self._booted.set()
        idle_seconds, lifetime_seconds = settings.deadlines(pinned=self._is_pinned)
        stops_at, cause = min(
            (self._started_at + lifetime_seconds, "lifetime"),
            (self._active_at + idle_seconds, "idle"),
        )
        deadlines = [stops_at, boots_at if self.booting else math.inf]
        for holder in self.holders:
            expires_at = holder.opened_at + settings.connection_seconds
            if expires_at <= now and expires_at < stops_at:
                holder.close(CloseCode.POLICY)
            else:
                deadlines.append(expires_at)
                # Its own deadlines come from the settings too, and those may have changed.
                asyncio.get_running_loop().call_soon(holder.wake)
        if stops_at <= now:
            self.stop(cause)
        else:
            self._alarm.set(min(deadlines))

    def stop(self, cause: str) -> None:
        if self.stopped:
            return
        self.stopped = True
        self._booted.set()
        self._alarm.cancel()
        self._context.journal.record("vm_stopped", self.session_id, detail=cause)
        for shell in list(self.shells.values()):
            shell.end(frames.CLOSE, self._context.settings.stop_close_code)
        for family in self._others:
            family.kill()
        self._on_stop(self)

    async def clean_up(self) -> None:
        if self._alive:
            await asyncio.wait(self._alive)
        for folder in filter(None, (self.home, self._shared_memory)):
            await asyncio.to_thread(remove_folder, folder)

    @property
    def _others(self) -> list[ProcessFamily]:
        """All that runs in it besides shells."""
        return [*self._commands, *self._left_running, *self._agents]

    def _start_agent(self) -> None:
        self._agents.append(ProcessFamily(_AGENT, self.home))
        self._track(self._agents[-1])

    @property
    def _busy(self) -> bool:
        # An attached client is taken to be pinging, which also holds when a test skips an hour.
        settings = self._context.settings
        pinged = settings.pings_count_as_activity and self.holders
        commanded = settings.commands_count_as_activity and self._commands
        return bool(self.booting or commanded or pinged or self._invocations)

    def _track(self, family: ProcessFamily) -> None:
        self._alive.add(family.returncode)
        family.returncode.add_done_callback(self._alive.discard)


def remove_folder(folder: Path) -> None:
    # Tools such as Go leave read-only folders, whose contents could not be deleted.
    _make_writable(folder)
    for parent, names, _ in os.walk(folder):
        for name in names:
            _make_writable(Path(parent, name))
    shutil.rmtree(folder, ignore_errors=True)


def _make_writable(folder: Path) -> None:
    with contextlib.suppress(OSError):
        if not folder.is_symlink():
            folder.chmod(0o700)
