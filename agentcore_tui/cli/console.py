"""The workspace's frontend for commands that print lines."""

import contextlib
import getpass
import signal
import sys
import termios
from collections.abc import Iterator

import click

from agentcore_tui.cli.output import say
from agentcore_tui.model import Notice, ShellKey, UserError
from agentcore_tui.text import printable
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.outcomes import (
    Choose,
    Confirm,
    Done,
    NoRoom,
    Opened,
    Option,
    Outcome,
    Pending,
)


class DeclinedError(UserError):
    def __init__(self) -> None:
        super().__init__("Cancelled. Nothing was changed.")


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """A prompt blocks the event loop, whose own signal handlers would wait for it."""
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    handlers = [signal.signal(number, signal.default_int_handler) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)


def confirm(title: str, body: list[str], label: str, *, yes: bool) -> None:
    """Return only if the user agrees."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise UserError(f"{title} {' '.join(body)} There is no terminal to ask on: pass --yes.")
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed ahead is no answer.
    say("\n".join([title, *body]))
    with _interruptible():
        if not click.confirm(printable(label), err=True):
            raise DeclinedError


async def carry_out(outcome: Outcome, *, yes: bool) -> ShellKey | None:
    """See an operation through, and give the shell that it opened, if any.

    Only the plain way on is offered here. The app has the others.
    """
    while True:
        match outcome:
            case Opened(key):
                return key
            case Done(notice):
                if notice:
                    say(notice.text)
                return None
            case Pending(work):
                outcome = await work()
            case Confirm(title, body, option) | NoRoom(title, body, Option() as option):
                confirm(title, list(body), f"{option.label}?", yes=yes)
                outcome = option.proceed()
            case NoRoom(title, body) | Choose(title, body):
                raise UserError(f"{title}. {' '.join(body)} Free a slot first.")


class Console(Frontend):
    def notify(self, notice: Notice) -> None:
        say(notice.text)

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        if not sys.stdin.isatty():
            return None
        say(explanation)
        try:
            with _interruptible():
                return getpass.getpass(f"{printable(title)}: ")
        except (EOFError, KeyboardInterrupt):
            return None
