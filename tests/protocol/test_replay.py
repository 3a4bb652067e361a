"""A model service prints, is cut off and replays, and every byte is accounted for."""

from random import Random

import pytest

from agentcore_tui.protocol.arrival import Expectation, Greeting, Loss
from agentcore_tui.protocol.limits import REPLAY_BYTES
from agentcore_tui.protocol.output_stream import OutputStream

PROMPT = b"\x1b[?2004h~ $ "


def numbered(start, stop):
    return b"".join(b"line %d\r\n" % number for number in range(start, stop))


FILE = numbered(0, 21_000)
assert 230_000 < len(FILE) < REPLAY_BYTES


class Model:
    """One shell, its service and a client's stream."""

    def __init__(self, *, repeats, known=None, confirms=True, keeps=REPLAY_BYTES, joined=False):
        self.repeats, self.known, self.confirms, self.keeps = repeats, known, confirms, keeps
        self.stream = OutputStream(Expectation.EXISTING if joined else Expectation.NEW)
        self.printed = self.shown = b""
        self.sent = 0
        self.connect()

    def live(self, output):
        self.printed += output
        self.sent = len(self.printed)
        self.stream.record(output)
        self.shown += output

    def gap(self, output=b"", *, in_flight=b"", cut_after=None):
        self.stream.broke(0, maybe_lost=bool(in_flight))
        self.sent += len(in_flight)
        self.printed += in_flight + output
        return self.connect(cut_after)

    def connect(self, cut_after=None):
        oldest = max(len(self.printed) - self.keeps, 0)
        replay = self.printed[oldest if self.repeats else max(oldest, self.sent) :][:cut_after]
        dropped = max(oldest - self.sent, 0) if self.confirms else 0
        greeting = Greeting(self.confirms, self.confirms, self.confirms or None, dropped)
        greeting.replay, greeting.fenced = bytearray(replay), cut_after is None
        arrival, output, self.is_history, self.known = self.stream.resume(
            greeting, 0, asked_for=False, renewed=False, repeats=self.known
        )
        self.sent = len(self.printed)
        self.shown += output
        return arrival


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("known", [None, False, True])
def test_a_new_shell_shows_what_a_replay_holds_whatever_was_believed(repeats, known):
    model = Model(repeats=repeats, known=known)
    model.live(PROMPT)
    assert model.gap().is_seamless
    assert (model.known, model.shown) == (repeats, PROMPT)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("keeps", [REPLAY_BYTES, 100_000])
def test_numbered_output_comes_exactly_once_wherever_it_is_cut(seed, repeats, keeps):
    random, rest = Random(seed), PROMPT + numbered(0, 60_000)
    model = Model(repeats=repeats, known=repeats, keeps=keeps)
    while rest:
        live, unseen = random.choice((1, 50, 90_000)), random.choice((0, 9, 70_000))
        model.live(rest[:live])
        assert model.gap(rest[live : live + unseen]).is_seamless
        rest = rest[live + unseen :]
    assert model.shown == model.printed


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("confirms", [False, True])
def test_nothing_is_dropped_or_doubled_without_a_word(seed, repeats, confirms):
    random = Random(seed)
    blocks = b"", PROMPT, b"error: no such file, and no such folder\r\n", b"y\r\n" * 50_000, FILE
    model = Model(repeats=repeats, known=random.choice((None, repeats)), confirms=confirms)
    for _ in range(12):
        model.live(PROMPT + random.choice(blocks) + PROMPT)
        in_flight = random.choice((b"", b"", *blocks))
        unseen = b"".join(random.choices(blocks, k=2))
        before = len(model.shown)
        arrival = model.gap(unseen, in_flight=in_flight)
        shown, expected = model.shown[before:], in_flight + unseen
        if not (arrival.bytes_dropped or arrival.possible_loss):
            assert shown.endswith(expected)
            assert shown == expected or arrival.maybe_repeated


@pytest.mark.parametrize(("repeats", "known"), [(False, False), (False, None), (True, True)])
def test_a_file_printed_again_during_a_cut_shows_twice(repeats, known):
    model = Model(repeats=repeats, known=known, joined=True)
    model.live(PROMPT + FILE + PROMPT)
    model.gap(FILE + PROMPT)
    assert model.shown.count(FILE) == 2


def test_a_service_that_never_repeats_has_nothing_dropped_or_doubted():
    error = b"error: no such file, and no such folder\r\n"
    model = Model(repeats=False, known=False)
    for output in (FILE, error, error):
        model.live(PROMPT + output)
        assert model.gap(output).is_seamless
    assert model.shown == model.printed


@pytest.mark.parametrize("known", [None, True])
def test_an_overlap_that_cannot_be_told_is_shown_as_history(known):
    model = Model(repeats=True, known=known)
    model.live(b"tick\x1b[6n\r\n" * 40_000)
    before = len(model.shown)
    assert model.gap(b"tick\x1b[6n\r\n").maybe_repeated
    assert (len(model.shown) - before, model.is_history) == (REPLAY_BYTES, True)


def test_a_counted_loss_is_never_hidden_by_a_match():
    model = Model(repeats=True, known=True)
    model.live(numbered(0, 40_000))
    before = len(model.shown)
    assert model.gap(numbered(0, 40_000)).bytes_dropped > 0
    assert len(model.shown) - before == REPLAY_BYTES


def test_a_service_that_counts_no_loss_is_not_trusted_with_a_full_replay():
    model = Model(repeats=True, known=True, confirms=False)
    model.live(numbered(0, 40_000))
    assert model.gap(numbered(0, 40_000)).possible_loss is Loss.UNCHECKED


def test_a_replay_cut_off_before_anything_new_is_dropped_whole():
    model = Model(repeats=True, known=True)
    model.live(PROMPT + numbered(0, 1000))
    model.gap(b"new", cut_after=500)
    model.gap()
    assert model.shown == model.printed
