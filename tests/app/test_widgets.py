"""The widgets and dialogs: how fields edit, how the screen is shared out, and what it says."""

import contextlib
import sqlite3

import pytest

from agentcore_tui.control import places
from agentcore_tui.shell import Typed
from agentcore_tui.ui.widgets.terminal.finder import NEWER
from agentcore_tui.ui.widgets.terminal.view import TerminalView
from agentcore_tui.ui.widgets.terminal.viewport import Query
from tests.support.desk import shell_requests, transcript
from tests.support.terminal import DOWN, LEFT, PREFIX, RIGHT
from tests.support.waiting import until

CTRL_LEFT, SHIFT_LEFT, HOME = "\x1b[1;5D", "\x1b[1;2D", "\x1b[H"


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("", "run tests"),
        ("lint", "lint"),
        (f"{RIGHT} again", "run tests again"),
        (f"{RIGHT}{CTRL_LEFT}all ", "run all tests"),
        (f"{RIGHT}\x17docs", "run docs"),
        (f"{RIGHT}{SHIFT_LEFT * 5}it", "run it"),
        (f"{HOME}re{LEFT}\x1b[3~", "rrun tests"),
        ("\x7f", "shell-1 (~)"),
    ],
)
async def test_rename_starts_from_the_name_and_edits_as_fields_do(desk, keys, name):
    tab = await desk.open()
    await desk.rename("run tests")
    await desk.menu(f"r{keys}\r")
    assert (desk.label(tab), desk.dialogs) == (name, [])


async def test_a_click_places_the_cursor_in_a_field(desk):
    tab = await desk.open()
    await desk.rename("one two")
    await desk.menu("r")
    x, y = desk.find("│ one two ")
    await desk.click_at(x + len("│ one "), y)
    await desk.type("and \r")
    assert desk.label(tab) == "one and two"


async def test_a_long_token_typed_in_one_go_arrives_whole_and_scrolls(desk):
    await desk.open()
    await desk.burst(f"{PREFIX}J{'a' * 3000}the-end")
    await desk.shows("aaathe-end")
    assert desk.app.focused.value == "a" * 3000 + "the-end"


async def test_a_long_question_scrolls_and_loses_no_words(new_desk):
    desk = new_desk(size=(50, 14))
    await desk.open()
    for letter in "ab":
        await desk.new_shell(letter * 80)
    await desk.menu("X")
    assert "files are lost" not in desk.prose
    await desk.type("\x1b[6~" * 3)
    await desk.says("files are lost")
    assert not any("…" in line for line in desk.lines[2:-1])


async def test_at_80_by_24_the_shell_and_the_tabs_have_the_width(new_desk):
    desk = new_desk(size=(80, 24))
    await desk.open()
    for name in ("build", "logs", "agent", "tests"):
        tab = await desk.new_shell(name)
    await desk.shows("\n 1 ~ │ 2 build │ 3 logs │ 4 agent │ 5 tests │ +\n")
    await desk.menu("s")
    await desk.shows("ROSTER", "5/20")
    assert (tab.emulator.columns, tab.emulator.rows) == (80, 20)
    await desk.escape()
    await desk.no_longer_shows("ROSTER")


async def test_the_sidebar_says_only_what_matters(desk):
    await desk.open()
    await desk.new_shell()
    await desk.detach()
    await desk.shows("2/20", "UPDATING", " <1m")
    for noise in ("READY", "next out", "idle <1m", "/10", "attached", "2 shells", "shell-1 ●"):
        assert noise not in desk.text


async def test_a_message_covers_no_output(desk):
    def beside_the_sidebar():
        return [line.partition("│")[2] for line in desk.lines[3:-1]]

    tab = await desk.open()
    await desk.runs("seq -f %080g 100", "100\n")
    await desk.shows("│~ $\n")
    before = beside_the_sidebar()
    await desk.menu("9")
    assert "There is no tab 9." in desk.lines[-1]
    assert (beside_the_sidebar(), desk.tab) == (before, tab)
    assert before[-2].endswith("100")


async def test_a_new_session_of_a_target_with_one_endpoint_asks_for_none(
    desk, service, monkeypatch
):
    monkeypatch.setattr("agentcore_tui.ui.actions.shells._LIST_ENDPOINTS_SECONDS", 30)
    await desk.click("research_agent")
    await desk.type("N")
    await desk.shows("New session of research_agent?")
    assert "endpoint" not in desk.text
    await desk.type("\r")
    await desk.at_prompt(desk.tab)
    assert shell_requests(service) == 1


async def test_a_picker_matches_scattered_letters(desk):
    await desk.open()
    await desk.rename(session="work")  # A random name may match better.
    await desk.menu(" dtch")
    await desk.shows("Detach this shell")
    await desk.type(f"{DOWN}\x1b[A\r")
    assert desk.tab is None


async def test_two_views_read_one_shell_from_places_of_their_own(desk):
    tab = await desk.open()
    await desk.runs("seq -f n%03g 300", "n300")
    first = desk.app.main.terminal
    second = TerminalView()
    second.set_styles(dock="right", width=40)
    await desk.attempt(lambda: first.parent.mount(second))
    second.show(tab, first.size)
    await until(lambda: desk.text.count("n300") == 2, lambda: desk.text)
    second.finder.start(second.viewport, Query("n100"), (0, 0), NEWER)
    tab.send(Typed(b"echo x$((6*7))\r"))
    await desk.shows("n100", "x42")
    assert (desk.text.count("x42"), first.viewport.is_scrolled) == (1, False)


async def test_painting_changes_no_state(desk, service):
    tab = await desk.open()
    await desk.new_shell()
    await service.close_connection(tab.key.session.session_id, tab.key.shell_id, 1001)
    await desk.reconnects(tab=tab)
    (posted,) = tab.notices.unread
    desk.tabs.focus(desk.tabs.find(tab.key))
    with desk.app.active():
        desk.app.main.panes.sync()
        rendered = [str(widget.render()) for widget in desk.app.main.query("StateView")]
    assert any(posted.notice.text in text for text in rendered)
    assert posted.shown_at is None


async def test_a_locked_roster_holds_up_no_typing_and_loses_nothing(desk, service, cli):
    tab = await desk.open()
    with contextlib.closing(sqlite3.connect(places.state_folder() / "roster.sqlite3")) as other:
        other.execute("BEGIN EXCLUSIVE")
        await desk.burst(f"{PREFIX}rbuild\recho x$((6*7))\r{PREFIX}cecho y$((6*7))\r")
        await until(lambda: "x42" in transcript(tab))
        assert service.count("shell_started") == 1  # Its ids are not yet written down.
    await desk.shows("1 build", "y42")
    assert "build" in (await cli("ls")).stdout


def pens_of(desk, text):
    x, y = desk.find(text)
    emulator = desk.tty.emulator
    return [pen for part, pen in emulator.runs(emulator.top_line + y) for _ in part][x]


async def test_without_colour_the_highlight_shows_and_the_shell_keeps_its_own(
    new_desk, monkeypatch
):
    monkeypatch.setenv("NO_COLOR", "1")
    desk = new_desk()
    await desk.open()
    await desk.runs(r"clear; printf '\e[31mR%sD\e[m\n' E", "RED")
    await desk.shows("RED\n", "│~ $", "● ~")
    await desk.menu("x")
    assert (pens_of(desk, "Cancel").underline, pens_of(desk, "End it").underline) == (True, False)
    assert pens_of(desk, "RED").foreground == 1
    await desk.menu("s")
    assert pens_of(desk, "~   ").underline


async def test_a_slip_after_the_prefix_closes_the_menu(desk):
    await desk.open()
    await desk.menu("y")
    await desk.runs("echo x$((6*7))", "x42")


async def test_the_palette_can_lead_to_another_dialog(desk):
    first = await desk.open()
    await desk.new_shell()
    await desk.menu(" Tab by num\r")
    await desk.shows("─ Tabs ─")
    await desk.type("1")
    assert desk.tab is first
