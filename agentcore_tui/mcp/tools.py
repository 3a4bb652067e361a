"""The tools. Each one's docstring is what a coding agent reads about it."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from enum import Enum
from time import monotonic
from typing import Annotated, Any

from pydantic import Field

from agentcore_tui.api.client import AsyncClient
from agentcore_tui.api.shell import AsyncShell
from agentcore_tui.control.replies import Copied, SessionInfo, ShellInfo
from agentcore_tui.errors import UserError
from agentcore_tui.mcp.calls import Calls
from agentcore_tui.mcp.folder import Folder
from agentcore_tui.mcp.jobs import Condition, Job, Jobs, asking
from agentcore_tui.mcp.output import Outputs
from agentcore_tui.mcp.scope import BILLED, Scope, full_name
from agentcore_tui.mcp.settings import Settings
from agentcore_tui.mcp.targets import Targets
from agentcore_tui.model import parse_arn
from agentcore_tui.text import byte_size, counted, printable

Tool = Callable[..., Coroutine[Any, Any, str]]

# Clients commonly give up on a call after a minute.
_WAIT_SECONDS = 30.0

ShellName = Annotated[str, Field(description="A shell's name, or SESSION/NAME.")]
SessionName = Annotated[str, Field(description="A session's name.")]
Timeout = Annotated[
    float,
    Field(gt=0, le=3600, description="Seconds until this call returns anyway. Nothing is killed."),
]


class Effect(Enum):
    """What a tool may do, as the last sentence of its description."""

    READS = "It only reads."
    ADDS = "It only adds files, and replaces none."
    BILLS = "With a target it starts a bill, which runs until the session is stopped or idles out."
    CHANGES = "It can change or destroy anything in the VM."
    DESTROYS = "It destroys work, and cannot be undone."


class Tools:
    def __init__(self, client: AsyncClient, scope: Scope, settings: Settings, calls: Calls) -> None:
        self.outputs = Outputs(settings.max_output)
        self.folder = Folder(settings.folder, calls)
        self._client = client
        self._scope = scope
        self._targets = Targets(client, settings.targets)
        self._jobs = Jobs(calls, self.outputs)

    def with_effects(self) -> dict[Tool, Effect]:
        return {
            self.list_targets: Effect.READS,
            self.list_sessions: Effect.READS,
            self.new_shell: Effect.BILLS,
            self.run: Effect.CHANGES,
            self.wait: Effect.READS,
            self.read_output: Effect.READS,
            self.send: Effect.CHANGES,
            self.capture: Effect.READS,
            self.upload: Effect.CHANGES,
            self.download: Effect.ADDS,
            self.kill_shell: Effect.DESTROYS,
            self.stop_session: Effect.DESTROYS,
        }

    async def list_targets(self) -> str:
        """List the harnesses and runtimes whose VMs new_shell can start."""
        targets = await self._targets.listed()
        lines = [f"{each.name}: {each.kind}, {each.status}, {each.arn}" for each in targets]
        return self._listing(lines or ["There are no targets within reach."])

    async def list_sessions(self) -> str:
        """List the sessions (VMs) within reach, with their shells and what each is doing."""
        shells, lines = await self._client.shells(), []
        for session in await self._scope.sessions():
            lines.append(_session_line(session, is_own=session.session_id in self._scope.own))
            lines += [_shell_line(each) for each in shells if each.session_id == session.session_id]
        return self._listing(lines or ["There are no sessions within reach. new_shell starts one."])

    def _listing(self, lines: list[str]) -> str:
        return self.outputs.fit("\n".join(map(printable, lines)))

    async def new_shell(
        self,
        target: Annotated[str, Field(description="A target's name or ARN, or a session's name.")],
        name: Annotated[str, Field(description="For the shell, and for its session if new.")],
        cwd: Annotated[str | None, Field(description="The VM's folder to start in.")] = None,
    ) -> str:
        """Open a bash shell: in a new VM of a target, or beside the others in a session."""
        if not (name := name.strip()):
            raise UserError("The name is empty. Give one, such as build.")
        session = await self._scope.find_session(target)
        # A session may have been named after its target, which then still means a new VM.
        if session and target != _target_name(session.target):
            shell = await self._client.new_shell(session, name=name, cwd=cwd)
            return f"Shell {full_name(shell)} is ready."
        shell = await self._scope.start(await self._targets.arn_of(target), name, cwd)
        return (
            f"Shell {full_name(shell)} is ready, in the new session {shell.session.name}. "
            "Its VM is billed, so call stop_session when you are done."
        )

    async def run(
        self,
        shell: ShellName,
        command: Annotated[str, Field(description="One or more lines of bash.")],
        timeout: Timeout = _WAIT_SECONDS,
    ) -> str:
        """Run a command at a shell's prompt, and return its exit status and then its output.

        The folder and variables carry over to the next command, and stderr comes with stdout. If
        it asks a question or outlasts the timeout, you get its output so far and it runs on: then
        use wait or send.
        """
        if not command.strip():
            raise UserError("The command is empty. Give a line of bash.")
        found = await self._scope.shell(shell)
        return_at = monotonic() + timeout
        job = await self._jobs.start(found, command, timeout)
        return await self._jobs.follow(found, job, job.until_asked(), return_at - monotonic())

    async def wait(
        self,
        shell: ShellName,
        text: Annotated[
            str | None, Field(min_length=1, description="Return once this exact text has appeared.")
        ] = None,
        quiet: Annotated[
            float | None, Field(gt=0, le=3600, description="Return after so many silent seconds.")
        ] = None,
        timeout: Timeout = _WAIT_SECONDS,
    ) -> str:
        """Wait until a shell's command ends or asks a question, or else for text or for quiet.

        For a command from run, you get its exit status and the output that you have not had, and
        text matches only what it has printed since your last send. Otherwise you get the screen,
        where text also matches the echo of what was typed.
        """
        if text and quiet:
            raise UserError("Give text or quiet, and not both.")
        found = await self._scope.shell(shell)
        job = self._jobs.of(found)
        until = _condition(found, job, text, quiet)
        if job:
            return await self._jobs.follow(found, job, until, timeout)
        try:
            async with asyncio.timeout(timeout):
                why = await until
        except TimeoutError:
            why = f"Gave up after {timeout:g} s."
        return f"{why} The screen:\n{self.outputs.fit(await found.capture())}"

    async def read_output(
        self,
        output: Annotated[int, Field(description="The number in the note where text was cut.")],
        offset: Annotated[int, Field(ge=0, description="The character to start from.")] = 0,
    ) -> str:
        """Read on in an output that was cut."""
        return self.outputs.read(output, offset)

    async def send(
        self,
        shell: ShellName,
        text: str = "",
        keys: Annotated[
            tuple[str, ...], Field(description="Such as ctrl+c, escape, tab, up or f5.")
        ] = (),
        enter: bool = False,
    ) -> str:
        """Type the text, then each key, then Enter: to answer, interrupt or drive a program."""
        if not (text or keys or enter):
            raise UserError("There is nothing to type. Give text, keys or enter.")
        found = await self._scope.shell(shell)
        self._jobs.note_typing(found)
        await found.send(text, keys=keys, enter=enter)
        return "Sent. Use wait or capture to see what it did."

    async def capture(
        self,
        shell: ShellName,
        scrollback: Annotated[bool, Field(description="Include what has scrolled away.")] = False,
    ) -> str:
        """Return the text on a shell's screen, as a person would see it."""
        found = await self._scope.shell(shell)
        return self.outputs.fit(await found.capture(scrollback=scrollback))

    async def upload(
        self,
        session: SessionName,
        local_path: Annotated[str, Field(description="Inside the shared folder.")],
        remote_path: Annotated[str, Field(description="From the VM's home folder.")] = ".",
    ) -> str:
        """Copy a file or folder from this computer into a VM, as `cp -r` would."""
        found = await self._scope.session(session)
        return _copied(await self.folder.upload(found, local_path, remote_path))

    async def download(
        self,
        session: SessionName,
        remote_path: Annotated[str, Field(description="From the VM's home folder.")],
        local_path: Annotated[str, Field(description="A new name inside the shared folder.")],
    ) -> str:
        """Copy a file or folder from a VM to this computer.

        If remote_path holds * or ?, local_path becomes a folder of what matches.
        """
        found = await self._scope.session(session)
        return _copied(await self.folder.download(found, remote_path, local_path))

    async def kill_shell(self, shell: ShellName) -> str:
        """End a shell and all that runs in it. Its VM runs on, and is still billed."""
        found = await self._scope.shell(shell)
        # Ending a shell means connecting to it, which starts a VM if its own has gone.
        is_running = (await found.session.info()).state in BILLED
        await found.kill(yes=is_running and (await found.info()).doubt is None)
        return f"Shell {full_name(found)} has ended."

    async def stop_session(self, session: SessionName) -> str:
        """Stop the VM of a session that you started, ending its bill, its shells and its files."""
        found = await self._scope.session(session)
        await self._scope.stop(found)
        return f"Session {found.name} is stopped."


def _condition(
    shell: AsyncShell, job: Job | None, text: str | None, quiet: float | None
) -> Condition:
    if quiet:
        return _until_quiet(shell, quiet)
    if text:
        return job.until_printed(text) if job else _until_shown(shell, text)
    return job.until_asked() if job else _until_attention(shell)


async def _until_quiet(shell: AsyncShell, seconds: float) -> str:
    await shell.wait_quiet(seconds)
    return f"It has been quiet for {seconds:g} s."


async def _until_shown(shell: AsyncShell, text: str) -> str:
    await shell.wait_for(re.escape(text))
    return "That text has appeared."


async def _until_attention(shell: AsyncShell) -> str:
    awaited = await shell.wait_attention()
    if awaited.question:
        return asking(awaited.question)
    return "It has finished." if awaited.attention == "finished" else "It rang the bell."


def _target_name(arn: str) -> str:
    return parse_arn(arn)[0].name


def _session_line(session: SessionInfo, *, is_own: bool) -> str:
    owner = "you" if is_own else "the user"
    return f"{session.name}: {session.state}, of {_target_name(session.target)}, started by {owner}"


def _shell_line(shell: ShellInfo) -> str:
    # Whether a window has it open is nothing to the agent.
    state = "open" if shell.state in ("attached", "detached") else shell.state
    facts = [
        "probably gone" if shell.probably_gone else state,
        shell.cwd and f"in {shell.cwd}",
        shell.command and f"running {shell.command}",
        shell.question and f"asking {shell.question}",
    ]
    return f"  {shell.session_name}/{shell.name}: {', '.join(filter(None, facts))}"


def _copied(copied: Copied) -> str:
    where = printable(", ".join(copied.paths))
    return f"Copied {counted(copied.files, 'file')}, {byte_size(copied.size)}, to {where}"
