"""The server's end of one client's connection."""

import asyncio
import contextlib
import select
from collections import deque
from collections.abc import Awaitable, Callable

from agentcore_tui.control import replies, requests
from agentcore_tui.control.wire import Decoder, Message, WireError, encode
from agentcore_tui.errors import NoRoomError, NotConfirmedError
from agentcore_tui.model import Notice, ShellKey
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.outcomes import (
    Choose,
    Confirm,
    Done,
    NoRoom,
    Opened,
    Option,
    Outcome,
    Pending,
)

_READ_BYTES = 256 * 1024

TerminalInput = requests.Input | requests.Resize | requests.Seen | requests.ClipboardImage


class Call(Frontend):
    """Sending never waits or fails. Once the client has gone, what is sent is dropped."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, is_strict: bool = True
    ) -> None:
        self.writer = writer
        self.hello: requests.Hello | None = None
        self.on_cancel: Callable[[], object] = lambda: None
        """Called once, when the client interrupts or goes."""
        self.on_input: Callable[[TerminalInput], None] = lambda _: None
        self.resume: Callable[[], requests.Request] | None = None
        """Gives the request that goes on from here. A restart waits until every call has one."""
        self.is_steady: Callable[[], bool] = lambda: True
        """False while a window opens or closes, which the next server could not go on with."""
        self.pause: Callable[[], Awaitable[None]] | None = None
        """Stops a terminal's input, before a restart."""
        self.is_cancelled = False
        self.is_over = False
        self._reader = reader
        self._decoder = Decoder(is_strict=is_strict)
        self._answers = deque[asyncio.Future[str | None]]()

    @property
    def can_resume(self) -> bool:
        return self.resume is not None and self.is_steady()

    async def receive(self) -> Message | None:
        """Return the next message, or None if the client has gone or makes no sense."""
        with contextlib.suppress(OSError, WireError):
            while (message := self._decoder.take()) is None:
                if not (data := await self._reader.read(_READ_BYTES)):
                    return None
                self._decoder.feed(data)
            return message
        return None

    async def listen(self) -> None:
        """Pass on what the client sends during its request, until it goes."""
        while message := await self.receive():
            match message:
                case _ if isinstance(message, TerminalInput):
                    self.on_input(message)
                case requests.Answer(text) if self._answers:
                    if not (answer := self._answers.popleft()).done():
                        answer.set_result(text)
                case requests.Cancel():
                    self.cancel()
        self.is_over = True
        self.cancel()

    def cancel(self) -> None:
        if not self.is_cancelled:
            self.is_cancelled = True
            self._decline_questions()
            self.on_cancel()

    def send(self, reply: replies.Reply | Message) -> None:
        if not (self.is_over or self.writer.is_closing()):
            self.writer.write(encode(reply))

    def end(self, last: replies.Ending) -> None:
        self.send(last)
        self.is_over = True
        self._decline_questions()

    @property
    def unread_bytes(self) -> int:
        return self.writer.transport.get_write_buffer_size()

    @property
    def is_reading(self) -> bool:
        """Whether its socket has plenty of room, and so will take a last message at any time."""
        if self.unread_bytes or self.writer.is_closing():
            return False
        watch = select.poll()
        watch.register(self.writer.get_extra_info("socket"), select.POLLOUT)
        return bool(watch.poll(0))

    async def drained(self) -> None:
        """Wait until the client has caught up, or gone."""
        with contextlib.suppress(OSError):
            await self.writer.drain()

    async def ask(
        self, question: replies.Question | replies.SecretQuestion | replies.CopyText
    ) -> str | None:
        if self.is_cancelled or self.is_over:
            return None
        self._answers.append(answer := asyncio.Future[str | None]())
        self.send(question)
        return await answer

    def _decline_questions(self) -> None:
        for answer in self._answers:
            if not answer.done():
                answer.set_result(None)

    async def confirm(self, title: str, body: list[str], label: str, *, yes: bool) -> None:
        """Return only if the caller agrees."""
        if yes:
            return
        if not (self.hello and self.hello.can_confirm):
            question = " ".join([title if title.endswith("?") else f"{title}.", *body])
            raise NotConfirmedError(f"{question} There is no terminal to ask on: pass --yes.")
        if not await self.ask(replies.Question(title, body, label)):
            raise NotConfirmedError("Cancelled. Nothing was changed.")

    async def carry_out(self, outcome: Outcome, *, yes: bool) -> ShellKey | None:
        """See an operation through, and return the shell that it opened, if any.

        Only the plain way on is offered here. The app has the others.
        """
        while True:
            match outcome:
                case Opened(key):
                    return key
                case Done(notice):
                    if notice:
                        self.notify(notice)
                    return None
                case Pending(work):
                    outcome = await work()
                case Confirm(title, body, option) | NoRoom(title, body, Option() as option):
                    await self.confirm(title, list(body), f"{option.label}?", yes=yes)
                    outcome = option.proceed()
                case NoRoom(title, body) | Choose(title, body):
                    raise NoRoomError(
                        f"The session has no room. {' '.join(body)} Free a slot first."
                    )

    # As the caller's frontend.

    @property
    def can_ask(self) -> bool:
        return bool(self.hello and self.hello.can_give_secret)

    def notify(self, notice: Notice) -> None:
        self.send(replies.Note(notice.text, notice.level))

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        return await self.ask(replies.SecretQuestion(title, explanation))
