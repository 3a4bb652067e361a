"""Ports of a VM that can be reached from this computer."""

import threading
from typing import Self

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation
from agentcore_tui.api.waiting import Waiter, run_blocking
from agentcore_tui.control import replies, requests
from agentcore_tui.errors import UserError


class AsyncForward:
    """A forward of ports, until it is closed, its client is closed, or this process ends."""

    def __init__(self, caller: Caller, request: requests.Forward) -> None:
        self.ports: list[replies.ForwardedPort] = []
        self._caller = caller
        self._conversation = Conversation(caller, request)
        # A thread reads, so that the forward follows a restart while the caller is busy.
        self._conversation.waiter = Waiter()
        self._is_ready = threading.Event()
        self._is_over = threading.Event()
        self._error: UserError | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @classmethod
    async def started(cls, caller: Caller, request: requests.Forward) -> Self:
        """Return a forward once its ports listen."""
        forward = cls(caller, request)
        await forward._start()
        return forward

    async def _start(self) -> None:
        self._caller.to_close.add(self.close)
        threading.Thread(target=lambda: run_blocking(self._follow()), daemon=True).start()
        try:
            await self._caller.waiter.call(self._is_ready.wait)
        except BaseException:
            await self.close()
            raise
        if self._error:
            raise self._error

    async def wait(self) -> None:
        """Wait until it ends, and raise the reason if it failed."""
        await self._caller.waiter.call(self._is_over.wait)
        if self._error:
            raise self._error

    async def close(self) -> None:
        self._conversation.cancel()
        await self._caller.waiter.call(self._is_over.wait)

    async def _follow(self) -> None:
        try:
            async with self._conversation as conversation:
                async for reply in conversation:
                    if isinstance(reply, replies.Forwarded):
                        self.ports = reply.ports
                        self._is_ready.set()
        except UserError as error:
            if not (self.ports and self._conversation.is_cancelled):  # Closing is no failure.
                self._error = error
        finally:
            self._caller.to_close.discard(self.close)
            self._is_over.set()
            self._is_ready.set()
