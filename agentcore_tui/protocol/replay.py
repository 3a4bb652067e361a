"""Telling how much of a replay was received before. The service gives no offsets.

Content alone cannot say whether a service repeats itself, since programs do too. That is learnt
from a shell whose every byte is known, and nothing is dropped until it has been.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentcore_tui.protocol.limits import REPLAY_BYTES

# "256 KB" may be decimal, and a buffer may drop whole chunks.
FULL_BUFFER = REPLAY_BYTES - 32 * 1024
# Anything shorter matches by chance.
_SHORTEST_OVERLAP = 32


class Splice(NamedTuple):
    repeated: int = 0
    """How many bytes at the start of the replay to drop."""
    is_ambiguous: bool = False
    """What is left may have been received too."""
    reaches_back: bool = False
    """The replay holds all that was received, so nothing can be missing between the two."""


class Splicer:
    def __init__(self) -> None:
        self.start_over(from_birth=False)

    def start_over(self, *, from_birth: bool) -> None:
        """Forget what was received. `from_birth`: what comes next is the shell's first output."""
        self._tail = bytearray()
        self.holds_everything = from_birth

    @property
    def tail(self) -> bytes:
        return bytes(self._tail)

    def record(self, output: bytes) -> None:
        self._tail += output
        if len(self._tail) > REPLAY_BYTES:
            del self._tail[:-REPLAY_BYTES]
            self.holds_everything = False

    def shows_repeating(self, replay: bytes) -> bool | None:
        """Whether a whole replay proves that the service repeats, or that it does not."""
        if not (self.holds_everything and self._tail):
            return None
        if replay.startswith(self._tail):
            return True
        began_at_birth = len(replay) < FULL_BUFFER and not any(_overlaps(self.tail, replay))
        return False if began_at_birth else None

    def splice(self, replay: bytes, *, repeats: bool | None, complete: bool) -> Splice:
        """Join a replay to what was received. `repeats` is what is known of the service."""
        tail = self.tail
        if repeats is False or not tail or not replay:
            return Splice()
        has_room = len(replay) < FULL_BUFFER
        if repeats and has_room and self.holds_everything and replay.startswith(tail):
            return Splice(len(tail), reaches_back=True)
        if not complete and replay in tail:
            # It was cut off before it reached anything new, and will be sent again.
            return Splice(len(replay), reaches_back=True) if repeats else Splice(is_ambiguous=True)
        lengths = list(islice(_overlaps(tail, replay), 2))
        if repeats and len(lengths) == 1:
            return Splice(lengths[0], reaches_back=has_room and lengths[0] >= len(tail))
        return Splice(is_ambiguous=bool(lengths))


def _overlaps(tail: bytes, replay: bytes) -> Iterator[int]:
    """Each place in `replay` at which `tail` could have ended."""
    ending, view = tail[-_SHORTEST_OVERLAP:], memoryview(replay)
    at = replay.find(ending)
    while at >= 0:
        end = at + len(ending)
        if tail.endswith(view[max(end - len(tail), 0) : end]):
            yield end
        at = replay.find(ending, at + 1)
