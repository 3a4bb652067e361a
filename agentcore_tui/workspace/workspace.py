"""Putting the headless core together. Each part is given what it needs, and never the whole."""

import asyncio
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.config import Config
from agentcore_tui.model import Level, Notice
from agentcore_tui.roster import Roster, RosterError
from agentcore_tui.signals import Signal
from agentcore_tui.workspace.directory import Directory
from agentcore_tui.workspace.frontend import Frontend, FrontendStack
from agentcore_tui.workspace.gateway import Gateway, effective_profile
from agentcore_tui.workspace.held.saved_screens import SavedScreens
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.helpers.helpers import Helpers
from agentcore_tui.workspace.keeping.keeping import Keeping
from agentcore_tui.workspace.monitor.logins import Logins
from agentcore_tui.workspace.monitor.monitor import Monitor
from agentcore_tui.workspace.operations.ending import Ending
from agentcore_tui.workspace.operations.joining import Joining
from agentcore_tui.workspace.operations.opening import Opening

if TYPE_CHECKING:
    from agentcore_tui.workspace.operations.bulk import Bulk
    from agentcore_tui.workspace.operations.errands import Errands


class Workspace:
    """The sessions and shells that this process holds, for the app and the commands alike."""

    def __init__(
        self,
        state_folder: Path,
        config: Config,
        frontend: Frontend,
        *,
        profile: str | None = None,
        region: str | None = None,
        token_command: str | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.folder = state_folder
        self.config = config
        self.clock = clock = clock or Clock()
        self.frontend = frontend = FrontendStack(frontend)
        self.changed: Signal[[]] = Signal()
        """The roster, the listing, a shell's status, or just the time."""
        self.roster = roster = Roster(state_folder, clock)
        self.gateway = gateway = Gateway(
            roster, clock, frontend, lambda arn: token_command or config.token_command(arn)
        )
        self.directory = directory = Directory(
            gateway, clock, effective_profile(profile), region, self.changed.send
        )
        screens = SavedScreens(state_folder / "screens", enabled=config.save_screens)
        self.shells = shells = HeldShells(
            roster, gateway, screens, clock, frontend, scrollback=config.scrollback
        )
        self.keeping = keeping = Keeping(roster, shells, gateway, clock, frontend, config)
        self.ending = Ending(roster, shells, gateway, keeping, clock, frontend)
        self.opening = Opening(roster, shells, gateway, directory, self.ending, clock)
        self.joining = Joining(roster, directory, self.opening)
        self.helpers = helpers = Helpers(roster, shells, gateway, clock)
        logins = Logins(roster, shells, gateway, clock, frontend)
        self._monitor = Monitor(
            roster, shells, helpers, logins, keeping, clock, frontend, self.changed.send
        )
        self._monitoring: asyncio.Task[None] | None = None
        roster.changed.connect(self.changed.send)
        shells.changed.connect(self.changed.send)
        roster.troubled.connect(self._report_trouble)

    @cached_property
    def errands(self) -> "Errands":
        from agentcore_tui.workspace.operations.errands import Errands  # The app has none.

        return Errands(self.roster, self.gateway, self.opening, self.clock, self.frontend)

    @cached_property
    def bulk(self) -> "Bulk":
        from agentcore_tui.workspace.operations.bulk import Bulk  # Not for the first paint.

        return Bulk(self.roster, self.shells, self.ending, self.keeping)

    def start(self) -> None:
        """Begin the once-a-second look around, which a command that soon ends can do without."""
        self._monitoring = self._monitoring or spawn(self._monitor.run())

    async def close(self) -> None:
        """Detach everything, keeping the tab order."""
        self.directory.close()
        if self._monitoring:
            self._monitoring.cancel()
        self.keeping.drop_all()
        try:
            await self.helpers.close()
            await self.shells.detach_all()
        finally:
            await self.roster.close()

    def _report_trouble(self, error: RosterError) -> None:
        carry_on = " Open shells carry on." * bool(self.shells.all_open)
        self.frontend.notify(Notice(f"{error}{carry_on}", Level.ERROR))
