"""The helper: it answers each stream with one of its services, until it is told to quit."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import json
import os
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Awaitable, Callable

from agentcore_tui.vm import file_services, sftp, sockets
from agentcore_tui.vm.children import Children
from agentcore_tui.vm.commands import Commands
from agentcore_tui.vm.pipe import QUIT, Pipe, Splitter, mark_of
from agentcore_tui.vm.streams import CANCEL, CLOSE, OPEN, Stream, Streams
from agentcore_tui.vm.tasks import first_of, read_waiting, readable, write_all

Service = Callable[..., Awaitable[Any]]

_TERMINAL = 0
_FRAME_BYTES = 64 * 1024
_MOST_THREADS = 256
_TIDYING_SECONDS = 3.0
# So long a silence means that the client has gone for good.
_SILENCE_SECONDS = 3600


class _Answering(Streams):
    def __init__(self, pipe: Pipe, flush: Callable[[], object], services: dict[str, Service]):
        super().__init__(pipe, flush)
        self._services = services
        self._tasks: dict[int, asyncio.Future[Any]] = {}

    def take(self, kind: int, number: int, payload: bytes) -> None:
        if kind == OPEN:
            name, arguments = json.loads(payload)
            stream = self.open[number] = Stream(self, number)
            task = asyncio.ensure_future(self._services[name](stream, *arguments))
            task.add_done_callback(lambda _: self._close(stream))
            self._tasks[number] = task
        elif kind == CANCEL:
            if number in self._tasks:
                self._tasks[number].cancel()
        else:
            super().take(kind, number, payload)

    async def end_all(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=_TIDYING_SECONDS)

    def _close(self, stream: Stream) -> None:
        task = self._tasks.pop(stream.number)
        error = OSError(errno.ECANCELED, "Cancelled") if task.cancelled() else task.exception()
        if error is None:
            outcome = [task.result(), 0, None]
        else:
            reason = getattr(error, "strerror", None) or repr(error)
            outcome = [None, getattr(error, "errno", None) or 0, reason]
        self.put(CLOSE, stream.number, json.dumps(outcome).encode())
        stream.close(None)


class _Helper:
    def __init__(self, pipe: Pipe, services: dict[str, Service]) -> None:
        self._pipe = pipe
        self._has_output = asyncio.Event()
        self._streams = _Answering(pipe, self._has_output.set, services)

    async def run(self, greeting: dict[str, Any]) -> None:
        hung_up = asyncio.Event()
        for number in (signal.SIGHUP, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, hung_up.set)
        await self._streams.greeting.send(greeting)
        with contextlib.suppress(OSError, asyncio.CancelledError):  # It is to tidy up all the same.
            await first_of(self._listen(), self._talk(), hung_up.wait())
        await self._streams.end_all()

    async def _listen(self) -> None:
        pipe, loop = self._pipe, asyncio.get_running_loop()
        listening = asyncio.current_task()
        assert listening
        while not pipe.was_told_to_quit:
            silence = loop.call_later(_SILENCE_SECONDS, listening.cancel)
            await readable(_TERMINAL)
            silence.cancel()
            if (typed := read_waiting(_TERMINAL, _FRAME_BYTES)) == b"":
                return
            self._streams.feed(pipe.receive(typed or b""))
            pipe.window = pipe.window_offered
            self._streams.note_room()
            if pipe.has_output:
                self._has_output.set()

    async def _talk(self) -> None:
        while await self._has_output.wait():
            self._has_output.clear()
            while self._pipe.has_output:
                frame = self._pipe.take(_FRAME_BYTES)
                self._streams.note_room()
                await write_all(_TERMINAL, frame)


def main(seed: int, tag: str, bash: str, boot: str) -> None:
    # By this name, a pulse knows that the helper is no job of the user's.
    with contextlib.suppress(OSError):
        Path("/proc/self/comm").write_text("agentcore-tui")
    variables, children = _first_variables(), Children()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    loop.set_exception_handler(lambda *_: None)  # Its stderr is the terminal.
    os.set_blocking(_TERMINAL, False)
    loop.run_until_complete(_serve(Pipe(tag, seed), bash, variables, children))
    os.set_blocking(_TERMINAL, True)
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    if _stay_for(children, tag):
        arguments = [sys.executable, "-ISX", "utf8", "-c", boot, tag, bash, boot]
        os.execve(sys.executable, arguments, variables)
    os._exit(0)


async def _serve(pipe: Pipe, bash: str, variables: dict[str, str], children: Children) -> None:
    children.watch()
    listeners = sockets.Listeners()
    services: dict[str, Service] = {
        "run": Commands(bash, variables, children).run,
        "connect": sockets.connect,
        "listen": listeners.listen,
        "accept": listeners.accept,
        "sftp": sftp.serve,
        **file_services.SERVICES,
    }
    umask = os.umask(0)
    os.umask(umask)
    home = os.path.expanduser("~")
    greeting = {
        "home": home if Path(home).is_dir() else str(Path.cwd()),
        "scratch": _scratch_folder(),
        "umask": umask,
        "bash": bash,
    }
    await _Helper(pipe, services).run(greeting)


def _scratch_folder() -> str:
    try:
        return tempfile.gettempdir()
    except OSError:  # Only what needs one should fail.
        return "/tmp"


def _first_variables() -> dict[str, str]:
    """Return the environment as the shell gave it. Python adds a locale to its own."""
    try:
        lines = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    except OSError:
        return dict(os.environ)
    return dict(line.partition("=")[::2] for line in lines if "=" in line[1:])


def _stay_for(children: Children, tag: str) -> bool:
    """Wait while the user's jobs run, since ending a shell may end all that it started.

    Returns True if a client types its first line, to use this shell again.
    """
    splitter = Splitter(mark_of(tag))
    while children.any_outlast_a_moment():
        os.write(_TERMINAL, f"\n#{tag} stays ;\n".encode())
        while QUIT not in list(splitter.feed(typed := os.read(_TERMINAL, _FRAME_BYTES))):
            if not typed or b"\n" in typed:
                return bool(typed)
    return False
