"""The agent's pane, the logs' pane, a target's description and recent sessions."""

import os

import pytest

from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.local import TARGET_SECRET
from agentcore_tui.terminal import ClipboardWrite
from tests.agent.helping import OTHER, HeldAnswer, calls, invoke_as_another
from tests.support.terminal import LEFT, RIGHT, UP
from tests.support.waiting import until

PAGE_UP = "\x1b[5~"


@pytest.fixture
async def pane(desk):
    """A window with the keys in the agent's pane, beside a shell."""
    await desk.open()
    await desk.menu("@")
    return desk


def chat_of(desk):
    return desk.core.chats.of(desk.tabs.selected)


async def ask(desk, text, *expected):
    await desk.burst(f"{text}\r")
    await until(lambda: not chat_of(desk).answering)
    await desk.shows(*expected)


async def copied(desk, keys):
    count = len(desk.tty.events)
    await desk.type(keys)
    return (await until(lambda: desk.tty.events[count:]))[-1].text


async def test_an_answer_is_markdown_and_a_tool_opens_by_key_and_by_click(pane):
    await ask(pane, "play markdown", "The disk is 98% full", "• those of", "/var/cache  9.1 GB")
    await ask(pane, "run echo in$((6*7)) >f; cat f >&2; false", "status 1", "tokens: ")
    assert ("**" not in pane.text, '"command"' not in pane.text) == (True, True)
    assert pane.lines[pane.find("▸ shell")[1]].endswith("✗")
    await pane.click("▸ shell")
    await pane.shows("▾ shell", '"command": "echo in', "error")
    await pane.menu("f")
    await pane.type("shell\r\r")
    await pane.no_longer_shows('"command"')
    await pane.menu(LEFT)
    await pane.runs("echo read-$(cat f)", "read-in42")
    await pane.menu(RIGHT + "@")
    assert chat_of(pane).draft == "@"
    await pane.menu("@")
    await pane.no_longer_shows("tokens: ")
    await pane.runs("echo back$((1))", "back1")


async def test_a_paste_reaches_the_field_from_the_text_unless_it_is_too_long(pane):
    await pane.type(UP)
    await pane.paste("a question")
    await pane.paste("x" * 20_000)
    await pane.says("Nothing was pasted")
    assert chat_of(pane).draft == "a question"


async def test_it_scrolls_searches_and_copies(pane):
    await ask(pane, "run seq -f row%g 100", "row100", "tokens: ")
    await pane.type(PAGE_UP)
    await pane.shows("row50")
    await pane.menu("f")
    await pane.type("row7\r")
    await pane.shows("▌  row79")
    assert await copied(pane, "nvjy") == "row78\nrow79"
    assert await copied(pane, "y") == "\n".join(f"row{n}" for n in range(1, 101))
    x, y = pane.find("row77")
    pane.mouse(0, x, y)
    pane.mouse(32, x, y + 1)
    await pane.mouse(0, x, y + 1, released=True)
    await until(lambda: pane.tty.events[-1].text == "row77\nrow78")
    await pane.type("/absent")
    await pane.shows("no match")
    await pane.escape()
    await pane.shows("row100")
    assert (await copied(pane, "\x1dy")).startswith("Running it.\n\nIt ended with status 0")


async def test_what_an_agent_says_stays_text(pane):
    await ask(pane, "play escapes", "[bold]markup[/bold]", "<b>tag</b>", "example.invalid/a")
    for text in "quit[/]", "example.invalid/a":
        await pane.click(text)
    await pane.type(UP)
    assert (pane.app.is_running, pane.tty.links) == (True, [])
    assert not [event for event in pane.tty.events if isinstance(event, ClipboardWrite)]
    assert not [it for it in ("\x1b]52", "\x1b]8;", "\x9b", "\u202e") if it in pane.sent]


async def test_a_function_s_name_and_endless_emphasis_do_no_harm(pane):
    chat = chat_of(pane)
    chat.add(AgentEvent("text", "*" * 2000 + "deep" + "*" * 2000))
    chat.add(AgentEvent("tool", "{}", name="\x1b]52;c;eA==\a", tool_id="1"))
    pane.core.chats.finish(chat, AgentEvent("end", "", reason="tool_use"))
    await pane.shows("****", "The result of \ufffd]52")
    assert "\x1b]52" not in pane.sent


async def test_an_answer_outlives_its_window_and_gets_a_mark(pane, new_desk, tmp_path):
    held = HeldAnswer(tmp_path)
    await pane.burst(f"{held.prompt}\r")
    await pane.shows("answering", "▸ shell")
    await pane.burst("too soon\r")
    await pane.says("one message at a time")
    later = new_desk()
    await later.shows("@ agent *")
    await pane.quit()
    held.release()
    await later.shows("@ agent ✓", "1 finished")
    await later.menu("A")
    await later.shows("agent ·", "held42")
    await later.escape()
    await later.menu("a")
    await later.shows("held42", "too soon")
    await later.no_longer_shows("1 finished")
    assert calls(later.service, "InvokeHarness") == 1


async def test_two_windows_show_one_conversation_and_ctrl_c_hangs_up(pane, new_desk, tmp_path):
    other = new_desk()
    await other.menu("@")
    await pane.burst(f"{HeldAnswer(tmp_path).prompt}\r")
    await other.shows("▸ shell")
    await other.type("\x03")
    await pane.shows("Nobody is listening any more")
    assert "The agent may run on" in chat_of(pane).events[-1].text


async def test_an_inline_function_takes_its_result_from_the_field(pane, service):
    await ask(pane, "play inline_function", "The result of approve_refund")
    service.denied = {"InvokeHarness"}
    await ask(pane, "granted", "The message was not sent")
    await until(lambda: chat_of(pane).draft == "granted")
    service.denied = set()
    await ask(pane, "", "The function gave: granted")


async def test_a_function_is_no_longer_awaited_once_its_vm_has_stopped(pane):
    await ask(pane, "play inline_function", "The result of approve_refund")
    await pane.menu("Xy")
    await pane.shows("Ask the agent")


async def test_a_runtime_with_a_bearer_token_answers_in_json(new_desk, service):
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.bearer_token
    desk = new_desk()
    await desk.open("partner_runtime")
    await desk.menu("@")
    await ask(desk, "hello", '"prompt": "hello"')


async def test_a_message_that_was_refused_or_not_agreed_to_stays_in_the_field(pane, service):
    service.denied = {"InvokeHarness"}
    await ask(pane, "hello", "The message was not sent")
    await until(lambda: chat_of(pane).draft == "hello")
    service.denied = set()
    await pane.menu("Xy")
    await until(lambda: pane.roster.sessions[chat_of(pane).key].stopped)
    await pane.attempt(pane.app.main.action_focus_side)
    await pane.type("\r")
    await pane.shows("Start a new VM?")
    await pane.escape()
    assert (chat_of(pane).draft, service.count("vm_started")) == ("hello", 1)
    await pane.type("\ry")
    await pane.shows("I am scripted")


async def test_in_a_narrow_window_it_covers_the_shell_which_keeps_its_size(new_desk):
    desk = new_desk(size=(60, 20))
    shell = await desk.open()
    await desk.menu("@")
    await desk.no_longer_shows("~ $")
    assert shell.emulator.columns == 60
    await desk.escape()
    await desk.runs("echo x$((6*7))", "x42")


async def test_logs_follow_the_session_while_they_are_in_view(desk, service):
    await desk.open()
    session, other_tab = desk.ids[0], desk.tabs.focused
    await desk.menu("#")
    await desk.shows("shared The scripted agent has started.", "does not say which session")
    service.log(session, "a [bold]new\x1b[2J line")
    await desk.eventually(lambda: "a [bold]new\ufffd[2J line" in desk.text, step=2)
    await desk.open("search_agent")
    await desk.no_longer_shows("# logs")
    await desk.runs("echo x$((6*7))", "x42")
    service.log(session, "while away")
    await desk.attempt(lambda: desk.app.context.go_to(other_tab))
    await desk.shows("while away")
    assert desk.text.count("has started") == 1


async def test_a_target_is_described_and_a_session_of_others_is_joined(desk, service):
    await invoke_as_another(service, "support_agent", qualifier="staging")
    await desk.click("support_agent")
    await desk.menu("i")
    await desk.shows("scripted", "approve_refund", "idle 15m", "staging (version 1)", "IAM")
    assert TARGET_SECRET not in desk.sent
    await desk.escape()
    await desk.click("started by others")
    await desk.shows(OTHER, "staging active <1m ago")
    await desk.type("\r")
    await desk.says("joining starts a new billed VM")
    await desk.type("y")
    await desk.at_prompt(desk.tab)
    assert (desk.ids[0], service.count("vm_started")) == (OTHER, 1)
