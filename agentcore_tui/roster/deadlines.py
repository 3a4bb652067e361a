"""When a session's microVM stops. The service never says, so these are worked out."""

from agentcore_tui.model import Doubt, SessionRecord, ShellRecord
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.text import duration

_MARGIN_SECONDS = 30.0
_LONGEST_STOP_SECONDS = 150


def is_being_stopped(session: SessionRecord, now: float) -> bool:
    """Whether a stop may still land. One that was never confirmed stays in the record."""
    return session.stopping_at is not None and now - session.stopping_at < _LONGEST_STOP_SECONDS


def stop_is_in_doubt(session: SessionRecord) -> bool:
    """Whether a stop has had no answer, and the VM has not been heard from well after it."""
    return is_being_stopped(session, session.active_at or 0)


def margin(seconds: float) -> float:
    """How much sooner a deadline of this length may fall: requests take time, and clocks differ."""
    return min(_MARGIN_SECONDS, seconds / 10)


def lifetime_ends_at(session: SessionRecord) -> float | None:
    """The latest that the VM can stop."""
    if session.vm_started_at is None:
        return None
    return session.vm_started_at + session.lifetime_seconds


def likely_ends_at(session: SessionRecord) -> float | None:
    """When its lifetime is up if it was never replaced, until it is seen to outlast that."""
    if session.vm_likely_started_at is not None:
        ends = session.vm_likely_started_at + session.lifetime_seconds
        # The service may count from the end of a cold start.
        leeway = min(COLD_START_SECONDS, session.lifetime_seconds / 10)
        if (session.active_at or 0) <= ends + leeway:
            return ends
    return lifetime_ends_at(session)


def lifetime_deadline(session: SessionRecord) -> float:
    """Return the time from which a VM that stops is taken to have reached its lifetime."""
    ends = likely_ends_at(session)
    return ends - margin(session.lifetime_seconds) if ends else float("inf")


def reached_lifetime(session: SessionRecord) -> str:
    """The words that follow "the VM"."""
    has = "has" if likely_ends_at(session) == lifetime_ends_at(session) else "has probably"
    return f"{has} reached its {duration(session.lifetime_seconds)} lifetime"


def cannot_be_alive(shell: ShellRecord, session: SessionRecord, now: float) -> bool:
    """Whether the shell is surely gone: its session was stopped, or it is past a lifetime."""
    if session.stopped:
        return True
    knows_its_age = shell.started and shell.doubt is not Doubt.OTHER_CLIENT
    too_old = now >= shell.created_at + session.lifetime_seconds
    return knows_its_age and too_old and not session.lifecycle_assumed


def is_certainly_over(session: SessionRecord, now: float) -> bool:
    """Whether the session is over, as far as this machine's use of it goes."""
    ends = lifetime_ends_at(session)
    is_past = ends is not None and (session.active_at or 0) <= ends <= now
    return session.stopped or (is_past and not session.lifecycle_assumed)


def idles_out_at(session: SessionRecord) -> float | None:
    """When the VM stops if nothing connects to it again."""
    since = session.active_at or session.vm_started_at
    return None if since is None else since + session.idle_seconds


def why_stopped(session: SessionRecord, now: float, *, attached: bool, shared: bool) -> str | None:
    """Why the VM has probably stopped, or None if it may well be running.

    `shared`: another client may hold one of its shells, and so keep it awake.
    """
    if attached:
        return None
    if session.stopped:
        return "was stopped"
    if stop_is_in_doubt(session) and not is_being_stopped(session, now):
        return "stopped on request"
    ends, idles = lifetime_ends_at(session), idles_out_at(session)
    if ends is None or idles is None or now < (ends if shared else min(ends, idles)):
        return None
    if shared or (likely_ends_at(session) or ends) <= idles:
        return f"reached its {duration(session.lifetime_seconds)} lifetime"
    return f"idled out after {duration(session.idle_seconds)}"


def outlook(session: SessionRecord, now: float, *, attached: bool, shared: bool) -> str:
    """A few words on how long the VM has left."""
    if reason := why_stopped(session, now, attached=attached, shared=shared):
        return f"VM {reason}" if session.stopped else f"VM probably {reason}"
    ends, idles = lifetime_ends_at(session), idles_out_at(session)
    if ends is None or idles is None:
        return ""
    assumed = " (default assumed)" if session.lifecycle_assumed else ""
    likely = likely_ends_at(session) or ends
    if not (attached or shared) and idles < (likely if now < likely else ends):
        return f"VM likely idles out in {duration(idles - now)}{assumed}"
    if now < likely < ends:
        return f"VM likely stops in {duration(likely - now)}{assumed}"
    if ends <= now:
        return "VM is past its expected lifetime"
    return f"VM stops in {'at most ' if session.joined else '≤ '}{duration(ends - now)}{assumed}"


def idle_time(session: SessionRecord) -> str:
    minutes = session.idle_seconds / 60
    wait = f"{minutes:.0f} minutes" if minutes >= 2 else f"{session.idle_seconds:.0f} seconds"
    return wait + (" (the default)" if session.lifecycle_assumed else "")


def idle_warning(sessions: list[SessionRecord]) -> str:
    wait = idle_time(min(sessions, key=lambda session: session.idle_seconds))
    return f"Detached shells end when their VM idles out, {wait} after the last one detaches."
