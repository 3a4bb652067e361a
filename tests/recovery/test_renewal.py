import re

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.shell import Typed
from tests.support.desk import notices, transcript
from tests.support.waiting import until

COUNTING = "n=0; while sleep .01; do echo n$((++n)); done"


def numbers(tab):
    return [int(number) for number in re.findall(r"^n(\d+)$", transcript(tab), re.MULTILINE)]


@pytest.mark.parametrize("replace_at_limit", [True, False])
@pytest.mark.parametrize(
    ("target", "repeats"),
    [("support_agent", False), ("support_agent", True), ("search_agent", True)],
)
async def test_ten_busy_shells_renew_unnoticed(desk, service, target, repeats, replace_at_limit):
    service.settings.replace_at_limit = replace_at_limit
    service.settings.replay_seen_output = repeats
    service.settings.runtimes_confirm = False
    tabs = [await desk.open(target)]
    async with desk.painting_once():
        tabs += [await desk.new_shell() for _ in range(9)]
    assert len({tab.link.renews_at for tab in tabs}) == 10
    for tab in tabs:
        tab.send(Typed(COUNTING.replace(".01", ".1").encode() + b"\r"))
    await until(lambda: all(map(numbers, tabs)))
    # Past the longest wait for a quiet moment, and short of the hour: all ten go at once.
    desk.clock.advance(3520)
    await until(lambda: all(tab.link.reconnects for tab in tabs))
    counted = [len(numbers(tab)) for tab in tabs]
    await until(lambda: all(len(numbers(tab)) > n for tab, n in zip(tabs, counted, strict=True)))
    for tab in tabs:
        seen = numbers(tab)
        assert seen == list(range(1, len(seen) + 1))
        assert (tab.link.phase, tab.link.reconnects, notices(tab)) == (Phase.ATTACHED, 1, [])
    assert service.count("shell_started") == 10


async def test_it_waits_for_a_quiet_moment(desk, tmp_path):
    tab, stop = await desk.open(), tmp_path / "stop"
    await desk.type(COUNTING.replace("sleep", f"[ ! -e {stop} ] && sleep") + "\r")
    await desk.pass_time(3000)
    await until(lambda: numbers(tab))
    desk.clock.stop_running()
    for seconds in tab.link.renews_at - desk.clock.now() - 1, 1, 1, 1:
        desk.clock.advance(seconds)
        moment = desk.clock.now()
        await until(lambda moment=moment: tab.link.busy_at >= moment)
    assert tab.link.reconnects == 0
    stop.touch()
    await desk.eventually(lambda: tab.link.reconnects)


async def test_keys_typed_during_it_are_delivered_once(desk, network):
    tab = await desk.open()
    before = desk.bytes_received
    await desk.pass_time(3000)
    network.delay = 0.1
    desk.clock.stop_running()  # Or a busy machine outlasts the hold on input.
    desk.clock.advance(tab.link.renews_at + 1 - desk.clock.now())
    await until(lambda: network.connections == 2)
    await desk.runs("echo x$((6*7))", "x42")
    assert (tab.link.reconnects, notices(tab)) == (1, [])
    assert desk.bytes_received - before == len("echo x$((6*7))\r")


async def test_a_failed_one_leaves_the_connection_working_and_tries_again(desk, service):
    tab = await desk.open()
    service.refuse_next(503, "ServiceUnavailable")
    await desk.pass_time(tab.link.renews_at + 1 - desk.clock.now())
    await until(lambda: service.count("refused"))
    await desk.runs("echo x$((6*7))", "x42")
    desk.clock.advance(10)
    await desk.reconnects()
    assert notices(tab) == []


async def test_a_takeover_just_after_a_refused_one_is_still_a_takeover(desk, service):
    tab = await desk.open()
    service.refuse_next(503, "ServiceUnavailable")
    await desk.pass_time(tab.link.renews_at + 1 - desk.clock.now())
    await until(lambda: service.count("refused"))
    await desk.runs("echo x$((6*7))", "x42")
    await service.close_connection(*desk.ids, 4000)
    await desk.reaches(Phase.TAKEN)
