"""Which sessions are probably running, for those who ask at every paint."""

from agentcore_tui.clock import Clock
from agentcore_tui.model import SessionKey, SessionRecord
from agentcore_tui.roster import deadlines
from agentcore_tui.roster.roster import Roster

_FRESH_SECONDS = 5.0


class Census:
    def __init__(self, roster: Roster, clock: Clock) -> None:
        self._roster = roster
        self._clock = clock
        self._running: set[SessionKey] = set()
        self._taken_at: float | None = None
        roster.changed.connect(self._go_stale)

    @property
    def running(self) -> set[SessionKey]:
        now = self._clock.now()
        if self._taken_at is None or not 0 <= now - self._taken_at < _FRESH_SECONDS:
            sessions = self._roster.sessions.values()
            self._running = {session.key for session in sessions if self._runs(session, now)}
            self._taken_at = now
        return self._running

    def _go_stale(self) -> None:
        self._taken_at = None

    def _runs(self, session: SessionRecord, now: float) -> bool:
        """Whether the session may be running. It looks at its shells only if it has to."""
        is_due = deadlines.why_stopped(session, now, attached=False, shared=False)
        if session.active_at and not is_due:
            return True
        is_over = deadlines.is_certainly_over(session, now)
        return not is_over and self._roster.slots(session.key).may_be_running
