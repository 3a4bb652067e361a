"""The way in to the API."""

import contextlib
import os
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Self

from agentcore_tui.api import agent, offline, server_control
from agentcore_tui.api.client_base import ClientBase
from agentcore_tui.api.conversation import Conversation, ask, carry_out
from agentcore_tui.api.result import Command, Input, OnOutput, Result, as_line, gather
from agentcore_tui.api.session import (
    AnySession,
    AsyncSession,
    OnProgress,
    PathLike,
    copy,
    paths_in,
    with_progress,
)
from agentcore_tui.api.shell import AsyncShell
from agentcore_tui.api.waiting import LoopWaiter
from agentcore_tui.control import replies, requests
from agentcore_tui.control.agent_replies import LogLine, RecentSession, TargetDescription
from agentcore_tui.control.agent_words import LOG_SECONDS, RECENT_SECONDS
from agentcore_tui.control.places import ServerFiles
from agentcore_tui.control.wire import Message
from agentcore_tui.errors import CopyError, RosterError, ServerError, UserError

if TYPE_CHECKING:
    from pathlib import Path

Auth = Literal["sigv4", "presigned", "bearer"]

LONGEST_URL_SECONDS = 300


class PartlyListedError(UserError):
    """Only harnesses or only runtimes could be listed."""

    def __init__(self, text: str, targets: list[replies.TargetInfo]) -> None:
        super().__init__(text)
        self.targets = targets


class SyncError(CopyError):
    """Some paths were left alone or failed. The rest were synced, as `synced` tells."""

    def __init__(self, synced: replies.Synced) -> None:
        left = (f"Left alone: {each.path}. {each.reason}." for each in synced.conflicts)
        super().__init__("\n".join([*left, *synced.problems]))
        self.synced = synced


class AsyncClient(ClientBase):
    """Talks to the server, which the first call that needs it starts. Shells outlive the client.

    Each call uses this process's AWS variables, config file, folder and umask as they are then.
    """

    waiter = LoopWaiter()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """End this client's forwards. Its shells and sessions carry on."""
        for close in list(self.caller.to_close):
            await close()

    # Finding and making.

    async def new_shell(
        self,
        target: str | AnySession,
        *,
        name: str | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        qualifier: str | None = None,
        set_up: bool = True,
        yes: bool = False,
    ) -> AsyncShell:
        """Open a shell in a session, or in a new billed VM of a target, and wait for its prompt.

        In a new VM, `name` names the session too. `cwd` is a folder in the VM, and `env` has
        variables to export there. With `set_up=False`, a new VM does without the config's set-up.
        """
        variables = [f"{key}={value}" for key, value in env.items()] if env else None
        request = requests.NewShell(
            _address(target, qualifier=qualifier), name, yes, cwd, variables, set_up
        )
        return AsyncShell(self.caller, await ask(self.caller, request, replies.ShellInfo))

    async def shell(self, name: str) -> AsyncShell:
        """Find a shell by its name, by SESSION/NAME or by its id."""
        info = await ask(self.caller, requests.Find(name, "shell"), replies.ShellInfo)
        return AsyncShell(self.caller, info)

    async def session(self, name: str) -> AsyncSession:
        """Find a session by its name, its id or the start of its id."""
        info = await ask(self.caller, requests.Find(name, "session"), replies.SessionInfo)
        return AsyncSession(self.caller, info.target, info.session_id, info.name)

    async def find(self, name: str) -> AsyncShell | AsyncSession:
        """Find the one shell or session that has this name."""
        info = await ask(self.caller, requests.Find(name, "shell or session"), Message)
        if isinstance(info, replies.SessionInfo):
            return AsyncSession(self.caller, info.target, info.session_id, info.name)
        assert isinstance(info, replies.ShellInfo)
        return AsyncShell(self.caller, info)

    async def shells(self) -> list[replies.ShellInfo]:
        """List the shells known to this machine. It needs no server."""
        return await offline.shells(self.caller)

    async def sessions(self) -> list[replies.SessionInfo]:
        """List the sessions known to this machine. It needs no server."""
        return await offline.sessions(self.caller)

    async def targets(self) -> list[replies.TargetInfo]:
        """List the region's harnesses and runtimes."""
        listed = await ask(self.caller, requests.ListTargets(), replies.Targets)
        if listed.problem:
            raise PartlyListedError(listed.problem, listed.targets)
        return listed.targets

    async def events(self) -> AsyncGenerator[replies.Event, None]:
        """Yield how each living shell and running session stands, and then each change."""
        async with Conversation(self.caller, requests.Subscribe()) as conversation:
            async for reply in conversation:
                if isinstance(reply, replies.Event):
                    yield reply

    # Work that needs no shell.

    async def exec(
        self,
        target: str | AnySession,
        command: Command,
        *,
        input: Input | None = None,
        timeout: int | None = None,
        output: Literal["exact", "merged", "text"] = "exact",
        on_output: OnOutput | None = None,
        session_id: str | None = None,
        qualifier: str | None = None,
        auth: Auth | None = None,
        yes: bool = False,
    ) -> Result:
        """Run one command: in a session, or in a new VM of a target that is stopped afterwards.

        `output="merged"` puts stderr into stdout, in order. `"text"` is quicker to start, but
        loses bytes that are not UTF-8.
        """
        address = _address(target, session_id, None, qualifier, auth)
        # An id may be used again and again for the sake of its storage, so giving one is a yes.
        yes = yes or (session_id is not None and input is None)
        request = requests.Exec(address, as_line(command), timeout, output, input is not None, yes)
        return await gather(Conversation(self.caller, request), on_output, input)

    async def copy(
        self,
        source: PathLike | Sequence[PathLike],
        destination: PathLike,
        *,
        recursive: bool = False,
        on_progress: OnProgress | None = None,
        yes: bool = False,
    ) -> replies.Copied:
        """Copy as `cp` does, with one side written SESSION:PATH."""
        sources = list(map(requests.CopyPath, paths_in(source)))
        request = requests.Copy(sources, requests.CopyPath(os.fspath(destination)), recursive, yes)
        return await copy(self.caller, request, on_progress)

    async def sync(
        self,
        source: PathLike,
        destination: PathLike,
        *,
        exclude: str | Sequence[str] = (),
        delete: bool = False,
        force: bool = False,
        dry_run: bool = False,
        watch: bool = False,
        on_progress: OnProgress | None = None,
        yes: bool = False,
    ) -> replies.Synced:
        """Make a folder's contents match another's, with one written SESSION:PATH.

        With `watch`, the server then keeps them in step until `stop_watching`.
        """
        ends = requests.CopyPath(os.fspath(source)), requests.CopyPath(os.fspath(destination))
        request = requests.Sync(*ends, paths_in(exclude), delete, force, dry_run, watch, yes)
        synced = await with_progress(self.caller, request, replies.Synced, on_progress)
        if synced.conflicts or synced.problems:
            raise SyncError(synced)
        return synced

    async def stop_watching(self, source: PathLike, destination: PathLike) -> None:
        """End the watching that `sync` began for these folders."""
        folders = [requests.CopyPath(os.fspath(each)) for each in (source, destination)]
        await carry_out(self.caller, requests.EndWatch(folders=folders))

    async def url(
        self,
        target: str | AnySession,
        *,
        expires: int = LONGEST_URL_SECONDS,
        session_id: str | None = None,
        shell_id: str | None = None,
        qualifier: str | None = None,
        yes: bool = False,
    ) -> str:
        """Return a presigned WebSocket URL. Anyone who has it gets the shell."""
        request = requests.Presign(_address(target, session_id, shell_id, qualifier), expires, yes)
        return (await ask(self.caller, request, replies.Url)).url

    async def stop(
        self,
        *sessions: str | AnySession,
        everything: bool = False,
        target: str | None = None,
        qualifier: str | None = None,
        yes: bool = True,
        force: bool = False,
    ) -> None:
        """Stop the named sessions, or `everything`. `target` is for ids that are not known here."""
        named = [it if isinstance(it, str) else _id_of(it) for it in sessions]
        request = requests.Stop(named, everything, target, qualifier, yes, force)
        await carry_out(self.caller, request)

    async def prune(self, *, stored: bool = False, yes: bool = False) -> None:
        """Drop the sessions that are certainly over; with `stored`, even those with files left."""
        await carry_out(self.caller, requests.Prune(stored, yes))

    # ssh.

    async def ssh_config(self) -> str:
        """Return the block with which ssh reaches a session as NAME.agentcore."""
        from agentcore_tui.api import ssh_config

        return ssh_config.block(self.caller)

    async def write_ssh_config(self) -> list["Path"]:
        """Include that block in ~/.ssh/config, and return the files that changed."""
        from agentcore_tui.api import ssh_config

        return await self.caller.waiter.call(lambda: ssh_config.install(self.caller))

    # A target's agent, and its logs.

    async def ask(
        self,
        target: str | AnySession,
        prompt: str | None = None,
        *,
        payload: object = None,
        tool_results: Mapping[str, str] | None = None,
        on_event: agent.OnEvent | None = None,
        session_id: str | None = None,
        qualifier: str | None = None,
        auth: Auth | None = None,
        yes: bool = False,
    ) -> agent.AgentAnswer:
        """Give an agent a message: in a session, or in a new VM that is stopped afterwards.

        A runtime takes a `payload` in place of a prompt: JSON text, or a value to write as JSON.
        `tool_results` answers the inline functions that a harness waits for, by their ids.
        """
        address = _address(target, session_id, None, qualifier, auth)
        request = agent.message_to(address, prompt, payload, tool_results, yes)
        return await agent.hear_out(self.caller, request, on_event)

    async def logs(
        self,
        session: str | AnySession,
        *,
        since: float = LOG_SECONDS,
        follow: bool = False,
        session_id: str | None = None,
        qualifier: str | None = None,
    ) -> AsyncGenerator[LogLine, None]:
        """Yield a session's lines of the last `since` seconds. Give a target with `session_id`."""
        request = requests.ReadLogs(_address(session, session_id, None, qualifier), since, follow)
        async with contextlib.aclosing(agent.each_of(self.caller, request, LogLine)) as lines:
            async for line in lines:
                yield line

    async def recent_sessions(
        self, target: str, *, since: float = RECENT_SECONDS, qualifier: str | None = None
    ) -> list[RecentSession]:
        """List the sessions in a target's logs that this machine does not know, latest first."""
        request = requests.ListRecent(_address(target, qualifier=qualifier), since)
        return [each async for each in agent.each_of(self.caller, request, RecentSession)]

    async def describe(self, target: str, *, qualifier: str | None = None) -> TargetDescription:
        """Describe a harness or a runtime, without the values of its variables."""
        request = requests.Describe(_address(target, qualifier=qualifier))
        return await ask(self.caller, request, TargetDescription)

    # Finding out why it fails.

    async def doctor(self, target: str | None = None) -> AsyncGenerator[replies.Finding, None]:
        """Check everything that a connection depends on, without opening a shell."""
        from copy import copy as shallow_copy

        from agentcore_tui.text import counted

        caller = self.caller
        with contextlib.ExitStack() as stack:
            try:
                shells = counted(len(await self.shells()), "shell")
                yield replies.Finding("roster", "ok", f"{shells} in {caller.files.folder}")
                await ask(caller, requests.AskStatus(), replies.ServerStatus)
            except (RosterError, ServerError) as error:
                check = "roster" if isinstance(error, RosterError) else "server"
                yield replies.Finding(check, "failed", str(error))
                # Another server makes the remaining checks.
                private = server_control.private_server()
                folder = await caller.waiter.call(lambda: stack.enter_context(private))
                caller = shallow_copy(caller)
                caller.files = ServerFiles(folder)
            async with Conversation(caller, requests.Examine(target)) as conversation:
                async for reply in conversation:
                    if isinstance(reply, replies.Finding):
                        yield reply

    async def probe(
        self, target: str, *, long: bool = False, yes: bool = False
    ) -> AsyncGenerator[replies.Probing | replies.Observation, None]:
        """Try the service's undocumented behaviour in a throwaway, billed VM."""
        async with Conversation(self.caller, requests.Probe(target, long, yes)) as conversation:
            async for reply in conversation:
                if isinstance(reply, replies.Probing | replies.Observation):
                    yield reply

    # The server.

    async def server_status(self) -> replies.ServerStatus | None:
        """Describe the running server, if there is one. It starts none."""
        return await server_control.status(self.caller)

    async def stop_server(self) -> bool:
        """End the server, and say whether one ran. Shells are detached, and no longer kept."""
        return await server_control.stop(self.caller)

    async def restart_server(self) -> None:
        """Replace the server with one of this version, keeping every screen and shell."""
        await self.caller.waiter.call(lambda: server_control.restart(self.caller.files))
        await offline.current_roster(self.caller)  # To keep what an older process was keeping.


def _address(
    target: str | AnySession,
    session_id: str | None = None,
    shell_id: str | None = None,
    qualifier: str | None = None,
    auth: str | None = None,
) -> requests.Address:
    if not isinstance(target, str):
        session = _id_of(target)
        target, session_id = session.target, session.session_id
    return requests.Address(target, session_id, shell_id, qualifier, auth)


def _id_of(session: AnySession) -> requests.SessionId:
    try:
        return requests.SessionId(session.target, session.id)
    except AttributeError:
        raise UserError(
            f"A session was given as a wrong type ({type(session).__name__}). "
            "Give one name or one session, such as shell.session."
        ) from None
