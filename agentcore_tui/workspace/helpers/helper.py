"""One helper shell's link, with its roster entry kept true."""

import asyncio
import contextlib
import math

from agentcore_tui.aws.link.link import Link
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.clock import Clock
from agentcore_tui.model import Doubt, HelperPurpose, ShellKey
from agentcore_tui.protocol.arrival import Arrival, Continuity, Expectation
from agentcore_tui.protocol.channel.wire import ControlLine, LineReader
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.protocol.outbox import Undelivered
from agentcore_tui.protocol.pacing import BULK
from agentcore_tui.protocol.policy import LANDED_IN_NEW_SHELL
from agentcore_tui.roster import Roster, evidence
from agentcore_tui.signals import Signal
from agentcore_tui.vm.tasks import beside
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.dialer import ShellDialer
from agentcore_tui.workspace.session_gateways import SessionGateways

# Wide, so that a line editor does not wrap the line that starts it.
_SIZE = 1000, 24
_FIRST_TRIES = 3
_FAREWELL_SECONDS = 4.0
_KILL_SECONDS = 5.0
_SAVE_CONTACT_SECONDS = 10.0


class _UnsplicedReplays:
    """Passes replays on whole, since a helper's reader has offsets and needs no guess."""

    @property
    def repeats(self) -> bool | None:
        return False

    @repeats.setter
    def repeats(self, _: bool | None) -> None:
        pass

    def claim_trial(self) -> bool:
        return False


class Helper:
    """A terminal with no emulator. What is sent may be lost, and what comes may be repeated."""

    def __init__(
        self,
        key: ShellKey,
        roster: Roster,
        gateways: SessionGateways,
        clock: Clock,
        asked_by: Gateway | None,
    ) -> None:
        self.key = key
        self._roster = roster
        self._dialer = ShellDialer(key, roster, gateways, clock)
        self._dialer.start_afresh(None, asked_by)
        expected = Expectation.EXISTING if roster.require_shell(key).started else Expectation.NEW
        self.link = Link(key, expected, self._dialer, self, _UnsplicedReplays(), clock, _SIZE, BULK)
        self.heard: Signal[[bytes]] = Signal()
        self.connected: Signal[[]] = Signal()
        self.changed: Signal[[]] = Signal()
        self.farewell = b""
        """What makes its program tidy up and exit."""
        self._continuity: Continuity | None = None
        self._tries = 0
        self._has_stalled = False
        self._shortest_round_trip = math.inf
        self._moved_on = asyncio.Event()

    @property
    def tag(self) -> str:
        """What marks its lines. It comes from the id, so that a later run can work it out."""
        return self.key.shell_id.rpartition("-")[2]

    @property
    def shortest_round_trip(self) -> float:
        """The shortest round trip seen. Later ones include the queue of our own traffic."""
        latest = self.link.round_trip or math.inf
        self._shortest_round_trip = min(self._shortest_round_trip, latest)
        return 0.1 if math.isinf(self._shortest_round_trip) else self._shortest_round_trip

    @property
    def problem(self) -> str | None:
        """Why it is of no more use."""
        state = self.link.state
        if state.phase.is_active:
            return None
        if state.failure is None:
            return "The helper shell in the VM has ended."
        if state.failure.cause in (Cause.GONE, Cause.ENDED):
            return f"The helper shell is gone. {state.failure.summary}"
        return str(FailureError(state.failure))

    def send(self, data: bytes) -> None:
        if data:
            self.link.input.report(data)

    def keep_current(self) -> None:
        session, contact = self._roster.sessions.get(self.key.session), self.link.contact_at
        if session and contact and contact > (session.active_at or 0) + _SAVE_CONTACT_SECONDS:
            self._roster.vm_heard(session.key, contact)

    async def end(self, *, is_leftover: bool = False) -> None:
        """Ask it to tidy up and exit, and then kill it. Failing that, it stays for a later try."""
        link, is_gone = self.link, False
        may_be_another = is_leftover or link.state.failure is LANDED_IN_NEW_SHELL
        try:
            if link.state.failure is LANDED_IN_NEW_SHELL:
                link.open()
            elif link.phase is Phase.OPENING and not (is_leftover or link.may_have_started):
                is_gone = True
                return
            await self._while_in(Phase.OPENING, Phase.RECONNECTING, seconds=_KILL_SECONDS)
            is_another = may_be_another and self._continuity is Continuity.REPLACED
            if self.farewell and not is_another:
                if link.phase is Phase.ATTACHED and await self._stays():
                    self._roster.set_purpose(self.key, HelperPurpose.JOBS)
                    return
                if self._may_hold_jobs_unheard:
                    return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_KILL_SECONDS):
                    await link.kill()
            is_gone = link.phase.is_over or not (is_leftover or link.may_have_started)
        finally:
            link.detach()
            if is_gone:
                self._roster.remove(self.key)
        await link.settled(_FAREWELL_SECONDS)

    @property
    def _may_hold_jobs_unheard(self) -> bool:
        """Whether a bad connection may be all that kept it from saying that it stays."""
        record = self._roster.shell(self.key)
        if self.link.phase is Phase.ATTACHED and not self._has_stalled:
            return bool(record and record.purpose is HelperPurpose.JOBS)
        return self.link.phase.is_active

    async def _stays(self) -> bool:
        """Say farewell, and return whether it stays, for jobs that would end with it."""
        lines, stays = LineReader(self.tag), asyncio.Event()

        def listen(output: bytes) -> None:
            if ControlLine("stays", []) in list(lines.feed(output)):
                stays.set()
                self._moved_on.set()

        self.send(self.farewell)
        async with beside(self.link.answers_now()) as (receipt,):
            with self.heard.connected(listen):
                await self._while_in(Phase.ATTACHED, seconds=_FAREWELL_SECONDS, unless=stays)
            self._has_stalled = not (receipt.done() and receipt.result())
        return stays.is_set()

    async def _while_in(
        self, *phases: Phase, seconds: float, unless: asyncio.Event | None = None
    ) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.link.phase in phases and not (unless and unless.is_set()):
                    self._moved_on.clear()
                    await self._moved_on.wait()

    # What the link calls.

    def output(self, data: bytes) -> None:
        self.heard.send(data)

    async def room(self) -> None:
        """The channel's window bounds what comes."""

    def arrived(self, arrival: Arrival, replay: bytes = b"", *, stale: bool = False) -> None:
        self._continuity, session = arrival.continuity, self.key.session
        self._roster.shell_answered(self.key)
        if (attempt := self._dialer.take_attempt()) and session in self._roster.sessions:
            at = self.link.contact_at_arrival
            evidence.learn_from_contact(self._roster, session, attempt, arrival.continuity, at)
        self.connected.send()
        self.heard.send(replay)

    def state_changed(self) -> None:
        state = self.link.state
        self.keep_current()
        if state.phase is Phase.ATTACHED:
            self._roster.mark_attached(self.key)
        elif state.phase.is_active:
            self._roster.mark_connecting(self.key)
        else:
            self._roster.mark_detached(self.key)
        if state.failure and state.failure.cause is Cause.GONE:
            self._roster.set_doubt(self.key, Doubt.MAYBE_GONE)
        if state.phase is Phase.WAITING and state.failure and self._continuity is None:
            # Nothing is at stake yet, and a script must not wait for ever.
            self._tries += 1
            if self._tries >= _FIRST_TRIES or state.failure.cause is Cause.NO_CREDENTIALS:
                asyncio.get_running_loop().call_soon(self.link.give_up, state.failure)
        self._moved_on.set()
        self.changed.send()

    def diagnostic(self, text: str) -> None:
        """The platform's remarks are for a terminal that somebody reads."""

    def input_lost(self, undelivered: Undelivered) -> None:
        """The channel sends it again."""

    def input_delayed(self, is_delayed: bool) -> None:
        """Do nothing, since no keys are typed into a helper."""

    def renewal_failed(self, failure: Failure) -> None:
        """Do nothing. If the hour runs out, that is a cut like any other."""
