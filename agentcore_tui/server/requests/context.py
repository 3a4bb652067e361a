"""What a request is answered with."""

import asyncio
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from agentcore_tui.model import Notice, SessionKey
from agentcore_tui.server.call import Call
from agentcore_tui.server.holdings import Holdings
from agentcore_tui.workspace.workspace import Workspace


@dataclass
class Context:
    holdings: Holdings
    call: Call
    workspace: Workspace
    news: list[Notice]
    """What the caller is yet to be told."""

    def tell_news(self) -> None:
        while self.news:
            self.workspace.frontend.notify(self.news.pop(0))

    def working_in(self, session: SessionKey) -> AbstractAsyncContextManager[None]:
        return self.holdings.jobs.working_in(session, self.call.notify)

    async def outlast_restart(self) -> None:
        """If the server is giving way, wait for its end: the next one goes on with this request."""
        if self.holdings.is_giving_way:
            await asyncio.Future()
