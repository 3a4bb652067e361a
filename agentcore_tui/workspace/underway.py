"""The calls, pulses and stops under way in each session. What follows a stop starts a new VM."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from agentcore_tui.clock import Clock, SleepWatch
from agentcore_tui.errors import UserError
from agentcore_tui.model import Lifecycle, SessionKey
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.roster import Roster, deadlines
from agentcore_tui.workspace.call_contact import CallContact

_LANDING_SECONDS = 3.0
_LOOK_SECONDS = 0.01
_STOPPED_FIRST = Failure(
    Cause.GONE,
    Recovery.NONE,
    "The session is being stopped, or has just been stopped or forgotten.",
    "Nothing was sent, since that would start a new billed VM.",
)


class SessionCall:
    """One command or message, through all its tries. The request's own thread may use it."""

    def __init__(self, key: SessionKey, roster: Roster, clock: Clock, sleep: SleepWatch) -> None:
        self.key = key
        self.was_stopped = False
        """Its session has been stopped since it began."""
        self.was_sent = self.has_arrived = False
        self._roster = roster
        self._clock = clock
        self._lands_by = 0.0
        session = roster.sessions.get(key)
        self._is_shared = bool(session and roster.slots(key).is_shared)
        self.relies_on_vm = bool(session and session.active_at and not self._why_stopped)
        """Its VM was taken to be running when it began."""
        self.contact = CallContact(clock, sleep, self._idle_seconds)

    @property
    def is_called_off(self) -> bool:
        """Whether its session is being stopped, or has been stopped or forgotten."""
        session = self._roster.sessions.get(self.key)
        if session is None or self.was_stopped:
            return True
        return deadlines.is_being_stopped(session, self._clock.now())

    @property
    def is_on_its_way(self) -> bool:
        return time.monotonic() < self._lands_by

    def set_out(self) -> None:
        """Note that a request is about to be sent, or raise FailureError if none may be."""
        # First, so that a stop which begins now either is seen here or waits for this request.
        self._lands_by = time.monotonic() + _LANDING_SECONDS
        if refusal := _STOPPED_FIRST if self.is_called_off else self._lost_meanwhile():
            self.turn_back()
            raise FailureError(refusal)
        self.was_sent = True
        self.contact.sent()

    def turn_back(self) -> None:
        self._lands_by, self.was_sent = 0.0, False

    def arrive(self) -> None:
        """Note that a VM has taken the request. If a stop overtook it, that VM is a new one."""
        self._lands_by, self.was_stopped, self.has_arrived = 0.0, False, True

    def _idle_seconds(self) -> float:
        session = self._roster.sessions.get(self.key)
        return session.idle_seconds if session else Lifecycle.idle_seconds

    def _lost_meanwhile(self) -> Failure | None:
        """Say so if its VM was running, and has gone while it waited for a login or a retry."""
        if not (why := self.relies_on_vm and self._why_stopped):
            return None
        return replace(_STOPPED_FIRST, summary=f"While this waited, the VM probably {why}.")

    @property
    def _why_stopped(self) -> str | None:
        """Judge by the record alone, since only the event loop may go through the shells."""
        if not (session := self._roster.sessions.get(self.key)):
            return None
        now = self._clock.now()
        return deadlines.why_stopped(session, now, attached=False, shared=self._is_shared)


class Underway:
    def __init__(self, roster: Roster, clock: Clock, sleep: SleepWatch) -> None:
        self._roster = roster
        self._clock = clock
        self._sleep = sleep
        self._calls: set[SessionCall] = set()
        self._pulses: dict[asyncio.Task[object], SessionKey] = {}
        self.stops = Counter[SessionKey]()
        self.worked_in: set[SessionKey] = set()
        """Where a command, a message or a helper's work has begun since the session's last stop."""

    @contextlib.contextmanager
    def call(self, key: SessionKey) -> Iterator[SessionCall]:
        self._calls.add(call := SessionCall(key, self._roster, self._clock, self._sleep))
        if not call.is_called_off:
            self.worked_in.add(key)
        try:
            yield call
        finally:
            self._calls.remove(call)

    def has_call(self, key: SessionKey) -> bool:
        return any(call.key == key and not call.was_stopped for call in self._calls)

    def require_no_unconfirmed_stop(self, key: SessionKey) -> None:
        """Raise if a stop that was given up may still land. One under way soon has its answer."""
        if self._roster.slots(key).is_being_stopped and not self.stops[key]:
            raise UserError(
                "The session counts as being stopped, since a stop was not confirmed. "
                "Stop it again, or wait three minutes."
            )

    def follow_pulse(self, key: SessionKey, pulse: asyncio.Task[object]) -> None:
        self._pulses[pulse] = key
        pulse.add_done_callback(self._forget_pulse)

    def _forget_pulse(self, pulse: asyncio.Task[object]) -> None:
        del self._pulses[pulse]
        if not pulse.cancelled():
            pulse.exception()  # Or asyncio would report a failure that its sender no longer awaits.

    async def landed(self, key: SessionKey) -> None:
        """Wait a little for requests on their way, so that a stop does not overtake them."""
        if pulses := [pulse for pulse, each in self._pulses.items() if each == key]:
            await asyncio.wait(pulses, timeout=_LANDING_SECONDS)
        while any(call.key == key and call.is_on_its_way for call in self._calls):
            await asyncio.sleep(_LOOK_SECONDS)

    def note_stopped(self, key: SessionKey) -> None:
        self.worked_in.discard(key)
        for call in self._calls:
            call.was_stopped |= call.key == key
