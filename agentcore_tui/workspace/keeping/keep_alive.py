"""Keeping one session awake, for as long as that is wanted and cannot start a VM."""

import asyncio

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.config import Config
from agentcore_tui.model import Doubt, Level, Notice, SessionKey, SessionRecord, ShellKey
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.protocol.policy import LANDED_IN_NEW_SHELL
from agentcore_tui.protocol.pulse import PulseReport
from agentcore_tui.roster import Roster, Slots, deadlines, kept
from agentcore_tui.roster.names import stop_command
from agentcore_tui.text import duration
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.keeping.pulsing import Pulses
from agentcore_tui.workspace.session_gateways import ANOTHER_TO_TRY, SessionGateways

_PULSES_A_TIME_OUT = 3
_RETRY_SECONDS = 15.0
_REFUSALS = Cause.DENIED, Cause.INVALID, Cause.NOT_FOUND


class KeepAlive:
    """Sends one session's pulses, for as long as the roster says that it is kept."""

    def __init__(
        self,
        key: SessionKey,
        roster: Roster,
        shells: HeldShells,
        gateways: SessionGateways,
        audience: Audience,
        pulses: Pulses,
        clock: Clock,
    ) -> None:
        self._key = key
        self._roster = roster
        self._shells = shells
        self._gateways = gateways
        self._pulses = pulses
        self._clock = clock
        self._audience = audience
        self._began_at = self._due_at = self._used_at = clock.now()
        self._was_watched = False
        self._saw_job_unwatched = False
        self._has_complained = False
        self._line: ShellKey | None = None
        self._pulsing: asyncio.Task[None] | None = None
        self.why_ended: str | None = None

    def review(self) -> None:
        slots = self._roster.slots(self._key)
        if not slots.is_worth_keeping:
            self._end()
        elif self._may_be_stopping(slots.session):
            pass
        elif why := self._why_over(slots):
            for shell in self._shells.held_in(self._key):
                if shell.phase is Phase.PAUSED:  # So that no script connects to it later.
                    self._roster.set_doubt(shell.key, Doubt.MAYBE_GONE)
            self._end(why)
        else:
            self._carry_on(slots)

    def note_use(self) -> None:
        """Note that the session is in use. Its user sees for themselves what has finished."""
        self._saw_job_unwatched, self._used_at = False, self._clock.now()

    def pulse_soon(self) -> None:
        self._due_at = self._clock.now()

    async def prove(self, gateway: Gateway) -> None:
        """Make `gateway` the session's login if it can keep it, or else raise FailureError."""
        self.close()
        self._due_at = self._clock.now() + _RETRY_SECONDS
        session = gateway.as_proposed(self._session)
        try:
            await self._pulse_by(gateway)
        except FailureError as error:
            # Only the session's own login can show that it is the session that refuses.
            is_known = (
                session.refuses_commands or self._gateways.of(self._key).login is gateway.login
            )
            if error.failure.cause not in _REFUSALS or not is_known:
                raise
            self._note_failure(error.failure)
        self._gateways.adopt(self._key, gateway)
        self._roster.login_worked(self._key, session.auth, session.profile)

    def close(self) -> None:
        if self._pulsing:
            self._pulsing.cancel()
        self._release_connection()

    def found_shells_gone(self) -> None:
        self._end_in_doubt(self._shells_are_gone)

    def _end_in_doubt(self, why: str) -> None:
        for shell in self._roster.slots(self._key).detached:
            self._roster.set_doubt(shell.key, Doubt.MAYBE_GONE)
        self._end(why)

    def _found_new_vm(self, started_at: float) -> None:
        why = f"Its VM had been stopped{self._or_lifetime}."
        self._roster.vm_replaced(self._key, started_at, may_be_older=False)
        self._roster.keep_wanted(self._key, None)
        for shell in self._roster.slots(self._key).detached:
            self._roster.mark_expired(shell.key)
        self._end(f"{why} Keeping it started another, {self._billed}")

    @property
    def _or_lifetime(self) -> str:
        """A VM may be older than we know, or have a shorter lifetime than we assume."""
        is_unknown = self._session.joined or self._session.lifecycle_assumed
        return ", or had reached its lifetime" if is_unknown else ""

    @property
    def _shells_are_gone(self) -> str:
        return f"Its shells are gone. If its VM had stopped, there is a new one, {self._billed}"

    @property
    def _billed(self) -> str:
        idle, stop = deadlines.idle_time(self._session), stop_command(self._roster, self._key)
        return f"which is billed until it idles out in {idle}. {stop} stops it."

    @property
    def _is_in_touch(self) -> bool:
        """A connection has just heard from the VM, whatever its deadlines say."""
        return any(shell.link.is_in_touch for shell in self._shells.held_in(self._key))

    @property
    def _session(self) -> SessionRecord:
        return self._roster.sessions[self._key]

    def _may_be_stopping(self, session: SessionRecord) -> bool:
        """Whether the user is stopping it, so that its end is no news."""
        return deadlines.is_being_stopped(session, self._clock.now())

    def _wants_pulse(self) -> bool:
        session = self._roster.sessions.get(self._key)
        return bool(session and self._is_ours and not self._may_be_stopping(session))

    def _why_over(self, slots: Slots) -> str | None:
        session, until = slots.session, kept.ends_at(slots.session)
        if slots.now >= deadlines.lifetime_deadline(session) and not self._is_in_touch:
            return f"Its VM {deadlines.reached_lifetime(session)}."
        if until and slots.now >= until and not slots.is_watched:
            return self._why_unused(session)
        if self._is_in_touch:
            return None
        held = self._shells.held_in(self._key)
        # A link stops trying by itself once it is too late. Until then it may find the VM awake.
        is_trying = any(shell.phase.is_active for shell in held)
        if slots.now >= _idle_deadline(session) and not is_trying:
            gap = duration(slots.now - _awake_at(session))
            return f"After {gap} out of touch, its VM has probably idled out."
        for shell in held:
            if shell.phase is Phase.PAUSED and shell.state.since >= self._began_at:
                has_reconnected = shell.state.failure is LANDED_IN_NEW_SHELL
                return self._shells_are_gone if has_reconnected else "Its VM is probably gone."
        return None

    def _why_unused(self, session: SessionRecord) -> str:
        fate = f"its VM idles out in {deadlines.idle_time(session)}"
        if not kept.is_unreported(session):
            return f"Nothing ran in it, so {fate}."
        return (
            f"For {duration(kept.UNREPORTED_SECONDS)} it has not reported whether anything runs "
            f"in it, so {fate}. `agentcore-tui keep {session.label}` keeps it for longer."
        )

    def _carry_on(self, slots: Slots) -> None:
        session, is_watched = slots.session, slots.is_watched
        if is_watched:
            self._roster.set_idle_until(self._key, None)
        elif self._was_watched:
            self._due_at = slots.now  # To learn what was left running.
        self._was_watched = is_watched
        if session.refuses_commands and not is_watched:
            self._bound_unreported()
        is_free = not self._pulsing or self._pulsing.done()
        is_safe = slots.now < deadlines.lifetime_deadline(session)
        if session.refuses_commands and is_watched:
            self._release_connection()
        elif is_free and is_safe and slots.now >= self._due_at:
            self._due_at = slots.now + min(_RETRY_SECONDS, session.idle_seconds / 6)
            if session.refuses_commands:
                self._hold_connection(slots)
            else:
                self._pulsing = spawn(self._pulse())

    def _bound_unreported(self) -> None:
        if self._session.idle_until is None:
            self._roster.set_idle_until(self._key, self._clock.now() + kept.UNREPORTED_SECONDS)

    async def _pulse(self) -> None:
        was_watched = self._was_watched
        try:
            gateway = self._gateways.of(self._key)
            with self._gateways.attempt(self._key, gateway):
                if await self._pulse_by(gateway):
                    self._gateways.adopt(self._key, gateway)
        except FailureError as error:
            if self._is_ours:
                if not was_watched:  # A connection may keep it awake, however often this fails.
                    self._roster.pulse_failed(self._key)
                    self._bound_unreported()
                self._note_failure(error.failure)

    async def _pulse_by(self, gateway: Gateway) -> bool:
        """Send a pulse unless it might start a VM, and say whether one was answered."""
        deadline = _idle_deadline(self._session)
        if self._clock.now() >= deadline:
            links = (shell.link for shell in self._shells.held_in(self._key))
            link = next((link for link in links if link.is_in_touch), None)
            if not (link and await link.answers_now()):
                return False
            deadline = self._clock.now() + _RETRY_SECONDS
        if not self._wants_pulse():
            return False
        session, sent_at, was_watched = self._session, self._clock.now(), self._was_watched
        deadline = min(deadline, deadlines.lifetime_deadline(session))
        report = await self._pulses.send(
            gateway, gateway.as_proposed(session), deadline, self._wants_pulse
        )
        if self._is_ours:
            self._take(report, sent_at, was_watched=was_watched)
        return True

    @property
    def _config(self) -> Config:
        return self._gateways.config_of(self._key) or Config()

    @property
    def _is_ours(self) -> bool:
        return self._roster.is_kept(self._key)

    def _take(self, report: PulseReport, sent_at: float, *, was_watched: bool) -> None:
        roster, key, before = self._roster, self._key, self._session
        self._has_complained = False
        if was_watched == self._was_watched:
            self._due_at = sent_at + before.idle_seconds / _PULSES_A_TIME_OUT
        roster.pulse_answered(key, sent_at, report)
        # In a VM that the user has started, there is a shell.
        is_empty = bool(report.vm_id and before.vm_id) and not (report.terminals or report.jobs)
        is_for_shells = before.shows_shells and (before.keep_until or 0) <= sent_at
        if is_empty and report.vm_id != before.vm_id:
            self._found_new_vm(sent_at)
        elif is_empty and is_for_shells and not roster.slots(key).held:
            self.found_shells_gone()
        elif report.jobs or was_watched or self._used_at > sent_at:
            roster.set_idle_until(key, None)
        elif self._session.is_busy:
            self._bound_unreported()
        elif before.idle_until is None or before.is_busy:
            roster.set_idle_until(key, sent_at + self._config.keep_idle_minutes * 60)
            if self._saw_job_unwatched:
                text = f"What was running in session {before.label} has finished."
                self._audience.alert(self._key, Notice(text, Level.WARNING))
        self._saw_job_unwatched = bool(report.jobs) and not was_watched

    def _note_failure(self, failure: Failure) -> None:
        label = self._session.label
        if failure.cause is Cause.NOT_FOUND and not self._is_in_touch:
            # Holding a connection instead would start a new VM.
            why = f"Its VM had been stopped{self._or_lifetime}."
            self._end_in_doubt(f"The service says that it is not active. {why}")
        elif failure.cause in _REFUSALS:
            self._roster.commands_refused(self._key)
            self._due_at = self._clock.now()
            text = f"Session {label} refuses commands, so it is kept awake {kept.UNCONFIRMED}."
            self._audience.alert(self._key, Notice(text, Level.WARNING))
        elif failure is ANOTHER_TO_TRY:
            self.pulse_soon()
        elif failure.cause is Cause.CONFLICT and not self._is_in_touch:
            self._end("Its VM is being stopped or replaced.")
        elif failure.recovery in (Recovery.NEW_CREDENTIALS, Recovery.NONE):
            if not self._has_complained:
                text = f"Session {label} cannot be kept awake. {failure.summary} {failure.advice}"
                self._audience.alert(self._key, Notice(text, Level.ERROR))
            self._has_complained = True

    def _hold_connection(self, slots: Slots) -> None:
        """Hold a connection to a shell that exists, since a new one might evict another."""
        usable = [shell for shell in slots.detached if shell.started and not shell.doubt]
        if usable and not slots.held and not self._shells.is_open(usable[0].key):
            self._shells.hold(usable[0].key, Expectation.EXISTING, self._config)
            self._shells.connect(usable[0].key, None)
            self._line = usable[0].key

    def _release_connection(self) -> None:
        line, self._line = self._line, None
        if line and not self._shells.is_open(line) and (shell := self._shells.find(line)):
            shell.link.detach()

    def _end(self, why: str | None = None) -> None:
        label = self._session.label
        self.why_ended = why
        self._roster.keeping_ended(self._key)
        self._release_connection()
        if why:
            text = f"Session {label} is no longer kept awake. {why}"
            self._audience.alert(self._key, Notice(text, Level.WARNING))


def _awake_at(session: SessionRecord) -> float:
    """When the VM was last known to be active. A connection counts only if no command does."""
    return (session.active_at if session.refuses_commands else session.pulsed_at) or 0


def _idle_deadline(session: SessionRecord) -> float:
    return _awake_at(session) + session.idle_seconds - deadlines.margin(session.idle_seconds)
