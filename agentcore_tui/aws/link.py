"""The connection to one shell, kept up across cuts, faults and the hourly limit."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import replace
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from agentcore_tui.aws.connection import ANSWER_SECONDS, Connection
from agentcore_tui.aws.link_input import LinkInput
from agentcore_tui.aws.link_state import Dialer, LinkState, Phase, Receiver, ReplayKnowledge
from agentcore_tui.aws.reception import Reception
from agentcore_tui.aws.renewal import Connect, Renewal
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import Kind, ShellKey
from agentcore_tui.protocol import frames, policy
from agentcore_tui.protocol.arrival import Arrival, Continuity, Expectation, Greeting, Loss
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.protocol.stream import Stream

if TYPE_CHECKING:
    from agentcore_tui.aws.socket import ShellSocket

WARM_START_SECONDS = 15.0
_DETACH_SECONDS = 5.0
_AFTER_SLEEP_SECONDS = 2.0
# A connection that ends sooner than this does not reset the back-off.
_STABLE_SECONDS = 5.0
# Programs compare sizes when they get round to the signal, so the detour must last a moment.
_REPAINT_SECONDS = 0.15

_NO_ANSWER = Failure(
    Cause.NETWORK, Recovery.BACK_OFF, "The service did not answer in time.", "Check the network."
)
_LANDED_IN_NEW_SHELL = Failure(
    Cause.GONE,
    Recovery.NONE,
    "The old shell is gone. The service made a new shell in its place.",
    "The VM may be new too, and is billed while attached, so the new shell was detached.",
)
_RESTING_PHASES = {Cause.TAKEN: Phase.TAKEN, Cause.GONE: Phase.PAUSED}

log = logging.getLogger(__name__)


class Link:
    def __init__(
        self,
        key: ShellKey,
        expected: Expectation,
        dialer: Dialer,
        receiver: Receiver,
        replays: ReplayKnowledge,
        clock: Clock,
        size: tuple[int, int],
    ) -> None:
        self._key = key
        self._dialer = dialer
        self._receiver = receiver
        self._replays = replays
        self._clock = clock
        self._size = size
        self._random = Random()
        self.stream = Stream(expected)
        self.input = LinkInput(
            receiver, clock, lambda: self.phase, self._flush, lambda: self.contact_at
        )
        self._task: asyncio.Task[None] | None = None
        self._connection: Connection | None = None
        self._renewal: Renewal | None = None
        self._retries = 0
        self._asked_for = False
        self._renewed = False
        self._service_echoes = False
        self._has_connected = False

        self.state = LinkState(Phase.DETACHED, clock.now())
        self.asked_at = clock.now()
        self._wants_kill = False
        self._state_changed = asyncio.Event()
        self.reconnects = 0
        self.request_id: str | None = None

    @property
    def phase(self) -> Phase:
        return self.state.phase

    @property
    def contact_at(self) -> float | None:
        """The last moment at which the VM was known to be connected."""
        if self._connection and self.phase is Phase.ATTACHED:
            return self._connection.heard_at
        return self.stream.contact_at

    @property
    def may_have_started(self) -> bool:
        """Whether some attempt ended in anything but a plain refusal."""
        return self._has_connected or self.stream.unanswered_attempts > 0

    @property
    def round_trip(self) -> float | None:
        return self._connection.round_trip if self._connection else None

    @property
    def renews_at(self) -> float | None:
        return self._renewal.due_at if self._renewal else None

    def open(self) -> None:
        """Connect because the user asked."""
        if not self.phase.is_active:
            self._asked_for, self._retries = True, 0
            self.asked_at = self.input.typed_at = self._clock.now()
            self._restart(Phase.OPENING)

    def retry_now(self) -> None:
        if self.phase.is_active and self.phase is not Phase.ATTACHED and not self._connection:
            self._retries = 0
            self._restart(Phase.OPENING if self.phase is Phase.OPENING else Phase.RECONNECTING)

    def wake(self) -> None:
        """The computer has slept, so the connection is suspect and any wait is overdue."""
        if self._connection and self.phase is Phase.ATTACHED:
            self._connection.run_beside(self._connection.check_alive(_AFTER_SLEEP_SECONDS))
        elif self.phase is Phase.OPENING:
            self.input.drop()  # What was typed ahead is old now.
            self._enter(Phase.RECONNECTING)
            if self._connection:
                self._connection.abort()
        self.retry_now()

    def detach(self) -> None:
        """Leave the shell running. `settled` waits until the socket is closed."""
        if not self.phase.is_over:
            self._wants_kill = False
            self._let_go(Phase.DETACHED)

    def give_up(self, failure: Failure) -> None:
        """Stop for a reason that came from outside the link, which knows better."""
        if self.phase.is_active or self.phase is Phase.PAUSED:
            self._let_go(_RESTING_PHASES.get(failure.cause, Phase.FAILED), failure)

    async def kill(self) -> bool:
        """End the shell on this connection or the one being made, and say if that worked."""
        self._wants_kill = True
        if self._connection and self.phase is Phase.ATTACHED:
            self._connection.kill()
        while self._wants_kill and self.phase.is_active and self.phase is not Phase.WAITING:
            self._state_changed.clear()
            await self._state_changed.wait()
        self._wants_kill = False
        return self.phase.is_over

    async def settled(self, seconds: float | None = None) -> None:
        """Wait for a detach to finish, cutting the socket if it takes longer than `seconds`."""
        if self._task:
            await asyncio.wait([self._task], timeout=seconds)
            if self._connection and self._connection.left:
                self._connection.abort()
                await asyncio.wait([self._task], timeout=seconds)

    def resize(self, columns: int, rows: int) -> None:
        self._size = columns, rows
        if self._connection:
            self._connection.resize(columns, rows)

    def force_repaint(self) -> None:
        """Resize one row away and back, the only way to make a remote program draw again."""

        async def detour(connection: Connection) -> None:
            columns, rows = self._size
            connection.resize(columns, rows - 1 if rows > 1 else 2)
            await connection.fence(ANSWER_SECONDS)
            await self._clock.sleep(_REPAINT_SECONDS)
            connection.resize(*self._size)
            release_input()

        if self._connection:
            release_input = self._connection.hold_input_briefly()
            self._connection.run_beside(detour(self._connection))

    def _flush(self) -> None:
        if self._connection:
            self._connection.flush()

    def _enter(
        self,
        phase: Phase,
        failure: Failure | None = None,
        retry_at: float | None = None,
        exit: frames.Exited | None = None,
    ) -> None:
        because = f" {failure.cause.name} request={failure.request_id}" if failure else ""
        log.info("%s %s%s", self._key.shell_id, phase.name, because)
        self.state = LinkState(phase, self._clock.now(), failure, retry_at, exit)
        self._state_changed.set()
        self._receiver.state_changed()

    def _restart(self, phase: Phase) -> None:
        previous = self._task
        if previous and not self._connection:
            previous.cancel()
        self._task = spawn(self._run(previous))
        self._enter(phase, self.state.failure if phase is Phase.RECONNECTING else None)

    def _let_go(self, phase: Phase, failure: Failure | None = None) -> None:
        if self._renewal:
            self._renewal.cancel()
        if self._connection:
            if self.phase is Phase.ATTACHED:
                self.stream.contact_at = self._connection.alive_until
            self._connection.leave(_DETACH_SECONDS)
        elif self._task:
            self._task.cancel()
        self._enter(phase, failure)
        if not self._connection:
            self.input.drop()
        elif self.input.long_paste:
            self.input.cancel_paste()

    async def _run(self, previous: asyncio.Task[None] | None) -> None:
        if previous:
            await asyncio.wait([previous])
        while self.phase.is_active and self._task is asyncio.current_task():
            try:
                if self.phase is Phase.RECONNECTING:
                    await self._dialer.wait_turn()
                self._dialer.check()
                connect = await self._sign()
                self._dialer.check()  # Signing may have waited hours for the user.
                failure = await self._serve_and_renew(await connect())
            except FailureError as error:
                failure = error.failure
                if not self._asked_for:
                    failure = policy.while_reconnecting(failure)
            if failure is None:
                return
            await self._recover(failure)

    async def _recover(self, failure: Failure) -> None:
        delay = policy.retry_delay(failure.recovery, self._retries, self._random)
        self._retries += 1
        is_final = failure.recovery is Recovery.NONE
        still_opening = (
            self.phase is Phase.OPENING and self._clock.now() - self.asked_at < COLD_START_SECONDS
        )
        if still_opening and (failure.recovery is Recovery.SOON or not (delay or is_final)):
            await self._clock.sleep(delay)
            return
        self.input.drop()
        if is_final:
            self._enter(_RESTING_PHASES.get(failure.cause, Phase.FAILED), failure)
            return
        if delay:
            self._enter(Phase.WAITING, failure, retry_at=self._clock.now() + delay)
            await self._clock.sleep(delay)
        self._enter(Phase.RECONNECTING, failure)

    @property
    def _patience(self) -> float:
        # Unasked we only go back to a running VM, so a long silence means a dead network.
        return COLD_START_SECONDS if self._asked_for else WARM_START_SECONDS

    async def _sign(self) -> Connect:
        connect = await self._dialer.sign()

        async def connect_in_time() -> ShellSocket:
            self.stream.unanswered_attempts += 1
            try:
                socket = await self._clock.within(self._patience, connect())
            except TimeoutError:
                raise FailureError(_NO_ANSWER) from None
            except FailureError as error:
                self.stream.unanswered_attempts -= not error.failure.went_unanswered
                raise
            self.stream.unanswered_attempts -= 1
            return socket

        return connect_in_time

    async def _serve_and_renew(self, first: ShellSocket) -> Failure | None:
        """Serve until a connection ends unplanned. None means that nothing is left to do."""
        socket: ShellSocket | None = first
        self._renewed = False
        while socket:
            connection = Connection(socket, self.input.outbox, self._clock)
            renewal = self._renewal = Renewal(
                connection, self._sign, self._receiver.renewal_failed, self._clock, self._random
            )
            try:
                code, reception = await self._serve(connection)
                if connection.left or reception.exit:
                    break
                socket = await renewal.successor()
                self._renewed = code != policy.NETWORK_DIED
                if socket and self.input.outbox.awaits_receipt:
                    self.input.drop()  # The handshake outlasted the hold on input.
            finally:
                renewal.cancel()
                self._renewal = None
        age = self._clock.now() - connection.opened_at
        outcome = reception.outcome(
            code, age, renewing=renewal.caused_close, killing=self._wants_kill
        )
        return self._conclude(connection, outcome)

    async def _serve(self, connection: Connection) -> tuple[int, Reception]:
        log.info("%s connected request=%s", self._key.shell_id, connection.request_id)
        self._connection, self.request_id = connection, connection.request_id
        self._has_connected = True
        connection.resize(*self._size)
        greeted = partial(self._greeted, connection, self._asked_for)
        reception = Reception(
            connection,
            self._clock,
            needs_confirmation=self._key.session.arn.kind is Kind.HARNESS,
            confirm_seconds=self._patience,
            service_echoes=self._service_echoes,
            on_greeted=greeted,
            on_live=self._live,
        )
        try:
            code = await connection.run(reception.handle, self._receiver.room)
        finally:
            self._connection = None
        log.info("%s closed code=%d", self._key.shell_id, code)
        self._service_echoes |= connection.round_trip is not None
        unfinished = reception.greeting
        if unfinished and (unfinished.replay or unfinished.confirmed):
            greeted(unfinished)  # The service may not send this again.
        self.stream.broke(connection.alive_until, maybe_lost=code == policy.NETWORK_DIED)
        return code, reception

    def _greeted(self, connection: Connection, asked_for: bool, greeting: Greeting) -> None:
        arrival, unseen, stale, self._replays.repeats = self.stream.resume(
            greeting,
            self._clock.now(),
            asked_for=asked_for,
            renewed=self._renewed,
            repeats=self._replays.repeats,
        )
        log.info("%s %s dropped=%d", self._key.shell_id, arrival.continuity, arrival.bytes_dropped)
        self.reconnects += not asked_for and not arrival.revised
        self._asked_for &= connection.left
        replaced = arrival.continuity is Continuity.REPLACED
        if replaced:
            self.input.drop()  # It was typed for the old shell.
            self.input.outbox.forget_open_paste()
        if not connection.left:
            if replaced and not arrival.asked_for and not self._wants_kill:
                self._let_go(Phase.PAUSED, _LANDED_IN_NEW_SHELL)
            elif not connection.closed.is_set():
                connection.resize(*self._size)  # One sent before the shell existed may be lost.
                connection.watch_for_silence()
                if self._wants_kill:
                    connection.kill()
                elif self._renewal and arrival.continuity.is_new and self._replays.claim_trial():
                    self._renewal.start_trial()
                if self.phase is not Phase.ATTACHED:
                    self._enter(Phase.ATTACHED)
        self._receiver.arrived(arrival)
        self._receiver.output(unseen, stale=stale)

    def _live(self, event: frames.Output | frames.Diagnostic | frames.Confirmed) -> None:
        match event:
            case frames.Output(data):
                self.stream.record(data)
                self._receiver.output(data, stale=False)
            case frames.Diagnostic(text):
                self._receiver.diagnostic(text)
            case frames.Confirmed(bytes_dropped=dropped):
                arrival = Arrival(Continuity.SAME, Expectation.EXISTING, asked_for=False)
                late = replace(arrival, revised=True, is_late=True, bytes_dropped=dropped)
                self._receiver.arrived(late)

    def _conclude(self, connection: Connection, outcome: Failure | frames.Exited) -> Failure | None:
        if self._clock.now() - connection.opened_at >= _STABLE_SECONDS and connection.is_watched:
            self._retries = 0
        if isinstance(outcome, frames.Exited):
            self.input.outbox.discard()
            self._enter(Phase.KILLED if self._wants_kill else Phase.EXITED, exit=outcome)
        elif not connection.left:
            if outcome.cause is Cause.TAKEN:
                self.stream.possible_loss = Loss.ELSEWHERE
            return outcome
        elif self.phase is not Phase.OPENING:
            self.input.drop()
        return None
