"""The keys whose echo has not been seen, each held only until that is due."""

from agentcore_tui.ui.widgets.terminal.prediction.line import UNKNOWN

_MOST_DOUBT = 8


class Unechoed:
    """The keys with no echo yet. They tell whether an echo proves that typing now is shown.

    The late echo of a command must not vouch for the password that was typed behind it. So keys
    that are let go are counted, and more keys than that must then come back in a row.
    """

    def __init__(self) -> None:
        self.keys = ""
        self._due: list[float] = []
        self._unsure_until = 0.0
        """Until then, output may be due to a key such as Up or Tab, and only look like an echo."""
        self._let_go = 0
        """Characters let go since the last such key."""
        self._doubt = 0
        """Those let go before it, which another program may yet echo."""
        self._echoed_in_a_row = 0

    @property
    def next_due(self) -> float | None:
        return self._due[0] if self._due else None

    def add(self, keys: str, due: float) -> None:
        self.keys += keys
        self._due += [due] * len(keys)
        if UNKNOWN in keys:
            self._unsure_until = max(self._unsure_until, due)

    def drop(self, count: int) -> None:
        """The first so many have been echoed."""
        self.keys, self._due = self.keys[count:], self._due[count:]

    def let_go_overdue(self, now: float) -> bool:
        """Drop the keys whose echo is overdue, and return whether there were any."""
        count = next((at for at, due in enumerate(self._due) if due > now), len(self._due))
        self._count(self.keys[:count])
        self.drop(count)
        return count > 0

    def let_go_all(self) -> None:
        """Forget the keys sent so far, since none of them can prove anything."""
        self._unsure_until = max([self._unsure_until, *self._due])
        self._count(self.keys + UNKNOWN)
        self.drop(len(self.keys))

    def take_echo(self, echo: str, now: float) -> bool:
        """Put it down to the earliest keys that could have caused it. Says whether it is proof."""
        start = self.keys.find(echo)
        if start < 0:
            self._echoed_in_a_row = 0
            return False
        is_timely = self._unsure_until <= now < self._due[start]
        is_timely &= UNKNOWN not in self.keys[start:]
        if UNKNOWN in self.keys[:start]:
            self._count(UNKNOWN)
        before = 0 if start else self._echoed_in_a_row
        self._echoed_in_a_row = before + len(echo) if is_timely else 0
        self.drop(start + len(echo))
        if self._echoed_in_a_row <= self._doubt:
            return False
        self._let_go = self._doubt = 0
        return True

    def _count(self, keys: str) -> None:
        before, unknown, since = keys.rpartition(UNKNOWN)
        if unknown:
            self._doubt = min(self._doubt + self._let_go + _characters(before), _MOST_DOUBT)
            self._let_go = 0
        self._let_go += _characters(since)
        if keys:
            self._echoed_in_a_row = 0


def _characters(keys: str) -> int:
    return sum(map(str.isprintable, keys))
