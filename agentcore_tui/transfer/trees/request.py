"""What a sync is asked to do, and how one that keeps going stands."""

import asyncio
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agentcore_tui.model import SessionKey
from agentcore_tui.text import printable
from agentcore_tui.transfer.vm_names import from_home
from agentcore_tui.workspace.workspace import Workspace


@dataclass(frozen=True)
class SyncRequest:
    session: SessionKey
    here: str
    """Absolute, and with no link in it."""
    there: str
    """As the user wrote it."""
    is_upload: bool
    excludes: tuple[str, ...] = ()
    deletes: bool = False

    @property
    def folders(self) -> tuple[SessionKey, str, PurePosixPath]:
        """What two requests share if they are for the same pair, in either direction."""
        return self.session, self.here, from_home(self.there)


@dataclass(eq=False)
class Watch:
    workspace: Workspace
    wanted: SyncRequest
    troubles: set[str] = field(default_factory=set)
    """What is not synced, in sentences."""
    is_paused: bool = False
    task: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        return printable(PurePosixPath(self.wanted.here).name or self.wanted.here)

    @property
    def name_in_full(self) -> str:
        session = self.workspace.roster.sessions.get(self.wanted.session)
        there = printable(f"{session.label if session else ''}:{self.wanted.there}")
        return f"{self.name} {'to' if self.wanted.is_upload else 'from'} {there}"
