"""Replacing a connection: before its hour is up, and once early to learn what a replay holds."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from random import Random
from typing import TYPE_CHECKING

from agentcore_tui.aws.link.connection import ANSWER_SECONDS, HOLD_SECONDS, Connection
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.protocol.limits import CONNECTION_SECONDS

if TYPE_CHECKING:
    from agentcore_tui.aws.link.socket import ShellSocket

Connect = Callable[[], Awaitable["ShellSocket"]]

EARLIEST_SECONDS = CONNECTION_SECONDS - 360
STAGGER_SECONDS = 120
QUIET_SECONDS = 2.0
WAIT_FOR_QUIET_SECONDS = 150
_RETRY_SECONDS = 10.0
_HANDOVER_SECONDS = 5.0
# How long, in real time, a request that we gave up on may still take the shell over.
_IN_FLIGHT_SECONDS = 20.0
# Sleeping stops the timers and not the hour, so look at the wall clock this often.
_LOOK_SECONDS = 30.0
# With more, a service that repeats might overflow its buffer before the trial could tell.
_MOST_TRIAL_BYTES = 16 * 1024
# A new shell runs nothing that Ctrl+C must stop, and its set-up and first keys are sure to wait.
_TRIAL_HOLD_SECONDS = 5.0

log = logging.getLogger(__name__)


class Renewal:
    def __init__(
        self,
        connection: Connection,
        sign: Callable[[], Awaitable[Connect]],
        on_failure: Callable[[Failure], None],
        clock: Clock,
        random: Random,
    ) -> None:
        self._connection = connection
        self._sign = sign
        self._on_failure = on_failure
        self._clock = clock
        self._connecting = False
        self._may_land_until = 0.0
        self._successor: ShellSocket | None = None
        self.due_at = connection.opened_at + EARLIEST_SECONDS + random.uniform(0, STAGGER_SECONDS)
        self._task = spawn(self._run())

    @property
    def caused_close(self) -> bool:
        """Whether a takeover or a normal close of the connection is our own doing."""
        return self._connecting or time.monotonic() < self._may_land_until

    async def successor(self) -> ShellSocket | None:
        """Return the socket that replaces the ended connection, if one does."""
        if self._connecting:
            await asyncio.wait([self._task])
        socket, self._successor = self._successor, None
        return socket

    def cancel(self) -> None:
        self._task.cancel()
        if self._successor:
            self._successor.abort()

    def start_trial(self) -> None:
        """Renew at a new shell's first prompt, while all that it has printed is known."""
        self._task.cancel()
        self._task = spawn(self._try_early(self._connection.hold_input_briefly()))

    async def _try_early(self, release_input: Callable[[], None]) -> None:
        try:
            await self._connection.had_output.wait()
            can_tell = self._connection.output_bytes <= _MOST_TRIAL_BYTES
            if can_tell and await self._attempt(_TRIAL_HOLD_SECONDS):
                return
        finally:
            release_input()
        await self._run()

    async def _run(self) -> None:
        while (left := self.due_at - self._clock.now()) > 0:
            await self._clock.sleep(min(left, _LOOK_SECONDS))
        while (now := self._clock.now()) < self.due_at + WAIT_FOR_QUIET_SECONDS:
            if now - self._connection.busy_at >= QUIET_SECONDS:
                break
            await self._clock.sleep(QUIET_SECONDS / 4)
        while not await self._attempt(HOLD_SECONDS):
            await self._clock.sleep(_RETRY_SECONDS)

    async def _attempt(self, hold_seconds: float) -> bool:
        """Whether the connection is done with."""
        try:
            await self._replace(hold_seconds)
        except FailureError as error:
            log.info("renewal failed: %s", error.failure.cause.name)
            self._on_failure(error.failure)
            if error.failure.went_unanswered:
                self._may_land_until = time.monotonic() + _IN_FLIGHT_SECONDS
        if self._successor or self._connection.closed.is_set():
            return True
        self._connecting = False
        return False

    async def _replace(self, hold_seconds: float) -> None:
        connection = self._connection
        connect = await self._sign()
        release_input = connection.hold_input_briefly(hold_seconds)
        try:
            # This shows that no input is in flight, and that the VM is there to be reached.
            if not await connection.fence(ANSWER_SECONDS):
                return
            self._connecting = True
            try:
                self._successor = await connect()
            except FailureError as error:
                if error.failure.cause is not Cause.QUOTA:
                    raise
                # With ten attached the service may want the old connection gone first.
                await connection.close(_HANDOVER_SECONDS)
                self._successor = await connect()
            if not await self._clock.wait(connection.closed, _HANDOVER_SECONDS):
                await connection.close(_HANDOVER_SECONDS)
        finally:
            release_input()
