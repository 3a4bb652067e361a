"""Finding out, in a throwaway session, how the service behaves where AWS does not say."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator

from agentcore_tui.aws.link.recorder import Recorder
from agentcore_tui.control.replies import Observation
from agentcore_tui.errors import UserError
from agentcore_tui.model import Auth, Kind, SessionRecord, ShellKey
from agentcore_tui.protocol import frames
from agentcore_tui.protocol.command import in_bash
from agentcore_tui.protocol.failures import Cause, FailureError
from agentcore_tui.protocol.limits import ATTACHED_SHELLS, COLD_START_SECONDS, KEPT_SHELLS
from agentcore_tui.workspace.operations.stopping import stop_vm
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

_ANSWER_SECONDS = 20.0
_SETTLE_SECONDS = 1.0
_LONGEST_IDLE_TO_WAIT_OUT = 90
_MORE_THAN_A_REPLAY = 400_000


class _HangUpError(Exception):
    pass


class _Listener:
    """Gathers a command's output, and hangs up once it holds `enough`."""

    def __init__(self, enough: str | None = None) -> None:
        self._enough = enough
        self.text = ""

    def sending(self) -> None:
        """The probe stops its session whether or not a command was sent."""

    never_sent = sending

    def heard(self, output: dict[str, str]) -> None:
        self.text += output.get("stdout", "")
        if self._enough and self._enough in self.text:
            raise _HangUpError


async def probe(
    workspace: Workspace, request: Request, *, is_patient: bool = False
) -> AsyncGenerator[Observation, None]:
    """Try the undocumented behaviours. If `is_patient`, wait out even a long idle time-out."""
    async with workspace.one_offs.borrowed_session(request) as session:
        run = _Probe(workspace, request, session, is_patient)
        try:
            steps = run.replay, run.overflow, run.commands, run.limits, run.idling, run.stopping
            for step in steps:
                for observation in await step():
                    yield observation
        except TimeoutError:
            raise UserError("The probe stopped: a shell did not answer in time.") from None
        finally:
            for shell in run.shells.values():
                shell.abort()


class _Probe:
    def __init__(
        self, workspace: Workspace, request: Request, session: SessionRecord, is_patient: bool
    ) -> None:
        self._workspace = workspace
        self._is_patient = is_patient
        self._clock = workspace.clock
        self._request = request
        self._session = session
        self._terminal = ""
        self.shells: dict[int, Recorder] = {}

    async def _open(self, number: int, session: SessionRecord | None = None) -> Recorder:
        session = session or self._session
        aws = await self._workspace.gateway.aws()
        connect = await aws.sign(session, ShellKey(session.key, f"probe-{number}"))
        shell = Recorder(await self._clock.within(COLD_START_SECONDS, connect()), self._clock)
        if replaced := self.shells.get(number):
            replaced.abort()
        self.shells[number] = shell
        await shell.heartbeat()
        await shell.until(lambda: bool(shell.events), COLD_START_SECONDS)
        return shell

    async def _opens(self, number: int, session: SessionRecord | None = None) -> bool:
        try:
            await self._open(number, session)
        except FailureError as error:
            if error.failure.cause is not Cause.QUOTA:
                raise
            return False
        return True

    async def _print_while_detached(self, command: str) -> Recorder:
        """Have shell 1 write to the terminal of shell 0, and give shell 0 attached again."""
        await self.shells[0].close()
        await self.shells[1].run(f"({command}; echo end-of-replay) > {self._terminal}")
        await self._clock.sleep(_SETTLE_SECONDS)
        shell = await self._open(0)
        await shell.until(lambda: b"end-of-replay" in shell.output, _ANSWER_SECONDS)
        await self._clock.sleep(_SETTLE_SECONDS)
        return shell

    async def replay(self) -> list[Observation]:
        first = await self._open(0)
        seen = re.search(rb"/dev/[\w/]+", await first.run("tty"))
        if not seen:
            raise UserError("The probe stopped: `tty` names no terminal in this target's shells.")
        self._terminal = seen[0].decode()
        await self._open(1)
        shell = await self._print_while_detached("true")
        output, confirmation, echo = map(
            shell.place_of, (frames.Output, frames.Confirmed, frames.HeartbeatEcho)
        )
        assert output is not None
        is_runtime = self._session.key.arn.kind is Kind.RUNTIME
        return [
            Observation("runtimes_confirm", confirmation is not None)
            if is_runtime
            else Observation("runtimes_confirm", None, "the target is a harness"),
            Observation("output_before_confirmation", None, "no confirmation came")
            if confirmation is None
            else Observation("output_before_confirmation", output < confirmation),
            Observation("replay_seen_output", seen[0] in shell.output),
            Observation("heartbeat_after_replay", None, "no echo came")
            if echo is None
            else Observation("heartbeat_after_replay", echo > output),
        ]

    async def overflow(self) -> list[Observation]:
        shell = await self._print_while_detached(f"printf '%{_MORE_THAN_A_REPLAY}s'")
        dropped = [confirmation.bytes_dropped for confirmation in shell.confirmations]
        if not any(dropped):
            return [Observation("dropped_after_replay", None, "no loss was reported")]
        return [Observation("dropped_after_replay", not dropped[0])]

    async def _command(self, text: str, enough: str | None = None) -> str:
        listener, aws = _Listener(enough), await self._workspace.gateway.aws()
        with contextlib.suppress(_HangUpError):
            call = aws.sessions.run_command(self._session, text, int(_ANSWER_SECONDS), listener)
            await self._clock.within(2 * _ANSWER_SECONDS, call)
        return listener.text

    async def commands(self) -> list[Observation]:
        names = "bearer_runs_commands", "hangup_kills_command"
        has_bearer = self._session.auth is Auth.BEARER
        bearer = Observation(names[0], None, "the target takes no bearer token")
        linger = in_bash("echo pid $$ .; exec sleep 15", self._session.key.arn.kind)
        try:
            said = await self._command(linger, enough=".")
        except FailureError as error:
            if error.failure.cause is not Cause.DENIED:
                raise
            denied = Observation(names[1], None, "commands are denied")
            return [Observation(names[0], False) if has_bearer else bearer, denied]
        hangup = Observation(names[1], None, "the command printed nothing")
        if pid := re.search(r"pid (\d+)", said):
            await self._clock.sleep(3 * _SETTLE_SECONDS)
            # Left running, it would keep the VM awake through the trial of idling.
            answer = await self.shells[1].run(f"kill {pid[1]}; echo status:$?")
            hangup = Observation(names[1], b"status:0" not in answer)
        return [Observation(names[0], True) if has_bearer else bearer, hangup]

    async def limits(self) -> list[Observation]:
        for number in range(2, ATTACHED_SHELLS):
            await self._open(number)
        replaced = Observation("replace_at_limit", await self._opens(ATTACHED_SHELLS - 1))
        if self._session.key.arn.kind is Kind.HARNESS:
            not_tried = Observation(
                "runtime_limit_across_sessions", None, "the target is a harness"
            )
            return [replaced, await self._eviction(), not_tried]
        async with self._workspace.one_offs.borrowed_session(self._request) as second:
            shared = not await self._opens(ATTACHED_SHELLS, second)
        not_tried = Observation("evict_first_made", None, "the target is a runtime")
        return [replaced, not_tried, Observation("runtime_limit_across_sessions", shared)]

    async def _eviction(self) -> Observation:
        first_made, first_detached = 0, ATTACHED_SHELLS - 1
        for number in reversed(range(ATTACHED_SHELLS)):
            await self.shells[number].close()
        for number in range(ATTACHED_SHELLS, KEPT_SHELLS[Kind.HARNESS] + 1):
            shell = await self._open(number)
            await shell.confirmation(_ANSWER_SECONDS)
            await shell.close()
        for number in (first_made, first_detached):
            if not (await (await self._open(number)).confirmation(_ANSWER_SECONDS)).reconnected:
                return Observation("evict_first_made", number == first_made)
        return Observation("evict_first_made", None, "neither of the two was evicted")

    async def idling(self) -> list[Observation]:
        names = (
            "pings_count_as_activity",
            "detached_output_counts_as_activity",
            "commands_count_as_activity",
        )
        idle = self._workspace.roster.sessions[self._session.key].idle_seconds
        if idle > _LONGEST_IDLE_TO_WAIT_OUT and not self._is_patient:
            note = "the idle time-out is long; --long waits it out"
            return [Observation(name, None, note) for name in names]
        await asyncio.gather(*(shell.close() for shell in self.shells.values()))
        shell = await self._open(0)
        await shell.run("true")
        # Often enough that no proxy takes the connection for dead.
        beats = max(4, round(idle / _ANSWER_SECONDS))
        for _ in range(beats + beats // 4):
            await self._clock.sleep(idle / beats)
            await shell.heartbeat()
        pings_count = shell.close_code is None
        await shell.close()
        shell = await self._open(0)
        await shell.run(f"mark=kept; {{ while sleep {idle / 100:.2f}; do echo; done & }}")
        await shell.close()
        await self._clock.sleep(idle * 1.25)
        answer = await (await self._open(0)).run("echo mark:$mark")
        seen = map(Observation, names, (pings_count, b"mark:kept" in answer))
        return [*seen, await self._keep_by_commands(names[2], idle)]

    async def _keep_by_commands(self, name: str, idle: float) -> Observation:
        await self.shells[0].run("mark=pulsed; kill $(jobs -p)")
        await self.shells[0].close()
        try:
            for _ in range(4):
                await self._clock.sleep(idle / 3)
                await self._command(in_bash("true", self._session.key.arn.kind))
        except FailureError as error:
            if error.failure.cause is not Cause.DENIED:
                raise
            await self._open(0)
            return Observation(name, None, "commands are denied")
        answer = await (await self._open(0)).run("echo mark:$mark")
        return Observation(name, b"mark:pulsed" in answer)

    async def stopping(self) -> list[Observation]:
        shell = self.shells[0]
        workspace = self._workspace
        await stop_vm(workspace.core, workspace.gateway, self._session)
        with contextlib.suppress(TimeoutError):
            await shell.until(lambda: shell.close_code is not None, _ANSWER_SECONDS)
        note = "" if shell.close_code else "the connection stayed open"
        return [Observation("stop_close_code", shell.close_code, note)]
