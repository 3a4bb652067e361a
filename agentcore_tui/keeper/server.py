"""The control socket, on which this instance answers for the shells that it holds."""

import asyncio
import contextlib
import shutil
from collections import Counter
from collections.abc import AsyncIterator
from importlib import import_module

from agentcore_tui.background import report_fault, spawn
from agentcore_tui.model import Level, Notice, ShellKey, UserError
from agentcore_tui.roster.presence import socket_path
from agentcore_tui.workspace.workspace import Workspace

_WORKING_SECONDS = 1.0
_REQUEST_SECONDS = 10.0
# A script that reads slowly holds its shell up only once it is this far behind.
_MOST_UNREAD_BYTES = 16 * 2**20


class ControlServer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._conversations: set[asyncio.Task[None]] = set()
        self._in_use = Counter[ShellKey | None]()
        self.problem: str | None = None
        """Why there is no socket."""
        self.used_at = float("-inf")
        """When the last conversation ended, by the monotonic clock."""

    @property
    def is_busy(self) -> bool:
        return bool(self._conversations)

    def is_using(self, key: ShellKey) -> bool:
        return self._in_use[key] > 0

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        # It notes the code's version, which must be soon but need not delay the first paint.
        loop = asyncio.get_running_loop()
        loop.call_later(_WORKING_SECONDS, import_module, "agentcore_tui.control.channel")
        path, server = socket_path(self._workspace.roster.instance), None
        try:
            path.parent.mkdir(mode=0o700)
            server = await asyncio.start_unix_server(self._accept, path)
        except OSError as error:
            self.problem = f"Cannot make the socket that scripts and other windows need: {error}"
            self._workspace.frontend.notify(Notice(self.problem, Level.WARNING))
        try:
            yield
        finally:
            if server:
                server.close()
                shutil.rmtree(path.parent, ignore_errors=True)
            for conversation in self._conversations:
                conversation.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = spawn(self._converse(reader, writer))
        self._conversations.add(task)
        task.add_done_callback(self._conversations.discard)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        from agentcore_tui.control.channel import GREETING, Channel, HolderError, MovedError
        from agentcore_tui.control.messages import Moved, Refusal, Working
        from agentcore_tui.keeper.answers import Answers

        writer.transport.set_write_buffer_limits(_MOST_UNREAD_BYTES)
        writer.write(GREETING)
        channel, key, answering = Channel(reader, writer), None, None
        try:
            request = await channel.receive(_REQUEST_SECONDS)
            key = getattr(request, "key", None)
            self._in_use[key] += 1
            answering = asyncio.create_task(Answers(self._workspace, channel).answer(request))
            while not (await asyncio.wait([answering], timeout=_WORKING_SECONDS))[0]:
                if channel.is_closed:
                    return
                channel.send(Working())
            answering.result()
        except MovedError:
            channel.send(Moved())
        except HolderError:
            pass  # The other end has gone.
        except UserError as error:
            channel.send(Refusal(str(error)))
        except Exception as error:
            report_fault(error)
            channel.send(Refusal(f"A fault in agentcore-tui ({type(error).__name__})."))
        finally:
            if answering:
                answering.cancel()
                self._in_use[key] -= 1
            self.used_at = self._workspace.clock.monotonic()
            channel.close()
            with contextlib.suppress(OSError):
                await writer.wait_closed()  # Until what was sent has been read.
