"""Making sense of one connection's events: the greeting first, and then live output."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from agentcore_tui.aws.link.connection import ANSWER_SECONDS, Connection
from agentcore_tui.clock import Clock
from agentcore_tui.protocol import frames, policy
from agentcore_tui.protocol.arrival import Greeting
from agentcore_tui.protocol.failures import Cause, Failure, Recovery

# The bound on waiting for a heartbeat from a service that has not yet been seen to echo one.
REPLAY_PAUSE_SECONDS = 2.0
_LONGEST_REPLAY_PAUSES = 5

_SILENT = Failure(Cause.NETWORK, Recovery.AT_ONCE, "The connection went silent.")
_INTERRUPTED_RENEWAL = Failure(Cause.HOUR, Recovery.AT_ONCE, "The hourly renewal was interrupted.")
_FAILED_START = Failure(Cause.SERVICE, Recovery.BACK_OFF, "The shell failed to start.")
_CLOSED_BY_SERVICE = Failure(
    Cause.GONE,
    Recovery.NONE,
    "The service closed this shell: its VM stopped, or it was evicted.",
    "It is probably gone. Reconnecting may start a new shell in a new billed VM.",
)


class EventReader:
    def __init__(
        self,
        connection: Connection,
        clock: Clock,
        *,
        needs_confirmation: bool,
        confirm_seconds: float,
        service_echoes: bool,
        on_greeted: Callable[[Greeting], None],
        on_live: Callable[[frames.Output | frames.Diagnostic | frames.Confirmed], None],
    ) -> None:
        self._connection = connection
        self._clock = clock
        self._service_echoes = service_echoes
        self._on_greeted = on_greeted
        self._on_live = on_live
        self._confirmed = asyncio.Event()
        self._bytes_dropped = 0
        self._expects_close = False
        self.greeting: Greeting | None = None
        """The greeting while it lasts."""
        self.exit: frames.Exited | None = None
        self._start_failure: str | None = None
        self._close_noticed = False

        self._begin(Greeting(needs_confirmation))
        if needs_confirmation:
            connection.run_beside(self._expect_confirmation(confirm_seconds))
        else:
            self._fence_replay()

    def handle(self, event: frames.Event) -> None:
        match event:
            case frames.Output(data) if self.greeting:
                self.greeting.replay += data
            case frames.Output() | frames.Diagnostic():
                self._on_live(event)
            case frames.Confirmed():
                self._confirm(event)
            case frames.Exited():
                self.exit = event
                if self.greeting:
                    self.greeting.shell_exited = True
            case frames.StartFailed(message):
                self._start_failure = message
            case frames.CloseNotice():
                self._close_noticed = True
        is_killed = self._close_noticed and self._connection.is_killing
        if self.exit or self._start_failure or is_killed:
            self._expect_close()
        self._finish_if_over()

    def outcome(
        self, code: int, age: float, *, renewing: bool, killing: bool
    ) -> Failure | frames.Exited:
        """What the end of the connection means, given everything that came before it."""
        failure = policy.after_close(code, age)
        closed_normally = failure.cause is Cause.ENDED and not self._connection.closed_by_us
        if self.exit:
            return self.exit
        if killing and (closed_normally or self._close_noticed):
            return frames.Exited()
        if self._start_failure:
            return replace(_FAILED_START, detail=self._start_failure)
        if closed_normally:
            return _CLOSED_BY_SERVICE if self._close_noticed else frames.Exited()
        if failure.cause is Cause.ENDED or (renewing and failure.cause is Cause.TAKEN):
            return _INTERRUPTED_RENEWAL
        return _SILENT if self._connection.fell_silent else failure

    def _begin(self, greeting: Greeting) -> None:
        self.greeting = greeting
        self._release_input = self._connection.hold_input()

    def _confirm(self, confirmation: frames.Confirmed) -> None:
        is_first = not self._confirmed.is_set()
        self._confirmed.set()
        if is_first and not self.greeting:
            # A runtime that confirms late: its replay is still to come.
            self._begin(Greeting(needs_confirmation=True))
        if self.greeting:
            self.greeting.confirm(confirmation)
            if is_first and self.greeting.needs_confirmation:
                self._fence_replay()
        elif confirmation.bytes_dropped > self._bytes_dropped:
            self._on_live(confirmation)
        self._bytes_dropped = max(self._bytes_dropped, confirmation.bytes_dropped)

    def _fence_replay(self) -> None:
        greeting = self.greeting
        assert greeting

        def fenced() -> None:
            greeting.fenced = True
            self._finish_if_over()

        def echoed() -> None:
            if greeting.replay:
                fenced()
            else:
                # Either there is no replay or the echo overtook it. A second one tells.
                self._connection.heartbeat(fenced)

        async def give_up() -> None:
            for _ in range(_LONGEST_REPLAY_PAUSES):
                before = len(greeting.replay)
                await self._clock.sleep(REPLAY_PAUSE_SECONDS)
                if len(greeting.replay) == before:
                    break
            fenced()

        self._connection.heartbeat(echoed)
        if self._service_echoes:
            # The echo will come unless the network has stalled, and giving up on it then would
            # let the rest of the replay pass for live output.
            self._connection.run_beside(self._connection.check_alive(ANSWER_SECONDS))
        else:
            self._connection.run_beside(give_up())

    def _finish_if_over(self) -> None:
        if self.greeting and self.greeting.is_over and not self._start_failure:
            greeting, self.greeting = self.greeting, None
            self._on_greeted(greeting)
            self._release_input()

    async def _expect_confirmation(self, seconds: float) -> None:
        if not await self._clock.wait(self._confirmed, seconds):
            self._start_failure = f"no confirmation came within {seconds:.0f} s"
            self._connection.abort()

    def _expect_close(self) -> None:
        async def close_if_left_open() -> None:
            await self._clock.sleep(REPLAY_PAUSE_SECONDS)
            await self._connection.close(REPLAY_PAUSE_SECONDS)

        if not self._expects_close:
            self._expects_close = True
            self._connection.run_beside(close_if_left_open())
