"""The workspace's frontend for commands that print lines."""

import contextlib
import getpass
import signal
import sys
import termios
from collections.abc import Iterator

import click

from agentcore_tui.cli.output import say
from agentcore_tui.model import Level, Notice, UserError
from agentcore_tui.text import printable
from agentcore_tui.workspace.frontend import Frontend, Question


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


class Console(Frontend):
    def __init__(self, *, yes: bool = False) -> None:
        self._yes = yes
        self.saw_error = False

    def notify(self, notice: Notice) -> None:
        self.saw_error |= notice.level is Level.ERROR
        say(notice.text)

    def ask(self, question: Question) -> None:
        """Only the plain "go on" is offered here. The app has the other ways out."""
        go_on = next((choice for choice in question.choices if choice.key == "y"), None)
        if go_on is None:
            raise UserError(f"{question.title}. {' '.join(question.body)} Free a slot first.")
        confirm(question.title, list(question.body), f"{go_on.label}?", yes=self._yes)
        go_on.run()

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        if not sys.stdin.isatty():
            return None
        say(explanation)
        try:
            with _interruptible():
                return getpass.getpass(f"{printable(title)}: ")
        except (EOFError, KeyboardInterrupt):
            return None
