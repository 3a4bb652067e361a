"""When a session's microVM stops. The service never says, so these are worked out."""

from agentcore_tui.model import SessionRecord
from agentcore_tui.text import duration


def lifetime_ends_at(session: SessionRecord) -> float | None:
    if session.vm_started_at is None:
        return None
    return session.vm_started_at + session.lifetime_seconds


def idles_out_at(session: SessionRecord) -> float | None:
    """When the VM stops if nothing connects to it again."""
    since = session.active_at or session.vm_started_at
    return None if since is None else since + session.idle_seconds


def why_stopped(session: SessionRecord, now: float, *, attached: bool) -> str | None:
    """Why the VM has probably stopped, or None if it may well be running."""
    if attached:
        return None
    if session.stopped:
        return "was stopped"
    ends, idles = lifetime_ends_at(session), idles_out_at(session)
    if ends is None or idles is None or now < min(ends, idles):
        return None
    if ends <= idles:
        return f"reached its {duration(session.lifetime_seconds)} lifetime"
    return f"idled out after {duration(session.idle_seconds)}"


def outlook(session: SessionRecord, now: float, *, attached: bool) -> str:
    """A few words on how long the VM has left."""
    if reason := why_stopped(session, now, attached=attached):
        return f"VM {reason}" if session.stopped else f"VM probably {reason}"
    ends, idles = lifetime_ends_at(session), idles_out_at(session)
    if ends is None or idles is None:
        return ""
    assumed = " (default assumed)" if session.lifecycle_assumed else ""
    if not attached and idles < ends:
        return f"VM likely idles out in {duration(idles - now)}{assumed}"
    if ends <= now:
        return "VM is past its expected lifetime"
    return f"VM stops in {'at most ' if session.joined else '≤ '}{duration(ends - now)}{assumed}"


def idle_warning(sessions: list[SessionRecord]) -> str:
    shortest = min(sessions, key=lambda session: session.idle_seconds)
    minutes = shortest.idle_seconds / 60
    wait = f"{minutes:.0f} minutes" if minutes >= 2 else f"{shortest.idle_seconds:.0f} seconds"
    assumed = " (the default)" if shortest.lifecycle_assumed else ""
    return (
        f"Detached shells end when their VM idles out, {wait}{assumed} after the last one detaches."
    )
