"""One call of an agent: its reply, its VM, and the one tool that it has."""

import asyncio
import re
import tempfile
from collections.abc import AsyncIterator

from aiohttp import web

from agentcore_tui.local import frames, launching
from agentcore_tui.local.context import Context
from agentcore_tui.local.processes import ProcessFamily
from agentcore_tui.local.vm import Vm

_LONGEST_RESULT_BYTES = 1024 * 1024


class Invocation:
    """Sending raises ConnectionError once the VM has stopped, which ends the script."""

    def __init__(self, request: web.Request, vm: Vm, context: Context) -> None:
        self.vm = vm
        self.settings = context.settings
        self.clock = context.clock
        self.response = web.StreamResponse(headers={frames.SESSION_HEADER: vm.session_id})
        self._request = request

    async def send(self, data: bytes) -> None:
        if self.vm.stopped:
            self.cut()
        try:
            await self.response.prepare(self._request)
            await self.response.write(data)
        except ConnectionError:
            if self.settings.hangup_ends_agent:
                raise

    def cut(self) -> None:
        """Drop the connection in the middle of the reply."""
        if self._request.transport:
            self._request.transport.close()
        raise ConnectionResetError

    async def words(self, text: str) -> AsyncIterator[str]:
        """Yield the text a word at a time, as a model would."""
        for word in re.findall(r"\s*\S+\s*", text):
            yield word
            await self.clock.sleep(self.settings.agent_word_seconds)

    async def run_shell(self, command: str) -> tuple[int, str]:
        """Run a command in the VM, and return its status and its output."""
        with tempfile.TemporaryFile() as output:
            arguments, file = launching.on_a_harness(command.replace("\0", "")), output.fileno()
            family = ProcessFamily(arguments, self.vm.home, stdout=file, stderr=file)
            with self.vm.running(family):
                status = frames.shell_exit_code(await asyncio.shield(family.returncode))
            output.seek(0)
            return status, output.read(_LONGEST_RESULT_BYTES).decode(errors="replace")
