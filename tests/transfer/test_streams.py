"""The pipe and its streams, with a terminal between them that loses, repeats, changes and adds."""

import os
import struct
import zlib
from random import Random

import pytest

from agentcore_tui.vm import streams
from agentcore_tui.vm.pipe import Pipe, mark_of
from agentcore_tui.vm.streams import NONSENSE, Streams
from agentcore_tui.workspace.helpers import launching
from tests.transfer.test_copying import there_and_back

TAG = "0123456789abcdef"


def as_text(data):
    return data.decode(errors="replace").encode()


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_terminal_does_the_same_bytes_arrive(seed):
    random, ends = Random(seed), (Pipe(TAG, 1), Pipe(TAG, 1))
    # Zeros look alike wherever they are cut, and the mark must not end a frame that holds it.
    kinds = [bytes(9_000), random.randbytes(9_000), mark_of(TAG) * 50]
    sent = [b"".join(random.choices(kinds, k=30)) for _ in ends]
    on_its_way, shown, got = ([bytearray(), bytearray()] for _ in range(3))
    change = as_text if seed % 4 == 0 else bytes
    for end, data in zip(ends, sent, strict=True):
        end.write(data)
    for step in range(20_000):
        if got == sent:
            break
        way = random.randrange(2)
        if ends[way].has_output:
            frame = ends[way].take(most := random.choice([400, 5_000, 65_535]))
            assert len(frame) <= most
            on_its_way[way] += change(frame)
            shown[way] += change(frame)
        size = random.choice([1, 100, 4_000, 70_000])
        got[way] += ends[1 - way].receive(bytes(on_its_way[way][:size]))
        del on_its_way[way][:size]
        fault = random.randrange(60) if step < 1_000 else None
        if fault == 0:
            on_its_way[0].clear()
            on_its_way[1][:] = shown[1][-random.randrange(1, 262_144) :]
            ends[0].resume()
        elif fault in (1, 2):
            at = random.randrange(len(on_its_way[way]) + 1)
            on_its_way[way][at : at + fault - 1] = b"noise"
        elif step % 50 == 0:
            ends[0].poll()
    assert got == sent
    assert seed % 4 or not (ends[0].sends_raw or ends[1].sends_raw)


def test_after_a_cut_nothing_is_sent_that_a_plain_shell_would_run():
    ours, theirs = Pipe(TAG, 1), Pipe(TAG, 1)
    while ours.has_output or theirs.has_output:
        theirs.receive(ours.take(999))
        ours.receive(theirs.take(999))
    ours.write(b"\nreboot\n")
    assert b"\nreboot\n" in ours.take(999)
    ours.resume()
    frame = ours.take(999)
    assert not ours.has_output
    assert frame.replace(b"\x15", b"").decode("ascii").isprintable()


def test_frames_of_an_earlier_run_in_the_same_shell_are_ignored():
    earlier = Pipe(TAG, 1)
    earlier.write(b"old")
    replay = earlier.take(999) + earlier.take(999)
    assert (Pipe(TAG, 1).receive(replay), Pipe(TAG, 2).receive(replay)) == (b"old", b"")


def packet(kind, payload, number=1):
    return struct.pack("!BII", kind, number, len(payload)) + payload


@pytest.mark.parametrize(
    "said",
    [
        packet(streams.OPEN, b'["connect", ["localhost", 22]]', 2),
        packet(streams.DATA, bytes(65_536)) * 65,
        packet(streams.DATA | 0x80, zlib.compress(bytes(10**7))) * 65,
        packet(streams.DATA | 0x80, b"not zlib"),
        packet(streams.CLOSE, b"[1]"),
        struct.pack("!BII", streams.DATA, 1, 2**31),
    ],
    ids=["opening", "past the window", "a bomb", "damaged", "misshapen", "endless"],
)
async def test_the_vm_can_open_nothing_here_and_fill_no_memory(said):
    ours = Streams(Pipe(TAG, 1), lambda: None)
    ours.start("run")
    with pytest.raises(NONSENSE):
        ours.feed(said)


@pytest.mark.skipif(not os.environ.get("OLDEST_PYTHON"), reason="needs OLDEST_PYTHON, a Python 3.8")
async def test_the_oldest_python_is_enough(monkeypatch, dev, here, sh, port):
    monkeypatch.setattr(launching, "PYTHONS", [os.environ["OLDEST_PYTHON"]])
    lines = f"""ssh -tt -R 0:localhost:{port} dev.agentcore '/proc/$PPID/exe -V'
    ssh -W localhost:{port} dev.agentcore; scp dev.agentcore:/etc/passwd {here.parent}"""
    status, output, _ = await sh(lines)
    assert (status, output[:10], output[-5:]) == (0, b"Python 3.8", b"hello")
    await there_and_back(dev, here)
