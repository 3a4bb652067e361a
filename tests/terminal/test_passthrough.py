"""The filter between a remote program and the user's own terminal."""

import base64
import random
import re

import pytest

from agentcore_tui.terminal.passthrough import MAX_HELD, MAX_HELD_WRITE, PassThroughFilter
from tests.terminal.helpers import terminal

READ = b"\x1b]52;c;?\x07"


def in_tmux(sequence):
    return b"\x1bPtmux;" + sequence.replace(b"\x1b", b"\x1b\x1b") + b"\x1b\\"


READS = [
    READ,
    b"\x1b]52;;?\x1b\\",
    b"\x1b]0052;pc;?\x07",
    b"\x1b] +52;c; ?\x07",
    b"\x1b\0]5\n2;c;\r?\x07",
    b"\x1b]52;c;AAAA;?\x07",
    b"\x1b]" + b"0" * 2000 + b"52;c;?\x07",
    b"\x9d52;c;?\x9c",
    b"\x1b\xc3\xa9]52;c;?\x07",
    b"\xc2\x9d52;c;?\xc2\x9c",
    b"\x1b]5522;type=read;Lg==\x1b\\",
    b"\x1b]5522;type=write:type=read;Lg==\x1b\\",
    b"\x1b]5522;type=write:id=" + b"x" * 2000 + b":type=read;Lg==\x1b\\",
    in_tmux(READ),
    in_tmux(in_tmux(b"\x1b]52;c;?\x1b\\")),
    in_tmux(b"\x1b]5522;type=read;Lg==\x1b\\"),
    b"\x1bP" + READ + b"\x1b\\",
]
HISTORY = [
    *(b"\x07", b"\x05", b"\x1bZ", b"\x1b[c", b"\x1b[>0c", b"\x1b[=c", b"\x1b[5n", b"\x1b[6n"),
    *(b"\x1b[?6n", b"\x1b[?996n", b"\x1b[?2026$p", b"\x1b[4$p", b"\x1b[>q", b"\x1b[?u"),
    *(b"\x1b[?4m", b"\x1b[14t", b"\x1b[18t", b"\x1b[21t", b"\x1b[?1;1S", b"\xc2\x9b6n"),
    *(b"\x1b]10;?\x07", b"\x1b]4;1;?\x1b\\", b"\x1bP$qm\x1b\\", b"\x1bP+q544e\x1b\\"),
    *(b"\x1b_Gi=1,a=q;AAAA\x1b\\", b"\x1b]52;c;aGk=\x07", b"\x1b]5522;type=write\x1b\\"),
    *(b"\x1b]9;done\x07", b"\x1b]777;notify;a;b\x07", b"\x1b]1337;ReportCellSize\x07"),
    in_tmux(b"\x1b]52;c;aGk=\x07"),
    in_tmux(b"\x1b[c"),
]
HARMLESS = [
    "日本語 ❝ ĝ\r\n".encode(),
    b"\xff\xfe",
    *(b"\x1b[1;38:2::1:2:3m", b"\x1b[?1049h", b"\x1b[>1u", b"\x1b[>4;2m", b"\x1b[5 q", b"\x1b[!p"),
    *(b"\x1b[22;0t", b"\x1b[2S", b"\x1b[u", b"\x1b(0", b"\x1b7", b"\x1b[1\r;2H", b"\x1b[1\x18"),
    *(b"\x1b]0;what;?\x07", b"\x1b]8;;https://a.io/?q=?\x1b\\", b"\x1b]9;4;1;50\x07"),
    *(b"\x1b]11;#000000\x07", b"\x1b]520;x\x07", b"\x1bPq#0?~\x1b\\", b"\x1bP\x1b\\"),
    *(b"\x1b\x1b[m", b"\x1b]0;cut\x1b[m", b"\x1b[1\xc3\xa9", b"\x1b]2;\x07"),
    in_tmux(b"\x1b]2;title\x07"),
]


def filtered(output, stale):
    """The result, which must not depend on where the chunks end."""
    results = set()
    for step in (len(output), 3, 1):
        passing = PassThroughFilter()
        chunks = [output[start : start + step] for start in range(0, len(output), step)]
        results.add(b"".join(passing.filter(chunk, stale=stale) for chunk in chunks))
    assert len(results) == 1, output
    return results.pop()


@pytest.mark.parametrize("stale", [False, True])
@pytest.mark.parametrize("read", READS, ids=range(len(READS)))
def test_clipboard_reads_are_removed(read, stale):
    assert filtered(b"a" + read + b"b", stale) == b"ab"


@pytest.mark.parametrize("sequence", HISTORY)
def test_queries_bells_and_writes_pass_only_when_live(sequence):
    output = b"a" + sequence + b"b"
    assert (filtered(output, False), filtered(output, True)) == (output, b"ab")


@pytest.mark.parametrize("stale", [False, True])
@pytest.mark.parametrize("sequence", HARMLESS)
def test_everything_else_is_unchanged(sequence, stale):
    assert filtered(b"a" + sequence + b"b", stale) == b"a" + sequence + b"b"


@pytest.mark.parametrize(
    "output",
    [
        b"\x1b]5" + READ + b"2;c;?\x07",
        b"\x1b" + READ + b"]52;c;?\x07",
        b"\x1b]52;c;?\x1b[m",
        b"\x1b]52;c;\x80?\x07",
        b"\x1b" + b"\0" * 2000 + b"]52;c;?\x07",
        b"\x1bP\x1b]52;c;\x1b\\\x1bP?\x07\x1b\\",
        in_tmux(b"\x1b") + in_tmux(b"]52;c;?\x07"),
        in_tmux(b"\x1b]5\n") + in_tmux(b"2;c;?\x07"),
        in_tmux(in_tmux(in_tmux(in_tmux(in_tmux(in_tmux(READ)))))),
        in_tmux(b"x" * MAX_HELD + READ),
        b"\x1b]52;" + b"c" * (MAX_HELD + 9000) + b";?\x07",
    ],
    ids=lambda output: repr(output[:24]),
)
def test_a_read_cannot_be_assembled_from_pieces(output):
    passing = PassThroughFilter()
    chunks = [output[start : start + 500] for start in range(0, len(output), 500)]
    result = b"".join(passing.filter(chunk, stale=False) for chunk in chunks)
    unwrapped = re.sub(rb"\x1bP(tmux;)?|\x1b\\|[\0\n]", b"", result)
    assert not re.search(rb"\x1b\]52;[^\x18\x1b]*\?", unwrapped)


def test_live_binary_noise_is_unchanged():
    noise = random.Random(1).randbytes(20_000).replace(b"\x9d", b"") + b"\x18"
    assert filtered(noise, False) == noise


def test_a_large_write_passes_whole_and_one_too_large_to_check_does_not():
    for size, passes in ((MAX_HELD, True), (MAX_HELD_WRITE, False)):
        write = b"\x1b]52;c;" + b"eHh4" * (size // 4 + 1) + b"\x07"
        passing = PassThroughFilter()
        chunks = [write[start : start + 65536] for start in range(0, len(write), 65536)]
        assert b"".join(passing.filter(chunk, stale=False) for chunk in chunks) == write * passes


PLANTED = base64.b64encode("a\x1b[201~\x1d\x9b\x7f\tb\r\n".encode())
CLEANED = base64.b64encode(b"a[201~\tb\r\n")


@pytest.mark.parametrize(
    ("write", "is_mended"),
    [
        (b"\x1b]52;c;%b\x07", True),
        (b"\x1b]052;;%b\x1b\\", True),
        (b"\x1b]1337;Copy=:%b\x07", True),
        (b"\x1b]52;c;aGk=%b\x07", False),
        (b"\x1b]5522;type=wdata:mime=dGV4dC9wbGFpbg==;%b\x1b\\", False),
        (in_tmux(b"\x1b]52;c;%b\x07"), False),
    ],
)
def test_control_characters_stay_off_the_clipboard(write, is_mended):
    assert filtered(write % PLANTED, False) == write % CLEANED * is_mended


def test_a_write_that_screen_would_finish_later_is_not_begun():
    assert b"]52" not in filtered(b"\x1bP\x1b]52;c;eHh4\x1b\\\x1bP%b\x07\x1b\\" % PLANTED, False)


def test_a_query_that_began_in_stale_output_is_stale():
    passing = PassThroughFilter()
    assert passing.filter(b"a\x1b[6", stale=True) == b"a"
    assert passing.filter(b"n\x1b[5n", stale=False) == b"\x1b[5n"


def test_resynchronising_cancels_what_the_terminal_has_half_read():
    passing = PassThroughFilter()
    assert passing.filter(b"\x1b]2;tit", stale=False) == b"\x1b]2;tit"
    passing.resynchronise()
    assert passing.filter(b"\x97\xa5text\x1b[3", stale=False) == b"\x18text"
    passing.resynchronise()
    assert passing.filter(b"more", stale=False) == b"more"


def test_no_mixture_of_stale_output_makes_a_terminal_act():
    fragments = [b"\x1b", b"[", b"]", b"6n", b"52;c;", b"?", b"aGk=", b"\\", b"P", b"$qm", b"\x18"]
    for seed in range(1500):
        generator = random.Random(seed)
        pieces = generator.choices(fragments * 8 + READS[:6] + HISTORY + HARMLESS, k=12)
        emulator = terminal()
        emulator.feed(filtered(b"".join(pieces), True))
        assert emulator.take_events() == [], pieces


def test_a_stray_control_string_does_not_hold_back_later_output():
    assert b"next" in PassThroughFilter().filter(b"\x1bP\x1b[0m\r\nnext", stale=False)
