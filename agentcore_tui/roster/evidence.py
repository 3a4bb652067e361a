"""What a connection reveals about its VM and about the shells beside it.

A shell leaves its slot only on good evidence. Anything less is recorded as a doubt, because a
shell that is wrongly dropped from the roster can never be found again.
"""

from dataclasses import dataclass

from agentcore_tui.model import Doubt, SessionKey, ShellKey, ShellRecord, ShellState
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.roster import deadlines
from agentcore_tui.roster.roster import Roster

# A VM's first shell is made a moment after the VM.
_SAME_START_SECONDS = 60


@dataclass(frozen=True)
class Attempt:
    """What was believed about the VM when a connection began."""

    at: float
    vm_started_at: float | None
    vm_seemed_stopped: bool
    vm_was_unwatched: bool
    """It was reached before and no shell was attached, so it may have been replaced unseen."""
    shells: dict[ShellKey, ShellRecord]


def begin_attempt(roster: Roster, key: SessionKey, now: float, *, suspect: bool = False) -> Attempt:
    """Note a try at connecting. It is `suspect` if the caller thinks that the VM has stopped."""
    session = roster.sessions[key]
    started = session.vm_started_at
    if started is None or (session.active_at is None and now - started > COLD_START_SECONDS):
        roster.vm_requested(key)
    slots = roster.slots(key)
    seems_stopped = bool(slots.why_stopped) or (suspect and not slots.any_attached)
    shells = {shell.key: shell for shell in slots.living}
    unwatched = session.active_at is not None and not slots.any_attached
    return Attempt(now, slots.session.vm_started_at, seems_stopped, unwatched, shells)


def learn_from_contact(
    roster: Roster, key: SessionKey, attempt: Attempt, found: Continuity, heard_at: float
) -> None:
    """The VM answered. `found` is what became of the shell that was asked for, if one was."""
    session = roster.sessions[key]
    # A sibling that arrived first has drawn the conclusion already.
    is_news = session.vm_started_at == attempt.vm_started_at and found is not Continuity.SAME
    if is_news and attempt.vm_seemed_stopped:
        certain = session.stopped or heard_at >= (deadlines.lifetime_ends_at(session) or heard_at)
        roster.vm_replaced(key, attempt.at, may_be_older=not certain)
        for shell in roster.slots(key).detached:
            if deadlines.cannot_be_alive(shell, session, heard_at):
                roster.mark_expired(shell.key)
            elif shell.doubt is not Doubt.OTHER_CLIENT:
                roster.set_doubt(shell.key, Doubt.MAYBE_GONE)
    elif is_news and attempt.vm_was_unwatched:
        # It may have been stopped from outside, and then this connection started another.
        likely = session.vm_likely_started_at or session.vm_started_at
        roster.vm_dated(key, latest=attempt.at, likely=likely)
    roster.vm_answered(key, heard_at)


def learn_from_arrival(
    roster: Roster, shell: ShellRecord, attempt: Attempt, found: Continuity, heard_at: float
) -> None:
    session = shell.key.session
    before = attempt.shells.get(shell.key, shell)
    learn_from_contact(roster, session, attempt, found, heard_at)
    if found is Continuity.SAME:
        _learn_from_survival(roster, before, heard_at)
    else:
        roster.shell_may_be_new(shell.key)
    if found is Continuity.REPLACED:
        _learn_from_loss(roster, before, attempt)
    # A link that paused on arriving is among the detached, but its shell is the one we just saw.
    roster.shell_seen(shell.key, shell.state)
    if found.is_new:
        _record_eviction(roster, session)
    roster.trim_history(session)


def _learn_from_survival(roster: Roster, shell: ShellRecord, heard_at: float) -> None:
    """The VM is the one that `shell` was made in."""
    key = shell.key.session
    session = roster.sessions[key]
    if shell.doubt is Doubt.MAYBE_GONE:
        for other in roster.slots(key).detached:
            if other.doubt is Doubt.MAYBE_GONE:
                roster.set_doubt(other.key, None)
    started, likely = session.vm_started_at or heard_at, session.vm_likely_started_at
    if shell.started and shell.doubt is not Doubt.OTHER_CLIENT and shell.created_at < started:
        started = shell.created_at
        if likely and started - likely < _SAME_START_SECONDS:
            started, likely = likely, None
    if heard_at >= started + session.lifetime_seconds:
        # It has outlived what we believed, so all that we know is that it runs now.
        roster.vm_replaced(key, heard_at, may_be_older=True)
    else:
        roster.vm_dated(key, latest=started, likely=likely)


def _learn_from_loss(roster: Roster, shell: ShellRecord, attempt: Attempt) -> None:
    """Record that `shell` is gone. It may have exited by itself, or gone down with its VM."""
    key = shell.key.session
    slots = roster.slots(key)
    # One that was made after `shell` was last seen may live in a later VM.
    peers = [
        peer for peer in _besides(slots.living, shell.key) if peer.created_at <= shell.changed_at
    ]
    if any(peer.state is ShellState.ATTACHED for peer in peers):
        return
    if not attempt.vm_seemed_stopped:
        attached = [s for s in _besides(slots.taken, shell.key) if s.state is ShellState.ATTACHED]
        started = min([attempt.at, *(other.created_at for other in attached)])
        roster.vm_replaced(key, started, may_be_older=True)
    for peer in peers:
        if peer.is_held or peer.doubt is Doubt.OTHER_CLIENT:
            continue
        if attempt.vm_seemed_stopped or shell.doubt is peer.doubt is Doubt.MAYBE_GONE:
            roster.mark_expired(peer.key)
        else:
            roster.set_doubt(peer.key, Doubt.MAYBE_GONE)


def _besides(shells: list[ShellRecord], key: ShellKey) -> list[ShellRecord]:
    return [shell for shell in shells if shell.key != key]


def _record_eviction(roster: Roster, key: SessionKey) -> None:
    slots = roster.slots(key)
    # Shells that are still to connect have pushed nothing out yet.
    waiting = sum(not shell.started for shell in slots.taken if shell.is_held)
    if len(slots.taken) - waiting > slots.capacity and slots.eviction_candidates:
        likeliest, *others = slots.eviction_candidates
        doubt = Doubt.MAYBE_EVICTED if others else None
        roster.mark_evicted(likeliest.key, doubt)
        for other in others:
            roster.set_doubt(other.key, doubt)
