"""The open tabs, which of them has the focus, and the parts that they share."""

import asyncio
import contextlib
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.config import Config
from agentcore_tui.model import (
    Level,
    Notice,
    SessionKey,
    ShellKey,
    ShellRecord,
    ShellState,
    UserError,
)
from agentcore_tui.outer.traits import Traits
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.roster import Roster
from agentcore_tui.shell import Relay
from agentcore_tui.shell.pump import Pump
from agentcore_tui.text import printable
from agentcore_tui.workspace import deadlines
from agentcore_tui.workspace.directory import Directory
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.gateway import Gateway, effective_profile
from agentcore_tui.workspace.ledger import Ledger
from agentcore_tui.workspace.logins import Logins
from agentcore_tui.workspace.screens import SavedScreens
from agentcore_tui.workspace.slots import Slots
from agentcore_tui.workspace.tab import Tab
from agentcore_tui.workspace.watch import Watch

_BELL_SECONDS = 2.0
_QUIT_SECONDS = 0.9
_LONGEST_NAME = 80


class Workspace:
    def __init__(
        self,
        state_folder: Path,
        config: Config,
        *,
        profile: str | None = None,
        region: str | None = None,
        token_command: str | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.config = config
        self.clock = clock or Clock()
        self.frontend = Frontend()
        self.relay: Relay | None = None
        self.pump = Pump()
        self._roster = Roster(state_folder)
        self.ledger = Ledger(self._roster, self._report_roster_trouble)
        self.screens = SavedScreens(state_folder / "screens", enabled=config.save_screens)
        self.gateway = Gateway(
            self.ledger,
            self.clock,
            lambda title, explanation: self.frontend.ask_secret(title, explanation),
            lambda arn: token_command or config.token_command(arn),
        )
        self.directory = Directory(
            self.gateway,
            self.clock,
            effective_profile(profile),
            region,
            lambda: self.frontend.changed(),
        )
        self.logins = Logins(self)
        self.pane_size = 80, 24
        self.traits = Traits()
        self.selected: SessionKey | None = next(iter(self.ledger.sessions), None)
        self.sessions_used: set[SessionKey] = set()
        self.replay_trials: set[SessionKey] = set()
        self.known_tabs: dict[ShellKey, Tab] = {}
        """Those that were detached in this run too, so that they come back with their screens."""
        self._tabs: dict[SessionKey, list[Tab]] = {}
        self._by_recency: list[Tab] = []
        self._errands: set[asyncio.Task[None]] = set()
        self._rang_at = float("-inf")
        self._watching: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._watching = self._watching or spawn(Watch(self).run())

    def start_browsing(self) -> None:
        self.start()
        self.directory.browse(self.directory.profile, self.directory.region)

    async def close(self, frontend: Frontend | None = None) -> None:
        """Detach everything, keeping the tab order. `frontend` hears of what was not delivered."""
        self.frontend = frontend or Frontend()
        self.directory.close()
        if self._watching:
            self._watching.cancel()
        tabs = list(self.known_tabs.values())
        for tab in tabs:
            tab.shell.report_focus(False)
            tab.link.detach()
        await asyncio.gather(*(tab.link.settled(_QUIT_SECONDS) for tab in tabs))
        for tab in self.all_tabs:
            self._put_away(tab)
        self.tidy()
        self.ledger.refresh()
        self._roster.close()

    def run(self, work: Coroutine[Any, Any, object]) -> None:
        """Do `work` in the background, and tell the user if it cannot be done."""

        async def run() -> None:
            try:
                await work
            except UserError as error:
                self.frontend.notify(Notice(str(error), Level.ERROR))
            self.frontend.changed()

        task = spawn(run())
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)

    async def finish_errands(self) -> None:
        """Wait for everything that was passed to `run`."""
        await asyncio.gather(*self._errands)

    def slots(self, session: SessionKey) -> Slots:
        if session not in self.ledger.sessions:
            raise UserError("That session is no longer in the roster.")
        return Slots.of(self.ledger, session, self.clock.now())

    def record_of(self, key: ShellKey) -> ShellRecord:
        if key not in self.ledger.shells:
            raise UserError("That shell is no longer in the roster.")
        return self.ledger.shells[key]

    def label_of(self, key: ShellKey) -> str:
        return self.known_tabs[key].label if key in self.known_tabs else self.record_of(key).label

    @property
    def all_tabs(self) -> list[Tab]:
        return [tab for tabs in self._tabs.values() for tab in tabs]

    def tabs_of(self, session: SessionKey | None) -> list[Tab]:
        return self._tabs.get(session, []) if session else []

    def open_tab(self, key: ShellKey) -> Tab | None:
        return next((tab for tab in self.tabs_of(key.session) if tab.key == key), None)

    @property
    def focused(self) -> Tab | None:
        latest = self._by_recency[-1] if self._by_recency else None
        return latest if latest and latest.key.session == self.selected else None

    @property
    def last_focused(self) -> Tab | None:
        earlier = [tab for tab in self._by_recency[:-1] if tab.key.session == self.selected]
        return earlier[-1] if earlier else None

    def select(self, session: SessionKey | None) -> None:
        """Show a session, at the tab that it last showed."""
        tabs = [tab for tab in self._by_recency if tab.key.session == session]
        self._move_focus(session, tabs[-1] if tabs else None)

    def focus(self, tab: Tab) -> None:
        if self.open_tab(tab.key) is not tab:
            raise UserError("That tab has closed.")
        self._move_focus(tab.key.session, tab)
        self.frontend.tab_chosen()

    def _move_focus(self, session: SessionKey | None, tab: Tab | None) -> None:
        left = self.focused
        if session and session != self.selected:
            self.ledger.update(session, used_at=self.clock.now())
        self.selected = session
        if left and left is not tab:
            left.shell.report_focus(False)
        if tab:
            self._by_recency = [*(other for other in self._by_recency if other is not tab), tab]
            tab.has_new_output = tab.needs_attention = False
            tab.shell.resize(*self.pane_size)
            if left is not tab:
                tab.shell.report_focus(True)
        self.frontend.changed()

    def resize(self, columns: int, rows: int) -> None:
        """Hidden tabs follow when next shown, so dragging a window reflows only one."""
        self.pane_size = columns, rows
        if self.focused:
            self.focused.shell.resize(columns, rows)

    def adopt_traits(self, traits: Traits) -> None:
        self.traits = traits
        for tab in self.known_tabs.values():
            tab.shell.emulator.set_default_colors(traits.foreground, traits.background)
            tab.shell.emulator.kitty_supported = traits.kitty_keys is not False

    def tab_for(self, key: ShellKey, expected: Expectation) -> Tab:
        """The shell's tab from earlier in this run, or a new one. It is neither shown nor open."""
        if key not in self.known_tabs or self.known_tabs[key].link.phase.is_over:
            self.known_tabs[key] = Tab(self, self.record_of(key), expected)
            self.adopt_traits(self.traits)
        self.sessions_used.add(key.session)
        return self.known_tabs[key]

    def attach(self, key: ShellKey, expected: Expectation) -> Tab:
        """Give a shell a tab, connect it and focus it. Whether that is wise is settled already."""
        tab = self.open_tab(key)
        if tab is None:
            tab = self.tab_for(key, expected)
            self._tabs.setdefault(key.session, []).append(tab)
            self._save_order(key.session)
            self.ledger.update(key.session, used_at=self.clock.now())
        self.focus(tab)
        tab.connect()
        return tab

    def detach(self, tab: Tab) -> None:
        was_attached = tab.link.phase.is_active
        self.close_tab(tab)
        if was_attached and tab.key.session in self.ledger.sessions:
            slots = self.slots(tab.key.session)
            if not slots.held:
                self.frontend.notify(Notice(deadlines.idle_warning([slots.session]), Level.WARNING))

    def close_tab(self, tab: Tab) -> None:
        """Take a tab off the screen, leaving its shell running."""
        tabs = self.tabs_of(tab.key.session)
        if tab not in tabs:
            return
        if tab.is_focused:
            place = tabs.index(tab)
            neighbours = tabs[place + 1 :] or tabs[:place][::-1]
            self._move_focus(self.selected, neighbours[0] if neighbours else None)
        tabs.remove(tab)
        self.gateway.withdraw_proposal(tab.key.session)
        self._by_recency.remove(tab)
        tab.link.detach()
        self.ledger.update_if_ours(tab.key, position=None)
        self._save_order(tab.key.session)
        self.select(self.selected)

        async def put_away() -> None:
            await tab.link.settled()
            if not self.open_tab(tab.key):
                self._put_away(tab)

        spawn(put_away())

    def _save_order(self, session: SessionKey) -> None:
        for position, tab in enumerate(self.tabs_of(session)):
            if tab.record.position != position:
                self.ledger.update(tab.key, position=position)

    def _put_away(self, tab: Tab) -> None:
        if tab.record.state is ShellState.REFUSED:
            with contextlib.suppress(UserError):
                self.forget(tab.key)
        elif tab.record.state.holds_slot:
            tab.shell.catch_up()
            tab.save_modes()
            try:
                self.screens.save(tab.record, tab.shell)
            except OSError as error:
                self.frontend.notify(Notice(f"Could not save the screen: {error}", Level.WARNING))

    def forget(self, key: SessionKey | ShellKey) -> None:
        """Drop a record, telling the service nothing."""
        session = key.session if isinstance(key, ShellKey) else key
        for tab in [tab for tab in self.tabs_of(session) if key in (tab.key, session)]:
            self.close_tab(tab)
        self.ledger.remove(key)
        record = self.ledger.sessions.get(session)
        if record and record.active_at is None and not self.ledger.shells_of(session):
            self.ledger.remove(session)  # It was never reached, so it has no VM to remember.
        self.tidy()
        self.frontend.changed()

    def rename(self, key: SessionKey | ShellKey, name: str) -> None:
        """An empty name brings back the automatic one."""
        self.ledger.update(key, name=printable(name.strip())[:_LONGEST_NAME] or None)
        self.frontend.changed()

    def tidy(self) -> None:
        """Let go of what belongs to shells and sessions that are no more."""
        living = {key for key, shell in self.ledger.shells.items() if shell.state.holds_slot}
        for key in self.known_tabs.keys() - living:
            if not self.open_tab(key):
                del self.known_tabs[key]
        self.screens.keep_only(living)
        if self.selected not in self.ledger.sessions and not self.tabs_of(self.selected):
            self.select(next(iter(self.ledger.sessions), None))

    def connection_changed(self, tab: Tab) -> None:
        state = tab.link.state
        if state.failure:
            self.logins.report(tab, state.failure)
        if state.phase is Phase.ATTACHED:
            self.logins.worked(tab)
        elif state.phase is Phase.KILLED:
            self.close_tab(tab)
        if not state.phase.is_active:
            self.ledger.trim_history(tab.key.session)

    def ring(self) -> None:
        if self.clock.monotonic() - self._rang_at >= _BELL_SECONDS:
            self._rang_at = self.clock.monotonic()
            self.frontend.ring()

    def _report_roster_trouble(self, error: UserError) -> None:
        self.frontend.notify(Notice(f"{error} Open shells carry on.", Level.ERROR))
