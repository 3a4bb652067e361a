"""All that the server holds, whoever asked for it. Each part is given only what it needs."""

import asyncio
from pathlib import Path

from agentcore_tui.background import cancel_once, spawn
from agentcore_tui.clock import Clock, SleepWatch
from agentcore_tui.errors import RosterError
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.roster import Roster
from agentcore_tui.roster.census import Census
from agentcore_tui.signals import Signal
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.belongings import Belongings
from agentcore_tui.workspace.chats import Chats
from agentcore_tui.workspace.held.saved_screens import SavedScreens
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.held.unattended import Unattended
from agentcore_tui.workspace.helpers.helpers import Helpers
from agentcore_tui.workspace.helpers.pool import HelperPool
from agentcore_tui.workspace.keeping.keeping import Keeping
from agentcore_tui.workspace.login import Logins
from agentcore_tui.workspace.monitor.login_warnings import LoginWarnings
from agentcore_tui.workspace.monitor.monitor import TICK_SECONDS, Monitor
from agentcore_tui.workspace.session_gateways import SessionGateways
from agentcore_tui.workspace.underway import Underway
from agentcore_tui.workspace.viewers import Viewers
from agentcore_tui.workspace.waiting.questions import Questions


class Core:
    """The roster, the shells and their keeping. A caller reaches it through a `Workspace`."""

    def __init__(self, state_folder: Path, clock: Clock) -> None:
        self.folder = state_folder
        self.clock = clock
        self.changed: Signal[[]] = Signal()
        """The roster, a listing or a shell's status. For the time, there is `monitor.ticked`."""
        self.unfinished: set[asyncio.Task[object]] = set()
        """What callers have begun, such as a stop or a save, which outlives them."""
        self.roster = roster = Roster.open(state_folder, clock)
        self.belongings = Belongings()
        self.census = Census(roster, clock)
        sleep = SleepWatch(clock, TICK_SECONDS)
        self.underway = underway = Underway(roster, clock, sleep)
        self.logins = Logins(clock)
        self.gateways = gateways = SessionGateways(roster)
        self.viewers = viewers = Viewers()
        self.audience = audience = Audience(state_folder, viewers, gateways, clock)
        self.screens = SavedScreens(state_folder / "screens")
        self.shells = shells = HeldShells(roster, gateways, viewers, self.screens, audience, clock)
        self.unattended = unattended = Unattended(roster, shells, viewers, audience, clock)
        self.questions = questions = Questions(shells, unattended, audience, clock)
        self.keeping = keeping = Keeping(roster, shells, gateways, audience, underway, clock)
        self.helpers = helpers = Helpers(roster, shells, gateways, underway, clock)
        self.helper_pool = HelperPool(roster, helpers, keeping, clock)
        self.chats = chats = Chats(roster, audience, clock)
        warnings = LoginWarnings(roster, shells, gateways, viewers, audience, clock)
        self.monitor = Monitor(
            roster,
            shells,
            helpers,
            warnings,
            keeping,
            unattended,
            questions,
            audience,
            clock,
            sleep,
        )
        self._monitoring: asyncio.Task[None] = spawn(self.monitor.run())
        self.monitor.ticked.connect(self.helper_pool.review)
        roster.changed.connect(self.changed.send)
        shells.changed.connect(self.changed.send)
        chats.changed.connect(self.changed.send)
        self.monitor.ticked.connect(chats.drop_forgotten)
        roster.troubled.connect(self._report_trouble)
        gateways.worth_retrying.connect(self._retry)
        keeping.was_let_go.connect(unattended.let_go)

    @property
    def has_work(self) -> bool:
        """Whether anything would be lost if the server exited now."""
        return bool(
            self.keeping.sessions
            or self.shells.all_open
            or self.shells.unread
            or self.chats.is_worth_holding
            or self.logins.mfa_memory
            or self.audience.is_telling
            or self.helper_pool.is_busy
            or self.unfinished
        )

    def see_through(self, task: asyncio.Task[object]) -> None:
        self.unfinished.add(task)
        task.add_done_callback(self.unfinished.discard)

    def give_up_unfinished(self) -> None:
        for task in self.unfinished:
            cancel_once(task)

    def stop_looking(self) -> None:
        """End the once-a-second look around, and the keeping, which a later server may take up."""
        self._monitoring.cancel()
        self.keeping.drop_all()

    async def close(self) -> None:
        """Detach everything, keeping the tab order."""
        self.stop_looking()
        self.give_up_unfinished()
        try:
            await asyncio.gather(*self.unfinished, return_exceptions=True)
            await self.helper_pool.close()
            await self.helpers.close()
            await self.shells.detach_all()
        finally:
            await self.roster.close()

    def _retry(self, session: SessionKey) -> None:
        if gateway := self.gateways.find(session):
            gateway.try_afresh()
        self.keeping.retry(session)
        self.helpers.retry(session)
        for shell in self.shells.held_in(session):
            if (
                (failure := shell.state.failure)
                and failure.needs_login
                and not shell.link.is_dialing
            ):
                shell.link.retry_now()

    def _report_trouble(self, error: RosterError) -> None:
        carry_on = " Open shells carry on." if self.shells.all_open else ""
        self.audience.remark(Notice(f"{error}{carry_on}", Level.ERROR))
