"""Questions in real shells: the mark, the inbox, and previews."""

import asyncio

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.config import Config
from agentcore_tui.model import Attention
from agentcore_tui.shell import Typed
from agentcore_tui.workspace.held.marks import QUIET_SECONDS
from agentcore_tui.workspace.waiting.answering import answer
from tests.support.desk import shell_requests, transcript
from tests.support.waiting import until

AFTER_GO = "until [ -e go ]; do sleep 0.05; done"
MENU = r"printf 'Do you want to proceed?\n\342\235\257 1. Yes\n  2. No\n'"


async def look(desk, seconds=1):
    """Let the server look at the screens twice more."""
    for _ in range(2):
        desk.clock.advance(seconds)
        desk.core.questions.review()
        desk.core.shells.review()
        await asyncio.sleep(0)


async def asks(desk, name, command, shown):
    """Run a command in the focused shell, and return its tab once the question is marked."""
    await desk.rename(name)
    await desk.type(f"{command}\r")
    tab = desk.tabs.focused
    await desk.eventually(lambda: tab.marks.question and shown in tab.marks.question.text)
    return tab


async def test_the_mark_lasts_until_the_answer_and_not_until_a_look(desk, new_desk):
    await desk.open()
    command = "for n in 1 2; do read -p 'Go on? [y/N] ' a; echo got-$a$n; done"
    tab = await asks(desk, "job", command, "Go on? [y/N]")
    await desk.new_shell()
    await desk.shows("job !", "1 needs you", "Go on? [y/N]")
    other = new_desk()
    await other.shows("1 needs you")
    await desk.menu("a")
    await desk.type("y")
    await desk.shows("[y/N] y")
    await look(desk)
    assert tab.is_focused and tab.marks.attention is Attention.CALLED
    first = tab.marks.since
    await desk.runs("", "got-y1")
    await desk.eventually(lambda: tab.marks.question and tab.marks.since > first)
    await desk.runs("n", "got-n2")
    await look(desk)
    for window in desk, other:
        await window.no_longer_shows("needs you")


@pytest.mark.parametrize("read", ["read -sp 'Password: '", "read -p 'Sure? [Y/n] '"])
async def test_an_answered_question_that_stays_on_the_screen_asks_no_more(desk, read):
    await desk.open()
    tab = await asks(desk, "job", f"{read}; sleep 99", "")
    await desk.type("\r")
    await tab.shell.delivered()
    await look(desk)
    assert tab.marks.attention is None


async def test_a_shell_that_exits_asks_no_more(desk):
    await desk.open()
    tab = await asks(desk, "job", "read -n1 -p 'Sure? [y/n] '; exit", "Sure?")
    await desk.type("y")
    await until(lambda: tab.shell.phase.is_over)
    assert tab.marks.question is None


async def test_a_spinner_outranks_silence_for_a_minute(desk):
    shell = await desk.open()
    await desk.runs("echo x$((1)); sleep 999", "x1")
    await desk.new_shell()
    marks = desk.tabs.find(shell.key).marks
    desk.clock.advance(2)
    shell.output("⠹ Thinking".encode())
    shell.catch_up()
    await look(desk, QUIET_SECONDS)
    assert marks.attention is Attention.WORKING
    await desk.pass_time(60, step=10)
    await desk.eventually(lambda: marks.attention is Attention.QUIET)


async def test_an_unfocused_window_is_told_the_question(desk):
    await desk.open()
    await desk.type("\x1b[O")
    await asks(desk, "job", "read -p 'Go on? [y/N] '", "Go on?")
    await until(lambda: "needs you. Go on? [y/N]" in desk.sent)


async def test_the_inbox_lists_all_sessions_oldest_first_and_takes_answers(desk):
    await desk.open()
    old = await asks(desk, "old", "echo [b]why$((1)); read -p 'Go? [y/n] ' a; echo got-$a", "Go?")
    await desk.open("search_agent")
    secret = await asks(desk, "key", "read -sp 'Password: ' a; echo got-${#a}", "Password")
    await desk.new_shell()
    last = await asks(desk, "last", "read -p 'More? [y/n] '", "More?")
    here = await desk.new_shell()
    await desk.menu("A")
    await desk.shows("Inbox", "▌ [b]why1", "Type an answer for old")
    assert desk.text.index("! old ·") < desk.text.index("! key ·") < desk.text.index("! last ·")
    await desk.type("yes\r")
    await until(lambda: "got-yes" in transcript(old.shell))
    await desk.shows("Type an answer for key")
    await desk.type("hunter2")
    assert "hunter2" not in desk.sent
    await desk.type("\r")
    await until(lambda: "got-7" in transcript(secret.shell))
    await desk.shows("Type an answer for last")
    assert desk.tab is here
    await desk.type("\r")
    assert last.is_focused and last.marks.question and not desk.dialogs


async def test_a_menu_gets_one_key_and_never_enter(desk):
    await desk.open()
    command = f"{MENU}; read -sn1 a; clear; echo got-$a; read b; echo next-$b."
    tab = await asks(desk, "agent", command, "proceed?")
    await desk.menu("A")
    await desk.type("no\r")
    await desk.shows("takes one key")
    await desk.type("2\r")
    await until(lambda: "got-2" in transcript(tab.shell))
    await desk.escape()
    await desk.runs("x", "next-x.")


@pytest.mark.parametrize(
    "first",
    [
        "read -n1 -p 'One? [y/n] '; echo",
        "read -n1 -p 'One? [y/n] '; until [ -e on ]; do sleep 0.05; done; echo",
        r"printf 'Pick one\n a) this\n y) that\n\a'; read -sn1",
    ],
    ids=["known", "still at work", "missed by the rules"],
)
async def test_a_program_that_acts_on_one_key_gets_no_enter_for_its_next_question(desk, first):
    shell = await desk.open()
    await desk.type(f"{AFTER_GO}; {first}; read -p 'Two: ' b; echo got-$b.\r")
    await desk.new_shell()
    await desk.type("touch go\r")
    await desk.eventually(lambda: desk.tabs.find(shell.key).marks.attention is Attention.CALLED)
    await answer(desk.core.questions, shell, "y")
    await desk.type("touch on\r")
    await until(lambda: "\nTwo:" in transcript(shell), lambda: transcript(shell))
    shell.send(Typed(b"mine\r"))
    await until(lambda: "got-mine." in transcript(shell), lambda: transcript(shell))


async def test_an_answer_gets_its_enter_though_the_same_one_shows_further_up(desk):
    shell = await desk.open()
    command = "echo 'Go on? [y/n] y'; read -p 'Go on? [y/n] ' a; echo got-$a."
    await asks(desk, "job", command, "Go on?")
    await answer(desk.core.questions, shell, "y")
    await desk.shows("got-y.")


async def test_an_answer_in_a_box_that_an_agent_draws_gets_its_enter(desk):
    shell = await desk.open()
    draw = r"""printf '\e[2J\e[H> %s\n---\nready\n\n' "${t:-Ask me}" """
    agent = f"while {draw}; IFS= read -rsn1 k; [[ $k ]]; do t+=$k; done; echo got-$t."
    await desk.runs(agent, "> Ask me")
    await answer(desk.core.questions, shell, "go on")
    await desk.shows("got-go on.")


async def test_a_question_outlasts_a_gap(desk, network):
    await desk.open()
    tab = await asks(desk, "job", "read -p 'Go on? [y/N] ' a; echo got-$a.", "Go on?")
    await desk.new_shell()
    network.reset()
    await desk.reconnects(tab=tab.shell)
    await until(lambda: not transcript(tab.shell).rstrip().endswith("[y/N]"))
    await look(desk, QUIET_SECONDS)
    assert tab.marks.question.text == "Go on? [y/N]"
    await desk.menu("A")
    await desk.type("y\r")
    await until(lambda: "got-y." in transcript(tab.shell), lambda: transcript(tab.shell))


async def test_a_bell_lasts_until_a_key_while_its_program_runs(desk):
    shell = await desk.open()
    await desk.type(f"{AFTER_GO}; printf '\\a'; sleep 99\r")
    await desk.new_shell()
    await desk.type("touch go\r")
    await desk.shows("1 needs you")
    await desk.menu("a")
    await look(desk)
    assert desk.tab is shell and "1 needs you" in desk.text
    await desk.type("x")
    await desk.no_longer_shows("needs you")


async def test_an_answer_never_reaches_another_question(desk):
    await desk.open()
    command = "read -p 'One? [y/n] '; read -p 'Two? [y/n] ' a; echo got-$a."
    tab = await asks(desk, "job", command, "One?")
    await desk.menu("A")
    await desk.type("y")
    tab.shell.send(Typed(b"n\r"))
    await desk.eventually(lambda: tab.marks.question and "Two?" in tab.marks.question.text)
    await desk.type("\r")
    await desk.shows("has moved on")
    await desk.escape()
    await desk.runs("", "got-.")


async def test_an_empty_inbox_says_so(desk):
    await desk.menu("A")
    await desk.shows("Nothing waits for you.")
    await desk.type("\r")
    assert not desk.dialogs


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_the_roster_previews_shells_without_connecting(new_desk, service, size):
    desk = new_desk(size=size)
    await desk.open()
    await desk.runs("seq 99; echo first$((1))", "first1")
    await desk.new_shell("second")
    await desk.runs("echo two$((1))", "two1")
    await desk.detach()
    front = await desk.new_shell()
    await desk.runs("echo front$((1))", "front1")
    before = shell_requests(service), front.emulator.columns, front.emulator.rows
    await desk.menu("s")
    await desk.shows("Preview of second", "two1")
    await desk.type("\x1b[A")
    await desk.shows("first1")
    assert "two1" not in desk.text
    await desk.escape()
    await desk.shows("front1")
    assert (shell_requests(service), front.emulator.columns, front.emulator.rows) == before


@pytest.mark.parametrize(("saves", "shown"), [(True, "kept1"), (False, "is not held here")])
async def test_after_the_server_has_gone_only_a_saved_screen_is_previewed(new_desk, saves, shown):
    config = Config(keep=False, save_screens=saves)
    desk = new_desk(config=config)
    await desk.open()
    await desk.runs("seq 9000; echo kept$((1))", "kept1")
    await desk.detach()
    await desk.quit()
    desk = new_desk(config=config)
    await desk.menu("s")
    await desk.shows("Preview of", shown)


async def test_a_question_in_a_scripts_shell_is_said_once(desk):
    await desk.open()
    async with AsyncClient() as client:
        shell = await client.new_shell("search_agent", name="job")
        await shell.send("read -p 'Go on? [y/N] '", enter=True)
        await shell.wait_attention()
    await desk.shows("1 needs you")
    assert not any("needs you" in message for message in desk.messages)


async def test_an_answer_never_reaches_a_later_question_with_the_same_words(desk):
    await desk.open()
    command = f"for it in ls rm; do clear; echo $it; {MENU}; read -sn1 a; done; echo got-$a."
    tab = await asks(desk, "agent", command, "proceed?")
    first = tab.marks.since
    await desk.menu("A")
    await desk.type("1")
    tab.shell.send(Typed(b"2"))
    await desk.eventually(lambda: tab.marks.question and tab.marks.since > first)
    await desk.type("\r")
    await desk.shows("has moved on")
    await desk.escape()
    await desk.type("3")
    await desk.shows("got-3.")


async def test_a_command_that_rings_and_then_fails_shows_its_status(desk):
    await desk.open()
    await desk.type(f"{AFTER_GO}; printf '\\a'; until [ -e on ]; do sleep 0.05; done; (exit 3)\r")
    await desk.new_shell()
    await desk.runs("touch go", "1 needs you")
    await desk.runs("touch on", "✗ 3")
