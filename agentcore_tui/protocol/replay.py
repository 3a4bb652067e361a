"""Showing output exactly once, whether or not a replay repeats what was already received.

The service gives no offsets, so the start of a replay is matched against the end of what was
received. A match alone proves nothing, since programs repeat themselves. It counts only when
the stretch is not repetitive and also lies where a replay buffer would have begun.
"""

from agentcore_tui.protocol.limits import REPLAY_BYTES

_SHORTEST_EVIDENCE = 32
_STRONG_EVIDENCE = 512
# "256 KB" may be decimal, and a buffer may drop whole chunks.
FULL_BUFFER = REPLAY_BYTES - 32 * 1024
_MOST_CANDIDATES = 64


class Splicer:
    def __init__(self) -> None:
        self._service_repeats = False
        self.start_over(from_birth=False)

    def start_over(self, *, from_birth: bool) -> None:
        """Forget what was received. `from_birth`: what comes next is the shell's first output."""
        self._tail = bytearray()
        self._tail_is_everything = True
        self._from_birth = from_birth
        self._began_with_replay = self._live_output_followed = False

    @property
    def tail(self) -> bytes:
        return bytes(self._tail)

    def restore(self, tail: bytes) -> None:
        """Take up the tail that an earlier run saved."""
        self.record(tail, replayed=True)
        self._live_output_followed = True

    def record(self, output: bytes, *, replayed: bool = False) -> None:
        if not self._tail:
            self._began_with_replay = replayed
        self._live_output_followed |= not replayed
        self._tail += output
        if len(self._tail) > REPLAY_BYTES:
            del self._tail[:-REPLAY_BYTES]
            self._tail_is_everything = False

    def repeated_length(self, replay: bytes, *, complete: bool, loss_reported: bool) -> int:
        """How many bytes at the start of `replay` were certainly received before."""
        tail = self.tail
        if not tail or not replay or (loss_reported and not self._service_repeats):
            return 0
        length = self._overlap(tail, replay, complete)
        if not length and not complete and self._lies_inside(tail, replay):
            return len(replay)
        self._service_repeats |= length >= (
            _SHORTEST_EVIDENCE if self._from_birth else _STRONG_EVIDENCE
        )
        return length

    def _overlap(self, tail: bytes, replay: bytes, complete: bool) -> int:
        if self._tail_is_everything and replay.startswith(tail):
            # A service that repeats would have given us everything in the first replay too.
            reaches_birth = (
                self._began_with_replay
                and (self._live_output_followed or len(tail) >= _STRONG_EVIDENCE)
                and _is_distinctive(tail, tail)
            )
            certain = self._from_birth or self._service_repeats or reaches_birth
            return len(tail) if certain else 0
        length = _longest_overlap(tail, replay)
        if not _is_distinctive(replay[:length], tail):
            return 0
        buffer_began_here = (
            self._service_repeats
            or len(replay) >= FULL_BUFFER
            or not complete
            or _splits_a_word(tail, len(tail) - length)
        )
        return length if buffer_began_here else 0

    def _lies_inside(self, tail: bytes, replay: bytes) -> bool:
        """Whether a replay that was cut off had not yet reached anything new."""
        if replay not in tail:
            return False
        from_the_start = self._from_birth and self._tail_is_everything and tail.startswith(replay)
        return self._service_repeats or from_the_start or _is_distinctive(replay, tail)


def _longest_overlap(tail: bytes, replay: bytes) -> int:
    """The longest end of `tail` that starts `replay`; 0 where there are too many to tell."""
    longest, length = 0, _SHORTEST_EVIDENCE
    for _ in range(_MOST_CANDIDATES):
        offset = replay.find(tail[-length:]) if length <= len(tail) else -1
        if offset < 0:
            return longest
        if offset == 0:
            longest = length
        length += offset or 1
    return 0


def _is_distinctive(stretch: bytes, tail: bytes) -> bool:
    return (
        len(stretch) >= _SHORTEST_EVIDENCE
        and stretch.find(stretch[: len(stretch) // 2], 1) < 0
        and tail.find(stretch) == tail.rfind(stretch)
    )


def _splits_a_word(data: bytes, offset: int) -> bool:
    """A buffer cuts anywhere, but a program does not print a second copy from mid-word."""
    before = data[max(offset - 16, 0) : offset]
    return before[-1:].isalnum() and data[offset : offset + 1].isalnum() and b"\x1b" not in before
