"""What the widgets show."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from textual.content import Content

from agentcore_tui.roster.census import Census
from agentcore_tui.transfer.jobs import Jobs
from agentcore_tui.ui.keymap import Keymap
from agentcore_tui.ui.messages import Messages
from agentcore_tui.ui.tabs import Tabs
from agentcore_tui.workspace.workspace import Workspace


@dataclass(eq=False)
class SecretRequest:
    """A secret that a connection is waiting for the user to type."""

    title: str
    explanation: str
    answer: asyncio.Future[str | None] = field(default_factory=asyncio.Future)


class SideView(NamedTuple):
    """The side pane that is in view."""

    kind: str
    hints: list[Content] | None
    """Set while it has the keys."""


@dataclass
class WindowState:
    """All that a window shows. Widgets read it, and actions change it."""

    workspace: Workspace
    tabs: Tabs
    keymap: Keymap
    messages: Messages
    jobs: Jobs
    census: Census
    is_demo: bool = False
    waiting_secrets: list[SecretRequest] = field(default_factory=list)
    """Those whose prompt is not open."""
    side: SideView | None = None

    @property
    def side_has_keys(self) -> bool:
        return bool(self.side and self.side.hints is not None)

    @property
    def changes_each_second(self) -> bool:
        """Whether it may be showing a countdown, progress, or a message that is about to go."""
        is_settled = self.tabs.focused and all(tab.shell.link.is_in_touch for tab in self.tabs.all)
        chat = self.workspace.core.chats.find(self.tabs.selected)
        is_answering = self.side and chat and chat.answering
        has_jobs = self.jobs.copies or self.jobs.forwardings
        return bool(self.messages.current or is_answering or has_jobs or not is_settled)
