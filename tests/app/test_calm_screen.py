"""Knowing where you are: the header, each session's layout, and the keys and menus that move."""

import re

import pytest

from agentcore_tui.ui.actions import shells
from tests.support.servers import write_config
from tests.support.terminal import DOWN, LEFT, PREFIX, RIGHT, UP
from tests.support.waiting import until


def in_view(desk):
    return [tab.label for tab in desk.tabs.visible]


async def session(desk, name, target="support_agent"):
    """Open a session whose first shell has its initial and a 1 for a name."""
    await desk.open(target)
    await desk.rename(f"{name[0]}1", session=name)


async def split(desk, key, name):
    await desk.menu(key)
    await desk.rename(name)


async def test_the_header_names_where_the_keys_go(new_desk):
    desk = new_desk(size=(80, 24))
    await session(desk, "alpha")
    await session(desk, "bravo", "research_agent")
    assert desk.lines[0].startswith(" research_agent › bravo   env keys · us-west-2  ")
    await desk.menu("+a1\r|")
    assert desk.lines[0].startswith(" support_agent › alpha ")
    await desk.menu("b")
    assert "alpha and 1 other session" in desk.lines[0]
    await desk.menu(f"b{PREFIX}${'long' * 14}\r")
    assert f"› {'long' * 14}" in desk.lines[0]


async def test_each_session_keeps_its_layout_and_its_zoom(desk):
    await session(desk, "alpha")
    await split(desk, "|", "a2")
    await session(desk, "bravo")
    assert in_view(desk) == ["b1"]
    await split(desk, "-", "b2")
    await desk.menu(f"Z{PREFIX} a1 alpha\r")
    assert (in_view(desk), desk.tabs.focused.label) == (["a1", "a2"], "a1")
    await desk.menu("l")
    await desk.shows("1 of 2, zoomed")
    await desk.menu("Z")
    assert in_view(desk) == ["b1", "b2"]


async def test_a_borrowed_tab_leaves_its_own_layout_and_a_hidden_pane_can_close(desk):
    await session(desk, "alpha")
    await split(desk, "|", "a2")
    await split(desk, "-", "a3")
    third = desk.tabs.focused
    await session(desk, "bravo")
    await desk.menu("+a1\r|")
    assert in_view(desk) == ["b1", "a1"]
    await desk.menu("2")
    assert in_view(desk) == ["a2", "a3"]
    await desk.menu("1")
    await desk.attempt(lambda: shells.detach(desk.app.context, third))
    assert in_view(desk) == ["b1", "a1"]
    await desk.menu("2")
    assert in_view(desk) == ["a2"]


async def test_every_layout_outlasts_the_server_and_the_window(service, network, launch, cli):
    async def has_both_layouts():
        await app.shows("› bravo", "─ 1 b1 ─", "\n━ 2 b2 ━")
        app.type(f"{PREFIX} alpha session\r")
        await app.shows("› alpha", " 1 a1 ", "┬", " 2 a2 ")
        app.type(f"{PREFIX} b2 bravo\r")
        await app.shows("› bravo")

    write_config("")
    app = launch("open", "support_agent", size=(100, 24))
    await app.runs(f"{PREFIX}$alpha\r{PREFIX}ra1\r{PREFIX}|{PREFIX}ra2\recho a$((6*7))", "a42")
    app.type(PREFIX + "q")
    assert await app.exit_status() == 0
    app = launch("open", "research_agent", size=(100, 24))
    await app.runs(f"{PREFIX}$bravo\r{PREFIX}rb1\r{PREFIX}-{PREFIX}rb2\recho b$((6*7))", "b42")
    assert (await cli("server", "restart")).returncode == 0
    await app.runs("echo c$((6*7))", "c42")
    await has_both_layouts()
    app.type(PREFIX + "q")
    assert await app.exit_status() == 0
    app = launch(size=(100, 24))
    await has_both_layouts()


async def test_an_arrow_goes_to_the_pane_that_way(desk):
    await session(desk, "alpha")
    await split(desk, "|", "a2")
    await split(desk, "-", "a3")
    moves = [(LEFT, "a1"), (LEFT, "a1"), (UP, "a1"), (RIGHT, "a3"), (UP, "a2"), (DOWN, "a3")]
    for keys, label in [*moves, (f"Z{PREFIX}{UP}", "a2")]:
        await desk.menu(keys)
        assert (desk.tabs.focused.label, len(desk.tabs.visible)) == (label, 3)
    await desk.resize(30, 24)
    await desk.menu(LEFT)
    assert in_view(desk) == ["a1"]


async def test_arrows_move_in_the_menu_with_one_pane_or_after_tab(desk):
    await desk.open()
    await desk.menu(f"{DOWN}{RIGHT}\r")
    await desk.shows("┬")
    await desk.menu("")
    await desk.shows("go to a pane")
    await desk.type(f"\t{RIGHT}{DOWN}\r")
    assert len(desk.tabs.visible) == 3


@pytest.mark.parametrize(
    ("prefix", "new_shell", "rename"),
    [
        (PREFIX, "с", "к"),
        (PREFIX, "ψ", "ρ"),
        ("\x1b[1098;5u", "\x1b[1089u", "к"),
        ("\x1b[27;5;1098~", "с", "к"),
        # Thai, which is known only by what the terminal reports.
        ("\x1b[3621::93;5u", "\x1b[3649::99u", "\x1b[3614::114u"),
    ],
)
async def test_keys_work_by_position_and_text_stays_text(desk, prefix, new_shell, rename):
    await desk.open()
    await desk.type(f"{prefix}{new_shell}{prefix}{rename}сборка\r")
    assert (len(desk.tabs.all), desk.tabs.focused.label) == (2, "сборка")


async def test_capitals_questions_and_the_sidebar_go_by_position_too(desk, service):
    await session(desk, "alpha")
    await desk.menu(f"ыс{PREFIX}кa2\r{PREFIX}Б")
    assert [tab.label for tab in desk.tabs.all] == ["a2", "a1"]
    await desk.at_prompt(desk.tab)
    await desk.menu("чн")
    await until(lambda: len(desk.tabs.all) == 1)


async def test_a_right_click_opens_its_menu_at_the_pointer_and_inside_the_window(desk):
    await session(desk, "alpha")
    x, y = desk.find("1 a1")
    await desk.click_at(x, y, button=2)
    assert desk.find("╭─ a1") == (x, y + 1)
    await desk.escape()
    x, _ = desk.find("● a1")
    await desk.resize(120, 14)
    await desk.click("● a1", button=2)
    assert desk.find("╭─ a1")[0] == x
    await desk.shows("Cancel", "╰")


async def test_each_fact_is_said_once(new_desk):
    desk = new_desk()
    await session(desk, "alpha")
    await desk.type("sleep 100\r")
    await until(lambda: re.search("● a1 +sleep ", desk.text), lambda: desk.text)
    await desk.menu("r\x7f\r")
    await until(lambda: re.search("● sleep +│", desk.text), lambda: desk.text)
    await desk.shows("1 sleep │")
    await desk.type("\x03")
    assert "attached" not in desk.text and "1 shell" not in desk.text


async def test_the_sidebar_follows_a_change_of_theme(desk):
    def pen_of(text):
        x, y = desk.find(text)
        emulator = desk.tty.emulator
        return [pen for part, pen in emulator.runs(emulator.top_line + y) for _ in part][x]

    await desk.shows("UPDATING")
    dark = pen_of("UPDATING").foreground
    desk.tty.emulator.set_default_colors((28, 28, 28), (255, 255, 255))
    await desk.burst("\x1b[?997;2n")
    await until(lambda: pen_of("UPDATING").foreground != dark)
