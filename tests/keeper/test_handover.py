"""A shell going from one instance to another."""

import re

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from tests.support.desk import notices, transcript
from tests.support.waiting import until

CONFIG = Config(scrollback=1_000_000)
COUNT = "i=0; until [ -e {} ]; do seq -f n%.0f $i $((i+199)); ((i+=200)); sleep .01; done"


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
@pytest.mark.parametrize("repeats", [False, True])
async def test_no_line_is_lost_or_repeated_under_a_flood(
    new_desk, service, trial, home, target, repeats
):
    service.settings.replay_seen_output = repeats
    service.settings.runtimes_confirm = False
    desk = new_desk(config=CONFIG)
    await desk.open(target)
    await desk.reconnects()
    await desk.runs(COUNT.format(home / "stop"), "n1")
    for _ in range(3):
        await desk.leave()
        keeper, desk = desk, new_desk(config=CONFIG)
        await desk.ready()
        await desk.reaches(Phase.ATTACHED)
        await keeper.eventually(keeper.keeping.done)
    (home / "stop").touch()
    await desk.shows("│~ $\n")
    numbers = [int(n) for n in re.findall(r"(?m)n(\d+)$", transcript(desk.tab))]
    assert numbers == list(range(len(numbers)))
    assert (len(numbers) > 1000, notices(desk.tab)) == (True, [])


async def test_windows_hand_a_shell_back_and_forth_with_its_screen(new_desk):
    first = new_desk()
    tab = await first.open()
    await first.runs("echo x$((6*7))", "x42")
    second = new_desk(size=(150, 30))
    await second.menu("s\ry")
    await second.runs("echo y$((6*7))", "y42")
    await first.reaches(Phase.TAKEN)
    await first.type("\x12")
    await first.reaches(Phase.ATTACHED)
    await first.runs("stty size", "36 92")
    assert re.findall(r"(?m)^[xy]42$|elsewhere", transcript(tab)) == ["x42", "y42"]


async def test_a_window_that_cannot_connect_shows_the_screen_and_takes_nothing(new_desk, service):
    keeper = new_desk(config=Config(keep_idle_minutes=999))
    tab = await keeper.open()
    await keeper.runs("echo x$((6*7))", "x42")
    await keeper.leave()
    service.denied = {"InvokeAgentRuntimeCommandShell"}
    window = new_desk(config=CONFIG)
    await window.shows("x42", "Refused")
    assert tab.phase is Phase.ATTACHED
    await window.quit()
    service.denied = set()
    key = tab.key.session
    for _ in range(10):
        await keeper.pass_time(301)
        await until(lambda: keeper.roster.sessions[key].pulsed_at > keeper.clock.now() - 200)
    await keeper.eventually(lambda: tab.link.reconnects, step=30, limit=700)
    assert tab.last_arrival.renewed
    await until(lambda: keeper.roster.shell(tab.key).holder == keeper.roster.instance)
    await new_desk(config=CONFIG).shows("x42", "connected")


async def test_ten_attached_at_a_strict_service_are_handed_over_too(new_desk, service):
    service.settings.replace_at_limit = False
    first = new_desk()
    await first.open()
    await first.runs("echo x$((6*7))", "x42")
    for _ in range(9):
        await first.new_shell()
    second = new_desk()
    await second.menu("s\ry")
    await second.reaches(Phase.ATTACHED)
    await second.shows("x42")


async def test_a_holder_whose_connection_has_died_hands_over_with_a_marker(new_desk, network):
    first = new_desk()
    await first.open()
    await first.runs("echo x$((6*7))", "x42")
    network.stall()
    second = new_desk()
    await second.menu("s\ry")
    await second.shows("x42", "Same shell; output in flight may be lost")
