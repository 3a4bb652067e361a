"""The shells that this process holds: those that are open, and those detached in this run."""

import asyncio
from dataclasses import dataclass

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import Level, Notice, SessionKey, ShellKey, ShellState
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.roster import Roster
from agentcore_tui.shell import AttachedShell, FocusChange, Reported, Subscriber
from agentcore_tui.shell.pump import Pump
from agentcore_tui.signals import Signal
from agentcore_tui.terminal import Emulator
from agentcore_tui.tty.traits import Traits
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.dialer import ShellDialer
from agentcore_tui.workspace.held.marks import Marker, Marks
from agentcore_tui.workspace.held.replays import Replays
from agentcore_tui.workspace.held.saved_screens import SavedScreens
from agentcore_tui.workspace.held.tracker import Tracker

_QUIT_SECONDS = 0.9
_HEAD_START_SECONDS = 1.0
_TURN_SECONDS = 0.05


class HeldShells:
    """An open shell is one that the user asked to see. A detached one keeps its screen here."""

    def __init__(
        self,
        roster: Roster,
        gateway: Gateway,
        screens: SavedScreens,
        clock: Clock,
        frontend: Frontend,
        *,
        scrollback: int,
    ) -> None:
        self._roster = roster
        self._gateway = gateway
        self._screens = screens
        self._clock = clock
        self._frontend = frontend
        self._scrollback = scrollback
        self._pump = Pump()
        self._traits = Traits()
        self._trackers: dict[ShellKey, Tracker] = {}
        self._markers: dict[ShellKey, Marker] = {}
        self._open: dict[SessionKey, list[AttachedShell]] = {}
        self._replay_trials: set[SessionKey] = set()
        self._putting_away: set[asyncio.Task[None]] = set()
        self._is_tidy = False
        self.default_size = 80, 24
        """The size of a shell that no view has shown yet."""
        self.in_view: ShellKey | None = None
        """It reconnects first, and shows its own failures."""
        self.is_watched = True
        """Not while the user is in another window."""
        self.beside: set[ShellKey] = set()
        """The others that are on the screen."""
        self.in_background = False
        """No window is on these shells any more."""
        self.sessions_used: set[SessionKey] = set()
        self.created: Signal[[AttachedShell]] = Signal()
        self.opened: Signal[[AttachedShell]] = Signal()
        self.closing: Signal[[AttachedShell]] = Signal()
        self.came_to_rest: Signal[[AttachedShell]] = Signal()
        """A hidden shell has finished its command, or gone quiet."""
        self.changed: Signal[[]] = Signal()
        roster.reloaded.connect(self._roster_reloaded)
        roster.changed.connect(self._roster_changed)

    def find(self, key: ShellKey) -> AttachedShell | None:
        return self._trackers[key].shell if key in self._trackers else None

    @property
    def all_open(self) -> list[AttachedShell]:
        return [shell for shells in self._open.values() for shell in shells]

    def open_in(self, session: SessionKey) -> list[AttachedShell]:
        """In the order of their tabs."""
        return list(self._open.get(session, ()))

    def is_open(self, key: ShellKey) -> bool:
        return self.find(key) in self._open.get(key.session, ())

    def held_in(self, session: SessionKey) -> list[AttachedShell]:
        """Open or not."""
        return [tracker.shell for key, tracker in self._trackers.items() if key.session == session]

    def marks_of(self, shell: AttachedShell) -> Marks:
        return self._markers[shell.key].marks

    def label_of(self, key: ShellKey) -> str:
        if not (tracker := self._trackers.get(key)):
            return self._roster.require_shell(key).label
        record = tracker.record
        return record.name or tracker.shell.emulator.title.strip() or record.default_name

    def adopt_traits(self, traits: Traits) -> None:
        """Programs that ask about their terminal are told of the user's."""
        self._traits = traits
        for tracker in self._trackers.values():
            self._share_traits(tracker.shell)

    def hold(self, key: ShellKey, expected: Expectation) -> AttachedShell:
        """The shell from earlier in this run, or a new one. It is neither open nor connected."""
        self.sessions_used.add(key.session)
        if (shell := self.find(key)) and not shell.phase.is_over:
            return shell
        from agentcore_tui.workspace.held.handover import Taker  # Not for the first paint.

        self.close(key)
        roster, clock = self._roster, self._clock
        dialer = ShellDialer(key, roster, self._gateway, clock, self._wait_turn)
        emulator = Emulator(*self.default_size, scrollback=self._scrollback)
        replays = Replays(roster, key.session, self._replay_trials)
        shell = AttachedShell(
            key, expected, emulator, dialer=dialer, replays=replays, pump=self._pump, clock=clock
        )
        self._share_traits(shell)
        self._screens.restore(roster.require_shell(key), shell)
        self._trackers[key] = Tracker(shell, dialer, roster, clock)
        marker = Marker(shell, clock, lambda: self._is_in_view(key), self.changed.send)
        self._markers[key], dialer.taker = marker, Taker(shell, marker.marks, roster)
        shell.subscribe(marker)
        shell.subscribe(_Housekeeper(shell, self, self._frontend))
        self.created.send(shell)
        return shell

    def connect(self, key: ShellKey) -> None:
        """Connect a held shell, or take it back, because the user asked."""
        self._gateway.try_afresh()
        self._trackers[key].connect()
        self._note_whether_seen(key)

    def open(self, key: ShellKey, expected: Expectation) -> None:
        """Open and connect a shell. Whether that is wise has been settled."""
        if not self.is_open(key):
            shell = self.hold(key, expected)
            shell.resize(*self.default_size)
            self._open.setdefault(key.session, []).append(shell)
            self.opened.send(shell)
            self._roster.mark_used(key.session)
        self.connect(key)
        self._save_order(key.session)

    def move_tab(self, key: ShellKey, step: int) -> None:
        shells = self._open[key.session]
        place = shells.index(self._trackers[key].shell)
        shells.insert((place + step) % len(shells), shells.pop(place))
        self._save_order(key.session)

    def move_to_background(self) -> None:
        """The window has gone. Its shells stay as they are, for the next window to take."""
        in_front, self.in_view, self.in_background = self.in_view, None, True
        self.beside = set()
        for shell in self.all_open:
            shell.send(FocusChange(False))
            self._roster.set_background(
                shell.key, in_background=True, in_front=shell.key == in_front
            )

    def close(self, key: ShellKey, *, keeps_place: bool = False) -> None:
        """Detach an open shell, leaving it running. `keeps_place`: it stays among the tabs."""
        if not self.is_open(key):
            return
        tracker = self._trackers[key]
        self.closing.send(tracker.shell)
        self._open[key.session].remove(tracker.shell)
        self._gateway.withdraw_proposal(key.session)
        tracker.shell.link.detach()
        if not keeps_place:
            self._roster.leave_tab_order(key)
        self.changed.send()

        async def put_away() -> None:
            await tracker.shell.link.settled()
            if not self.is_open(key):
                await self._put_away(tracker)

        task = spawn(put_away())
        self._putting_away.add(task)
        task.add_done_callback(self._putting_away.discard)

    def forget(self, key: SessionKey | ShellKey) -> None:
        """Drop a record and what is held of it, telling the service nothing."""
        session = key.session if isinstance(key, ShellKey) else key
        for shell in self.open_in(session):
            if key in (shell.key, session):
                self.close(shell.key)
        self._roster.forget(key)

    async def detach_all(self) -> None:
        shells = [tracker.shell for tracker in self._trackers.values()]
        for shell in shells:
            shell.send(FocusChange(False))
            shell.link.detach()
        await asyncio.gather(*(shell.link.settled(_QUIT_SECONDS) for shell in shells))
        for tracker in [self._trackers[shell.key] for shell in self.all_open]:
            await self._put_away(tracker)
        await asyncio.gather(*self._putting_away, return_exceptions=True)
        await self._roster.sync()
        await self.tidy()

    def keep_roster_current(self) -> None:
        for key, tracker in self._trackers.items():
            if tracker.shell.phase is Phase.ATTACHED:
                if tracker.record.holder is None:  # Another claimed it, and failed to connect.
                    tracker.link_changed()
                    self._note_whether_seen(key)
                    self._save_order(key.session)
                tracker.keep_current()

    def review_marks(self) -> None:
        for shell in self.all_open:
            marker = self._markers[shell.key]
            if marker.has_come_to_rest():
                self.came_to_rest.send(shell)
            self._roster.vm_was_busy(shell.key.session, marker.output_at)
            self._roster.save_attention(shell.key, marker.marks.attention)

    async def tidy(self) -> None:
        """Let go of what belongs to shells that are no more."""
        if self._is_tidy:
            return
        self._is_tidy = True
        for key, tracker in list(self._trackers.items()):
            record = self._roster.shell(key)
            is_in_use = self.is_open(key) or tracker.shell.phase.is_active
            if not (is_in_use or (record and record.state.holds_slot)):
                del self._trackers[key], self._markers[key]
        await self._screens.keep_only(self._roster.all_shells)

    def _roster_reloaded(self) -> None:
        for tracker in self._trackers.values():
            tracker.roster_reloaded()

    def _roster_changed(self) -> None:
        self._is_tidy = False

    def _is_in_view(self, key: ShellKey) -> bool:
        return self.is_watched and (key == self.in_view or key in self.beside)

    def _share_traits(self, shell: AttachedShell) -> None:
        emulator, traits = shell.emulator, self._traits
        emulator.kitty_supported = traits.kitty_keys is not False
        if news := emulator.set_default_colors(
            traits.foreground, traits.background, traits.palette
        ):
            shell.send(Reported(news.data))

    def _note_whether_seen(self, key: ShellKey) -> None:
        is_unseen = self.in_background or not self.is_open(key)
        self._roster.set_background(key, in_background=is_unseen)

    def _save_order(self, session: SessionKey) -> None:
        self._roster.save_tab_order([shell.key for shell in self.open_in(session)])

    async def _put_away(self, tracker: Tracker) -> None:
        if tracker.record.state is ShellState.REFUSED:
            self._roster.forget(tracker.record.key)
        elif tracker.record.state.holds_slot:
            tracker.shell.catch_up()
            tracker.save_modes()
            try:
                await self._screens.save(tracker.record, tracker.shell)
            except OSError as error:
                self._frontend.notify(Notice(f"Could not save the screen: {error}", Level.WARNING))
        self._is_tidy = False

    async def _wait_turn(self, key: ShellKey) -> None:
        for _ in range(int(_HEAD_START_SECONDS / _TURN_SECONDS)):
            if self.in_view in (key, None):
                return
            await asyncio.sleep(_TURN_SECONDS)  # It may notice the same fault a moment later.
            visible = self.in_view and self.find(self.in_view)
            if not visible or visible.phase is not Phase.RECONNECTING:
                return


@dataclass
class _Housekeeper(Subscriber):
    shell: AttachedShell
    shells: HeldShells
    frontend: Frontend

    def link_changed(self) -> None:
        if self.shell.phase is Phase.KILLED:
            self.shells.close(self.shell.key)

    def status_changed(self) -> None:
        self.shells.changed.send()

    def input_abandoned(self, notice: Notice) -> None:
        label = self.shells.label_of(self.shell.key)
        self.frontend.notify(Notice(f"{label}: {notice.text}.", notice.level))
