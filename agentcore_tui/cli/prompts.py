"""Putting the server's questions to the user at the terminal."""

import sys

import click

from agentcore_tui.cli.printing.lines import say
from agentcore_tui.control.replies import Question
from agentcore_tui.text import printable


def confirm(question: Question) -> bool:
    import termios

    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed ahead is no answer.
    say("\n".join([question.title, *question.body]))
    return click.confirm(printable(question.label), err=True)


def ask_secret(title: str, explanation: str) -> str | None:
    import getpass

    say(explanation)
    try:
        return getpass.getpass(f"{printable(title)}: ")
    except (EOFError, KeyboardInterrupt):
        return None
