"""What is made of a run's output does not depend on where its chunks end."""

from random import Random

import pytest

from agentcore_tui.protocol.prompts import AFTER_COMMAND, MARK
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.terminal.plain import PlainText


def chunks(random, data):
    while data:
        length = random.randint(1, 9)
        yield data[:length]
        data = data[length:]


@pytest.mark.parametrize("seed", range(20))
def test_a_runs_output(seed):
    random = Random(seed)
    pieces = b"a", b"\r", b"\n", b"\x1b", b"\x1b]133;D;0;other\x07", b"\x1b]133;", b"\xff", b"{ "
    written = b"".join(random.choices(pieces, k=40))
    verbose_echo = f"{AFTER_COMMAND}\n".encode() * (seed % 2)
    stream = b"echo\r\n\x1b]133;C;%s;t\x07%s\x1b]133;D;9;t\x07a prompt $ " % (
        MARK.encode(),
        (written + verbose_echo).replace(b"\n", b"\r\n"),
    )
    reader, output, unread = RunReader("t"), b"", chunks(random, stream)
    while not reader.is_over:
        output += reader.feed(next(unread))
    assert (output, reader.status) == (written, 9)
    assert reader.rest + b"".join(unread) == b"a prompt $ "


@pytest.mark.parametrize("seed", range(20))
def test_plain_text(seed):
    random = Random(seed)
    text = [b"a", b"\t", b"\n", b"\r\n", b"\r", b"\xff", "漢".encode(), "👩\u200d".encode()]
    sequences = [
        *(b"\x1b[1;31m", b"\x1b[?25l", b"\x1b(B", b"\x1b7", b"\x07", b"\0", "\x9b2K".encode()),
        *(b"\x1b]0;title\x07", b"\x1b]8;;http://a\x1b\\", b"\x1bP$qm\x1b\\", b"\x1b_Gdata\x1b\\"),
    ]
    pieces = random.choices(text + sequences, k=40)
    plain = PlainText()
    output = b"".join(map(plain.feed, chunks(random, b"".join(pieces)))) + plain.finish()
    assert output == b"".join(piece for piece in pieces if piece in text)
