"""Panes, through a real PTY."""

import re
import secrets
import time

import pytest

from agentcore_tui.ui import splits
from tests.support.programs import needs
from tests.support.servers import write_config
from tests.support.terminal import DOWN, ESCAPE, LEFT, PREFIX, UP
from tests.support.waiting import PATIENCE, until


@pytest.fixture
async def app(service, network, launch):
    app = launch("open", "support_agent", size=(100, 24))
    await app.shows("~ $")
    app.type(f"{PREFIX}rone\r")
    await app.shows("1 one")
    return app


async def split(app, key, name):
    await app.runs(f"{PREFIX}{key}{PREFIX}r{name}\rclear; echo {name}$((1))", f"{name}1")


async def size_of_pane(app):
    """As the focused pane's shell has it."""
    tag = secrets.token_hex(2)
    app.type(f"clear; echo {tag}:$(stty size | tr ' ' x).\r")
    found = await until(lambda: re.search(rf"{tag}:(\d+)x(\d+)\.", app.text), lambda: app.text)
    return int(found[2]), int(found[1])


async def has_size(app, *wanted):
    """A resize reaches the shell a moment after the screen."""
    deadline = time.monotonic() + PATIENCE
    while (size := await size_of_pane(app)) != wanted:
        assert time.monotonic() < deadline, f"{size}\n{app.text}"


async def test_each_pane_has_its_own_shell_size_and_title(app, service):
    await split(app, "|", "two")
    await split(app, "-", "three")
    await app.shows("1 one │ 2 two │ 3 three │", "─ 1 one ─", "┬─ 2 two ─", "├━ 3 three ━")
    await has_size(app, 49, 10)
    app.type(PREFIX + "o")
    await has_size(app, 50, 20)
    app.type(PREFIX + "Z")
    await app.shows("1 of 3, zoomed")
    await has_size(app, 100, 20)
    app.type(PREFIX + "Z")
    await app.shows("three", "┬─ 2 two")
    await has_size(app, 50, 20)

    app.type(f"{PREFIX}2{PREFIX}W")
    await app.shows("┬━ 3 three", "2 two │")
    await has_size(app, 49, 20)
    app.type(PREFIX + "2")
    await app.shows("┬━ 2 two", "two1")
    app.type(PREFIX + "d")
    await app.no_longer_shows("┬")
    await has_size(app, 100, 20)
    assert (service.count("shell_started"), service.count("killed")) == (3, 0)


@needs("vim")
async def test_vim_works_beside_a_flooding_log(app, tmp_path):
    app.type("while :; do seq -f 'log line %g' 500; done\r")
    await split(app, "|", "edit")
    await app.runs(f"vim -u NONE -N -n {tmp_path}/f", "[New]")
    app.type("ihello, 世界\rsecond")
    await app.shows("hello, 世界", "second", "INSERT", "log line")
    assert app.find("hello")[0] > 50 > app.find("log line")[0]
    app.type(ESCAPE)
    await app.no_longer_shows("INSERT")
    app.type(f"{UP}A!{ESCAPE}")
    await app.shows("世界!")
    await app.no_longer_shows("INSERT")
    await app.runs(":wq", "~ $")
    assert (tmp_path / "f").read_text() == "hello, 世界!\nsecond\n"


async def test_the_mouse_focuses_scrolls_selects_drags_and_closes(app):
    await app.runs("seq -f left%g 100", "left100")
    await split(app, "|", "two")
    await app.runs("seq -f right%g 100", "right100")
    for _ in range(10):
        app.mouse(64, 5, 10)
    await app.shows("left60", "right100", "━ 2 two")
    x, y = app.find("left60")
    app.mouse(0, x, y)
    app.mouse(32, x + 5, y)
    app.mouse(0, x + 5, y, released=True)
    await until(lambda: app.clipboard == ["left60"])
    await app.shows("━ 1 one")

    app.mouse(0, 50, 10)
    app.mouse(32, 30, 10)
    app.mouse(0, 30, 10, released=True)
    await until(lambda: app.lines[2].find("┬") == 30, lambda: app.text)
    await has_size(app, 30, 20)

    await split(app, "-", "three")
    x, y = app.find("━ 3 three")
    app.mouse(0, x + 4, y)
    app.mouse(32, x + 4, y + 3)
    app.mouse(0, x + 4, y + 3, released=True)
    await has_size(app, 30, 7)
    app.click_at(app.lines[2].rindex("✕"), 2)
    await app.no_longer_shows("┬")
    await app.shows("2 two │", "3 three")


async def test_keys_resize_a_pane(app):
    await split(app, "|", "two")
    await split(app, "-", "three")
    app.type(f"{PREFIX}={LEFT * 2}{DOWN}\r")
    await has_size(app, 57, 9)
    app.type(f"{PREFIX}={LEFT * 30}{UP * 30}\r")
    await has_size(app, 79, 16)
    app.type(f"{PREFIX}=e\r")
    await has_size(app, 49, 10)


async def test_a_small_window_shows_the_focused_pane_alone(app):
    await split(app, "|", "two")
    app.resize(40, 24)
    await app.shows("1 of 2, no room")
    await has_size(app, 40, 20)
    app.type(PREFIX + "o")
    await app.shows("━ 1 one")
    app.resize(100, 24)
    await app.shows("━ 1 one", "┬─ 2 two")


async def test_a_pane_shows_a_tab_of_another_session_and_last_crosses_sessions(app):
    await app.runs(f"{PREFIX}$first\recho here$((1))", "here1")
    app.type(PREFIX + "N")
    await app.shows("New session of support_agent")
    await app.runs(f"\r{PREFIX}$second\r{PREFIX}rother\recho there$((1))", "there1")
    app.type(PREFIX + "l")
    await app.shows("here1", "1 one")
    app.type(f"{PREFIX}+other\r|")
    await app.shows("─ 1 one · first", "━ 1 other · second", "\nhere1", "there1")


async def test_all_panes_are_typed_into_each_in_its_own_encoding(app):
    reader = r"stty -icanon -echo; printf '\e[%s'; echo ready$((1)); cat -v"
    await app.runs(reader % "?1h\\e[?2004h", "ready1")
    await split(app, "|", "two")
    app.type(reader % "?1l" + "\r")
    await until(lambda: app.text.count("ready1") == 2)
    app.type(PREFIX + "b")
    await app.shows("Typing into 2 panes")
    assert app.text.count("ALL PANES") == 2
    app.type(f"x{UP}")
    app.paste("y")
    await app.shows("x^[OA^[[200~y^[[201~", "│x^[[Ay")

    app.type(PREFIX + "o")
    await app.shows("━ ⚠ ALL PANES  1 one")
    await split(app, "-", "three")
    assert "ALL PANES" not in app.text and app.text.count("three1") == 1


async def test_tabs_move(app):
    await app.runs(f"{PREFIX}c{PREFIX}rtwo\r{PREFIX}c{PREFIX}rthree\recho x$((1))", "x1")
    for keys, order in ("<", "one three two"), ("<<", "one two three"), (">", "three one two"):
        app.type("".join(PREFIX + key for key in keys))
        await until(
            lambda order=order: re.findall("[a-z]+", app.lines[1]) == order.split(),
            lambda: app.text,
        )


@pytest.mark.parametrize("keeps", [True, False])
async def test_the_layout_comes_back_with_the_tabs(service, network, launch, keeps):
    if keeps:
        write_config("")
    app = launch("open", "support_agent", size=(100, 24))
    await app.shows("~ $")  # A prompt that came out of view would be unread output.
    app.type(f"{PREFIX}rhidden\r")
    # At a prompt, bash would answer the last resize, perhaps only after the window had gone.
    for key, name in ("c", "one"), ("|", "two"), ("-", "three"):
        await app.runs(f"{PREFIX}{key}{PREFIX}r{name}\recho {name}$((1)); read", f"{name}1")
    app.type(f"{PREFIX}={LEFT * 2}\r{PREFIX}q")
    assert await app.exit_status() == 0
    app = launch(size=(100, 24))
    if not keeps:
        await app.shows("Reattach 4 shells")
        app.type("R")
        await app.shows("┬")
        app.type(PREFIX + "4")
    await app.shows("─ 2 one ", "┬─ 3 two ", "├━ 4 three ", "1 hidden")
    app.type("\r")
    await has_size(app, 57, 10)


async def test_a_split_respects_the_ten_tabs(desk):
    await desk.open()
    for _ in range(9):
        await desk.menu("c")
    await desk.menu("|")
    await desk.says("10 attached shells")
    assert len(desk.tabs.visible) == 1
    await desk.menu("+\r-")
    assert (len(desk.tabs.visible), len(desk.tabs.all)) == (2, 10)


async def test_a_pane_that_is_not_focused_shows_its_own_trouble(desk, service):
    first = await desk.open()
    await desk.menu("|")
    second = await desk.at_prompt(desk.tab)
    await service.close_connection(first.key.session.session_id, first.key.shell_id, 4000)
    await desk.shows("Other client", "take it back")
    await desk.click("take it back")
    await desk.at_prompt(first)
    await desk.shows("1 ~ ", "Same shell")
    assert (desk.tab, second.phase.name) == (first, "ATTACHED")


async def test_the_menu_fits_at_80x24(new_desk):
    desk = new_desk(size=(80, 24))
    await desk.open()
    await desk.menu("")
    await desk.shows("SHELLS", "WINDOW", *(action.label for action in desk.app.main.menu.actions))
    assert "support_agent ›" in desk.lines[0] and desk.find("New shell") < desk.find("Rename")


async def test_a_new_shell_keeps_the_keys_though_another_layout_is_stored(new_desk):
    desk = new_desk()
    first = await desk.open()
    second = await desk.new_shell()
    for key, place in splits.places(splits.Split(True, first.key, second.key), "other").items():
        desk.roster.save_pane(key, place)
    await desk.menu("c")
    (shown,) = desk.tabs.visible
    assert shown.key not in (first.key, second.key)


async def test_a_long_paste_into_all_panes_is_cancelled_in_all(desk, network):
    first = await desk.open()
    await desk.menu("|")
    second = await desk.at_prompt(desk.tab)
    await desk.menu("b")
    network.stall()
    await desk.burst(b"\x1b[200~" + b"x" * 900_000 + b"\x1b[201~")
    await until(lambda: first.long_paste and second.long_paste)
    await desk.shows("Pasting")
    await desk.type("\x03")
    assert not (first.long_paste or second.long_paste)
    network.reset()


async def test_a_split_with_no_room_is_refused_and_opens_no_shell(new_desk):
    desk = new_desk(size=(80, 24))
    await desk.open()
    await desk.menu(f"|{PREFIX}|{PREFIX}|")
    await desk.says("no room for another pane")
    assert (len(desk.tabs.visible), len(desk.tabs.all)) == (3, 3)
    await desk.click("3 ~ │", button=2)
    await desk.click("Split below")
    await until(lambda: len(desk.tabs.visible) == 4)
