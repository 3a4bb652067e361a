"""How much may be in flight: enough to fill the path, and too little to queue in front of keys."""

from collections import deque

from agentcore_tui.vm.pipe import SMALLEST_WINDOW

SMALLEST, LARGEST = SMALLEST_WINDOW, 4 * 2**20
_FIRST = 128 * 1024
# The path holds one round trip's worth. The rest is what others on it may have to wait behind.
_ROUND_TRIPS, _SLACK_SECONDS = 1.5, 0.05
# The best of several, since a program that pauses says nothing of the path.
_SAMPLES = 8


class Window:
    """How much may be in flight: just over a round trip's worth, so it grows to fit the path."""

    def __init__(self) -> None:
        self.size = _FIRST
        self._samples = deque([_FIRST], maxlen=_SAMPLES)
        self._last: tuple[int, float] | None = None

    def note(
        self, carried: int, now: float, shortest_round_trip: float, *, is_busy: bool = True
    ) -> None:
        """Note how much has been carried in all. Only a busy sender shows what the path can do."""
        if not is_busy:
            self._last = None
            return
        before, since = self._last = self._last or (carried, now)
        seconds = shortest_round_trip * _ROUND_TRIPS + _SLACK_SECONDS
        if now - since >= seconds:
            self._samples.append(int((carried - before) * seconds / (now - since)))
            self.size, self._last = max(SMALLEST, min(max(self._samples), LARGEST)), (carried, now)
