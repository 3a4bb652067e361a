import asyncio
import re
import time

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from tests.support.desk import notices, shell_requests, transcript
from tests.support.waiting import until

RETRY = "\x12"


@pytest.mark.parametrize("code", [1001, 1006, 1008, 1009, 1011])
async def test_a_cut_is_mended_unaided(desk, service, code):
    await desk.open()
    await desk.runs("kept=yes; echo x$((6*7))", "x42")
    await service.close_connection(*desk.ids, code)
    await desk.reconnects()
    await desk.shows("Same shell")
    await desk.runs("echo kept:$kept", "kept:yes")
    assert service.count("shell_started") == 1


@pytest.mark.parametrize(
    ("code", "words"), [(1000, "Exit status unknown"), (1003, "text messages")]
)
async def test_a_final_close_is_not_retried(desk, service, code, words):
    await desk.open()
    await service.close_connection(*desk.ids, code)
    await desk.says(words)
    await desk.pass_time(60)
    assert shell_requests(service) == 1


async def test_the_wait_is_shown_and_one_key_cuts_it_short(desk, network):
    tab = await desk.open()
    network.offline = True
    network.reset()
    await desk.eventually(lambda: re.search(r"retry in 1\ds", desk.text), step=2)
    await desk.says("Cannot reach 127.0.0.1", "Ctrl+R retry now")
    network.offline = False
    due = tab.link.state.retry_at
    await desk.type(RETRY)
    await desk.reconnects()
    assert desk.clock.now() < due


async def test_a_silent_drop_says_that_output_in_flight_cannot_be_counted(desk, network):
    tab = await desk.open()
    network.stall()
    await desk.eventually(lambda: network.connections > 1)
    await desk.reconnects()
    assert "in flight may be lost" in notices(tab)[-1]


async def test_a_silent_link_is_noticed_within_20_seconds(desk, network, clock):
    tab = await desk.open()
    network.stall()
    network.offline = True
    clock.stop_running()
    for _ in range(78):
        clock.advance(0.25)
        await asyncio.sleep(0.01)
    await until(lambda: tab.link.phase is not Phase.ATTACHED)


async def test_a_handshake_that_hangs_is_tried_again(desk, network):
    await desk.open()
    network.frozen = True
    network.reset()
    await until(lambda: network.connections == 2)
    network.frozen = False
    await desk.eventually(lambda: desk.tab.link.reconnects, step=4)
    await desk.runs("echo x$((6*7))", "x42")


async def test_the_visible_tab_reconnects_first(desk, network, service):
    tabs = [await desk.open(), await desk.new_shell(), await desk.new_shell()]
    await desk.menu("2")
    network.reset()
    for tab in tabs:
        await desk.reconnects(tab=tab)
    attached = [entry.shell_id for entry in service.journal if entry.kind == "attached"]
    assert attached[3] == tabs[1].key.shell_id


async def test_waking_gives_one_summary_for_all_tabs(desk, network, clock):
    tabs = [await desk.open(), await desk.new_shell()]
    network.stall()
    clock.suspend(300)
    await desk.says("Woke after 5m. Tabs: 2 same shell.")
    assert [tab.link.reconnects for tab in tabs] == [1, 1]
    assert sum("Woke" in message for message in desk.messages) == 1


async def test_after_a_takeover_it_stays_off_until_one_key_takes_it_back(desk, service):
    tab = await desk.open()
    before = desk.bytes_received
    await service.close_connection(*desk.ids, 4000)
    await desk.says("Another client has this shell", "Ctrl+R take it back")
    await desk.type("y\r")
    await desk.pass_time(120)
    assert (tab.link.phase, shell_requests(service)) == (Phase.TAKEN, 1)
    await desk.type(RETRY)
    await desk.reaches(Phase.ATTACHED)
    assert desk.bytes_received == before


async def test_keys_typed_while_disconnected_are_never_sent(desk, network):
    await desk.open()
    before = desk.bytes_received
    network.offline = True
    network.reset()
    await desk.reaches(Phase.WAITING)
    await desk.type("echo approved\r")
    await desk.paste("more")
    await desk.shows("Paste cut short")
    network.offline = False
    await desk.type(RETRY)
    await desk.reconnects()
    await desk.runs("echo x$((6*7))", "x42")
    assert desk.bytes_received - before == len("echo x$((6*7))\r")
    assert "Keys typed while disconnected were not sent" in notices(desk.tab)


async def test_keys_that_went_into_a_dead_link_are_reported(desk, network):
    tab = await desk.open()
    network.stall()
    await desk.type("y")
    await desk.eventually(lambda: tab.link.reconnects)
    await desk.shows("Same shell", "may not have arrived")


async def test_a_paste_cut_short_is_reported_closed_and_not_resent(desk, network, service):
    await desk.open()
    await desk.runs(r"stty raw -echo; printf '\e[?2004hready%s' 1; cat > pasted", "ready1")
    network.delay = 0.05
    await desk.paste(b"x" * 4_000_000)
    await until(lambda: service.shell(*desk.ids).bytes_received > 100_000)
    network.reset()
    await desk.shows("Paste cut short")
    await desk.reconnects()
    await desk.new_shell()
    await desk.runs(
        "until tail -c 6 pasted | grep -q 201~; do sleep .1; done; echo size $(wc -c < pasted).",
        "size ",
    )
    size = await until(lambda: re.search(r"size (\d+)\.", desk.text))
    assert int(size[1]) < 4_000_000


async def test_a_failed_start_is_retried(desk, service):
    service.fail_next_start()
    desk.clock.stop_running()
    await desk.request()
    await desk.says("The shell failed to start")
    await desk.eventually(lambda: desk.tab.link.phase is Phase.ATTACHED)
    await desk.at_prompt(desk.tab)
    assert notices(desk.tab) == []


async def test_keys_wait_out_a_conflict(desk, service):
    service.refuse_next(409, "RetryableConflictException")
    await desk.request()
    await desk.runs("echo x$((6*7))", "x42")
    assert shell_requests(service) == 2


async def test_a_slow_reader_holds_a_bounded_queue_and_loses_nothing(new_desk, service):
    desk = new_desk(config=Config(scrollback=400_000))
    tab, fed, most_behind = await desk.open(), 0, 0
    view, feed = service.shell(*desk.ids), tab.emulator.feed
    before = view.bytes_produced

    def feed_slowly(data):
        nonlocal fed, most_behind
        time.sleep(len(data) / 1e6)  # Far slower than the shell prints.
        feed(data)
        fed += len(data)
        most_behind = max(most_behind, tab.link._connection.output_bytes - before - fed)

    tab.emulator.feed = feed_slowly
    desk.type("seq 300000; echo x$((6*7))-done\r")
    await until(lambda: "x42-done" in "".join(tab.emulator.display), patience=90)
    assert re.findall(r"^\d+$", transcript(tab), re.MULTILINE) == [
        str(number) for number in range(1, 300_001)
    ]
    assert most_behind < fed / 8
    assert (service.count("slow_reader"), notices(tab)) == (0, [])


async def test_a_handshake_whose_answer_was_lost_may_have_cost_output(desk, network, service):
    tab = await desk.open()
    network.delay = 0.2
    await service.close_connection(*desk.ids, 1001)
    await until(lambda: service.count("attached") == 2)
    network.reset()
    network.delay = 0
    await desk.reconnects()
    assert "may be lost" in notices(tab)[-1]


async def test_output_is_no_proof_that_a_key_arrived(desk, network, service):
    tab = await desk.open()
    await desk.runs("echo on$((1)); read", "on1")
    service.settings.unanswered = "heartbeat"
    await desk.type("y")
    await service.send_frame(*desk.ids, b"\x01in flight")
    await desk.shows("in flight")
    network.reset()
    service.settings.unanswered = "none"
    await desk.reconnects()
    assert any("may not have arrived" in notice for notice in notices(tab))
