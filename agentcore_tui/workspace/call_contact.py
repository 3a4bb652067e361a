"""When a command or message last showed that its VM was there."""

from agentcore_tui.clock import Clock, SleepWatch

# What arrived before a sleep has been read by then.
_BACKLOG_SECONDS = 20.0


class CallContact:
    """A call that is silent keeps its VM awake too, but a dead connection is just as silent.

    So silence counts only while the network works, and not after a sleep or an outage, during
    which the call may have ended and its VM idled out. The request's own thread may use it.
    """

    def __init__(self, clock: Clock, sleep: SleepWatch) -> None:
        self._clock = clock
        self._sleep = sleep
        self.renew()

    @property
    def trusts_silence(self) -> bool:
        return not (self._was_offline or self._has_slept)

    def renew(self) -> None:
        self.at = self._clock.now()
        self._slept_before = self._sleep.total
        self._was_offline = False

    def heard(self) -> None:
        if not self._has_slept or self._sleep.awake_seconds > _BACKLOG_SECONDS:
            self.renew()

    def note_network(self, *, works: bool) -> None:
        self._was_offline |= not works
        if self.trusts_silence:
            self.renew()

    @property
    def _has_slept(self) -> bool:
        return self._sleep.total > self._slept_before
