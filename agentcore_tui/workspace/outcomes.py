"""What an operation comes to. The app and the command line each present these their own way."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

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
    """A question before something that costs. Declining any question changes nothing."""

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
    """A question about which of several shells is to make way."""

    title: str
    body: Sequence[str]
    options: Sequence[Option]


Outcome = Opened | Done | Pending | Confirm | NoRoom | Choose


def when_opened(outcome: Outcome, react: Callable[[ShellKey], None]) -> Outcome:
    """Wrap `outcome` so that `react` is called if it opens a shell, after whatever questions."""

    def following(option: Option) -> Option:
        return Option(option.label, lambda: when_opened(option.proceed(), react))

    match outcome:
        case Opened(key):
            react(key)
        case Pending(work):

            async def work_and_react() -> Outcome:
                return when_opened(await work(), react)

            return replace(outcome, work=work_and_react)
        case Confirm(go_on=go_on):
            return replace(outcome, go_on=following(go_on))
        case NoRoom(evict=evict, end_one=end_one):
            return replace(outcome, evict=evict and following(evict), end_one=following(end_one))
        case Choose(options=options):
            return replace(outcome, options=list(map(following, options)))
    return outcome
