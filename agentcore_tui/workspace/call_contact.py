"""When a command or message last showed that its VM was there."""

from collections.abc import Callable

from agentcore_tui.clock import Clock, SleepWatch

# What arrived before a sleep has been read by then.
_BACKLOG_SECONDS = 20.0
_CHECKS_A_TIME_OUT = 6


class CallContact:
    """A call that is silent keeps its VM awake too, but a dead connection is just as silent.

    So silence counts only while the network works. During a long sleep or outage the call may have
    ended and its VM idled out, and after that only news counts. Any thread may use this.
    """

    def __init__(self, clock: Clock, sleep: SleepWatch, idle_seconds: Callable[[], float]) -> None:
        """`idle_seconds` is asked each time, since a new session learns it while the call runs."""
        self._clock = clock
        self._sleep = sleep
        self._idle_seconds = idle_seconds
        self.at = clock.now()

    @property
    def has_lapsed(self) -> bool:
        return self._clock.now() - self.at >= self._idle_seconds()

    @property
    def is_check_due(self) -> bool:
        is_silent = self._clock.now() - self.at > self._idle_seconds() / _CHECKS_A_TIME_OUT
        return is_silent and not self.has_lapsed

    def sent(self) -> None:
        self.at = self._clock.now()

    def heard(self) -> None:
        if not self.has_lapsed or self._sleep.awake_seconds > _BACKLOG_SECONDS:
            self.at = self._clock.now()

    def network_worked(self) -> None:
        if not self.has_lapsed:
            self.at = self._clock.now()
