"""How long a session is kept awake, in words."""

import time
from functools import partial

from agentcore_tui.model import SessionRecord
from agentcore_tui.roster import deadlines
from agentcore_tui.roster.slots import Slots
from agentcore_tui.text import age, duration

UNCONFIRMED = "by holding a connection, which is not confirmed to work"
UNREPORTED_SECONDS = 8 * 3600
"""How long a session is kept with no word of what runs in it. A VM can live for 14 days."""
_DATED_SECONDS = 20 * 3600


def ends_at(session: SessionRecord) -> float | None:
    """When keeping ends for want of use. None while there is no telling."""
    return session.idle_until and max(session.idle_until, session.keep_until or 0)


def is_unreported(session: SessionRecord) -> bool:
    """Whether there is no report of what runs in it."""
    return session.refuses_commands or (session.is_busy and session.idle_until is not None)


def briefly(slots: Slots) -> str:
    """Describe the keeping in a few words, or in none if it is not kept."""
    session = slots.session
    if not session.is_kept or slots.why_stopped:
        return ""
    if session.refuses_commands:
        return "kept?"
    if session.is_busy and not is_unreported(session):
        return "kept, busy"
    until = ends_at(session) or session.keep_until
    return f"kept {age(until - slots.now)}" if until and until > slots.now else "kept"


def in_full(slots: Slots, idle_minutes: float | None = None) -> str:
    """A sentence on a session that is kept."""
    session = slots.session
    at = partial(_time, now=slots.now)
    latest = deadlines.likely_ends_at(session) or slots.now + session.lifetime_seconds
    at_most = f", at most until its lifetime ends at {at(latest)}"
    if session.refuses_commands:
        unwatched = ends_at(session) or max(slots.now + UNREPORTED_SECONDS, session.keep_until or 0)
        until_when = at(unwatched) if unwatched < latest else f"its lifetime ends at {at(latest)}"
        how_long = f"until {until_when}, {UNCONFIRMED}"
    elif (ends_at(session) or session.keep_until or 0) >= latest:
        how_long = f"until its lifetime ends at {at(latest)}"
    elif until := ends_at(session):
        why = "it does not report what runs" if is_unreported(session) else "nothing runs"
        why = "you asked" if until == session.keep_until else f"{why} in it"
        how_long = f"until {at(until)}, as {why}"
    elif session.keep_until and session.keep_until > slots.now:
        how_long = f"until {at(session.keep_until)}, and then while anything runs in it{at_most}"
    else:
        after = f" and for {duration(idle_minutes * 60)} after" if idle_minutes else ""
        how_long = f"while anything runs in it{after}{at_most}"
    return f"Session {session.label} is kept awake, and billed, {how_long}."


def _time(moment: float, now: float) -> str:
    form = "%H:%M" if moment - now < _DATED_SECONDS else "%H:%M on %d %b"
    return time.strftime(form, time.localtime(moment))
