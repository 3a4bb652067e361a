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


@dataclass(frozen=True)
class Attempt:
    """What was believed about the VM when a connection began."""

    at: float
    vm_started_at: float | None
    vm_seemed_stopped: bool


def begin_attempt(ledger: Ledger, key: SessionKey, now: float, *, suspect: bool = False) -> Attempt:
    """`suspect`: the caller has reasons of its own to think that the VM has stopped."""
    session = ledger.sessions[key]
    started = session.vm_started_at
    if started is None or (session.active_at is None and now - started > COLD_START_SECONDS):
        ledger.update(key, vm_started_at=now)
    slots = Slots.of(ledger, key, now)
    seems_stopped = bool(slots.why_stopped) or (suspect and not slots.any_attached)
    return Attempt(now, slots.session.vm_started_at, seems_stopped)


def learn_from_contact(
    ledger: Ledger, key: SessionKey, attempt: Attempt, found: Continuity, now: float
) -> None:
    """The VM answered. `found` is what became of the shell that was asked for, if one was."""
    session = ledger.sessions[key]
    # A sibling that arrived first has drawn the conclusion already.
    is_news = session.vm_started_at == attempt.vm_started_at and found is not Continuity.SAME
    if attempt.vm_seemed_stopped and is_news:
        certain = session.stopped or now >= (deadlines.lifetime_ends_at(session) or now)
        ledger.update(key, vm_started_at=attempt.at, joined=not certain)
        for shell in Slots.of(ledger, key, now).detached:
            if certain or found is Continuity.REPLACED:
                _expire(ledger, shell, now)
            else:
                ledger.update(shell.key, doubt=Doubt.MAYBE_GONE)
    ledger.update(key, active_at=now, stopped=False)


def learn_from_arrival(
    ledger: Ledger, shell: ShellRecord, attempt: Attempt, found: Continuity, now: float
) -> None:
    session = shell.key.session
    if shell.doubt is Doubt.MAYBE_GONE:
        # Those in doubt shared a VM with this one, and so its fate.
        for other in Slots.of(ledger, session, now).detached:
            if other.doubt is Doubt.MAYBE_GONE and found is Continuity.REPLACED:
                _expire(ledger, other, now)
            elif other.doubt is Doubt.MAYBE_GONE and found is Continuity.SAME:
                ledger.update(other.key, doubt=None)
    elif found is Continuity.REPLACED:
        slots = Slots.of(ledger, session, now)
        if not any(other.state is ShellState.ATTACHED for other in _besides(slots.kept, shell.key)):
            # It may have exited by itself, or gone down with the VM.
            for other in _besides(slots.detached, shell.key):
                ledger.update(other.key, doubt=Doubt.MAYBE_GONE)
    learn_from_contact(ledger, session, attempt, found, now)
    # A tab that paused on arriving is among the detached, but its shell is the one we just saw.
    ledger.update(shell.key, state=shell.state, doubt=None)
    if found.is_new:
        _record_eviction(ledger, session, now)
    ledger.trim_history(session)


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
