"""A coding agent's end of `agentcore-tui mcp`, on the SDK's own client."""

import asyncio
import contextlib
import fcntl
import os
import tempfile
from pathlib import Path
from unittest import mock

from tests.support.terminal import COMMAND


class Agent:
    def __init__(self, client, pid_file):
        self.client = client
        self._pid_file = pid_file

    @property
    def pid(self):
        return int(self._pid_file.read_text())

    async def attempt(self, tool, **arguments):
        """Return whether a call failed, and its text."""
        result = await self.client.call_tool(tool, arguments)
        return result.is_error, "\n".join(block.text for block in result.content)

    async def call(self, tool, **arguments):
        is_error, text = await self.attempt(tool, **arguments)
        assert not is_error, text
        return text

    async def refusal(self, tool, **arguments):
        is_error, text = await self.attempt(tool, **arguments)
        assert is_error, text
        return text

    async def start(self, name):
        return await self.call("new_shell", target="support_agent", name=name)

    async def run(self, shell, command, **more):
        return await self.call("run", shell=shell, command=command, **more)


@contextlib.asynccontextmanager
async def coding_agent(*arguments, cwd=None, mode="auto"):
    """Start the installed command. Afterwards all its processes have ended, with no traceback."""
    # Here, since it is slow to load, and most workers run none of these tests.
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    # Left alone, the client would hurry a slow exit along with signals.
    patient = mock.patch("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 600)
    with patient, tempfile.TemporaryDirectory() as folder:
        pid_file, log = Path(folder, "pid"), Path(folder, "stderr")
        words = ["-c", 'echo $$ > "$0"; exec "$@"', str(pid_file), str(COMMAND), "mcp", *arguments]
        server = StdioServerParameters(command="sh", args=words, env=dict(os.environ), cwd=cwd)
        with log.open("w") as stderr:
            fcntl.flock(stderr, fcntl.LOCK_EX)  # It lasts while any process has the file.
            async with Client(stdio_client(server, stderr), mode=mode) as client:
                yield Agent(client, pid_file)
        with log.open() as written:
            await asyncio.to_thread(fcntl.flock, written, fcntl.LOCK_EX)
            assert "Traceback" not in (text := written.read()), text
