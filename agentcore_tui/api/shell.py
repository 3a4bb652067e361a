"""One shell: a bash on a terminal in a session."""

import re
import time
from collections.abc import AsyncGenerator, Callable, Sequence

from agentcore_tui.api import offline
from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation, carry_out
from agentcore_tui.api.result import Command, OnOutput, Result, as_line, gather
from agentcore_tui.api.session import AsyncSession
from agentcore_tui.control import replies, requests
from agentcore_tui.control.wire import Message
from agentcore_tui.errors import GoneError, IncompleteError, NotFoundError, TimedOutError, UserError
from agentcore_tui.text import printable


class AsyncShell:
    """Get one from `client.new_shell` or `client.shell`."""

    def __init__(self, caller: Caller, info: replies.ShellInfo) -> None:
        self.id = info.shell_id
        self.name = info.name
        self.session = AsyncSession(caller, info.target, info.session_id, info.session_name)
        self._caller = caller
        self._key = requests.ShellId(requests.SessionId(info.target, info.session_id), self.id)

    def __repr__(self) -> str:
        return f"<shell {self.session.name}/{self.name}>"

    async def info(self) -> replies.ShellInfo:
        """Describe it as `ls --json` does."""
        ids = self.session.target, self.session.id, self.id
        for info in await offline.shells(self._caller):
            if (info.target, info.session_id, info.shell_id) == ids:
                return info
        raise NotFoundError("That shell is no longer in the roster.")

    async def run(
        self,
        command: Command,
        *,
        timeout: float | None = None,
        plain: bool = False,
        on_output: OnOutput | None = None,
        on_typed: Callable[[], None] | None = None,
    ) -> Result:
        """Run a command at its prompt. After a time-out the command is left running.

        The command has a terminal, so its stderr comes on stdout. `plain` leaves escape sequences
        out. `on_typed` is called once it has been typed, and so can no longer be refused.
        """
        deadline = None if timeout is None else time.time() + timeout
        request = requests.Run(self._key, as_line(command), deadline, plain)
        return await gather(Conversation(self._caller, request), on_output, on_started=on_typed)

    async def send(
        self, text: str = "", *, keys: str | Sequence[str] = (), enter: bool = False
    ) -> None:
        """Type the text, then each key, then Enter. It returns once the service has them."""
        names = [keys] if isinstance(keys, str) else list(keys)
        if enter:
            names.append("enter")
        await carry_out(self._caller, requests.Send(self._key, text, names))

    async def capture(self, *, scrollback: bool = False, ansi: bool = False) -> str:
        """Return the text on its screen, with wrapped lines joined."""
        request = requests.Capture(self._key, scrollback, ansi)
        async with Conversation(self._caller, request) as conversation:
            parts = [reply.data async for reply in conversation if type(reply) is replies.Output]
        return b"".join(parts).decode(errors="replace")

    async def follow(
        self, *, scrollback: bool = False, ansi: bool = False
    ) -> AsyncGenerator[str, None]:
        """Yield its text from the top of the screen on, in whole lines, until it ends."""
        from agentcore_tui.api.screen_copy import LineReader

        reader = LineReader(styled=ansi)
        request = requests.Follow(self._key, "scrollback" if scrollback else "screen")
        async with Conversation(self._caller, request) as conversation:
            async for reply in conversation:
                reader.take(reply)
                if lines := reader.take_lines():
                    yield lines

    async def output(self) -> AsyncGenerator[bytes, None]:
        """Yield the bytes that it prints from now on, until it ends. A gap in them raises."""
        async with Conversation(self._caller, requests.Follow(self._key)) as conversation:
            async for reply in conversation:
                match reply:
                    case replies.Output(data):
                        yield data
                    case replies.Gap(text):
                        raise IncompleteError(f"A gap cut the output: {text}.")

    async def wait_for(
        self, pattern: str | re.Pattern[str], *, new: bool = False, timeout: float | None = None
    ) -> str:
        """Wait until a regular expression matches its text, and return what matched.

        `new` leaves out what is on the screen already.
        """
        from agentcore_tui.api.screen_copy import Matcher

        matcher, deadline = Matcher(_compiled(pattern), only_new=new), _deadline(timeout)
        async with Conversation(self._caller, requests.Follow(self._key, "screen")) as conversation:
            while matcher.found is None:
                matcher.take(await _next(conversation, deadline, timeout))
        return matcher.found

    async def wait_quiet(self, seconds: float, *, timeout: float | None = None) -> None:
        """Wait until it has printed nothing for `seconds`."""
        deadline, quiet_at = _deadline(timeout), float("inf")
        async with Conversation(self._caller, requests.Follow(self._key)) as conversation:
            while True:
                try:
                    reply = await _next(conversation, min(quiet_at, deadline), timeout)
                except TimedOutError:
                    if quiet_at <= deadline:
                        return
                    raise
                if reply == replies.Linked(is_up=False):
                    quiet_at = float("inf")
                elif not isinstance(reply, replies.Resized):
                    quiet_at = time.monotonic() + seconds

    async def wait_prompt(self, *, timeout: float | None = None) -> None:
        """Wait until it is at an empty prompt."""
        async with Conversation(self._caller, requests.AwaitPrompt(self._key)) as conversation:
            try:
                await conversation.next(_deadline(timeout))
            except TimedOutError:
                raise _gave_up(timeout) from None

    async def wait_attention(self, *, timeout: float | None = None) -> replies.Awaited:
        """Wait until it needs you or has finished, and return which, with any question."""
        async with Conversation(self._caller, requests.AwaitAttention(self._key)) as conversation:
            reply = await _next(conversation, _deadline(timeout), timeout)
        assert isinstance(reply, replies.Awaited)
        return reply

    async def rename(self, name: str) -> None:
        """Name it. An empty name brings back the automatic one."""
        await carry_out(self._caller, requests.Rename(self._key, name))
        self.name = (await self.info()).name

    async def detach(self) -> None:
        """Close its tab and its connection, and leave it running."""
        await carry_out(self._caller, requests.Detach(self._key))

    async def kill(self, *, yes: bool = True) -> None:
        """End it, and all that runs in it. With `yes=False` the client's `confirm` is asked."""
        await carry_out(self._caller, requests.Kill(self._key, yes))

    async def forget(self, *, yes: bool = True) -> None:
        """Remove it from the roster. The service is told nothing, so it runs on."""
        await carry_out(self._caller, requests.Forget(self._key, yes))


def _deadline(timeout: float | None) -> float:
    return float("inf") if timeout is None else time.monotonic() + timeout


def _gave_up(timeout: float | None) -> TimedOutError:
    return TimedOutError(f"Gave up after {timeout or 0:g} s. `capture` shows the screen.")


async def _next(conversation: Conversation, deadline: float, timeout: float | None) -> Message:
    try:
        reply = await conversation.next(deadline)
    except TimedOutError:
        raise _gave_up(timeout) from None
    if reply is None or isinstance(reply, replies.Finished):
        raise GoneError("The shell ended first.")
    return reply


def _compiled(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    if not isinstance(pattern, str):
        return pattern
    try:
        return re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError) as error:
        raise UserError(
            f"'{printable(pattern)}' is not a regular expression: {error}. "
            "Put a backslash before a character that is meant as itself."
        ) from None
