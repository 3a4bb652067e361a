"""One request and its replies, through questions, interrupts and restarts of the server."""

import contextlib
import threading
from collections.abc import Callable
from functools import partial
from typing import Self, TypeVar

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.connection import Connection, ConnectionLostError, SilenceError
from agentcore_tui.api.waiting import Waiter
from agentcore_tui.control import replies, requests, starting
from agentcore_tui.control.wire import Message, Unknown, WireError, encode
from agentcore_tui.errors import ServerError, UserError

T = TypeVar("T")

_MOST_UNGREETED = 5


class NoServerError(ServerError):
    def __init__(self) -> None:
        super().__init__("No server is running.")


class Conversation:
    """Iterate over it for the results. Leaving it early cancels the request."""

    def __init__(
        self, caller: Caller, request: requests.Request, *, may_start: bool = True
    ) -> None:
        self.waiter: Waiter = caller.waiter
        self._caller = caller
        try:
            self._request = encode(request)
        except TypeError:
            raise UserError(f"An argument has a wrong type: {request!r:.300}") from None
        self._may_start = may_start
        self._connection: Connection | None = None
        self._is_greeted = False
        self.is_cancelled = False
        self._is_over = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        if (result := await self.next()) is None:
            raise StopAsyncIteration
        return result

    async def close(self) -> None:
        """End the request, and wait while the server tidies up. A second interrupt leaves."""
        try:
            if self._connection and not self._is_over:
                self.cancel()
                with contextlib.suppress(UserError):
                    while await self.next():
                        pass
        finally:
            self.hang_up()

    def cancel(self) -> None:
        """Ask the server to end the request. Any thread may call it."""
        self.is_cancelled = True
        self.send(requests.Cancel())

    def hang_up(self) -> None:
        self._is_over = True
        if self._connection:
            self._connection.close()

    def send(self, message: requests.FollowUp) -> None:
        if connection := self._connection:
            connection.send(encode(message))

    def send_later(self, make: Callable[[], requests.FollowUp]) -> None:
        """Send what a blocking call gives, while replies go on being read."""
        threading.Thread(target=lambda: self.send(make()), daemon=True).start()

    async def next(self, deadline: float | None = None) -> Message | None:
        """Return the next result, or None at the end. `deadline` is by the monotonic clock."""
        while not self._is_over:
            match reply := await self._receive(deadline):
                case replies.Greeting():
                    self._is_greeted = True
                case replies.Working() | Unknown():
                    pass
                case replies.Note():
                    self._caller.tell(reply)
                case replies.Question() | replies.SecretQuestion():
                    if not self.is_cancelled:
                        answer = await self.waiter.call(partial(self._answer, reply))
                        self.send(requests.Answer(answer))
                case replies.Restarting(request) if not self.is_cancelled:
                    self._request = request
                    self._disconnect()
                case replies.Done() | replies.Restarting():
                    self.hang_up()
                case replies.Failed():
                    self.hang_up()
                    raise starting.error_from(reply)
                case _:
                    return reply
        return None

    async def result(self, kind: type[T]) -> T:
        """Read to the end, and return the last result."""
        last = None
        async for reply in self:
            last = reply
        assert isinstance(last, kind)
        return last

    def _answer(self, question: replies.Question | replies.SecretQuestion) -> str | None:
        confirm, ask_secret = self._caller.confirm, self._caller.ask_secret
        if isinstance(question, replies.Question):
            return "yes" if confirm and confirm(question) else None
        return ask_secret(question.title, question.explanation) if ask_secret else None

    async def _receive(self, deadline: float | None) -> Message:
        # A server that is exiting drops connections that it has not yet taken.
        for _ in range(_MOST_UNGREETED):
            connection = self._connection or await self._connect()
            try:
                return await connection.receive(deadline)
            except SilenceError:
                self.hang_up()
                raise starting.not_answering(self._caller.files) from None
            except (ConnectionLostError, WireError):
                if self._is_greeted or self.is_cancelled:
                    break
                self._disconnect()
        self.hang_up()
        raise ServerError(
            "The server has ended. Your shells are still running, and the next command takes "
            "them up. Check how far this one got before you repeat it."
        )

    async def _connect(self) -> Connection:
        files = self._caller.files
        find = partial(starting.connect_or_start, files, may_start=self._may_start)
        if not (found := starting.try_to_connect(files) or await self.waiter.call(find)):
            raise NoServerError
        connection = self._connection = Connection(found, self.waiter)
        connection.send(encode(self._caller.hello()) + self._request)
        if self.is_cancelled:
            self.cancel()
        return connection

    def _disconnect(self) -> None:
        connection, self._connection, self._is_greeted = self._connection, None, False
        if connection:
            connection.close()


async def ask(caller: Caller, request: requests.Request, kind: type[T]) -> T:
    """Make a request that has one result."""
    async with Conversation(caller, request) as conversation:
        return await conversation.result(kind)


async def carry_out(caller: Caller, request: requests.Request) -> None:
    """Make a request that has no result."""
    await ask(caller, request, type(None))
