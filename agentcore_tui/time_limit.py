"""Bounding the time that a user's regular expression may take."""

import contextlib
import signal
from collections.abc import Iterator

_MOST_SECONDS = 0.03


@contextlib.contextmanager
def in_bounded_time(error: Exception) -> Iterator[None]:
    """Raise `error` in a block that takes too long, by a signal.

    A thread would not help, since `re` holds the interpreter's lock.
    """

    def give_up(*_: object) -> None:
        raise error

    before = signal.signal(signal.SIGVTALRM, give_up)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    finally:
        signal.signal(signal.SIGVTALRM, before)
