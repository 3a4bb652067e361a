"""The connection to one shell, kept up across cuts, faults and the hourly limit."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import replace
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from agentcore_tui.aws.link.connection import ANSWER_SECONDS, Connection
from agentcore_tui.aws.link.input import LinkInput
from agentcore_tui.aws.link.reader import EventReader
from agentcore_tui.aws.link.renewal import Connect, Renewal
from agentcore_tui.aws.link.state import (
    Activity,
    Dialer,
    Intent,
    LinkState,
    Phase,
    Purpose,
    Receiver,
    ReplayKnowledge,
)
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import Kind, ShellKey
from agentcore_tui.protocol import frames, policy
from agentcore_tui.protocol.arrival import Arrival, Continuity, Expectation, Greeting, Loss
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.protocol.outbox import Outbox
from agentcore_tui.protocol.output_stream import OutputStream
from agentcore_tui.protocol.pacing import TYPING, Pace

if TYPE_CHECKING:
    from agentcore_tui.aws.link.socket import ShellSocket

WARM_START_SECONDS = 15.0
KILL_SECONDS = 20.0
"""Longer than a silent connection takes to be noticed, so that the next one gets a try."""
_DETACH_SECONDS = 5.0
_AFTER_SLEEP_SECONDS = 2.0
# A connection that ends sooner than this does not reset the back-off.
_STABLE_SECONDS = 5.0

_MAKING_PROGRESS = Phase.OPENING, Phase.RECONNECTING, Phase.ATTACHED
_RESTING_PHASES = {Cause.TAKEN: Phase.TAKEN, Cause.GONE: Phase.PAUSED}

log = logging.getLogger(__name__)


class Link:
    """Keeps one shell connected, through cuts and renewals. Others read its `state`."""

    def __init__(
        self,
        key: ShellKey,
        expected: Expectation,
        dialer: Dialer,
        receiver: Receiver,
        replays: ReplayKnowledge,
        clock: Clock,
        size: tuple[int, int],
        pace: Pace = TYPING,
    ) -> None:
        self._key = key
        self._dialer = dialer
        self._receiver = receiver
        self._replays = replays
        self._clock = clock
        self._size = size
        self._random = Random()
        self.stream = OutputStream(expected)
        self.input = LinkInput(
            Outbox(pace), receiver, clock, lambda: self.phase, self._flush, lambda: self.contact_at
        )
        self._task: asyncio.Task[None] | None = None
        self._connection: Connection | None = None
        self._renewal: Renewal | None = None
        self._retries = 0
        self.is_dialing = False
        """A handshake is under way. To give it up may cost the replay that it brings."""
        self._purpose = Purpose.RECOVERY
        self._intent = Intent.HOLD
        self._has_connected = False
        self._dialled_at = 0.0
        self.contact_at_arrival = 0.0

        self.state = LinkState(Phase.DETACHED, clock.now())
        self.asked_at = clock.now()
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
    def is_in_touch(self) -> bool:
        """Whether it is attached, and heard the service as recently as heartbeats allow."""
        connection = self._connection if self.phase is Phase.ATTACHED else None
        return connection is not None and not connection.is_overdue

    @property
    def may_have_started(self) -> bool:
        """Whether some attempt ended in anything but a plain refusal."""
        return self._has_connected or self.stream.unanswered_attempts > 0

    @property
    def busy_at(self) -> float:
        """When its connection last carried input or output."""
        return self._connection.busy_at if self._connection else 0

    @property
    def round_trip(self) -> float | None:
        return self._connection.round_trip if self._connection else None

    @property
    def renews_at(self) -> float | None:
        return self._renewal.due_at if self._renewal else None

    def open(self) -> None:
        """Connect because the user asked."""
        if not self.phase.is_active:
            self._purpose, self._retries = Purpose.ASKED, 0
            self.asked_at = self.input.typed_at = self._clock.now()
            self._restart(Phase.OPENING)

    def resume(self, *, asked_at: float, typed_at: float) -> None:
        """Connect where the last server was connected. Nobody asked, so it starts no VM."""
        self.asked_at, self.input.typed_at = asked_at, typed_at
        self._restart(Phase.OPENING)

    def rest(
        self, phase: Phase, failure: Failure | None = None, exit: frames.Exited | None = None
    ) -> None:
        """Give a detached link the reason why it is not connected."""
        if self.phase is Phase.DETACHED:
            self._enter(phase, failure, exit=exit)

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
            self._intent = Intent.HOLD
            self._let_go(Phase.DETACHED)

    def give_up(self, failure: Failure) -> None:
        """Stop for a reason that came from outside the link, which knows better."""
        if self.phase.is_active or self.phase is Phase.PAUSED:
            self._let_go(_RESTING_PHASES.get(failure.cause, Phase.FAILED), failure)

    async def kill(self) -> bool:
        """End the shell on this connection or the one being made, and say if that worked.

        Raises TimeoutError if the service is connected, and does not answer.
        """
        self._intent = Intent.KILL
        if self._connection and self.phase is Phase.ATTACHED:
            self._connection.kill()
        while self._intent is Intent.KILL and self.phase in _MAKING_PROGRESS:
            self._state_changed.clear()
            if self.phase is not Phase.ATTACHED:
                await self._state_changed.wait()  # Each step of connecting has its own bound.
            elif not await self._clock.wait(self._state_changed, KILL_SECONDS):
                self._intent = Intent.HOLD
                raise TimeoutError
        self._intent = Intent.HOLD
        return self.phase.is_over

    async def settled(self, seconds: float | None = None) -> None:
        """Wait for a detach to finish, cutting the socket if it takes longer than `seconds`."""
        if self._task and not self.phase.is_active:
            await asyncio.wait([self._task], timeout=seconds)
            if self._connection and self._connection.left:
                self._connection.abort()
                await asyncio.wait([self._task], timeout=seconds)

    async def answers_now(self) -> bool:
        """Prove by a round trip that the link works. After a sleep, what is read may be old."""
        return self._connection is not None and await self._connection.fence(ANSWER_SECONDS)

    def resize(self, columns: int, rows: int) -> None:
        self._size = columns, rows
        if self._connection:
            self._connection.resize(columns, rows)

    def force_repaint(self) -> None:
        if self._connection:
            self._connection.force_repaint(lambda: self._size)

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
        self._task = spawn(self._run(previous), partial(self.give_up, policy.BUG))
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
                await self._dialer.check(self._activity)
                connect = await self._sign()
                await self._dialer.check(self._activity)  # Signing may have waited for hours.
                failure = await self._serve_and_renew(await connect())
            except FailureError as error:
                failure = error.failure
                if self._purpose is not Purpose.ASKED:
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
    def _activity(self) -> Activity:
        typed_at, confirms = self.input.typed_at, self.stream.service_confirms
        return Activity(self.asked_at, typed_at, self.contact_at, confirms)

    @property
    def _patience(self) -> float:
        # Unasked we only go back to a running VM, so a long silence means a dead network.
        return COLD_START_SECONDS if self._purpose is Purpose.ASKED else WARM_START_SECONDS

    async def _sign(self) -> Connect:
        connect = await self._dialer.sign()

        async def connect_in_time() -> ShellSocket:
            self.stream.unanswered_attempts += 1
            self.is_dialing, self._dialled_at = True, self._clock.now()
            try:
                socket = await self._clock.within(self._patience, connect())
            except TimeoutError:
                raise FailureError(policy.NO_ANSWER) from None
            except FailureError as error:
                self.stream.unanswered_attempts -= not error.failure.went_unanswered
                raise
            finally:
                self.is_dialing = False
            self.stream.unanswered_attempts -= 1
            return socket

        return connect_in_time

    async def _serve_and_renew(self, first: ShellSocket) -> Failure | None:
        """Serve until a connection ends unplanned. None means that nothing is left to do."""
        socket: ShellSocket | None = first
        purpose = self._purpose
        while socket:
            connection = Connection(socket, self.input.outbox, self._clock, self._dialled_at)
            renewal = self._renewal = Renewal(
                connection, self._sign, self._receiver.renewal_failed, self._clock, self._random
            )
            try:
                code, reader = await self._serve(connection, purpose)
                if connection.left or reader.exit:
                    break
                socket = await renewal.successor()
                purpose = Purpose.RECOVERY if code == policy.NETWORK_DIED else Purpose.RENEWAL
                if socket and self.input.outbox.awaits_receipt:
                    self.input.drop()  # The handshake outlasted the hold on input.
            finally:
                renewal.cancel()
                self._renewal = None
        age = self._clock.now() - connection.opened_at
        killing = self._intent is Intent.KILL
        outcome = reader.outcome(code, age, renewing=renewal.caused_close, killing=killing)
        return self._conclude(connection, outcome)

    async def _serve(self, connection: Connection, purpose: Purpose) -> tuple[int, EventReader]:
        log.info("%s connected request=%s", self._key.shell_id, connection.request_id)
        self._connection, self.request_id = connection, connection.request_id
        self._has_connected = True
        connection.resize(*self._size)
        greeted = partial(self._greeted, connection, purpose)
        reader = EventReader(
            connection,
            self._clock,
            needs_confirmation=self._key.session.arn.kind is Kind.HARNESS,
            confirm_seconds=self._patience,
            service_echoes=self.stream.service_echoes,
            on_greeted=greeted,
            on_live=self._live,
        )
        try:
            code = await connection.run(reader.handle, self._receiver.room)
        finally:
            self._connection = None
        log.info("%s closed code=%d", self._key.shell_id, code)
        if connection.round_trip is not None:
            self.stream.service_echoes = True
        unfinished = reader.greeting
        if unfinished and (unfinished.replay or unfinished.confirmed):
            greeted(unfinished)  # The service may not send this again.
        self.stream.broke(connection.alive_until, maybe_lost=code == policy.NETWORK_DIED)
        return code, reader

    def _greeted(self, connection: Connection, purpose: Purpose, greeting: Greeting) -> None:
        self.contact_at_arrival = connection.heard_at
        arrival, unseen, stale, self._replays.repeats = self.stream.resume(
            greeting,
            self._clock.now(),
            asked_for=purpose is Purpose.ASKED,
            renewed=purpose is Purpose.RENEWAL,
            repeats=self._replays.repeats,
        )
        log.info("%s %s dropped=%d", self._key.shell_id, arrival.continuity, arrival.bytes_dropped)
        self.reconnects += not arrival.asked_for and not arrival.revised
        replaced = arrival.continuity is Continuity.REPLACED
        if replaced:
            self.input.drop()  # It was typed for the old shell.
            self.input.outbox.forget_open_paste()
        if not connection.left:
            self._purpose = Purpose.RECOVERY
            if replaced and not arrival.asked_for and self._intent is Intent.HOLD:
                self._let_go(Phase.PAUSED, policy.LANDED_IN_NEW_SHELL)
            elif not connection.closed.is_set():
                connection.resize(*self._size)  # One sent before the shell existed may be lost.
                connection.watch_for_silence()
                if self._intent is Intent.KILL:
                    connection.kill()
                elif self._renewal and arrival.continuity.is_new and self._replays.claim_trial():
                    self._renewal.start_trial()
                if self.phase is not Phase.ATTACHED:
                    self._enter(Phase.ATTACHED)
        self._receiver.arrived(arrival, unseen, stale=stale)

    def _live(self, event: frames.Output | frames.Diagnostic | frames.Confirmed) -> None:
        match event:
            case frames.Output(data):
                self.stream.record(data)
                self._receiver.output(data)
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
            self._enter(Phase.KILLED if self._intent is Intent.KILL else Phase.EXITED, exit=outcome)
        elif not connection.left:
            if outcome.cause is Cause.TAKEN:
                self.stream.possible_loss = Loss.ELSEWHERE
            return self._dialer.explain(outcome) if outcome.cause is Cause.GONE else outcome
        elif self.phase is not Phase.OPENING:
            self.input.drop()
        return None
