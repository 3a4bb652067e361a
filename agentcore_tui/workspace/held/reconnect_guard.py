"""Reasons not to reconnect unasked: it could start a billed VM or throw someone out."""

from agentcore_tui.aws.link.state import Activity
from agentcore_tui.model import SessionRecord, ShellKey
from agentcore_tui.protocol.failures import Cause, Failure, Recovery
from agentcore_tui.roster import Roster, deadlines
from agentcore_tui.text import duration
from agentcore_tui.workspace.gateway import FORGOTTEN

_STOPPING = Failure(Cause.CONFLICT, Recovery.SOON, "The session is being stopped.")


def vm_is_gone(summary: str) -> Failure:
    advice = "Its shells end with it. Reconnecting would start a new billed VM."
    return Failure(Cause.GONE, Recovery.NONE, summary, advice)


LET_GO = Failure(
    Cause.GONE,
    Recovery.NONE,
    "This is what it printed before it was let go.",
    "If its VM has stopped, reconnecting starts a new billed one.",
)
SESSION_STOPPED = vm_is_gone("The session was stopped.")


def _lifetime_is_up(session: SessionRecord) -> Failure:
    return vm_is_gone(f"The VM {deadlines.reached_lifetime(session)}.")


def explained(roster: Roster, key: ShellKey, closing: Failure, now: float) -> Failure:
    """Why the service closed a shell, which it never says itself."""
    session = roster.sessions.get(key.session)
    if session is None or session.stopped or session.stopping_at:
        return closing
    return _lifetime_is_up(session) if now >= deadlines.lifetime_deadline(session) else closing


def reason_not_to_connect(
    roster: Roster, key: ShellKey, link: Activity, now: float
) -> Failure | None:
    shell = roster.shell(key)
    if shell is None:
        return FORGOTTEN
    session = roster.sessions[key.session]
    # Until it first connects, a link acts on the user's request whatever became of the old VM.
    asked_since_contact = link.asked_at > (link.contact_at or 0)
    if session.stopped and not asked_since_contact:
        return SESSION_STOPPED
    if deadlines.is_being_stopped(session, now):
        return _STOPPING
    if deadlines.stop_is_in_doubt(session) and deadlines.is_being_stopped(session, link.asked_at):
        return vm_is_gone("A stop may have taken effect, so the VM may be gone.")
    if not shell.state.holds_slot:
        return Failure(Cause.GONE, Recovery.NONE, "This shell is known to have ended.")
    ends = deadlines.likely_ends_at(session)
    if ends and now >= ends and not (asked_since_contact and link.asked_at >= ends):
        return _lifetime_is_up(session)
    gap = now - max(session.active_at or 0, link.contact_at or 0, link.asked_at)
    if gap > session.idle_seconds:
        return vm_is_gone(f"After {duration(gap)} out of touch, the VM has probably idled out.")
    if not link.service_confirms and now - link.typed_at > session.lifetime_seconds:
        return vm_is_gone("Nothing was typed here for a whole VM lifetime, so the VM may be gone.")
    return None
