"""Running a command or a shell, on pipes or on a terminal."""

from __future__ import annotations

import asyncio
import fcntl
import os
import signal
import struct
import subprocess
import termios
from contextlib import ExitStack, suppress
from functools import partial
from io import FileIO
from typing import Any, NamedTuple

from agentcore_tui.vm.children import Children
from agentcore_tui.vm.streams import DATA, ERRORS, PIECE_BYTES, Stream
from agentcore_tui.vm.tasks import beside, first_of, read_waiting, readable, together, write_all

# A session's leader gets the first terminal that it opens as its own.
_TAKE_TERMINAL = ': <>"$0"; exec "$@"'
# What bash says as it starts, such as that a locale is missing, is not the command's.
_QUIET_START = 'exec 2>&{0} {0}>&-; _program=$1; shift; eval "$_program"'
# A `tee` that the command began ends just after it. A background job may write for ever, so past
# this time only what a pipe can hold is passed on.
_LINGER_SECONDS = 0.25
_LAST_PIECES = 16
_UTF8_INPUT = 0x4000
_NO_KEY = 255
_FLAGS_OF = {
    0: "IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IXON IXANY IXOFF IMAXBEL",
    1: "OPOST ONLCR OCRNL ONOCR ONLRET",
    3: "ISIG ICANON ECHO ECHOE ECHOK ECHONL NOFLSH TOSTOP IEXTEN ECHOCTL ECHOKE",
}


class Command(NamedTuple):
    text: str | None
    """None stands for a login shell."""
    as_sshd: bool = False
    """It starts in the home folder, its output is read to the end, and it is not hung up."""
    variables: dict[str, str] | None = None
    size: tuple[int, int] | None = None
    """The columns and rows of its terminal, if it is to have one."""
    modes: dict[str, int] | None = None
    """That terminal's settings, by their names in termios."""


class _Process(NamedTuple):
    popen: subprocess.Popen[bytes]
    input: FileIO
    outputs: dict[int, FileIO]
    """The source of each kind of output."""
    unread: set[int]
    """The kinds that nobody reads any more."""


class Commands:
    def __init__(self, bash: str, variables: dict[str, str], children: Children) -> None:
        self._bash = bash
        self._variables = variables
        self._children = children

    async def run(self, stream: Stream, *fields: Any) -> int | str:
        """Return the exit status, or the name of the signal that killed it."""
        command = Command(*fields)
        with ExitStack() as ours:
            with ExitStack() as theirs:
                start = self._on_terminal if command.size else self._on_pipes
                process = start(command, ours, theirs)
            has_exited = self._children.exit_of(process.popen)
            stream.listen_to_notes(partial(_obey, process))
            if not command.as_sshd:
                ours.callback(_hang_up, process)
            cut_off, waits_for_jobs = asyncio.Event(), command.as_sshd and not command.size
            cutting = [] if waits_for_jobs else [_set_soon_after(has_exited, cut_off)]
            async with beside(_feed(stream, process.input), *cutting):
                await together(*(_pass_on(stream, process, it, cut_off) for it in process.outputs))
                stream.write_end()
                await has_exited.wait()
        status = process.popen.returncode
        if status < 0 and command.as_sshd and -status in list(signal.Signals):
            return signal.Signals(-status).name[len("SIG") :]
        return 128 - status if status < 0 else status

    def _on_pipes(self, command: Command, ours: ExitStack, theirs: ExitStack) -> _Process:
        (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = (os.pipe() for _ in "012")
        for descriptor in (stdin, stdout, stderr):
            theirs.callback(os.close, descriptor)
        feeding = _our_end(to_stdin, ours)
        outputs = {DATA: _our_end(from_stdout, ours), ERRORS: _our_end(from_stderr, ours)}
        if command.as_sshd:
            popen = self._start(command, self._words(command), stdin, stdout, stderr)
        else:
            words = [self._bash, "-pc", _QUIET_START.format(stderr), "bash", command.text or ""]
            popen = self._start(command, words, stdin, stdout, subprocess.DEVNULL, stderr)
        return _Process(popen, feeding, outputs, set())

    def _on_terminal(self, command: Command, ours: ExitStack, theirs: ExitStack) -> _Process:
        assert command.size
        master, slave = os.openpty()
        theirs.callback(os.close, slave)
        screen, keyboard = _our_end(master, ours), _our_end(os.dup(master), ours)
        _resize(screen, *command.size)
        _set_modes(slave, command.modes or {})
        name = os.ttyname(slave)
        command = command._replace(variables={**(command.variables or {}), "SSH_TTY": name})
        words = [self._bash, "-pc", _TAKE_TERMINAL, name, *self._words(command)]
        popen = self._start(command, words, slave, slave, slave)
        return _Process(popen, keyboard, {DATA: screen}, set())

    def _words(self, command: Command) -> list[str]:
        # With -p, bash takes no start-up file, function or option from the environment.
        return [self._bash, *(["-l"] if command.text is None else ["-pc", "--", command.text])]

    def _start(
        self, command: Command, words: list[str], stdin: int, stdout: int, stderr: int, *more: int
    ) -> subprocess.Popen[bytes]:
        variables = {**self._variables, **(command.variables or {})}
        home = variables.get("HOME", "")
        return subprocess.Popen(
            words,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=more,
            env=variables,
            cwd=home if command.as_sshd and os.path.isdir(home) else None,
            start_new_session=True,
        )


def _our_end(descriptor: int, stack: ExitStack) -> FileIO:
    os.set_blocking(descriptor, False)
    return stack.enter_context(FileIO(descriptor, "r+"))


async def _feed(stream: Stream, target: FileIO) -> None:
    """Pass the input on. What the command no longer reads is dropped, so no sender is stuck."""
    with suppress(OSError), target:
        while data := await stream.read():
            await write_all(target.fileno(), data)
    while await stream.read():
        pass


async def _set_soon_after(first: asyncio.Event, second: asyncio.Event) -> None:
    await first.wait()
    await asyncio.sleep(_LINGER_SECONDS)
    second.set()


async def _pass_on(stream: Stream, process: _Process, kind: int, cut_off: asyncio.Event) -> None:
    """Pass output on to its end, or until soon after `cut_off`."""
    source, pieces_left = process.outputs[kind], _LAST_PIECES
    while pieces_left and (data := read_waiting(source.fileno(), PIECE_BYTES)) != b"":
        pieces_left -= cut_off.is_set()
        if kind in process.unread:
            source.close()  # Its writer now gets SIGPIPE.
            return
        if data:
            await stream.write(data, kind)
            await asyncio.sleep(0)
        elif cut_off.is_set():
            return
        else:
            await first_of(readable(source.fileno()), cut_off.wait())


def _obey(process: _Process, note: dict[str, Any]) -> None:
    with suppress(OSError, ValueError):  # It may have ended, or have no terminal.
        if "size" in note:
            _resize(process.outputs[DATA], *note["size"])
        elif "unread" in note:
            process.unread.add(DATA)
        elif number := signal.Signals.__members__.get("SIG" + note["signal"]):
            _signal(process, number)


def _hang_up(process: _Process) -> None:
    """End a command that is given up. One that has exited may be just starting a job."""
    if process.popen.returncode is None:
        _signal(process, signal.SIGHUP)


def _signal(process: _Process, number: int) -> None:
    with suppress(OSError):
        os.killpg(process.popen.pid, number)


def _resize(terminal: FileIO, columns: int, rows: int) -> None:
    size = struct.pack("4H", min(rows, 0xFFFF), min(columns, 0xFFFF), 0, 0)
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, size)


def _set_modes(terminal: int, wanted: dict[str, int]) -> None:
    modes = termios.tcgetattr(terminal)
    modes[0] |= _UTF8_INPUT
    for field, names in _FLAGS_OF.items():
        for name in wanted.keys() & names.split():
            flag = getattr(termios, name)
            modes[field] = modes[field] | flag if wanted[name] else modes[field] & ~flag
    for name, value in wanted.items():
        if name.startswith("V") and hasattr(termios, name):
            modes[6][getattr(termios, name)] = bytes([value % _NO_KEY])
    termios.tcsetattr(terminal, termios.TCSANOW, modes)
