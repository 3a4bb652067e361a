"""What a connection reveals about its VM and about the shells beside it.

A shell leaves its slot only on good evidence. Anything less is recorded as a doubt, because a
shell that is wrongly dropped from the roster can never be found again.
"""

from dataclasses import dataclass

from agentcore_tui.model import Doubt, SessionKey, ShellKey, ShellRecord, ShellState
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.workspace import deadlines
from agentcore_tui.workspace.ledger import Ledger
from agentcore_tui.workspace.slots import Slots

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


def begin_attempt(ledger: Ledger, key: SessionKey, now: float, *, suspect: bool = False) -> Attempt:
    """`suspect`: the caller has reasons of its own to think that the VM has stopped."""
    session = ledger.sessions[key]
    started = session.vm_started_at
    if started is None or (session.active_at is None and now - started > COLD_START_SECONDS):
        ledger.update(key, vm_started_at=now)
    slots = Slots.of(ledger, key, now)
    seems_stopped = bool(slots.why_stopped) or (suspect and not slots.any_attached)
    shells = {shell.key: shell for shell in slots.kept}
    unwatched = session.active_at is not None and not slots.any_attached
    return Attempt(now, slots.session.vm_started_at, seems_stopped, unwatched, shells)


def learn_from_contact(
    ledger: Ledger, key: SessionKey, attempt: Attempt, found: Continuity, now: float
) -> None:
    """The VM answered. `found` is what became of the shell that was asked for, if one was."""
    session = ledger.sessions[key]
    # A sibling that arrived first has drawn the conclusion already.
    is_news = session.vm_started_at == attempt.vm_started_at and found is not Continuity.SAME
    if is_news and attempt.vm_seemed_stopped:
        certain = session.stopped or now >= (deadlines.lifetime_ends_at(session) or now)
        ledger.update(key, vm_started_at=attempt.at, vm_likely_started_at=None, joined=not certain)
        for shell in Slots.of(ledger, key, now).detached:
            if deadlines.cannot_be_alive(shell, session, now):
                _expire(ledger, shell, now)
            elif shell.doubt is not Doubt.OTHER_CLIENT:
                ledger.update(shell.key, doubt=Doubt.MAYBE_GONE)
    elif is_news and attempt.vm_was_unwatched:
        # It may have been stopped from outside, and then this connection started another.
        likely = session.vm_likely_started_at or session.vm_started_at
        ledger.update(key, vm_started_at=attempt.at, vm_likely_started_at=likely)
    ledger.update(key, active_at=now, stopped=False)


def learn_from_arrival(
    ledger: Ledger, shell: ShellRecord, attempt: Attempt, found: Continuity, now: float
) -> None:
    session = shell.key.session
    before = attempt.shells.get(shell.key, shell)
    learn_from_contact(ledger, session, attempt, found, now)
    if found is Continuity.SAME:
        _learn_from_survival(ledger, before, now)
    else:
        ledger.update(shell.key, created_at=now)
    if found is Continuity.REPLACED:
        _learn_from_loss(ledger, before, attempt, now)
    # A tab that paused on arriving is among the detached, but its shell is the one we just saw.
    ledger.update(shell.key, state=shell.state, doubt=None)
    if found.is_new:
        _record_eviction(ledger, session, now)
    ledger.trim_history(session)


def _learn_from_survival(ledger: Ledger, shell: ShellRecord, now: float) -> None:
    """The VM is the one that `shell` was made in."""
    key = shell.key.session
    session = ledger.sessions[key]
    if shell.doubt is Doubt.MAYBE_GONE:
        for other in Slots.of(ledger, key, now).detached:
            if other.doubt is Doubt.MAYBE_GONE:
                ledger.update(other.key, doubt=None)
    started, likely = session.vm_started_at or now, session.vm_likely_started_at
    if shell.started and shell.doubt is not Doubt.OTHER_CLIENT and shell.created_at < started:
        started = shell.created_at
        if likely and started - likely < _SAME_START_SECONDS:
            started, likely = likely, None
    if now >= started + session.lifetime_seconds:
        # It has outlived what we believed, so all that we know is that it runs now.
        ledger.update(key, vm_started_at=now, vm_likely_started_at=None, joined=True)
    else:
        ledger.update(key, vm_started_at=started, vm_likely_started_at=likely)


def _learn_from_loss(ledger: Ledger, shell: ShellRecord, attempt: Attempt, now: float) -> None:
    """`shell` may have exited by itself, or gone down with its VM."""
    key = shell.key.session
    slots = Slots.of(ledger, key, now)
    # One that was made after `shell` was last seen may live in a later VM.
    peers = [
        peer for peer in _besides(slots.kept, shell.key) if peer.created_at <= shell.changed_at
    ]
    if any(peer.state is ShellState.ATTACHED for peer in peers):
        return
    if not attempt.vm_seemed_stopped:
        attached = [s for s in _besides(slots.kept, shell.key) if s.state is ShellState.ATTACHED]
        started = min([attempt.at, *(other.created_at for other in attached)])
        ledger.update(key, vm_started_at=started, vm_likely_started_at=None, joined=True)
    for peer in peers:
        if peer.holder or peer.doubt is Doubt.OTHER_CLIENT:
            continue
        if attempt.vm_seemed_stopped or shell.doubt is peer.doubt is Doubt.MAYBE_GONE:
            _expire(ledger, peer, now)
        else:
            ledger.update(peer.key, doubt=Doubt.MAYBE_GONE)


def _besides(shells: list[ShellRecord], key: ShellKey) -> list[ShellRecord]:
    return [shell for shell in shells if shell.key != key]


def _expire(ledger: Ledger, shell: ShellRecord, now: float) -> None:
    ledger.update(shell.key, state=ShellState.EXPIRED, changed_at=now, doubt=None)


def _record_eviction(ledger: Ledger, key: SessionKey, now: float) -> None:
    slots = Slots.of(ledger, key, now)
    # Shells that are still to connect have pushed nothing out yet.
    waiting = sum(not shell.started for shell in slots.held)
    if len(slots.kept) - waiting > slots.capacity and slots.eviction_candidates:
        likeliest, *others = slots.eviction_candidates
        doubt = Doubt.MAYBE_EVICTED if others else None
        ledger.update(likeliest.key, state=ShellState.EVICTED, changed_at=now, doubt=doubt)
        for other in others:
            ledger.update(other.key, doubt=doubt)
