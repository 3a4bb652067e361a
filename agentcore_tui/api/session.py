"""One session: a microVM, its files and its ports."""

import os
from collections.abc import Callable, Sequence
from typing import BinaryIO, Protocol

from agentcore_tui.api import offline
from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation, carry_out
from agentcore_tui.api.forward import AsyncForward
from agentcore_tui.api.result import Command, OnOutput, Result, as_line, gather
from agentcore_tui.control import replies, requests
from agentcore_tui.control.requests import CopyPath
from agentcore_tui.errors import NotFoundError

PathLike = str | os.PathLike[str]
OnProgress = Callable[[replies.CopyProgress], None]


class AnySession(Protocol):
    """A `Session` or an `AsyncSession`."""

    @property
    def id(self) -> str: ...

    @property
    def target(self) -> str: ...


class AsyncSession:
    """Get one from `client.session` or `shell.session`."""

    def __init__(self, caller: Caller, target: str, session_id: str, name: str) -> None:
        self.id = session_id
        self.target = target
        """The ARN of its harness or runtime."""
        self.name = name
        self._caller = caller
        self._key = requests.SessionId(target, session_id)

    def __repr__(self) -> str:
        return f"<session {self.name}>"

    async def info(self) -> replies.SessionInfo:
        """Describe it as `sessions --json` does."""
        for info in await offline.sessions(self._caller):
            if (info.target, info.session_id) == (self.target, self.id):
                return info
        raise NotFoundError("That session is no longer in the roster.")

    async def exec(
        self,
        command: Command,
        *,
        input: bytes | BinaryIO | None = None,
        timeout: int | None = None,
        on_output: OnOutput | None = None,
        yes: bool = False,
    ) -> Result:
        """Run a command beside the shells, with stdout and stderr apart."""
        address = requests.Address(self.target, self.id)
        has_input = input is not None
        request = requests.Exec(address, as_line(command), timeout, has_input=has_input, yes=yes)
        return await gather(Conversation(self._caller, request), on_output, input)

    async def upload(
        self,
        source: PathLike | Sequence[PathLike],
        destination: PathLike = ".",
        *,
        on_progress: OnProgress | None = None,
        yes: bool = False,
    ) -> replies.Copied:
        """Copy files or folders into the VM. A relative `destination` starts from its home."""
        sources = [CopyPath(text, is_local=True) for text in paths_in(source)]
        request = requests.Copy(sources, CopyPath(os.fspath(destination), self._key), True, yes)
        return await copy(self._caller, request, on_progress)

    async def download(
        self,
        source: PathLike | Sequence[PathLike],
        destination: PathLike = ".",
        *,
        on_progress: OnProgress | None = None,
        yes: bool = False,
    ) -> replies.Copied:
        """Copy files, folders or what a pattern matches out of the VM."""
        sources = [CopyPath(text, self._key) for text in paths_in(source)]
        request = requests.Copy(sources, CopyPath(os.fspath(destination), is_local=True), True, yes)
        return await copy(self._caller, request, on_progress)

    async def forward(
        self, *ports: int | str, reverse: bool = False, bind: str | None = None, yes: bool = False
    ) -> AsyncForward:
        """Listen on this computer for each of the VM's ports: 3000, "8080:3000" or "5432:db:5432".

        With `reverse` it listens in the VM instead. `bind` is the address, by default loopback.
        """
        request = requests.Forward(self._key, [*map(str, ports)], yes, reverse, bind)
        return await AsyncForward.started(self._caller, request)

    async def keep(self, seconds: float | None = None) -> None:
        """Keep its VM awake, and billed: while anything runs in it, and for at least `seconds`."""
        await carry_out(self._caller, requests.Keep(self._key, seconds))

    async def let_go(self) -> None:
        """Stop keeping it awake, so that its VM idles out."""
        await carry_out(self._caller, requests.LetGo(self._key))

    async def rename(self, name: str) -> None:
        """Name it. An empty name brings back the automatic one."""
        await carry_out(self._caller, requests.Rename(self._key, name))
        self.name = (await self.info()).name

    async def stop(self, *, yes: bool = True) -> None:
        """Stop its VM, ending all its shells. With `yes=False` the client's `confirm` is asked."""
        await carry_out(self._caller, requests.Stop([self._key], yes=yes))

    async def forget(self, *, yes: bool = True) -> None:
        """Remove it from the roster. The service is told nothing, so its VM runs on."""
        await carry_out(self._caller, requests.Forget(self._key, yes))


def paths_in(given: PathLike | Sequence[PathLike]) -> list[str]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(path) for path in paths]


async def copy(
    caller: Caller, request: requests.Copy, on_progress: OnProgress | None
) -> replies.Copied:
    copied = None
    async with Conversation(caller, request) as conversation:
        async for reply in conversation:
            if isinstance(reply, replies.Copied):
                copied = reply
            elif isinstance(reply, replies.CopyProgress) and on_progress:
                on_progress(reply)
    assert copied
    return copied
