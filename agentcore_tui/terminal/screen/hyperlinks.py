"""The targets of OSC 8 links, by the number that a packed pen carries."""

from collections import OrderedDict

MAX_TARGET_LENGTH = 8192
MAX_TARGETS = 4096
MAX_TOTAL_LENGTH = 1 << 20


class Hyperlinks:
    """Numbers the targets of OSC 8 links, and forgets the least recently used.

    Numbers are never reused, so an old cell cannot point at a new target.
    """

    def __init__(self) -> None:
        self._numbers: OrderedDict[str, int] = OrderedDict()
        self._targets: dict[int, str] = {}
        self._last_number = 0
        self._total_length = 0

    def number(self, target: str) -> int:
        """Return the target's number, or zero (no link) if it is empty or unfit to keep."""
        if not 0 < len(target) <= MAX_TARGET_LENGTH or not target.isprintable():
            return 0
        if target in self._numbers:
            self._numbers.move_to_end(target)
            return self._numbers[target]
        self._last_number += 1
        self._numbers[target] = self._last_number
        self._targets[self._last_number] = target
        self._total_length += len(target)
        while len(self._numbers) > MAX_TARGETS or self._total_length > MAX_TOTAL_LENGTH:
            forgotten, number = self._numbers.popitem(last=False)
            del self._targets[number]
            self._total_length -= len(forgotten)
        return self._last_number

    def target(self, number: int) -> str | None:
        return self._targets.get(number)
