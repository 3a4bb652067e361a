"""What an operation comes to. The app and the command line each present these their own way."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from agentcore_tui.model import Notice, ShellKey


@dataclass(frozen=True)
class Opened:
    """The shell is open, and is the one that the user wants to see."""

    key: ShellKey


@dataclass(frozen=True)
class Done:
    notice: Notice | None = None


@dataclass(frozen=True)
class Pending:
    """The rest takes a while. Nothing happens until `work` is called."""

    work: Callable[[], Awaitable["Outcome"]]
    notice: Notice | None = None


@dataclass(frozen=True)
class Option:
    label: str
    proceed: Callable[[], "Outcome"]


@dataclass(frozen=True)
class Confirm:
    """Going on costs something. Declining, here as in the other questions, changes nothing."""

    title: str
    body: Sequence[str]
    go_on: Option
    only_forget: Option | None = None


@dataclass(frozen=True)
class NoRoom:
    """The session is full. `evict` is None where the service would refuse instead."""

    title: str
    body: Sequence[str]
    evict: Option | None
    end_one: Option


@dataclass(frozen=True)
class Choose:
    """One of several shells has to make way."""

    title: str
    body: Sequence[str]
    options: Sequence[Option]


Outcome = Opened | Done | Pending | Confirm | NoRoom | Choose
