"""Which sessions this instance keeps awake, and the user's say in that."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentcore_tui.clock import Clock
from agentcore_tui.config import Config
from agentcore_tui.model import Doubt, Level, Notice, SessionKey, UserError
from agentcore_tui.protocol.arrival import Arrival, Continuity
from agentcore_tui.roster import Roster, Slots, deadlines, kept
from agentcore_tui.shell import AttachedShell, Subscriber
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.outcomes import Done

if TYPE_CHECKING:
    from agentcore_tui.workspace.keeping.vigil import Vigil


class Keeping:
    """Whoever last connected at the user's request keeps a session, as its login is known good."""

    def __init__(
        self,
        roster: Roster,
        shells: HeldShells,
        gateway: Gateway,
        clock: Clock,
        frontend: Frontend,
        config: Config,
    ) -> None:
        self._roster = roster
        self._shells = shells
        self._clock = clock
        self._config = config
        self._parts = roster, shells, gateway, clock, frontend, config.keep_idle_minutes * 60
        self._vigils: dict[SessionKey, Vigil] = {}
        shells.created.connect(lambda shell: shell.subscribe(_ArrivalWatch(shell, self)))

    @property
    def sessions(self) -> list[SessionKey]:
        """Those that this instance keeps."""
        return [key for key in self._vigils if self._roster.is_kept_here(key)]

    def describe(self, key: SessionKey) -> str:
        return kept.in_full(self._roster.slots(key), self._config.keep_idle_minutes)

    def wish_kept(self, key: SessionKey, seconds: float | None) -> Done:
        """Record that the user wants it kept. Some running instance must then `take_up` it."""
        slots = self._roster.slots(key)
        label = slots.session.label
        if not self._config.keep:
            raise UserError(
                "Nothing is kept in the demo, or with `keep = false` in the config file."
            )
        if slots.why_stopped or slots.session.active_at is None:
            why = slots.why_stopped or "was never reached"
            raise UserError(f"The VM of {label} {why}. Keeping it would start a new billed one.")
        if slots.living and all(shell.doubt is Doubt.MAYBE_GONE for shell in slots.living):
            raise UserError(f"The VM of {label} may be gone. Attach one of its shells to find out.")
        if not slots.living and not seconds:
            raise UserError(f"Session {label} has no shell. Open one, or say how long with --for.")
        self._roster.keep_wanted(key, seconds and slots.now + seconds)
        return Done()

    def take_up(self, key: SessionKey) -> None:
        session = self._roster.sessions[key]
        if self._config.keep and not session.keep_off:
            self._begin(key, max(session.pulsed_at or 0, session.active_at or 0))

    def let_go(self, key: SessionKey) -> Done:
        self._roster.keep_refused(key)
        slots = self._roster.slots(key)
        fate = f"Its VM {slots.why_stopped}."
        if not slots.why_stopped:
            idle = deadlines.idle_time(slots.session)
            fate = f"Its shells end when its VM idles out, {idle} after the last one detaches."
        return Done(Notice(f"Session {slots.session.label} is not kept. {fate}", Level.WARNING))

    def toggle(self, key: SessionKey) -> Done:
        if self._roster.slots(key).session.kept_by:
            return self.let_go(key)
        return self.keep(key)

    def keep(self, key: SessionKey) -> Done:
        self.wish_kept(key, None)
        self.take_up(key)
        return Done(Notice(self.describe(key)))

    def note_use(self, key: SessionKey) -> None:
        """A script is using one of its shells, so its idle time begins afresh."""
        self._roster.set_idle_until(key, None)
        if not self._roster.slots(key).session.kept_by:
            self.take_up(key)
        if key in self._vigils:
            self._vigils[key].note_use()

    def adopt_orphans(self) -> None:
        """Carry on for instances that were killed, wherever it is not too late."""
        for slots in map(self._roster.slots, self._roster.sessions):
            if self._is_orphan(slots) and not slots.why_stopped:
                self._shells.sessions_used.add(slots.session.key)

    def review(self) -> None:
        for key in self._shells.sessions_used:
            session = self._roster.sessions.get(key)
            if session and self._config.keep and self._is_orphan(self._roster.slots(key)):
                self._begin(key, session.pulsed_at or self._clock.now())
        for key, vigil in list(self._vigils.items()):
            if self._roster.is_kept_here(key):
                vigil.review()
            else:
                self._vigils.pop(key).close()

    def drop_all(self) -> None:
        """This process is ending."""
        for key in self.sessions:
            self._roster.keeping_dropped(key)
        while self._vigils:
            self._vigils.popitem()[1].close()

    def note_arrival(self, shell: AttachedShell, arrival: Arrival) -> None:
        key, session = shell.key.session, self._roster.sessions.get(shell.key.session)
        if not (session and arrival.asked_for and self._config.keep):
            return
        if self._shells.is_open(shell.key):
            if arrival.continuity is not Continuity.SAME and not self._roster.is_kept_here(key):
                self._roster.vm_id_doubted(key)
            if not session.keep_off and not self._roster.is_kept_here(key):
                self._begin(key, self._clock.now())
        elif arrival.continuity is Continuity.REPLACED and self._roster.is_kept_here(key):
            self._vigils[key].found_shells_gone()

    def _begin(self, key: SessionKey, awake_at: float | None) -> None:
        from agentcore_tui.workspace.keeping.vigil import Vigil  # Not for the first paint.

        if earlier := self._vigils.pop(key, None):
            earlier.close()
        self._roster.keeping_began(key, awake_at)
        self._vigils[key] = Vigil(key, *self._parts)

    def _is_orphan(self, slots: Slots) -> bool:
        """Its keeper has died, or a connection of ours has outlasted the reason to give it up."""
        session = slots.session
        if session.kept_by or session.keep_off or session.stopped or not slots.living:
            return False
        links = (shell.link for shell in self._shells.open_in(session.key))
        is_back = any(link.is_in_touch for link in links)
        return bool(session.pulsed_at) or (is_back and not self._shells.in_background)


@dataclass
class _ArrivalWatch(Subscriber):
    shell: AttachedShell
    keeping: Keeping

    def arrived(self, arrival: Arrival) -> None:
        self.keeping.note_arrival(self.shell, arrival)
