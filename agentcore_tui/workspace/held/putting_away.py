"""Saving what a detached shell leaves behind: its modes, and its screen if that is wanted."""

import asyncio
from collections.abc import Callable

from agentcore_tui.background import spawn
from agentcore_tui.model import Level, Notice, ShellState
from agentcore_tui.roster import Roster
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.held.held_shell import HeldShell
from agentcore_tui.workspace.held.saved_screens import SavedScreens


class PuttingAway:
    def __init__(
        self, roster: Roster, screens: SavedScreens, audience: Audience, on_done: Callable[[], None]
    ) -> None:
        self._roster = roster
        self._screens = screens
        self._audience = audience
        self._on_done = on_done
        self._tasks: set[asyncio.Task[None]] = set()

    def begin(self, held: HeldShell, is_open_again: Callable[[], bool]) -> None:
        """Put a shell away once its connection has closed."""

        async def put_away() -> None:
            await held.shell.link.settled()
            if not is_open_again():
                await self.put_away(held)

        self._tasks.add(task := spawn(put_away()))
        task.add_done_callback(self._tasks.discard)

    async def finished(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def put_away(self, held: HeldShell) -> None:
        record = held.tracker.record
        if record.state is ShellState.REFUSED:
            self._roster.forget(record.key)
        elif record.state.holds_slot:
            held.shell.catch_up()
            held.tracker.save_modes()
            try:
                if held.saves_screen:
                    await self._screens.save(held.tracker.record, held.shell)
            except OSError as error:
                self._audience.notify(Notice(f"Could not save the screen: {error}", Level.WARNING))
        self._on_done()
