"""The once-a-second look around: sleep, deadlines, credentials and shells that nobody is using."""

import asyncio
from collections import Counter
from math import inf

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import contained, spawn
from agentcore_tui.clock import Clock, SleepWatch
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.roster import Roster, deadlines
from agentcore_tui.shell import AttachedShell
from agentcore_tui.signals import Signal
from agentcore_tui.text import duration
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.held.unattended import Unattended
from agentcore_tui.workspace.helpers.helpers import Helpers
from agentcore_tui.workspace.keeping.keeping import Keeping
from agentcore_tui.workspace.monitor.login_warnings import LoginWarnings
from agentcore_tui.workspace.waiting.questions import Questions

TICK_SECONDS = 1.0
_TESTED_WITHIN_SECONDS = 20.0
_LOOK_SECONDS = 0.05
_SUMMARY_WITHIN_SECONDS = 30.0
_LIFETIME_WARNINGS_SECONDS = (5 * 60, 30 * 60)
_ALL_WELL = "same shell"


class Monitor:
    def __init__(
        self,
        roster: Roster,
        shells: HeldShells,
        helpers: Helpers,
        warnings: LoginWarnings,
        keeping: Keeping,
        unattended: Unattended,
        questions: Questions,
        audience: Audience,
        clock: Clock,
        sleep: SleepWatch,
    ) -> None:
        self._roster = roster
        self._shells = shells
        self._helpers = helpers
        self._clock = clock
        self._sleep = sleep
        self._audience = audience
        self.ticked: Signal[[]] = Signal()
        self._steps = (
            questions.review,
            shells.review,
            keeping.review,
            unattended.review,
            helpers.review,
            warnings.look_ahead,
            self._summarise_wake,
            self._warn_of_lifetimes,
            roster.retry,
            self._tidy,
            self.ticked.send,
        )
        self._warned: set[tuple[SessionKey, float, int]] = set()
        self._woken: list[AttachedShell] = []
        self._woke_at = self._slept = 0.0
        self._tidying: asyncio.Task[None] | None = None

    async def run(self) -> None:
        while True:
            if slept := await self._sleep.tick():
                with contained():
                    self._wake(slept)
            for step in self._steps:
                with contained():
                    step()

    async def connections_tested(self) -> None:
        """After a long sleep, wait the few seconds in which a dead connection looks attached."""
        while self._sleep.awake_seconds < _TESTED_WITHIN_SECONDS and any(
            map(self._is_untested, self._roster.sessions)
        ):
            await asyncio.sleep(_LOOK_SECONDS)

    def _is_untested(self, key: SessionKey) -> bool:
        """Whether only a connection that has not been heard since speaks for its VM."""
        slots = self._roster.slots(key)
        return slots.any_attached and (deadlines.idles_out_at(slots.session) or inf) <= slots.now

    def _tidy(self) -> None:
        # Beside the tick, which must be waiting whenever the computer goes to sleep.
        if not self._shells.is_tidy and (not self._tidying or self._tidying.done()):
            self._tidying = spawn(self._shells.tidy())

    def _wake(self, slept: float) -> None:
        self._woke_at, self._slept = self._clock.now(), slept
        self._woken = [shell for shell in self._shells.all_open if shell.phase.is_active]
        for shell in self._shells.all_held:
            shell.link.wake()
        self._helpers.wake()

    def _summarise_wake(self) -> None:
        outcomes = Counter(map(self._outcome, self._woken))
        overdue = self._clock.now() - self._woke_at > _SUMMARY_WITHIN_SECONDS
        if not outcomes or (None in outcomes and not overdue):
            return
        self._woken = []
        parts = [
            f"{count} {outcome or 'still reconnecting'}" for outcome, count in outcomes.items()
        ]
        level = Level.INFO if outcomes.keys() == {_ALL_WELL} else Level.WARNING
        text = f"Woke after {duration(self._slept)}. Tabs: {', '.join(parts)}."
        self._audience.remark(Notice(text, level))

    def _outcome(self, shell: AttachedShell) -> str | None:
        """What the sleep did to a shell, or None while that is not known."""
        link = shell.link
        if (arrival := shell.last_arrival) and shell.arrived_at >= self._woke_at - TICK_SECONDS:
            if arrival.continuity is Continuity.REPLACED:
                return "replaced by a new shell"
            if arrival.continuity is Continuity.UNKNOWN:
                return "unknown if the same shell"
            return "same shell with output lost" if arrival.bytes_dropped else _ALL_WELL
        if link.phase.is_over:
            return "ended"
        if not link.phase.is_active:
            return "detached" if link.phase is Phase.DETACHED else "waiting for you"
        heard_since = link.phase is Phase.ATTACHED and (link.contact_at or 0) >= self._woke_at
        return _ALL_WELL if heard_since else None

    def _warn_of_lifetimes(self) -> None:
        now = self._clock.now()
        for key in filter(self._roster.sessions.__contains__, self._shells.sessions_used):
            slots = self._roster.slots(key)
            ends = deadlines.likely_ends_at(slots.session)
            if ends is None or ends <= now or not slots.living or slots.why_stopped:
                continue
            stage = next((limit for limit in _LIFETIME_WARNINGS_SECONDS if ends - now <= limit), 0)
            if stage and (key, ends, stage) not in self._warned:
                self._warned.add((key, ends, stage))
                is_sure = ends == deadlines.lifetime_ends_at(slots.session)
                stops = "stops in at most" if is_sure else "likely stops in"
                text = (
                    f"Session {slots.session.label}: its VM {stops} "
                    f"{duration(ends - now + 30)}, ending its shells. Only carried files return."
                )
                self._audience.alert(key, Notice(text, Level.WARNING), rings=True)
