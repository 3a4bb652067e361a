"""How long a session is kept awake, in words."""

import time

from agentcore_tui.model import SessionRecord
from agentcore_tui.roster import deadlines
from agentcore_tui.roster.slots import Slots
from agentcore_tui.text import age, duration

UNCONFIRMED = "by holding a connection, which is not confirmed to work"


def ends_at(session: SessionRecord) -> float | None:
    """When keeping ends for want of use. None while there is no telling."""
    return session.idle_until and max(session.idle_until, session.keep_until or 0)


def briefly(slots: Slots) -> str:
    """Empty if it is not kept."""
    session = slots.session
    if not session.kept_by or slots.why_stopped:
        return ""
    if session.refuses_commands:
        return "kept?"
    if session.is_busy:
        return "kept, busy"
    until = ends_at(session) or session.keep_until
    return f"kept {age(until - slots.now)}" if until and until > slots.now else "kept"


def in_full(slots: Slots, idle_minutes: float | None = None) -> str:
    """A sentence on a session that is kept."""
    session = slots.session
    latest = deadlines.likely_ends_at(session) or slots.now + session.lifetime_seconds
    at_most = f", at most until its lifetime ends at {_time(latest)}"
    if session.refuses_commands:
        how_long = f"until its lifetime ends at {_time(latest)}, {UNCONFIRMED}"
    elif (ends_at(session) or session.keep_until or 0) >= latest:
        how_long = f"until its lifetime ends at {_time(latest)}"
    elif until := ends_at(session):
        why = "as you asked" if until == session.keep_until else "as nothing runs in it"
        how_long = f"until {_time(until)}, {why}"
    elif session.keep_until and session.keep_until > slots.now:
        how_long = f"until {_time(session.keep_until)}, and then while anything runs in it{at_most}"
    else:
        after = f" and for {duration(idle_minutes * 60)} after" if idle_minutes else ""
        how_long = f"while anything runs in it{after}{at_most}"
    return f"Session {session.label} is kept awake, and billed, {how_long}."


def _time(moment: float) -> str:
    return time.strftime("%H:%M", time.localtime(moment))
