"""Both real ends of the channel, with a terminal between them that loses, repeats and adds."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path
from random import Random

import pytest

from agentcore_tui.protocol.channel import window, wire
from agentcore_tui.protocol.channel.end import ChannelEnd
from agentcore_tui.protocol.channel.window import Window
from agentcore_tui.protocol.channel.wire import Stream
from agentcore_tui.workspace.helpers.launching import bash_line, python_line
from tests.support.terminal import on_terminal
from tests.support.waiting import PATIENCE

TAG = "0123456789abcdef"


class Wire:
    def __init__(self, code):
        self._master, slave = os.openpty()
        os.set_blocking(self._master, False)
        command = on_terminal(slave, "bash", "--norc", "-i")
        self.bash = subprocess.Popen(command, start_new_session=True)
        self._slave = slave
        self.end = ChannelEnd(TAG)
        self.end.write(code + b"\0")
        self.upward, self.downward = bytearray(bash_line(TAG)), bytearray()
        self.shown = bytearray()
        self.streams = {stream: bytearray() for stream in Stream}

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.bash.pid, signal.SIGKILL)
        self.bash.wait()
        os.close(self._master)
        os.close(self._slave)

    def step(self, most=65536, *, reads=True):
        """Move some bytes each way."""
        self.upward += self.end.to_send()
        wait = 0 if self.downward else 0.01
        readable, writable, _ = select.select(
            [self._master], [self._master] * bool(self.upward), [], wait
        )
        if writable:
            del self.upward[: os.write(self._master, self.upward[:most])]
        if readable:
            self.downward += (output := os.read(self._master, 65536))
            self.shown += output
        self.end.receive(bytes(self.downward[:most]))
        del self.downward[:most]
        while reads and (frame := self.end.read()):
            self.streams[frame.stream] += frame.data

    def run_until(self, condition, step=None):
        deadline = time.monotonic() + PATIENCE * 2
        while not condition():
            assert time.monotonic() < deadline
            (step or self.step)()

    @property
    def has_exited(self):
        return bool(self.streams[Stream.STATUS])


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:

        def start(code):
            line = stack.enter_context(contextlib.closing(Wire(code)))
            line.run_until(lambda: line.end.is_running)
            return line

        yield start


@pytest.mark.parametrize("seed", range(12))
def test_cuts_and_replays_anywhere_give_the_same_bytes(start, seed):
    random = Random(seed)
    # Zeros look alike wherever they are cut, so only offsets can tell a repeat of them.
    data = bytes(300_000) if seed % 3 == 0 else random.randbytes(300_000)
    line, unsent, cuts = start(b"tee /dev/stderr; exit 7"), bytearray(data), []

    def step():
        if unsent and line.end.has_room:
            size = random.choice([1, 100, 5_000, 40_000])
            line.end.write(bytes(unsent[:size]))
            del unsent[:size]
            if not unsent:
                line.end.write_end()
        line.step(random.choice([1, 7, 30, 1_000, 4_000, 4_000, 20_000]))
        is_first_due = line.upward and not any(cuts)  # So that at least one loses something.
        if is_first_due or (len(cuts) < 20 and random.random() < 0.02):
            cuts.append(len(line.upward) + len(line.downward))
            line.upward.clear()
            replayed = random.choice([0, len(line.downward), random.randrange(262_144)])
            line.downward[:] = line.shown[len(line.shown) - min(replayed, len(line.shown)) :]
            line.end.resume()

    line.run_until(lambda: line.has_exited, step)
    assert line.streams == {Stream.OUTPUT: data, Stream.ERRORS: data, Stream.STATUS: b"7\n"}
    assert any(cuts)


@pytest.mark.parametrize("direction", ["upward", "downward"])
def test_a_changed_byte_is_caught_by_the_checksum(start, direction):
    line, data, changed = start(b"cat"), Random(1).randbytes(100_000), []
    line.end.write(data)
    line.end.write_end()

    def step():
        line.step(500)
        on_its_way = getattr(line, direction)
        if not changed and len(on_its_way) > 2_000 and on_its_way[1_000:1_040].isalnum():
            changed.append(on_its_way[1_020])
            on_its_way[1_020] = ord("B") if on_its_way[1_020] == ord("A") else ord("A")

    line.run_until(lambda: line.has_exited, step)
    assert changed and line.streams[Stream.OUTPUT] == data


def test_no_input_follows_a_payload_whose_writer_was_killed(start, tmp_path, monkeypatch):
    """A hang-up kills the writers one by one. After a gap, `cp` would take data for a request."""
    doomed, stand_in = tmp_path / "doomed", tmp_path / "base64"
    stand_in.write_text(
        f'#!/bin/sh\n[ "$1" = -d ] && rm {doomed} && kill $PPID && exit\n'
        f'exec {shutil.which("base64")} "$@"\n'
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    line = start(b"cat")
    line.end.write(b"first")
    line.run_until(lambda: line.streams[Stream.OUTPUT])
    doomed.touch()
    line.end.write(b"second")
    line.run_until(lambda: not doomed.exists())
    line.end.write(b"third")
    line.end.write_end()
    line.run_until(lambda: line.has_exited)
    assert line.streams[Stream.OUTPUT] == b"first"


def test_a_program_that_reads_nothing_still_has_its_output_acknowledged(start):
    line = start(b"head -c 3000000 /dev/zero; wc -c")
    line.end.write(bytes(2_000_000))
    line.end.write_end()
    line.run_until(lambda: line.has_exited)
    assert line.streams[Stream.OUTPUT] == bytes(3_000_000) + b"2000000\n"


def test_unread_output_stops_at_the_window_and_nothing_piles_up_in_the_vm(start):
    line = start(b"cat >/dev/null; exec cat /dev/zero")
    for _ in range(150):
        line.end.write(b"x")
        sent = line.end.delivered
        line.run_until(lambda sent=sent: line.end.delivered > sent)
    assert len(list(Path(f"/proc/{line.bash.pid}/fd").iterdir())) < 20
    line.end.write_end()
    size = line.end.receive_window.size
    line.run_until(lambda: len(line.shown) > size, lambda: line.step(reads=False))
    for _ in range(3):
        line.end.poll()
        line.run_until(lambda: not line.end.awaits_answer, lambda: line.step(reads=False))
    assert len(line.shown) < size + 96 * 1024


def test_the_farewell_ends_a_helper_that_is_in_the_middle_of_a_frame(start, tmp_path):
    line = start(b"trap 'echo tidied >%s/note' EXIT; echo up; cat" % bytes(tmp_path))
    line.run_until(lambda: line.streams[Stream.OUTPUT])
    line.upward += wire.data(TAG, 0, b"A" * wire.LARGEST_PAYLOAD)[:100] + wire.farewell(TAG)
    line.run_until(lambda: line.bash.poll() is not None)
    assert (tmp_path / "note").read_text() == "tidied\n"


@pytest.mark.parametrize("line", [python_line, bash_line])
def test_the_first_line_fits_what_a_terminal_holds_of_a_line_typed_ahead(line):
    assert len(line(TAG)) < 4000


@pytest.mark.parametrize("bytes_a_second", [100_000, 2_000_000, 12_000_000])
@pytest.mark.parametrize("round_trip", [0.02, 0.15])
def test_the_window_fills_a_path_and_queues_little_on_it(bytes_a_second, round_trip):
    sliding, carried = Window(), 0.0
    for step in range(1000):
        carried += min(bytes_a_second, sliding.size / round_trip) * 0.01
        sliding.note(int(carried), step * 0.01, round_trip)
    queued_seconds = sliding.size / bytes_a_second - round_trip
    assert queued_seconds > 0
    assert queued_seconds < round_trip / 2 + 0.06 or sliding.size == window.SMALLEST
