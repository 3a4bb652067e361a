"""Putting a shell together: its emulator, its way to connect, its tracker and its marker."""

import asyncio
from collections.abc import Callable
from functools import partial

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.clock import Clock
from agentcore_tui.model import SessionKey, ShellKey
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.roster import Roster
from agentcore_tui.shell import AttachedShell, Reported
from agentcore_tui.shell.pump import Pump
from agentcore_tui.terminal import Emulator
from agentcore_tui.tty.traits import Traits
from agentcore_tui.workspace.caller import SIZE_FOR_SCRIPTS
from agentcore_tui.workspace.held.dialer import ShellDialer
from agentcore_tui.workspace.held.held_shell import HeldShell
from agentcore_tui.workspace.held.marks import Marker
from agentcore_tui.workspace.held.replays import Replays
from agentcore_tui.workspace.held.tracker import Tracker
from agentcore_tui.workspace.session_gateways import SessionGateways
from agentcore_tui.workspace.viewers import Viewers

_HEAD_START_SECONDS = 1.0
_TURN_SECONDS = 0.05


class ShellMaker:
    """Makes shells that share one pump, and that describe the same terminal to their programs."""

    def __init__(
        self,
        roster: Roster,
        gateways: SessionGateways,
        viewers: Viewers,
        clock: Clock,
        find: Callable[[ShellKey], AttachedShell | None],
    ) -> None:
        self.traits = Traits()
        self._roster = roster
        self._gateways = gateways
        self._viewers = viewers
        self._clock = clock
        self._find = find
        self._pump = Pump()
        self._replay_trials: set[SessionKey] = set()

    def make(
        self, key: ShellKey, expected: Expectation, scrollback: int, *, saves_screen: bool
    ) -> HeldShell:
        roster, clock = self._roster, self._clock
        dialer = ShellDialer(key, roster, self._gateways, clock, self._wait_turn)
        emulator = Emulator(*SIZE_FOR_SCRIPTS, scrollback=scrollback)
        replays = Replays(roster, key.session, self._replay_trials)
        shell = AttachedShell(
            key, expected, emulator, dialer=dialer, replays=replays, pump=self._pump, clock=clock
        )
        self.share_traits(shell)
        tracker = Tracker(shell, dialer, roster)
        marker = Marker(shell, clock, partial(self._viewers.is_in_view, key))
        shell.subscribe(marker)
        return HeldShell(shell, tracker, marker, saves_screen)

    def share_traits(self, shell: AttachedShell) -> None:
        emulator, traits = shell.emulator, self.traits
        emulator.kitty_supported = traits.kitty_keys is not False
        news = emulator.set_default_colors(traits.foreground, traits.background, traits.palette)
        if news:
            shell.send(Reported(news.data))

    async def _wait_turn(self, key: ShellKey) -> None:
        """Let the shells that have the keys reconnect first."""
        for _ in range(int(_HEAD_START_SECONDS / _TURN_SECONDS)):
            if key in self._viewers.in_front or not self._viewers.in_front:
                return
            await asyncio.sleep(_TURN_SECONDS)  # They may notice the same fault a moment later.
            in_front = filter(None, map(self._find, self._viewers.in_front))
            if not any(shell.phase is Phase.RECONNECTING for shell in in_front):
                return
