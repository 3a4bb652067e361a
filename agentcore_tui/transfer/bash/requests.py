"""Requests to vm/files.sh. Many can be on their way, and the replies come in order."""

import asyncio
import os
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agentcore_tui.protocol.quoting import quoted
from agentcore_tui.transfer.bash.program import RemoteProgram
from agentcore_tui.workspace.helpers.launching import in_clean_bash, script
from agentcore_tui.workspace.helpers.supervised import HelperError

Sink = Callable[[bytes], Awaitable[None]]
Word = PurePosixPath | str | int

_LANES = 3

# No file holds these by chance, so they can end a reply, and part its fields, whatever is in it.
_MARK = secrets.token_hex(16).encode()
SEPARATOR = secrets.token_hex(16).encode()
SERVER = in_clean_bash(script("files.sh"), b'%s %s ~ "$TMPDIR"' % (_MARK, SEPARATOR))


def command(name: str, words: Iterable[Word] = ()) -> bytes:
    """Build a command line. `name` is ours, and the words are quoted."""
    return b" ".join([name.encode(), *(quoted(os.fsencode(str(word))) for word in words)])


def side_by_side(commands: list[bytes]) -> bytes:
    lanes = (b"; ".join(commands[lane::_LANES]) for lane in range(_LANES))
    return b"".join(b"{ %s; } & " % lane for lane in lanes if lane) + b"wait"


@dataclass
class Reply:
    sink: Sink | None
    content: bytearray = field(default_factory=bytearray)
    is_whole: bool = False

    @property
    def reason(self) -> str:
        """A program's complaint ends with the system's reason."""
        return self.content.decode(errors="replace").strip().rpartition(": ")[2]


class Requests:
    def __init__(self, program: RemoteProgram) -> None:
        self._program = program
        self._awaited: deque[Reply] = deque()
        self._news = asyncio.Event()
        self._reading = asyncio.create_task(self._read())
        self._reading.add_done_callback(self._note_end)

    def close(self) -> None:
        self._reading.cancel()

    async def send(
        self, *commands: bytes, data: bytes = b"", sink: Sink | None = None, quiet: bool = False
    ) -> Reply:
        """The reply has what they print, and their complaints too unless `quiet`."""
        code = b"{ %s; } 2>%s" % (b"; ".join(commands), b"/dev/null" if quiet else b"&1")
        reply = Reply(sink)
        await self._program.write(b"%08d%s%s" % (len(code), code, data))
        self._awaited.append(reply)
        return reply

    async def wait(self, reply: Reply) -> Reply:
        while not reply.is_whole:
            if self._reading.done():
                self._reading.result()
            self._news.clear()
            await self._news.wait()
        return reply

    async def ask(self, *commands: bytes, quiet: bool = False) -> Reply:
        return await self.wait(await self.send(*commands, quiet=quiet))

    def _note_end(self, reading: asyncio.Task[None]) -> None:
        self._news.set()
        if not reading.cancelled() and isinstance(error := reading.exception(), HelperError):
            self._program.fail(str(error))  # Or a sender would wait for ever for room.

    async def _read(self) -> None:
        held = b""
        while True:
            *ends, rest = (held + await self._program.read()).split(_MARK)
            for end in ends:
                await self._pass_on(end)
                self._awaited.popleft().is_whole = True
                self._news.set()
            rest, held = rest[: -len(_MARK)], rest[-len(_MARK) :]
            if rest:
                await self._pass_on(rest)

    async def _pass_on(self, data: bytes) -> None:
        if not self._awaited:
            raise HelperError("The VM sent something that was not asked for.")
        reply = self._awaited[0]
        if reply.sink:
            await reply.sink(data)
        else:
            reply.content += data
