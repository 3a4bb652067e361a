from collections import deque
from random import Random

import pytest

from agentcore_tui.protocol.outbox import PASTE_END, PASTE_START, Outbox, PasteProgress, Undelivered
from agentcore_tui.protocol.pacing import BULK, TYPING, Pacer


def drain(outbox):
    return list(iter(outbox.take, b""))


def test_input_leaves_in_order_in_messages_that_fit():
    outbox, pasted = Outbox(), bytes(range(256)) * 400
    outbox.add_keys(b"a")
    outbox.add_paste(pasted, bracketed=True)
    outbox.add_keys(b"\r")
    messages = drain(outbox)
    assert b"".join(messages) == b"a" + PASTE_START + pasted + PASTE_END + b"\r"
    assert max(map(len, messages)) < 16 * 1024


def test_a_paste_counts_as_delivered_only_once_acknowledged():
    outbox = Outbox()
    outbox.add_paste(b"x" * 40_000, bracketed=False)
    first = len(outbox.take())
    drain(outbox)
    outbox.acknowledge(first)
    assert outbox.paste == PasteProgress(40_000, first)
    outbox.acknowledge(outbox.sent_bytes)
    assert outbox.paste is None


def test_discarding_closes_an_open_paste_and_sends_nothing_else():
    outbox = Outbox()
    outbox.add_paste(b"x" * 40_000, bracketed=True)
    outbox.add_keys(b"y")
    outbox.take()
    assert outbox.discard() == Undelivered(keys=True, paste=PasteProgress(40_000))
    assert drain(outbox) == [PASTE_END]


def test_answers_to_a_flood_of_queries_are_bounded():
    outbox = Outbox()
    for _ in range(100_000):
        outbox.add_report(b"r")
    assert len(b"".join(drain(outbox))) < 10_000


@pytest.mark.parametrize("pace", [TYPING, BULK])
@pytest.mark.parametrize("seed", range(5))
def test_no_second_holds_250_messages_however_the_network_stalls(pace, seed):
    random, pacer, now, arrivals, receipts = Random(seed), Pacer(pace), 0.0, [0.0], deque()
    while len(arrivals) < 3000:
        if pacer.window_is_full:
            now = max(now, receipts[0][0])
        while receipts and receipts[0][0] <= now:
            pacer.acknowledge(receipts.popleft()[1], now)
        while delay := pacer.delay(now):
            now += delay + 1e-9
        pacer.note_sent(1, now)
        arrivals.append(max(arrivals[-1], now + random.choices([0.01, 3], [300, 1])[0]))
        receipts.append((arrivals[-1] + 0.01, pacer.ask_for_receipt()))
    shortest = min(late - early for early, late in zip(arrivals, arrivals[250:], strict=False))
    assert 1 < shortest < 250 / pace.messages_a_second
