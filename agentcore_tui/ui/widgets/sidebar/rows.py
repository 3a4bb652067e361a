"""What the sidebar's rows stand for."""

from dataclasses import dataclass
from typing import NamedTuple

from textual.content import Content

from agentcore_tui.model import Arn, SessionKey, ShellKey
from agentcore_tui.ui.content import TwoColumns


@dataclass(frozen=True)
class TargetRow:
    arn: Arn


@dataclass(frozen=True)
class NewSessionRow:
    arn: Arn
    qualifier: str | None = None


@dataclass(frozen=True)
class MoreSessionsRow:
    arn: Arn


@dataclass(frozen=True)
class RecentSessionsRow:
    arn: Arn


@dataclass(frozen=True)
class SessionRow:
    session: SessionKey


@dataclass(frozen=True)
class ShellRow:
    shell: ShellKey


@dataclass(frozen=True)
class FoundShellRow:
    """A shell that the filter has found, under its session."""

    shell: ShellKey


@dataclass(frozen=True)
class CommandRow:
    session: SessionKey
    action: str
    """The name of the action that it runs."""


Row = (
    TargetRow
    | NewSessionRow
    | MoreSessionsRow
    | RecentSessionsRow
    | SessionRow
    | ShellRow
    | FoundShellRow
    | CommandRow
)


class Entry(NamedTuple):
    row: Row | None
    """None for a line that only informs."""
    look: TwoColumns | Content
