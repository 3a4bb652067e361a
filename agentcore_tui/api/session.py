"""One session: a microVM, its files and its ports."""

import contextlib
import os
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Literal, Protocol, TypeVar

from agentcore_tui.api import agent, offline
from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation, ask, carry_out
from agentcore_tui.api.forward import AsyncForward
from agentcore_tui.api.result import Command, Input, OnOutput, Result, as_line, gather
from agentcore_tui.control import replies, requests
from agentcore_tui.control.agent_replies import AgentEvent, LogLine
from agentcore_tui.control.agent_words import LOG_SECONDS
from agentcore_tui.control.requests import CopyPath
from agentcore_tui.errors import NotFoundError

T = TypeVar("T")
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
        input: Input | None = None,
        timeout: int | None = None,
        on_output: OnOutput | None = None,
        yes: bool = False,
    ) -> Result:
        """Run a command beside the shells, with stdout and stderr apart."""
        address = requests.Address(self.target, self.id)
        has_input = input is not None
        request = requests.Exec(address, as_line(command), timeout, has_input=has_input, yes=yes)
        return await gather(Conversation(self._caller, request), on_output, input)

    async def ask(
        self,
        prompt: str | None = None,
        *,
        payload: object = None,
        tool_results: Mapping[str, str] | None = None,
        on_event: agent.OnEvent | None = None,
        yes: bool = False,
    ) -> agent.AgentAnswer:
        """Give its agent a message, as `client.ask` does."""
        address = requests.Address(self.target, self.id)
        request = agent.message_to(address, prompt, payload, tool_results, yes)
        return await agent.hear_out(self._caller, request, on_event)

    async def conversation(self) -> list[AgentEvent]:
        """Return what the server holds of the conversation with its agent."""
        request = requests.ReadChat(self._key)
        return [event async for event in agent.each_of(self._caller, request, AgentEvent)]

    async def logs(
        self, *, since: float = LOG_SECONDS, follow: bool = False
    ) -> AsyncGenerator[LogLine, None]:
        """Yield its lines of the last `since` seconds from CloudWatch Logs."""
        request = requests.ReadLogs(requests.Address(self.target, self.id), since, follow)
        async with contextlib.aclosing(agent.each_of(self._caller, request, LogLine)) as lines:
            async for line in lines:
                yield line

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

    async def carry(self, folder: PathLike) -> list[replies.CarriedFolder]:
        """Keep a copy of a folder of its VM on this computer. Returns once the first is made."""
        return await self._carrying("on", folder)

    async def carried(self) -> list[replies.CarriedFolder]:
        """List its carried folders, with their copies."""
        return await self._carrying("list", None)

    async def stop_carrying(self, folder: PathLike | None = None) -> list[replies.CarriedFolder]:
        """Stop carrying one folder, or all. The copies stay until the session is forgotten."""
        return await self._carrying("off", folder)

    async def extract(
        self, destination: PathLike, folder: PathLike | None = None, *, older: int = 0
    ) -> replies.Copied:
        """Write a carried copy into a folder here, with no VM. `older=1` is the one before."""
        name = None if folder is None else os.fspath(folder)
        request = requests.Extract(self._key, os.fspath(destination), name, older)
        return await ask(self._caller, request, replies.Copied)

    async def resume(self, *, yes: bool = False) -> replies.Resumed:
        """If it has stopped, start a new billed VM with its carried folders and its shells."""
        return await ask(self._caller, requests.Resume(self._key, yes), replies.Resumed)

    async def set_up(self, *, skip: bool = False) -> replies.SetUpInfo:
        """Say how its VM's set-up went, with the output. `skip` ends one that is running."""
        return await ask(self._caller, requests.AskSetUp(self._key, skip), replies.SetUpInfo)

    async def stop_watching(self) -> None:
        """End every sync that is watching one of its folders."""
        await carry_out(self._caller, requests.EndWatch(self._key))

    async def _carrying(
        self, action: Literal["list", "on", "off"], folder: PathLike | None
    ) -> list[replies.CarriedFolder]:
        request = requests.Carry(self._key, action, None if folder is None else os.fspath(folder))
        return (await ask(self._caller, request, replies.Carried)).folders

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

    async def stop(self, *, yes: bool = True, force: bool = False) -> None:
        """Stop its VM, ending all its shells. With `yes=False` the client's `confirm` is asked.

        If the last copy of a carried folder fails, only `force` stops it.
        """
        await carry_out(self._caller, requests.Stop([self._key], yes=yes, force=force))

    async def forget(self, *, yes: bool | None = None) -> None:
        """Remove it from the roster. The service is told nothing, so its VM runs on.

        That deletes its carried copies. By default the client's `confirm` is asked if it has any.
        """
        if yes is None:
            yes = not any(folder.copies for folder in await self.carried())
        await carry_out(self._caller, requests.Forget(self._key, yes))


def paths_in(given: PathLike | Sequence[PathLike]) -> list[str]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(path) for path in paths]


async def copy(
    caller: Caller, request: requests.Copy, on_progress: OnProgress | None
) -> replies.Copied:
    return await with_progress(caller, request, replies.Copied, on_progress)


async def with_progress(
    caller: Caller, request: requests.Request, kind: type[T], on_progress: OnProgress | None
) -> T:
    result = None
    async with Conversation(caller, request) as conversation:
        async for reply in conversation:
            if isinstance(reply, kind):
                result = reply
            elif isinstance(reply, replies.CopyProgress) and on_progress:
                on_progress(reply)
    assert result
    return result
