"""Running one command, with its output as an AWS event stream."""

import asyncio
import codecs
import contextlib
import json
import os
import shlex
import struct
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from aiohttp import web

from agentcore_tui.clock import Clock
from agentcore_tui.local import errors, frames
from agentcore_tui.local.context import Alarm
from agentcore_tui.local.processes import FileAction, ProcessFamily
from agentcore_tui.local.targets import Target
from agentcore_tui.local.vm import Vm

DEFAULT_TIMEOUT = 300
LONGEST_TIMEOUT = 3600
LONGEST_COMMAND = 65_536
TIMED_OUT_EXIT_CODE = -1

_READ_BYTES = 16 * 1024
_STRING_HEADER = 7
_CHUNK_HEADERS = b"".join(
    struct.pack(f">B{len(name)}sBH", len(name), name, _STRING_HEADER, len(value)) + value
    for name, value in (
        (b":message-type", b"event"),
        (b":event-type", b"chunk"),
        (b":content-type", b"application/json"),
    )
)


class Command(NamedTuple):
    arguments: list[str]
    timeout: int


def parse_command(body: bytes, target: Target) -> Command:
    try:
        fields = json.loads(body)
        text, timeout = fields["command"], fields.get("timeout", DEFAULT_TIMEOUT)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise errors.invalid("The body must be a JSON object with a command.") from None
    if not isinstance(text, str) or not 1 <= len(text) <= LONGEST_COMMAND or "\0" in text:
        raise errors.invalid(f"command must be 1 to {LONGEST_COMMAND} characters, with no NUL.")
    if type(timeout) is not int or not 1 <= timeout <= LONGEST_TIMEOUT:
        raise errors.invalid(f"timeout must be from 1 to {LONGEST_TIMEOUT} seconds.")
    if target.kind == "harness":
        return Command(["bash", "--norc", "-c", "--", text], timeout)
    try:
        return Command(shlex.split(text), timeout)
    except ValueError as error:
        raise errors.invalid(f"command cannot be split into arguments: {error}.") from None


async def run_command(
    request: web.Request, command: Command, vm: Vm, clock: Clock
) -> web.StreamResponse:
    response = web.StreamResponse(headers={frames.SESSION_HEADER: vm.session_id})
    response.content_type = "application/vnd.amazon.eventstream"
    with contextlib.ExitStack() as stack:
        family, pipes = _start(command, vm, stack)
        stack.enter_context(vm.running(family))
        timed_out = asyncio.Event()

        def time_out() -> None:
            if not family.returncode.done():
                timed_out.set()
                family.kill()

        alarm = Alarm(clock, time_out)
        alarm.set(clock.monotonic() + command.timeout)
        stack.callback(alarm.cancel)
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            await response.write(_chunk({"contentStart": {}}))
            await _relay(pipes, family.returncode, response)
            exit_code = frames.shell_exit_code(family.returncode.result())
            stop = {"exitCode": exit_code, "status": "COMPLETED"}
            if timed_out.is_set():
                stop = {"exitCode": TIMED_OUT_EXIT_CODE, "status": "TIMED_OUT"}
            await response.write(_chunk({"contentStop": stop}))
    return response


def _start(
    command: Command, vm: Vm, stack: contextlib.ExitStack
) -> tuple[ProcessFamily, dict[str, int]]:
    pipes = {}
    files: list[FileAction] = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    with contextlib.ExitStack() as write_ends:
        for number, stream in enumerate(("stdout", "stderr"), start=1):
            pipes[stream], write_end = os.pipe()
            stack.callback(os.close, pipes[stream])
            write_ends.callback(os.close, write_end)
            os.set_blocking(pipes[stream], False)
            files.append((os.POSIX_SPAWN_DUP2, write_end, number))
        try:
            return ProcessFamily(command.arguments, vm.home, files), pipes
        except (OSError, ValueError) as error:
            raise errors.runtime_refused(f"The command could not start: {error}") from None


async def _relay(
    pipes: dict[str, int], returncode: asyncio.Future[int], response: web.StreamResponse
) -> None:
    """Send output until the command has ended and its pipes are empty."""
    # The events are JSON, so a character that spans two reads must be held back until it is whole.
    decoders = {stream: codecs.getincrementaldecoder("utf-8")("replace") for stream in pipes}
    while True:
        ended = returncode.done()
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
            if text := decoders[stream].decode(data, final=not data):
                await response.write(_chunk({"contentDelta": {stream: text}}))
        if quiet and ended:
            return
        await _readable_or_ended(list(pipes.values()), returncode)


async def _readable_or_ended(pipes: list[int], returncode: asyncio.Future[int]) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()

    def wake(_: object = None) -> None:
        ready.set()

    returncode.add_done_callback(wake)
    for pipe in pipes:
        loop.add_reader(pipe, wake)
    try:
        await ready.wait()
    finally:
        returncode.remove_done_callback(wake)
        for pipe in pipes:
            loop.remove_reader(pipe)


def _chunk(event: Mapping[str, object]) -> bytes:
    """Two lengths, their checksum, the headers, the payload, and a checksum of all that."""
    body = _CHUNK_HEADERS + json.dumps(event).encode()
    lengths = struct.pack(">II", len(body) + 16, len(_CHUNK_HEADERS))
    message = lengths + zlib.crc32(lengths).to_bytes(4) + body
    return message + zlib.crc32(message).to_bytes(4)
