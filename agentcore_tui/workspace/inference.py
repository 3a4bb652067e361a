"""What a connection reveals about its VM and about the shells beside it."""

from dataclasses import dataclass

from agentcore_tui.model import SessionKey, ShellKey, ShellState
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.workspace import deadlines
from agentcore_tui.workspace.ledger import Ledger
from agentcore_tui.workspace.slots import Slots

MAYBE_EVICTED = "may be evicted"


@dataclass(frozen=True)
class Attempt:
    """What was believed about the VM when a connection began."""

    at: float
    vm_started_at: float | None
    vm_was_stopped: bool


def begin_attempt(ledger: Ledger, key: SessionKey, now: float) -> Attempt:
    session = ledger.sessions[key]
    started = session.vm_started_at
    if started is None or (session.active_at is None and now - started > COLD_START_SECONDS):
        ledger.update(key, vm_started_at=now)
    slots = Slots.of(ledger, key, now)
    return Attempt(now, slots.session.vm_started_at, bool(slots.why_stopped))


def learn_from_arrival(
    ledger: Ledger, key: ShellKey, attempt: Attempt, found: Continuity, now: float
) -> None:
    session = ledger.sessions[key.session]
    # A sibling that arrived first has drawn the conclusion already.
    unchanged = session.vm_started_at == attempt.vm_started_at
    if attempt.vm_was_stopped and unchanged and found is not Continuity.SAME:
        certain = session.stopped or now >= (deadlines.lifetime_ends_at(session) or now)
        ledger.update(key.session, vm_started_at=attempt.at, joined=not certain)
        for shell in Slots.of(ledger, key.session, now).detached:
            if shell.key != key:
                ledger.update(shell.key, state=ShellState.EXPIRED, changed_at=now, note=None)
    ledger.update(key.session, active_at=now, stopped=False)
    if found.is_new:
        record_eviction(ledger, key.session, now)
    ledger.trim_history(key.session)


def record_eviction(ledger: Ledger, key: SessionKey, now: float) -> None:
    slots = Slots.of(ledger, key, now)
    # Shells that are still to connect have pushed nothing out yet.
    waiting = sum(not shell.started for shell in slots.held)
    if len(slots.kept) - waiting > slots.capacity and slots.eviction_candidates:
        likeliest, *others = slots.eviction_candidates
        note = "probably" if others else None
        ledger.update(likeliest.key, state=ShellState.EVICTED, changed_at=now, note=note)
        for other in others:
            ledger.update(other.key, note=MAYBE_EVICTED)
