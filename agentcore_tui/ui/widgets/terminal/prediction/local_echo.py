"""A predictor, fed from a shell."""

import asyncio
from collections.abc import Callable

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.protocol.arrival import Arrival
from agentcore_tui.shell import AttachedShell, Input, Subscriber, Typed
from agentcore_tui.ui.widgets.terminal.prediction.line import UNKNOWN, Line, keys_in
from agentcore_tui.ui.widgets.terminal.prediction.predictor import Predictor

_FROM_ROUND_TRIP = {"always": 0.0, "auto": 0.04}
_UNDERLINED_FROM_ROUND_TRIP = 0.08
# An echo is overdue after a round trip, with this much to spare for jitter and for the program.
_SPARE_SHARE, _SPARE_SECONDS = 0.25, 0.05


class LocalEcho(Subscriber):
    def __init__(self, shell: AttachedShell, mode: str, on_change: Callable[[], None]) -> None:
        self._shell = shell
        self._clock = shell.clock
        self._from_round_trip = _FROM_ROUND_TRIP[mode]
        self._on_change = on_change
        self._predictor = Predictor(shell.emulator)
        self._expiry: asyncio.Task[None] | None = None
        self._unsubscribe = shell.subscribe(self)

    def close(self) -> None:
        self._unsubscribe()
        if self._expiry:
            self._expiry.cancel()

    @property
    def guess(self) -> Line | None:
        return self._predictor.guess(underlined=self._round_trip >= _UNDERLINED_FROM_ROUND_TRIP)

    @property
    def _round_trip(self) -> float:
        return self._shell.link.round_trip or 0.0

    def input_sent(self, sent: Input) -> None:
        keys = keys_in(sent.data) if isinstance(sent, Typed) else UNKNOWN
        is_on = self._shell.phase is Phase.ATTACHED and self._round_trip >= self._from_round_trip
        patience = self._round_trip * (1 + _SPARE_SHARE) + _SPARE_SECONDS
        # Keys are counted even so, since their echo may come when prediction is on again.
        was_guessing = self._predictor.is_guessing
        self._predictor.sent(keys, self._clock.monotonic() + patience, watches=is_on)
        self._watch_expiry()
        if was_guessing or self._predictor.is_guessing:
            self._on_change()

    def screen_changed(self) -> None:
        self._predictor.review(self._clock.monotonic())
        self._watch_expiry()

    def arrived(self, arrival: Arrival) -> None:
        self._start_afresh()

    def link_changed(self) -> None:
        self._start_afresh()

    def resized(self) -> None:
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._predictor.start_afresh()
        self._on_change()

    def _watch_expiry(self) -> None:
        if self._predictor.expires_at is not None and (not self._expiry or self._expiry.done()):
            self._expiry = spawn(self._expire())

    async def _expire(self) -> None:
        while (expires_at := self._predictor.expires_at) is not None:
            await self._clock.sleep(expires_at - self._clock.monotonic())
            was_guessing = self._predictor.is_guessing
            self._predictor.review(self._clock.monotonic())
            if was_guessing:
                self._on_change()
