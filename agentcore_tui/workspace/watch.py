"""The once-a-second look around: sleep, deadlines, credentials and other windows."""

from __future__ import annotations

import asyncio
from collections import Counter
from typing import TYPE_CHECKING

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.text import duration
from agentcore_tui.workspace import deadlines
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.workspace.workspace import Workspace

TICK_SECONDS = 1.0
_SLEPT_SECONDS = 5.0
_SUMMARY_WITHIN_SECONDS = 30.0
_LIFETIME_WARNINGS_SECONDS = (5 * 60, 30 * 60)
_ALL_WELL = "same shell"


class Watch:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._clock = workspace.clock
        self._warned: set[tuple[SessionKey, float, int]] = set()
        self._woken: list[Tab] = []
        self._woke_at = self._slept = 0.0

    async def run(self) -> None:
        workspace = self._workspace
        while True:
            slept = await self._wait_a_tick()
            if slept > _SLEPT_SECONDS:
                self._wake(slept)
            workspace.ledger.refresh()
            for tab in workspace.all_tabs:
                if tab.link.phase is Phase.ATTACHED:
                    tab.keep_roster_current()
            workspace.tidy()
            workspace.logins.look_ahead()
            self._summarise_wake()
            self._warn_of_lifetimes()
            workspace.frontend.changed()

    async def _wait_a_tick(self) -> float:
        """Give the seconds for which this process did not run meanwhile."""
        clock, loop = self._clock, asyncio.get_running_loop()
        lead, due = clock.now() - clock.monotonic(), loop.time() + TICK_SECONDS
        await clock.sleep(TICK_SECONDS)
        # Sleep stops the monotonic clock and not the wall clock. In a VM, as under WSL, or after
        # SIGSTOP, both run on and the tick is just late.
        return round(max(clock.now() - clock.monotonic() - lead, loop.time() - due))

    def _wake(self, slept: float) -> None:
        self._woke_at, self._slept = self._clock.now(), slept
        self._woken = [tab for tab in self._workspace.all_tabs if tab.link.phase.is_active]
        for tab in self._woken:
            tab.link.wake()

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
        self._workspace.frontend.notify(Notice(text, level))

    def _outcome(self, tab: Tab) -> str | None:
        """What the sleep did to a tab, or None while that is not known."""
        link = tab.link
        arrived_at, arrival = tab.last_arrival or (0.0, None)
        if arrival and arrived_at >= self._woke_at - TICK_SECONDS:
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
        workspace, now = self._workspace, self._clock.now()
        for key in workspace.ledger.sessions.keys() & workspace.sessions_used:
            slots = workspace.slots(key)
            ends = deadlines.likely_ends_at(slots.session)
            if ends is None or ends <= now or not slots.kept or slots.why_stopped:
                continue
            stage = next((limit for limit in _LIFETIME_WARNINGS_SECONDS if ends - now <= limit), 0)
            if stage and (key, ends, stage) not in self._warned:
                self._warned.add((key, ends, stage))
                is_sure = ends == deadlines.lifetime_ends_at(slots.session)
                stops = "stops in at most" if is_sure else "likely stops in"
                text = (
                    f"Session {slots.session.label}: its VM {stops} "
                    f"{duration(ends - now + 30)}, ending its shells. Copy out what you need."
                )
                workspace.frontend.notify(Notice(text, Level.WARNING))
                workspace.ring()
