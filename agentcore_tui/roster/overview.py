"""A session as one row of the table of them all."""

import time
from dataclasses import dataclass

from agentcore_tui.model import Attention, SessionRecord, most_pressing
from agentcore_tui.roster import deadlines, kept
from agentcore_tui.roster.roster import Roster
from agentcore_tui.roster.slots import Slots
from agentcore_tui.text import age, duration

HEADINGS = "NAME", "TARGET", "STATE", "SHELLS", "UP", "IDLE", "KEPT UNTIL", "ATTENTION"


@dataclass(frozen=True)
class Overview:
    session: SessionRecord
    state: str
    is_running: bool
    """Probably."""
    shells: int
    uptime: float | None
    idle: float | None
    """Since the last input, output or job that this machine saw."""
    is_kept: bool
    kept_until: float | None
    """None while it is kept for as long as it is in use."""
    attention: Attention | None

    @classmethod
    def of(cls, slots: Slots) -> "Overview":
        session, now, is_running = slots.session, slots.now, slots.may_be_running
        started = session.vm_likely_started_at or session.vm_started_at
        busy_at = now if session.is_busy else session.busy_at or session.active_at
        is_kept = bool(kept.briefly(slots))
        until = kept.ends_at(session) or session.keep_until or 0
        until = min(until, deadlines.likely_ends_at(session) or until)
        return cls(
            session,
            slots.vm_state,
            is_running,
            len(slots.living) if is_running else 0,
            max(now - started, 0) if started and is_running else None,
            max(now - busy_at, 0) if busy_at and is_running else None,
            is_kept,
            until if is_kept and until > now else None,
            most_pressing(shell.attention for shell in slots.held),
        )

    @property
    def cells(self) -> tuple[str, ...]:
        kept_until = "in use" if self.is_kept else ""
        if self.kept_until:
            kept_until = time.strftime("%H:%M", time.localtime(self.kept_until))
        return (
            self.session.label,
            self.session.key.arn.name,
            self.state,
            str(self.shells),
            "" if self.uptime is None else _uptime(self.uptime),
            "" if self.idle is None else age(self.idle),
            kept_until,
            self.attention or "",
        )

    @property
    def sort_keys(self) -> tuple[tuple[float, str], ...]:
        """Return a sort key for each cell. What one would look for comes first."""
        ranks = (
            *(0, 0, not self.is_running, -self.shells),
            *(1 if seconds is None else -seconds for seconds in (self.uptime, self.idle)),
            self.kept_until or (float("inf") if not self.is_kept else 0),
            [*Attention, None].index(self.attention),
        )
        return tuple((rank, cell.casefold()) for rank, cell in zip(ranks, self.cells, strict=True))


def _uptime(seconds: float) -> str:
    return age(seconds) if seconds < 60 else duration(seconds)


def overviews(roster: Roster) -> list[Overview]:
    """Those that may be running first, and then by their last use."""
    return sorted(map(Overview.of, roster.all_slots()), key=lambda row: not row.is_running)
