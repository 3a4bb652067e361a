"""Getting one shell's link its next connection, unless that would do harm."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.aws.link.state import Activity
from agentcore_tui.clock import Clock
from agentcore_tui.model import ShellKey
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.roster import Roster, RosterError, evidence
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.objections import explained, objection

if TYPE_CHECKING:
    from agentcore_tui.aws.link.renewal import Connect
    from agentcore_tui.workspace.held.handover import Taker


class ShellDialer:
    def __init__(
        self,
        key: ShellKey,
        roster: Roster,
        gateway: Gateway,
        clock: Clock,
        wait_turn: Callable[[ShellKey], Awaitable[None]] | None = None,
    ) -> None:
        self._key = key
        self._roster = roster
        self._gateway = gateway
        self._clock = clock
        self._wait_turn = wait_turn
        self.taker: Taker | None = None
        """Set for a shell that has a screen, which another instance may hand over."""
        self._attempt: evidence.Attempt | None = None
        self._suspects_new_vm = False

    def start_afresh(self, last_failure: Failure | None) -> None:
        """The user has asked for a connection."""
        self._suspects_new_vm = bool(last_failure and last_failure.cause is Cause.GONE)

    def take_attempt(self) -> evidence.Attempt | None:
        """What was believed when the connection that has now arrived began."""
        attempt, self._attempt, self._suspects_new_vm = self._attempt, None, False
        return attempt

    async def wait_turn(self) -> None:
        if self._wait_turn:
            await self._wait_turn(self._key)

    async def check(self, activity: Activity) -> None:
        await self._roster.sync()
        if (shell := self._roster.shell(self._key)) and not shell.started:
            await self._require_written_down()
        if reason := objection(self._roster, self._key, activity, self._clock.now()):
            raise FailureError(reason)

    def explain(self, closing: Failure) -> Failure:
        return explained(self._roster, self._key, closing, self._clock.now())

    async def sign(self) -> Connect:
        if self.taker:
            await self.taker.preview()
        connect, session = await self._gateway.sign(self._key), self._key.session
        if session in self._roster.sessions:
            self._attempt = evidence.begin_attempt(
                self._roster, session, self._clock.now(), suspect=self._suspects_new_vm
            )
        return partial(self.taker.connect, connect) if self.taker else connect

    async def _require_written_down(self) -> None:
        """A shell whose ids are only in memory could never be found after a crash."""
        try:
            await self._roster.require_saved()
        except RosterError as error:
            advice = "No shell is started until its ids are written down."
            failure = Failure(Cause.ROSTER, Recovery.BACK_OFF, str(error), advice)
            raise FailureError(failure) from None
