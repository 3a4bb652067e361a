"""The shells that the server holds: those that are open, and those detached since it started."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.clock import Clock
from agentcore_tui.config import Config
from agentcore_tui.model import Notice, SessionKey, ShellKey
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.roster import Roster
from agentcore_tui.shell import AttachedShell, FocusChange, Subscriber
from agentcore_tui.signals import Signal
from agentcore_tui.tty.traits import Traits
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.dialer import Prepare
from agentcore_tui.workspace.held.held_shell import HeldShell
from agentcore_tui.workspace.held.making import ShellMaker
from agentcore_tui.workspace.held.marks import Marker, Marks
from agentcore_tui.workspace.held.putting_away import PuttingAway
from agentcore_tui.workspace.held.reconnect_guard import LET_GO
from agentcore_tui.workspace.held.saved_screens import SavedScreens
from agentcore_tui.workspace.held.tracker import Tracker
from agentcore_tui.workspace.session_gateways import SessionGateways
from agentcore_tui.workspace.viewers import Viewers

UNREAD_SECONDS = 7 * 86_400
# So that a script's next command finds the shell connected, even in a session that is not kept.
_LINGER_SECONDS = 3.0
_QUIT_SECONDS = 0.9


class HeldShells:
    """An open shell has a tab in every window. A detached one keeps its screen here."""

    def __init__(
        self,
        roster: Roster,
        gateways: SessionGateways,
        viewers: Viewers,
        screens: SavedScreens,
        audience: Audience,
        clock: Clock,
    ) -> None:
        self._roster = roster
        self._viewers = viewers
        self._screens = screens
        self._audience = audience
        self._clock = clock
        self._maker = ShellMaker(roster, gateways, viewers, clock, self.find)
        self._putting_away = PuttingAway(roster, screens, audience, self._note_untidy)
        self._held: dict[ShellKey, HeldShell] = {}
        self._open: dict[SessionKey, list[AttachedShell]] = {}
        self._users = Counter[ShellKey]()
        self.prepare: Prepare | None = None
        self.is_tidy = False
        self.sessions_used: set[SessionKey] = set()
        self.created: Signal[[AttachedShell]] = Signal()
        self.opened: Signal[[AttachedShell]] = Signal()
        self.closing: Signal[[AttachedShell]] = Signal()
        self.came_to_rest: Signal[[AttachedShell]] = Signal()
        """A hidden shell has finished its command, or gone quiet."""
        self.failed: Signal[[AttachedShell]] = Signal()
        """A command has failed out of view, and no script has its status."""
        self.changed: Signal[[]] = Signal()
        roster.changed.connect(self._note_untidy)
        viewers.claims_changed.connect(self._note_claims)

    # Reading.

    def find(self, key: ShellKey) -> AttachedShell | None:
        return self._held[key].shell if key in self._held else None

    @property
    def all_open(self) -> list[AttachedShell]:
        return [shell for shells in self._open.values() for shell in shells]

    @property
    def all_held(self) -> list[AttachedShell]:
        """The open ones in the order of their tabs, and then the others."""
        return list(dict.fromkeys([*self.all_open, *(held.shell for held in self._held.values())]))

    @property
    def unread(self) -> list[AttachedShell]:
        """Those with output that nobody has seen, which is kept even after their VM has gone."""
        return [held.shell for held in self._held.values() if self._is_unread(held)]

    def open_in(self, session: SessionKey) -> list[AttachedShell]:
        """Return a session's open shells, in the order of their tabs."""
        return list(self._open.get(session, ()))

    def is_open(self, key: ShellKey) -> bool:
        return self.find(key) in self._open.get(key.session, ())

    def held_in(self, session: SessionKey) -> list[AttachedShell]:
        """Return a session's shells, open or not."""
        return [held.shell for key, held in self._held.items() if key.session == session]

    def marks_of(self, shell: AttachedShell) -> Marks:
        return self._held[shell.key].marker.marks

    def marker_of(self, shell: AttachedShell) -> Marker:
        return self._held[shell.key].marker

    def saves_screen(self, key: ShellKey) -> bool:
        return self._held[key].saves_screen

    def caption_of(self, key: ShellKey) -> str:
        held = self._held.get(key)
        return held.caption if held else self._roster.require_shell(key).label

    def label_of(self, key: ShellKey) -> str:
        held = self._held.get(key)
        return held.label if held else self._roster.require_shell(key).label

    # Opening.

    def hold(self, key: ShellKey, expected: Expectation, config: Config) -> AttachedShell:
        """Return the shell that is held already, or a new one. It is neither open nor connected."""
        if (shell := self.find(key)) and not shell.phase.is_over:
            return shell
        self.close(key)
        shell = self._make(key, expected, config.scrollback, config.save_screens)
        if config.save_screens:
            self._screens.restore(self._roster.require_shell(key), shell)
        return shell

    def hold_blank(
        self, key: ShellKey, expected: Expectation, *, saves_screen: bool
    ) -> AttachedShell:
        """Hold a shell whose screen, and whose limit of scrollback, the last server passes on."""
        return self._make(key, expected, 0, saves_screen)

    def open(self, key: ShellKey, expected: Expectation, gateway: Gateway) -> None:
        """Open and connect a shell for a caller. Whether that is wise has been settled."""
        caller = gateway.caller
        if not self.is_open(key):
            shell = self.hold(key, expected, caller.config)
            if shell.sized_by is None and (caller.viewer or not shell.has_screen):
                shell.resize(*caller.size)
            shell.set_up.is_wanted |= caller.config.shell_integration
            if shell.set_up.is_wanted and expected is not Expectation.EXISTING:
                shell.set_up.expect_new_shell()
            self.give_tab(key)
            self._roster.mark_used(key.session)
        if caller.viewer:
            self._viewers.claim(caller.viewer, key)
        else:
            self.expect_back(key, _LINGER_SECONDS)
        self.connect(key, gateway)

    def show_unconnected(self, key: ShellKey) -> None:
        """Give a held shell a tab, so that its screen can be read without starting a VM."""
        self._held[key].shell.link.rest(Phase.PAUSED, LET_GO)
        self.give_tab(key)

    def give_tab(self, key: ShellKey) -> None:
        held = self._held[key]
        held.detaches_after_use = False
        self._open.setdefault(key.session, []).append(held.shell)
        self.opened.send(held.shell)
        self._save_order(key.session)

    def connect(self, key: ShellKey, gateway: Gateway | None, *, is_for_work: bool = True) -> None:
        """Connect a held shell, or take it back: with a caller's login, or else its session's.

        If the caller means to work in it, a new VM is made ready first.
        """
        if gateway:
            gateway.try_afresh()
        self._held[key].tracker.connect(gateway, self.prepare if gateway and is_for_work else None)
        self._note_claim(key)

    def resume(self, key: ShellKey, *, asked_at: float, typed_at: float) -> None:
        """Connect a shell that the last server had connected."""
        self._held[key].shell.link.resume(asked_at=asked_at, typed_at=typed_at)
        self._note_claim(key)

    async def make_place(self, session: SessionKey) -> None:
        """If all that may be attached are, detach the quietest that nobody is using."""
        if session not in self._roster.sessions or self._roster.slots(session).places_left > 0:
            return
        spare = [
            shell
            for shell in self.open_in(session)
            if shell.phase is Phase.ATTACHED
            and not (self.is_in_use(shell.key) or self._viewers.is_claimed(shell.key))
        ]
        if quietest := min(spare, key=lambda shell: shell.link.busy_at, default=None):
            self.close(quietest.key, keeps_place=True)
            await quietest.link.settled(_QUIT_SECONDS)

    def move_tab(self, key: ShellKey, step: int) -> None:
        shells = self._open[key.session]
        place = shells.index(self._held[key].shell)
        shells.insert((place + step) % len(shells), shells.pop(place))
        self._save_order(key.session)

    def adopt_traits(self, traits: Traits) -> None:
        """Tell programs that ask about their terminal of this one."""
        self._maker.traits = traits
        for held in self._held.values():
            self._maker.share_traits(held.shell)

    # Use by scripts and `attach`.

    @contextlib.contextmanager
    def using(self, key: ShellKey, *, lingers: bool = True) -> Iterator[None]:
        """Keep a shell connected, even if a window closes its tab meanwhile."""
        self._users[key] += 1
        try:
            yield
        finally:
            self._users -= Counter([key])
            self.expect_back(key, _LINGER_SECONDS if lingers else 0)
            held = self._held.get(key)
            if held and held.detaches_after_use and not self.is_in_use(key):
                self._detach(held)

    def is_in_use(self, key: ShellKey) -> bool:
        return key in self._users

    def expect_back(self, key: ShellKey, seconds: float) -> None:
        if held := self._held.get(key):
            held.expected_until = self._clock.monotonic() + seconds

    def is_expected_back(self, key: ShellKey) -> bool:
        return self._clock.monotonic() < self._held[key].expected_until

    def note_read(self, key: ShellKey, *, clears_attention: bool = False) -> None:
        """Record that a script has had the shell's output."""
        if held := self._held.get(key):
            held.marker.note_read(clears_attention=clears_attention)
            self._note_untidy()

    def note_status_read(self, key: ShellKey) -> None:
        """Record that a script has the status of the command that is ending."""
        if held := self._held.get(key):
            held.marker.script_has_status = True

    # Closing.

    def close(
        self, key: ShellKey, *, keeps_place: bool = False, spares_users: bool = False
    ) -> None:
        """Close a shell's tabs, and detach it. `keeps_place`: the next window may take it back."""
        if not self.is_open(key):
            return
        held = self._held[key]
        self.closing.send(held.shell)
        self._open[key.session].remove(held.shell)
        self._viewers.release(key)
        if spares_users and self.is_in_use(key):
            held.detaches_after_use = True
            self._note_claim(key)
        else:
            self._detach(held)
        if not keeps_place:
            held.marker.marks.unread_since = None
            self._roster.leave_tab_order(key)
        self.changed.send()

    def forget(self, key: SessionKey | ShellKey) -> None:
        """Drop a record and what is held of it, telling the service nothing."""
        session = key.session if isinstance(key, ShellKey) else key
        for shell in self.held_in(session):
            if key in (shell.key, session):
                self.close(shell.key)
                if shell.phase.is_active:
                    shell.link.detach()
        self._roster.forget(key)

    async def settled(self) -> None:
        """Wait briefly until the shells that were just closed have been detached and saved."""
        closed = (shell for shell in self.all_held if not shell.phase.is_active)
        await asyncio.gather(*(shell.link.settled(_QUIT_SECONDS) for shell in closed))
        await self._putting_away.finished()

    async def detach_all(self) -> None:
        for held in self._held.values():
            if held.shell.phase.is_active:
                held.shell.send(FocusChange(False))
                held.shell.link.detach()
        await self.settled()
        for shell in self.all_open:
            await self._putting_away.put_away(self._held[shell.key])
        await self.tidy()

    # What the monitor calls.

    def review(self) -> None:
        """Bring the roster and the marks up to date."""
        for key, held in self._held.items():
            if held.shell.phase is Phase.ATTACHED:
                held.tracker.keep_current()
                if held.marker.has_come_to_rest():
                    self.came_to_rest.send(held.shell)
                self._roster.vm_was_busy(key.session, held.marker.output_at)
            if held.shell.phase.is_active or self.is_open(key):
                self._roster.save_attention(key, held.marker.marks.attention)
            elif held.marker.marks.is_unread and not self._is_unread(held):
                held.marker.marks.clear()
                self._note_untidy()

    async def tidy(self) -> None:
        """Let go of what belongs to shells that are no more."""
        self.is_tidy = True
        for key, held in list(self._held.items()):
            record = self._roster.shell(key)
            is_in_use = self.is_open(key) or held.shell.phase.is_active or self.is_in_use(key)
            if not (is_in_use or self._is_unread(held) or (record and record.state.holds_slot)):
                del self._held[key]
        await self._screens.keep_only(self._roster.all_shells)

    # Inside.

    def _make(
        self, key: ShellKey, expected: Expectation, scrollback: int, saves_screen: bool
    ) -> AttachedShell:
        self.sessions_used.add(key.session)
        held = self._held[key] = self._maker.make(
            key, expected, scrollback, saves_screen=saves_screen
        )
        shell = held.shell
        held.marker.changed.connect(self.changed.send)
        held.marker.failed.connect(partial(self.failed.send, shell))
        shell.subscribe(_Housekeeper(shell, held.tracker, self, self._audience))
        self.created.send(shell)
        return shell

    def _is_unread(self, held: HeldShell) -> bool:
        since = held.marker.marks.unread_since
        is_recent = since is not None and self._clock.now() - since < UNREAD_SECONDS
        return is_recent and self._roster.shell(held.shell.key) is not None

    def _note_untidy(self) -> None:
        self.is_tidy = False

    def _note_claims(self) -> None:
        for key, held in self._held.items():
            if held.shell.phase.is_active:
                self._note_claim(key)
                if key not in self._viewers.in_front:
                    held.shell.send(FocusChange(False))

    def _note_claim(self, key: ShellKey) -> None:
        self._roster.set_background(key, in_background=not self._viewers.is_claimed(key))

    def _save_order(self, session: SessionKey) -> None:
        self._roster.save_tab_order([shell.key for shell in self.open_in(session)])

    def _detach(self, held: HeldShell) -> None:
        held.detaches_after_use = False
        held.shell.link.detach()
        self._putting_away.begin(held, partial(self.is_open, held.shell.key))


@dataclass
class _Housekeeper(Subscriber):
    shell: AttachedShell
    tracker: Tracker
    shells: HeldShells
    audience: Audience

    def link_changed(self) -> None:
        if self.shell.phase is Phase.KILLED:
            self.shells.close(self.shell.key)

    def status_changed(self) -> None:
        self.shells.changed.send()

    def input_abandoned(self, notice: Notice) -> None:
        label = self.tracker.record.label  # Not its title, since this may go to the disk.
        self.audience.notify(Notice(f"{label}: {notice.text}.", notice.level))
