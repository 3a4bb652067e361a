"""A list that is longer than the sidebar, or whose lines wrap."""

import pytest

from tests.support.terminal import UP

END, HOME = "\x1b[F", "\x1b[H"
WHEEL_DOWN = 65


@pytest.fixture
async def long_list(service, new_desk):
    service.settings.extra_harnesses = 60
    desk = new_desk(size=(120, 24))
    await desk.shows("agent_0001")
    await desk.ready()
    return desk


def cursor_line(desk):
    """The line of the sidebar that has a background of its own."""
    screen = desk.tty.emulator
    backgrounds = [screen.runs(screen.top_line + y)[1][1].background for y in range(1, 23)]
    (y,) = [y for y, each in enumerate(backgrounds, 1) if backgrounds.count(each) == 1]
    return desk.lines[y][: desk.app.main.sidebar.size.width]


async def test_the_list_follows_its_cursor_and_the_heading_comes_back(long_list):
    desk = long_list
    await desk.type(END + UP * 30)
    assert desk.app.main.sidebar.cursor.arn.name in cursor_line(desk)
    assert "HARNESSES" not in desk.text
    await desk.type(HOME)
    assert "HARNESSES" in desk.lines[1]
    assert desk.app.main.sidebar.cursor.arn.name in cursor_line(desk)


async def test_a_click_after_the_wheel_takes_the_row_that_shows_and_the_list_stays(long_list):
    desk = long_list
    for _ in range(15):
        await desk.mouse(WHEEL_DOWN, 5, 5)
    await desk.shows("agent_0035")
    place = desk.find("▸ agent_0035")
    await desk.click("agent_0035")
    await desk.shows("▾ agent_0035", "+ new session")
    assert desk.find("▾ agent_0035") == place


async def test_advice_wraps_afresh_at_each_width(new_desk, service):
    service.denied = {"ListHarnesses", "GetHarness"}
    desk = new_desk(size=(120, 60))
    await desk.open()
    await desk.shows("bedrock-agentcore:List", "partner_agent", "new session staging")
    narrow = desk.find("partner_agent")
    await desk.resize(200, 60)
    assert desk.find("partner_agent")[1] < narrow[1]
    await desk.resize(120, 60)
    assert desk.find("partner_agent") == narrow
