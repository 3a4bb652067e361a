"""A session channel: a command, a shell or SFTP."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

import asyncssh
from asyncssh import constants

from agentcore_tui.background import TaskSet, cancel_once
from agentcore_tui.ssh.channel import Channel
from agentcore_tui.text import printable
from agentcore_tui.vm.commands import Command
from agentcore_tui.vm.disk import reason
from agentcore_tui.vm.sockets import pass_on
from agentcore_tui.vm.streams import ERRORS, Stream
from agentcore_tui.vm.tasks import beside
from agentcore_tui.workspace.helpers.shared import SharedHelper
from agentcore_tui.workspace.helpers.supervised import HelperError

_OWN_FAILURE = 255
_MODE_NAMES = {
    number: name.removeprefix("PTY_")
    for name, number in vars(constants).items()
    if name.startswith("PTY_") and not name.startswith("PTY_OP_")
}


class Session(Channel, asyncssh.SSHServerSession[bytes]):
    def __init__(
        self,
        helper: SharedHelper,
        tasks: TaskSet,
        agent_path: Callable[[], Awaitable[str]],
        forwards_listen: Callable[[], Awaitable[None]],
    ) -> None:
        """`agent_path` gives the socket in the VM that leads to the client's agent."""
        super().__init__()
        self._helper = helper
        self._tasks = tasks
        self._agent_path = agent_path
        self._forwards_listen = forwards_listen
        self._is_unread = False
        self._notes = asyncio.Queue[dict[str, Any]]()
        self._task: asyncio.Task[None] | None = None

    def connection_made(self, chan: Any) -> None:
        super().connection_made(chan)
        # asyncssh looks for a method of this name. Without it, `ssh host yes | head` never ends.
        chan._process_eow_at_openssh_dot_com_request = self._output_is_unread

    def shell_requested(self) -> bool:
        return True

    def exec_requested(self, command: str) -> bool:
        return True

    def subsystem_requested(self, subsystem: str) -> bool:
        return subsystem == "sftp"

    def session_started(self) -> None:
        self._task = self._tasks.start(self._run())

    def terminal_size_changed(self, width: int, height: int, pixwidth: int, pixheight: int) -> None:
        self._notes.put_nowait({"size": (width, height)})

    def signal_received(self, signal: str) -> None:
        self._notes.put_nowait({"signal": signal})

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._task:
            cancel_once(self._task)

    def _output_is_unread(self, _: object) -> bool:
        self._notes.put_nowait({"unread": True})
        self._is_unread = True
        # The client drops what it held, and never gives that part of its window back.
        self.drop_unsent()
        return True

    async def _pass_output(self, kind: int, data: bytes) -> None:
        if kind != ERRORS:
            if not self._is_unread:
                await self.write(data)
        elif not self._is_unread or len(data) <= self.room:
            await self.write(data, asyncssh.EXTENDED_DATA_STDERR)

    async def _run(self) -> None:
        channel = self.channel
        try:
            await self._forwards_listen()
            async with self._helper.stream(*await self._service()) as stream:
                async with beside(pass_on(self, stream), self._pass_notes(stream)):
                    while (piece := await stream.next_piece())[1]:
                        await self._pass_output(*piece)
                    status = await stream.result()
                # No sooner: a shared connection closes the channel once both ways have ended.
                self.write_end()
                if isinstance(status, str):
                    channel.exit_with_signal(printable(status))
                else:
                    channel.exit(int(status))
        except OSError as error:
            with contextlib.suppress(OSError):
                words = f"agentcore-tui: It failed in the VM: {printable(reason(error))}.\r\n"
                channel.write_stderr(words.encode())
            channel.exit(_OWN_FAILURE)
        except HelperError:
            channel.close()  # The whole connection ends, with the reason.

    async def _service(self) -> tuple[Any, ...]:
        channel = self.channel
        if channel.get_subsystem():
            return "sftp", str(self._helper.greeting.home)
        variables = {
            name.decode(errors="surrogateescape"): value.decode(errors="surrogateescape")
            for name, value in channel.get_environment_bytes().items()
        }
        if channel.get_agent_path():
            with contextlib.suppress(OSError):  # As with sshd, the session goes on without.
                variables["SSH_AUTH_SOCK"] = await self._agent_path()
        command = Command(channel.get_command(), as_sshd=True, variables=variables)
        if (term := channel.get_terminal_type()) is not None:
            variables["TERM"] = term or "dumb"
            given = ((name, channel.get_terminal_mode(each)) for each, name in _MODE_NAMES.items())
            modes = {name: value for name, value in given if value is not None}
            command = command._replace(size=channel.get_terminal_size()[:2], modes=modes)
        return "run", *command

    async def _pass_notes(self, stream: Stream) -> None:
        while True:
            stream.note(await self._notes.get())
