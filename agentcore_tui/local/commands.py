"""Running one command, with its output as an AWS event stream."""

import asyncio
import codecs
import contextlib
import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from agentcore_tui.local import errors, event_stream, frames, launching, proc
from agentcore_tui.local.context import Alarm, Context
from agentcore_tui.local.processes import ProcessFamily
from agentcore_tui.local.settings import Settings
from agentcore_tui.local.targets import Target
from agentcore_tui.local.vm import Vm

DEFAULT_TIMEOUT = 300
LONGEST_TIMEOUT = 3600
LONGEST_COMMAND_BYTES = 65_536
PLATFORM_EXIT_CODE = -1

_READ_BYTES = 16 * 1024
_LONGEST_JOURNALLED_TEXT = 4096
# aiohttp tells a handler nothing when its client leaves.
_LOOK_FOR_HANGUP_SECONDS = 0.1


class Command(NamedTuple):
    text: str
    arguments: list[str]
    timeout: int
    is_under_sh: bool = False


def parse_command(body: bytes, target: Target, settings: Settings) -> Command:
    try:
        fields = json.loads(body)
        text, timeout = fields["command"], fields.get("timeout", DEFAULT_TIMEOUT)
        size = len(text.encode())
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise errors.invalid("The body must be a JSON object with a command.") from None
    if not 1 <= size <= LONGEST_COMMAND_BYTES or "\0" in text:
        raise errors.invalid(f"command must be 1 to {LONGEST_COMMAND_BYTES} bytes, with no NUL.")
    if type(timeout) is not int or not 1 <= timeout <= LONGEST_TIMEOUT:
        raise errors.invalid(f"timeout must be from 1 to {LONGEST_TIMEOUT} seconds.")
    if target.kind == "harness":
        return Command(text, launching.on_a_harness(text), timeout)
    if target.has_capacity_provider(settings):
        return Command(text, launching.on_a_capacity_provider(text), timeout, is_under_sh=True)
    return Command(text, launching.on_a_microvm(text), timeout)


class _Listener:
    """The client's end of the stream, which may hang up, be cut, or be sent all that it may."""

    def __init__(self, request: web.Request, session_id: str, context: Context) -> None:
        self._request = request
        self._settings = context.settings
        self._clock = context.clock
        self._bytes_sent = 0
        self.silence = Alarm(context.clock, self._cut)
        self.response = web.StreamResponse(headers={frames.SESSION_HEADER: session_id})
        self.response.content_type = event_stream.CONTENT_TYPE

    @property
    def hung_up(self) -> bool:
        return self._request.transport is None or self._request.transport.is_closing()

    def carried(self, data: bytes) -> bytes:
        """What arrives of `data`."""
        data = data[: max(self._settings.command_output_bytes - self._bytes_sent, 0)]
        at = self._settings.damaged_output_byte - 1 - self._bytes_sent
        self._bytes_sent += len(data)
        if 0 <= at < len(data):
            return data[:at] + (b"B" if data[at] == ord("A") else b"A") + data[at + 1 :]
        return data

    async def send(self, event: Mapping[str, object]) -> None:
        if self.hung_up:
            return
        if seconds := self._settings.silent_stream_seconds:
            self.silence.set(self._clock.monotonic() + seconds)
        with contextlib.suppress(ConnectionError):
            await self.response.prepare(self._request)
            await self.response.write(event_stream.event("chunk", event))

    def _cut(self) -> None:
        if self._request.transport:
            self._request.transport.abort()


async def run_command(
    request: web.Request, command: Command, vm: Vm, context: Context
) -> web.StreamResponse:
    settings = context.settings
    listener = _Listener(request, vm.session_id, context)
    context.journal.record("command", vm.session_id, detail=command.text[:_LONGEST_JOURNALLED_TEXT])
    has_no_slot = command.is_under_sh and vm.slots_in_use >= settings.command_slots
    try:
        if settings.failing_commands or has_no_slot:
            settings.failing_commands = max(settings.failing_commands - 1, 0)
            await listener.send({"contentStart": {}})
            stop = {"exitCode": PLATFORM_EXIT_CODE, "status": "COMPLETED"}
            await listener.send({"contentStop": stop})
        else:
            await _run(command, vm, listener, context)
    finally:
        listener.silence.cancel()
    return listener.response


async def _run(command: Command, vm: Vm, listener: _Listener, context: Context) -> None:
    with contextlib.ExitStack() as stack:
        family, pipes = _start(command, vm, stack)
        stack.enter_context(vm.running(family))
        timed_out = asyncio.Event()

        def time_out() -> None:
            if family.returncode.done():
                return
            timed_out.set()
            if command.is_under_sh:
                launching.kill_only_sh(family)
                vm.leave_running(family)
            else:
                family.kill()

        def has_ended() -> bool:
            return family.returncode.done() or (command.is_under_sh and timed_out.is_set())

        alarm = Alarm(context.clock, time_out)
        alarm.set(context.clock.monotonic() + command.timeout)
        stack.callback(alarm.cancel)
        await listener.send({"contentStart": {}})
        await _relay(pipes, family, has_ended, listener, context.settings)
        stop = {"exitCode": PLATFORM_EXIT_CODE, "status": "TIMED_OUT"}
        if not timed_out.is_set():
            exit_code = frames.shell_exit_code(family.returncode.result())
            stop = {"exitCode": exit_code, "status": "COMPLETED"}
        context.journal.record("command_ended", vm.session_id, detail=str(stop["exitCode"]))
        await listener.send({"contentStop": stop})


def _start(
    command: Command, vm: Vm, stack: contextlib.ExitStack
) -> tuple[ProcessFamily, dict[str, int]]:
    pipes = {}
    outputs = []
    with contextlib.ExitStack() as write_ends:
        for stream in "stdout", "stderr":
            pipes[stream], write_end = os.pipe()
            stack.callback(os.close, pipes[stream])
            write_ends.callback(os.close, write_end)
            os.set_blocking(pipes[stream], False)
            outputs.append(write_end)
        arguments = command.arguments
        if proc.needs_confining(arguments):
            folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="agentcore-proc-"))
            )
            arguments = proc.confine(arguments, folder, vm.boot_id, vm.processes, vm.shared_memory)
        try:
            return ProcessFamily(arguments, vm.home, stdout=outputs[0], stderr=outputs[1]), pipes
        except (OSError, ValueError) as error:
            raise errors.runtime_refused(f"The command could not start: {error}") from None


async def _relay(
    pipes: dict[str, int],
    family: ProcessFamily,
    has_ended: Callable[[], bool],
    listener: _Listener,
    settings: Settings,
) -> None:
    """Send output until the command has ended and its pipes are empty."""
    # The events are JSON, so a character that spans two reads must be held back until it is whole.
    decoders = {stream: codecs.getincrementaldecoder("utf-8")("replace") for stream in pipes}
    while True:
        if listener.hung_up and settings.hangup_kills_command:
            family.kill()
        ended = has_ended()
        quiet = True
        for stream, pipe in list(pipes.items()):
            try:
                data = os.read(pipe, _READ_BYTES)
            except BlockingIOError:
                continue
            if data:
                quiet = False
            else:
                del pipes[stream]
            if text := decoders[stream].decode(listener.carried(data), final=not data):
                await listener.send({"contentDelta": {stream: text}})
        # What outlives its `sh` may go on writing for ever.
        if ended and (quiet or not family.returncode.done()):
            return
        await _readable_or_ended(list(pipes.values()), family.returncode)


async def _readable_or_ended(pipes: list[int], returncode: asyncio.Future[int]) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()

    def wake(_: object = None) -> None:
        ready.set()

    returncode.add_done_callback(wake)
    for pipe in pipes:
        loop.add_reader(pipe, wake)
    timer = loop.call_later(_LOOK_FOR_HANGUP_SECONDS, wake)
    try:
        await ready.wait()
    finally:
        timer.cancel()
        returncode.remove_done_callback(wake)
        for pipe in pipes:
            loop.remove_reader(pipe)
