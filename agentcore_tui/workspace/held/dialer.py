"""Getting one shell's link its next connection, unless that would do harm."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING

from agentcore_tui.aws.link.state import Activity
from agentcore_tui.clock import Clock
from agentcore_tui.errors import RosterError
from agentcore_tui.model import SessionKey, ShellKey
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.roster import Roster, evidence
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.reconnect_guard import explained, reason_not_to_connect
from agentcore_tui.workspace.session_gateways import SessionGateways

if TYPE_CHECKING:
    from agentcore_tui.aws.link.renewal import Connect
    from agentcore_tui.aws.link.socket import ShellSocket

Prepare = Callable[[SessionKey, Gateway, bool], Awaitable[None]]


class ShellDialer:
    def __init__(
        self,
        key: ShellKey,
        roster: Roster,
        gateways: SessionGateways,
        clock: Clock,
        wait_turn: Callable[[ShellKey], Awaitable[None]] | None = None,
    ) -> None:
        self._key = key
        self._roster = roster
        self._gateways = gateways
        self._clock = clock
        self._wait_turn = wait_turn
        self._asked_by: Gateway | None = None
        """The caller whose login the next connection uses. Later ones use the session's."""
        self._attempt: evidence.Attempt | None = None
        self._suspects_new_vm = False
        self._prepare: Prepare | None = None

    def start_afresh(
        self, last_failure: Failure | None, asked_by: Gateway | None, prepare: Prepare | None = None
    ) -> None:
        """Begin a connection that was asked for. It waits for `prepare`."""
        self._prepare = prepare
        self._asked_by = asked_by
        self._suspects_new_vm = bool(last_failure and last_failure.cause is Cause.GONE)

    def take_attempt(self) -> evidence.Attempt | None:
        """What was believed when the connection that has now arrived began."""
        attempt, self._attempt, self._suspects_new_vm = self._attempt, None, False
        return attempt

    async def wait_turn(self) -> None:
        if self._wait_turn:
            await self._wait_turn(self._key)

    async def check(self, activity: Activity) -> None:
        if (shell := self._roster.shell(self._key)) and not shell.started:
            await self._require_written_down()
        if reason := reason_not_to_connect(self._roster, self._key, activity, self._clock.now()):
            raise FailureError(reason)

    def explain(self, closing: Failure) -> Failure:
        return explained(self._roster, self._key, closing, self._clock.now())

    async def sign(self) -> Connect:
        session = self._key.session
        gateway = self._asked_by or self._gateways.of(session)
        with self._noting_refusal(gateway):
            if self._prepare and session in self._roster.sessions:
                await self._prepare(session, gateway, self._suspects_new_vm)
                self._prepare = None
            connect = await gateway.sign(self._key)
        if session in self._roster.sessions:
            self._attempt = evidence.begin_attempt(
                self._roster, session, self._clock.now(), suspect=self._suspects_new_vm
            )

        async def connect_and_adopt() -> ShellSocket:
            with self._noting_refusal(gateway):
                socket = await connect()
            self._asked_by = None
            self._gateways.adopt(session, gateway)
            return socket

        return connect_and_adopt

    @contextlib.contextmanager
    def _noting_refusal(self, gateway: Gateway) -> Iterator[None]:
        if not self._asked_by:
            with self._gateways.attempt(self._key.session, gateway):
                yield
            return
        try:
            yield
        except FailureError as error:
            if gateway.caller.viewer and error.failure.cause in (Cause.CREDENTIALS, Cause.TOKEN):
                self._wait_with_the_session(gateway, error.failure)
            raise

    def _wait_with_the_session(self, gateway: Gateway, failure: Failure) -> None:
        """Let a newer login of the same identity serve a window, which cannot export new keys."""
        key = self._key.session
        session, current = self._roster.sessions.get(key), self._gateways.find(key)
        if current is None:
            self._gateways.adopt(key, gateway, failure)
        if current is None or (session and current.may_stand_in(session, gateway)):
            self._asked_by = None

    async def _require_written_down(self) -> None:
        """A shell whose ids are only in memory could never be found after a crash."""
        try:
            await self._roster.require_saved()
        except RosterError as error:
            advice = "No shell is started until its ids are written down."
            failure = Failure(Cause.ROSTER, Recovery.BACK_OFF, str(error), advice)
            raise FailureError(failure) from None
