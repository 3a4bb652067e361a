from random import Random

import pytest

from agentcore_tui.protocol.limits import REPLAY_BYTES
from agentcore_tui.protocol.replay import Splicer

PROMPT = b"\x1b[?2004h~ $ "


def numbered(start, stop):
    return b"".join(b"line %d\r\n" % number for number in range(start, stop))


def repeated(received, replay, *, from_birth=True, complete=True, loss_reported=False):
    splicer = Splicer()
    splicer.start_over(from_birth=from_birth)
    splicer.record(received)
    return splicer.repeated_length(replay, complete=complete, loss_reported=loss_reported)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("service_repeats", [False, True])
def test_numbered_output_comes_exactly_once_wherever_it_is_cut(seed, service_repeats):
    random = Random(seed)
    everything = PROMPT + numbered(0, 60_000)
    splicer, shown, produced = Splicer(), b"", 0
    splicer.start_over(from_birth=True)
    while produced < len(everything):
        live = everything[produced : produced + random.choice((1, 50, 90_000))]
        splicer.record(live)
        seen, produced = produced + len(live), produced + len(live) + random.choice((0, 9, 70_000))
        produced = min(produced, len(everything))
        replay = everything[max(produced - REPLAY_BYTES, 0) if service_repeats else seen : produced]
        unseen = replay[splicer.repeated_length(replay, complete=True, loss_reported=False) :]
        splicer.record(unseen)
        shown += live + unseen
    assert shown == everything


@pytest.mark.parametrize(
    ("received", "replay"),
    [
        (PROMPT + b"tick\r\n" * 50, b"tick\r\n" * 20),
        (b"y\r\n" * 100_000, b"y\r\n" * 87_000),
        (PROMPT + b"ls\r\n" + PROMPT, PROMPT),
        (PROMPT + b"cat f; cat f\r\n" + numbered(0, 500), numbered(0, 500)),
    ],
    ids=["a loop", "yes", "a prompt", "the same file twice"],
)
def test_output_that_may_really_repeat_is_shown(received, replay):
    assert repeated(received, replay) == 0


def test_a_loop_joined_midway_is_shown():
    assert repeated(b"tick\r\n" * 10, b"tick\r\n" * 12, from_birth=False) == 0


def test_a_smaller_buffer_is_recognised_by_its_cut():
    received = PROMPT + numbered(0, 1000)
    overlap = received[received.index(b"ne 900") :]
    assert repeated(received, overlap + b"new") == len(overlap)


def test_nothing_is_dropped_when_the_service_reports_a_loss():
    received = numbered(0, 40_000)
    assert repeated(received, received[-REPLAY_BYTES:], loss_reported=True) == 0


def test_a_replay_cut_off_before_anything_new_is_dropped_whole():
    received = PROMPT + numbered(0, 1000)
    assert repeated(received, received[:500], complete=False) == 500


@pytest.mark.parametrize("replayed", [True, False])
def test_a_lone_message_after_a_restart_may_come_again(replayed):
    alert, splicer = b"ALERT: the queue has grown past its limit\r\n", Splicer()
    splicer.record(alert, replayed=replayed)
    assert splicer.repeated_length(alert, complete=True, loss_reported=False) == 0


def test_a_replay_and_what_followed_it_do_not_both_come_again_by_chance():
    splicer = Splicer()
    splicer.record(PROMPT + b"make\r\nbuilding the first part\r\n", replayed=True)
    splicer.record(b"done\r\n")
    everything = splicer.tail
    assert splicer.repeated_length(everything + PROMPT, complete=True, loss_reported=False) == len(
        everything
    )
