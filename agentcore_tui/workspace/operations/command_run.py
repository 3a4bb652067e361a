"""One run of a command: never twice, never waited on for ever, and truthfully reported."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agentcore_tui.clock import Clock
from agentcore_tui.model import Auth, SessionRecord
from agentcore_tui.protocol import policy
from agentcore_tui.protocol.command import SHORTEN_IT, Command, StreamReader
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.operations import silence
from agentcore_tui.workspace.operations.insisting import insist
from agentcore_tui.workspace.underway import SessionCall

if TYPE_CHECKING:
    from agentcore_tui.aws.api.sessions import CommandResult

_LOOK_SECONDS = 1.0
_CHECK_FIRST = "Check what it did before you run it again."

Write = Callable[[str, bytes], Coroutine[Any, Any, None]]
"""Takes the name of a stream, and its next bytes."""


@dataclass(frozen=True)
class RunResult:
    exit_code: int | None = None
    timed_out: bool = False
    problem: str | None = None
    """Why the status or the output is not simply the command's own."""


class _AbandonedError(Exception):
    pass


class Run:
    """The command's output is read no faster than `write` takes it."""

    def __init__(
        self,
        gateway: Gateway,
        clock: Clock,
        command: Command,
        write: Write,
        call: SessionCall,
    ) -> None:
        self._gateway = gateway
        self._clock = clock
        self._command = command
        self.timeout = command.timeout
        self._write = write
        self._call = call
        self._loop = asyncio.get_running_loop()
        self._readers = {name: StreamReader(command) for name in ("stdout", "stderr")}
        self._sent_at: float | None = None
        self._started_at: float | None = None
        self._listening_since: float | None = None
        self._is_abandoned = False
        self.has_ended = False

    @property
    def has_started(self) -> bool:
        return self._started_at is not None

    @property
    def may_have_started(self) -> bool:
        return self._sent_at is not None

    async def complete(self, session: SessionRecord) -> RunResult:
        """Raises FailureError only if the command did not start."""
        try:
            result = await insist(
                self._clock,
                lambda: self._attempt(session),
                lambda: self.has_started,
                self.never_sent,
            )
        except FailureError as error:
            if not self.may_have_started:
                raise FailureError(_for_a_command(error.failure, session)) from None
            return RunResult(problem=self._why_lost(error))
        finally:
            self._is_abandoned = True
        self.has_ended = result.exit_code is not None or result.timed_out
        for name, reader in self._readers.items():
            await self._write(name, reader.finish())
        problem = self._problem_with(result)
        if problem and not result.timed_out and self._call.is_called_off:
            problem = "The session was stopped before the command had ended."
        return RunResult(result.exit_code, result.timed_out, problem)

    async def _attempt(self, session: SessionRecord) -> CommandResult:
        sessions = (await self._gateway.aws()).sessions
        call = asyncio.create_task(
            sessions.run_command(session, self._command.text, self.timeout, self)
        )
        answered = asyncio.Event()
        call.add_done_callback(lambda _: answered.set())
        try:
            while not await self._clock.wait(answered, _LOOK_SECONDS):
                if await self._is_overdue(session) and not call.done():
                    raise FailureError(policy.NO_ANSWER)
            return call.result()
        finally:
            call.cancel()

    async def _is_overdue(self, session: SessionRecord) -> bool:
        now, patience = self._clock.monotonic(), silence.PATIENCE_SECONDS
        if self._started_at is not None:
            # Time spent waiting for a slow reader of ours is not the service's silence.
            since = self._listening_since
            due = self._started_at + self.timeout
            return since is not None and now > max(since, due) + patience
        if self._sent_at is None or now < self._sent_at + self.timeout + patience:
            return False
        # A VM that is starting is silent too, but then the endpoint answers others.
        if now > self._sent_at + self.timeout + COLD_START_SECONDS:
            return True
        answers = await silence.endpoint_answers(self._gateway, self._clock, session)
        if answers:
            await self._clock.sleep(patience)
        return not (answers or self.has_started)

    def _why_lost(self, error: FailureError) -> str:
        if self._call.is_called_off:
            why = "The session was stopped."
        elif error.failure is policy.NO_ANSWER:
            why = f"Nothing was heard by the end of its {self.timeout} s time-out."
        elif error.failure.went_unanswered:
            why = "The connection was lost."
        else:
            why = str(FailureError(replace(error.failure, advice="")))
        ran = "started" if self.has_started else "may have started"
        return f"The command {ran}, and how it ended is unknown. {why} {_CHECK_FIRST}"

    def _problem_with(self, result: CommandResult) -> str | None:
        readers = self._readers.values()
        if result.timed_out:
            return "The command timed out and was killed. --timeout allows longer."
        if result.exit_code is None:
            return f"The stream ended with no exit status. {_CHECK_FIRST}"
        if not 0 <= result.exit_code < 256:
            return (
                f"The service reported a platform error (exit code {result.exit_code}), so the "
                f"command may have run in part or not at all. {_CHECK_FIRST} The target's logs "
                "in CloudWatch may say more. On a capacity provider this also happens once 197 "
                "commands have each left something running."
            )
        if any(reader.is_damaged for reader in readers):
            return (
                f"The output arrived damaged, and stops there; the exit code was "
                f"{result.exit_code}. For large output, write a file and fetch it with `cp`."
            )
        if any(r.was_encoded for r in readers) and not all(r.saw_end for r in readers):
            return (
                f"The output is cut short; the exit code was {result.exit_code}. The VM may have "
                "stopped, or the output passed the service's limit, about 75 MB once encoded."
            )
        if self._command.wants_exact and any(reader.lost_bytes for reader in readers):
            return (
                f"Output that is not UTF-8 was lost; the exit code was {result.exit_code}. To "
                "carry it, the VM needs dd and base64, and the command 1 KB of room to spare."
            )
        return None

    # What the call's thread calls.

    def sending(self) -> None:
        self._call.set_out()
        self._sent_at = self._clock.monotonic()
        if self._is_abandoned:
            raise _AbandonedError

    def never_sent(self) -> None:
        self._call.turn_back()
        self._sent_at = None

    def heard(self, output: dict[str, str]) -> None:
        if self._is_abandoned:
            raise _AbandonedError
        self._listening_since = None
        self._call.contact.heard()
        if self._started_at is None:
            self._call.arrive()
            self._started_at = self._clock.monotonic()
        for name, reader in self._readers.items():
            if data := reader.feed(output.get(name, "")):
                asyncio.run_coroutine_threadsafe(self._write(name, data), self._loop).result()
        self._listening_since = self._clock.monotonic()


def _for_a_command(failure: Failure, session: SessionRecord) -> Failure:
    """The usual advice is about shells."""
    if failure.cause is Cause.DENIED and session.auth is Auth.BEARER:
        advice = "The service may not let a bearer token run commands. Use `agentcore-tui attach`."
        return replace(failure, advice=advice)
    if failure.cause is Cause.INVALID and re.search(
        r"(?i)^413|\b(length|size|bytes|too (long|large))\b", failure.detail
    ):
        return replace(
            failure, summary="The service found the command too long.", advice=SHORTEN_IT
        )
    if failure.cause is Cause.NOT_FOUND and (session.joined or session.active_at):
        advice = (
            f"Session {session.label} may not be active: opening a shell in it starts a new VM. "
            "Otherwise check the ARN, its account and the qualifier."
        )
        return replace(failure, advice=advice)
    if failure.cause is Cause.QUOTA:
        return policy.as_account_quota(failure)
    return failure
