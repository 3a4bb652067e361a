"""Which sessions are kept awake, and the user's say in that."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from weakref import WeakValueDictionary

from agentcore_tui.clock import Clock
from agentcore_tui.errors import GoneError, UserError
from agentcore_tui.model import Doubt, Level, Notice, SessionKey
from agentcore_tui.protocol.arrival import Arrival, Continuity
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.roster import Roster, Slots, deadlines, kept
from agentcore_tui.shell import AttachedShell, Subscriber
from agentcore_tui.signals import Signal
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.keeping.keep_alive import KeepAlive
from agentcore_tui.workspace.keeping.pulsing import Pulses
from agentcore_tui.workspace.outcomes import Done
from agentcore_tui.workspace.session_gateways import SessionGateways
from agentcore_tui.workspace.underway import Underway


class Keeping:
    """Keeps sessions awake, each by the login and config of whoever last used or kept it."""

    def __init__(
        self,
        roster: Roster,
        shells: HeldShells,
        gateways: SessionGateways,
        audience: Audience,
        underway: Underway,
        clock: Clock,
    ) -> None:
        self._roster = roster
        self._shells = shells
        self._gateways = gateways
        self._audience = audience
        self._clock = clock
        self._keep_alives: dict[SessionKey, KeepAlive] = {}
        # A trial that fails puts back what it found, which must not be another trial's wish.
        self._turns = WeakValueDictionary[SessionKey, asyncio.Lock]()
        self._has_ended = False
        self.times_asked = Counter[SessionKey]()
        """How often the user has asked to keep each session."""
        self._pulses = Pulses(underway, clock)
        self.was_let_go: Signal[[SessionKey]] = Signal()
        shells.created.connect(lambda shell: shell.subscribe(_ArrivalWatch(shell, self)))
        for slots in roster.all_slots():
            if slots.is_orphan:  # The next caller with a login for it takes it up.
                shells.sessions_used.add(slots.session.key)
                gateways.await_login(slots.session.key)

    @property
    def sessions(self) -> list[SessionKey]:
        return [key for key in self._keep_alives if self._roster.is_kept(key)]

    def describe(self, key: SessionKey) -> str:
        config = self._gateways.config_of(key)
        return kept.in_full(self._roster.slots(key), config.keep_idle_minutes if config else None)

    def keep(self, key: SessionKey, gateway: Gateway, seconds: float | None = None) -> Done:
        """Keep it because the user asked. `gateway` is used only if it has no login yet."""
        slots = self._roster.slots(key)
        _require_keepable(slots, gateway, seconds)
        if not self._is_on(key):
            self._gateways.adopt(key, gateway)
        self.times_asked[key] += 1
        self._roster.keep_wanted(key, slots.now + seconds if seconds else None)
        self._take_up(key)
        return Done(Notice(self.describe(key)))

    async def keep_proven(self, key: SessionKey, gateway: Gateway, seconds: float | None) -> Done:
        """Keep it with this login from now on, or raise if a pulse shows that it would not work."""
        slots = self._roster.slots(key)
        _require_keepable(slots, gateway, seconds)
        try:
            # Logging in may wait for the user, so it comes before the turn and changes nothing.
            session = await gateway.settle(gateway.as_proposed(slots.session))
            await (await gateway.aws()).secrets_of(session).get()
            async with self._turns.setdefault(key, asyncio.Lock()):
                return await self._keep_on_trial(key, gateway, seconds)
        except FailureError as error:
            raise UserError(f"Session {slots.session.label} could not be kept. {error}") from error

    async def _keep_on_trial(
        self, key: SessionKey, gateway: Gateway, seconds: float | None
    ) -> Done:
        before = self._roster.slots(key).session
        self.keep(key, gateway, seconds)
        keep_alive = self._keep_alives[key]
        try:
            await keep_alive.prove(gateway)
        except asyncio.CancelledError:
            self._roster.keep_undone(before)
            raise
        except FailureError:
            # Letting go holds the pulse back, which is no failure of the network or the login.
            if not self._roster.slots(key).session.keep_off:
                self._roster.keep_undone(before)
                raise
        if not self._roster.is_kept(key):
            why = keep_alive.why_ended or _why_not_kept(self._roster.slots(key))
            raise GoneError(f"Session {before.label} could not be kept. {why}")
        return Done(Notice(self.describe(key)))

    def let_go(self, key: SessionKey) -> Done:
        self._roster.keep_refused(key)
        self.review()
        self.was_let_go.send(key)
        slots = self._roster.slots(key)
        fate = f"Its VM {slots.why_stopped}."
        if not slots.why_stopped:
            idle = deadlines.idle_time(slots.session)
            fate = f"Its shells end when its VM idles out, {idle} after the last one detaches."
        return Done(Notice(f"Session {slots.session.label} is not kept. {fate}", Level.WARNING))

    def toggle(self, key: SessionKey, gateway: Gateway) -> Done:
        return self.let_go(key) if self._roster.is_kept(key) else self.keep(key, gateway)

    def note_use(self, key: SessionKey) -> None:
        """Begin a session's idle time afresh, because a script is using one of its shells."""
        self._roster.set_idle_until(key, None)
        if not self._roster.is_kept(key):
            self._take_up(key)
        if key in self._keep_alives:
            self._keep_alives[key].note_use()

    def retry(self, key: SessionKey) -> None:
        """Pulse now, because the session has another login to try."""
        if key in self._keep_alives:
            self._keep_alives[key].pulse_soon()

    def review(self) -> None:
        for key in self._shells.sessions_used:
            session = self._roster.sessions.get(key)
            if session and not session.is_kept and self._is_on(key) and self._is_due_again(key):
                self._begin(key, session.pulsed_at or self._clock.now())
        for key, keep_alive in list(self._keep_alives.items()):
            if self._roster.is_kept(key):
                keep_alive.review()
            else:
                self._keep_alives.pop(key).close()

    def end_all(self) -> list[Notice]:
        """Stop keeping for good, and say what that means."""
        sessions = [self._roster.sessions[key] for key in self.sessions]
        for session in sessions:
            self._roster.keeping_ended(session.key)
        self.drop_all()
        if not sessions:
            return []
        names = ", ".join(session.label for session in sessions)
        return [Notice(f"No longer kept awake: {names}. {deadlines.idle_warning(sessions)}")]

    def drop_all(self) -> None:
        """Stop keeping, and leave the sessions for the next server to take up."""
        self._has_ended = True
        for key in self.sessions:
            self._roster.keeping_dropped(key)
        while self._keep_alives:
            self._keep_alives.popitem()[1].close()

    def note_arrival(self, shell: AttachedShell, arrival: Arrival) -> None:
        key, session = shell.key.session, self._roster.sessions.get(shell.key.session)
        if not (session and arrival.asked_for and self._is_on(key)):
            return
        if self._shells.is_open(shell.key):
            if arrival.continuity is not Continuity.SAME and not session.is_kept:
                self._roster.vm_id_doubted(key)
            if not (session.keep_off or session.is_kept):
                self._begin(key, shell.link.contact_at_arrival)
        elif arrival.continuity is Continuity.REPLACED and session.is_kept:
            self._keep_alives[key].found_shells_gone()

    def _is_on(self, key: SessionKey) -> bool:
        config = self._gateways.config_of(key)
        return bool(config and config.keep and not self._has_ended)

    def _take_up(self, key: SessionKey) -> None:
        session = self._roster.sessions[key]
        if self._is_on(key) and not session.keep_off:
            self._begin(key, max(session.pulsed_at or 0, session.active_at or 0))

    def _begin(self, key: SessionKey, awake_at: float | None) -> None:
        if earlier := self._keep_alives.pop(key, None):
            earlier.close()
        self._shells.sessions_used.add(key)
        self._roster.keeping_began(key, awake_at)
        self._keep_alives[key] = KeepAlive(
            key,
            self._roster,
            self._shells,
            self._gateways,
            self._audience,
            self._pulses,
            self._clock,
        )

    def _is_due_again(self, key: SessionKey) -> bool:
        """Whether to keep it again: its server ended, or a connection outlasted the giving up."""
        slots = self._roster.slots(key)
        if slots.is_orphan:
            return True
        is_back = any(shell.link.is_in_touch for shell in self._shells.open_in(key))
        return is_back and slots.is_watched and slots.is_worth_keeping


def _require_keepable(slots: Slots, gateway: Gateway, seconds: float | None) -> None:
    label = slots.session.label
    if not gateway.caller.config.keep:
        raise UserError("Nothing is kept in the demo, or with `keep = false` in the config file.")
    if slots.is_being_stopped:
        raise GoneError(f"Session {label} is being stopped, so it cannot be kept.")
    if slots.held and slots.session.active_at is None:
        raise UserError(f"The VM of {label} is still starting. Keep it once its shell has opened.")
    if slots.why_stopped or slots.session.active_at is None:
        why = slots.why_stopped or "was never reached"
        raise GoneError(f"The VM of {label} {why}. Keeping it would start a new billed one.")
    are_all_doubted = {shell.doubt for shell in slots.living} == {Doubt.MAYBE_GONE}
    if are_all_doubted or deadlines.stop_is_in_doubt(slots.session):
        raise GoneError(f"The VM of {label} may be gone. Attach one of its shells to find out.")
    if not slots.living and not seconds:
        raise UserError(f"Session {label} has no shell. Open one, or say how long with --for.")


def _why_not_kept(slots: Slots) -> str:
    if slots.why_stopped:
        return f"Its VM {slots.why_stopped}."
    if not slots.living and not slots.session.keep_off:
        return "Its last shell has ended. Open one, or say how long with --for."
    return "It was let go meanwhile. Keep it again if you still need it."


@dataclass
class _ArrivalWatch(Subscriber):
    shell: AttachedShell
    keeping: Keeping

    def arrived(self, arrival: Arrival) -> None:
        self.keeping.note_arrival(self.shell, arrival)
