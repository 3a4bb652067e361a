"""Letting a process outlive the command that the user's shell is waiting for.

The fork comes first, before any thread, event loop or database exists. The child does all the
work, so when it carries on it still has its connections and its login.
"""

import contextlib
import os
import signal
import socket
import sys
import termios
from typing import NoReturn

_FORWARDED = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCONT
_LONGEST_WORD = 4096


class Parent:
    """The child's view of the process that waits for it."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        names = os.listdir("/dev/fd")  # noqa: PTH208 (its own descriptor must be closed by now)
        self._inherited = [
            number for number in map(int, names) if number != line.fileno() and _is_open(number)
        ]

    def fileno(self) -> int:
        """It becomes readable when the parent dies."""
        return self._line.fileno()

    def leave(self) -> None:
        """Let go of the terminal, and of every pipe that somebody may be reading to its end."""
        os.setsid()
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        with open(os.devnull, "r+b") as nowhere:  # noqa: PTH123
            for number in self._inherited:
                os.dup2(nowhere.fileno(), number)

    def release(self, last_word: str) -> None:
        with contextlib.suppress(OSError), self._line:
            self._line.sendall(last_word.encode(errors="replace")[:_LONGEST_WORD])


def fork() -> Parent | tuple[int, socket.socket]:
    """In the parent, gives the child's id and the line on which its last word comes."""
    ours, theirs = socket.socketpair()
    if child := os.fork():
        theirs.close()
        return child, ours
    ours.close()
    return Parent(theirs)


def last_word(line: socket.socket) -> str:
    """Empty if the child ended without one."""
    with line:
        return line.recv(_LONGEST_WORD).decode(errors="replace")


def split_off() -> Parent:
    """Returns in the child. The parent stands in for it, until it ends or gives an exit status."""
    # So that none is missed between the fork and the handlers.
    signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    forked = fork()
    if not isinstance(forked, Parent):
        _stand_in_for(*forked)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
    return forked


def _stand_in_for(child: int, line: socket.socket) -> NoReturn:
    def forward(number: int, _: object) -> None:
        if number != signal.SIGINT or not _keys_send_signals():  # Ctrl+C reaches both of us.
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, number)

    for number in _FORWARDED:
        signal.signal(number, forward)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
    if word := last_word(line):
        os._exit(int(word))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(status if status >= 0 else 128 - status)


def _keys_send_signals() -> bool:
    try:
        return bool(termios.tcgetattr(sys.stdin)[3] & termios.ISIG)
    except termios.error:
        return False


def _is_open(number: int) -> bool:
    try:
        os.fstat(number)
    except OSError:
        return False
    return True
