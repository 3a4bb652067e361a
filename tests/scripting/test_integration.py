"""Shell integration as it is by default, in windows and `attach`, with real bash."""

import asyncio
import base64
import json

import pytest

from agentcore_tui.config import Config
from agentcore_tui.control import places
from agentcore_tui.local.processes import find_bash
from agentcore_tui.shell import Subscriber, Typed, set_up
from tests.support.desk import notices, shell_requests, transcript
from tests.support.servers import write_config
from tests.support.terminal import PREFIX
from tests.support.waiting import until

KEEPS_HISTORY = "HISTFILE=~/.history; HISTCONTROL=; "
START_UPS = {
    "plain": ("", "~ $"),
    "coloured, with a title": (
        r"PS1='\[\e]0;me@vm\a\e[32m\]me\[\e[m\]:\w$ '",
        "me:~$",
    ),
    "two lines": (r"PS1='top \w\n> '", "top ~\n>"),
    "longer than the screen": (f"PS1='{'x' * 150} $ '", f"{'x' * 150} $"),
    "painted by a hook": ("""paint() { PS1="[$?] ➜ "; }; PROMPT_COMMAND=paint""", "[0] ➜"),
    "a hook that prints": ("PROMPT_COMMAND=('echo above' 'history -a')", "above\n~ $"),
    "a greeting, and slow": ("echo Welcome; sleep 0.3", "Welcome\n~ $"),
    "strict, with traps": ("set -au; trap 'last=$BASH_COMMAND' DEBUG; trap : ERR", "~ $"),
    "vi keys": ("set -o vi", "~ $"),
    "no bracketed paste": ("bind 'set enable-bracketed-paste off'", "~ $"),
    "no prompt variables": ("shopt -u promptvars", "~ $"),
}


@pytest.fixture
async def desk(new_desk):
    desk = new_desk(config=Config())
    await marked(await desk.open())
    return desk


async def marked(shell):
    await until(lambda: shell.is_at_prompt, lambda: transcript(shell))
    return shell


async def ends(shell, line):
    ended = shell.emulator.activity.ended
    shell.send(Typed(f"{line}\r".encode()))
    await until(
        lambda: shell.emulator.activity.ended > ended and shell.emulator.prompt.is_waiting,
        lambda: transcript(shell),
    )


@pytest.fixture
def start_up_with(desk, tmp_path, monkeypatch):
    """Gives later shells a start-up file, which the local service's do not read otherwise."""

    async def write(text):
        launcher = tmp_path / "bash"
        launcher.write_text(f"#!/bin/sh\nexec {find_bash()} -i\n")
        launcher.chmod(0o700)
        monkeypatch.setattr("agentcore_tui.local.terminal.find_bash", lambda: str(launcher))
        encoded = base64.b64encode(f"PS1='\\w $ '\n{text}\n".encode()).decode()
        await ends(desk.tab, f"base64 -d <<<{encoded} >~/.bashrc")

    return write


def text_of(shell):
    return "\n".join(line.rstrip() for line in transcript(shell).splitlines())


@pytest.mark.parametrize("name", START_UPS)
async def test_it_is_invisible_under_any_start_up_file(desk, start_up_with, name):
    start_up, prompt = START_UPS[name]
    await start_up_with(KEEPS_HISTORY + start_up)
    await desk.menu("c")
    shell = await marked(desk.tab)
    assert text_of(shell) == prompt
    await ends(shell, "cd /usr; (exit 3)")
    activity = shell.emulator.activity
    assert (activity.last_command, activity.last_status) == ("cd /usr; (exit 3)", 3)
    assert shell.emulator.working_directory == "/usr"
    await ends(shell, "history | wc -l; env | grep -c ^__ac_[a-s]; ls -A ~ | grep -vc history")
    assert shell.emulator.text_between(*shell.emulator.last_output()).split() == ["2", "0", "1"]


async def test_keys_typed_ahead_keep_their_order(desk, start_up_with):
    await start_up_with("sleep 0.3")
    await desk.burst(f"{PREFIX}cecho one >log\recho two >>log\rcat log; ech")
    await until(lambda: text_of(desk.tab).endswith("$ cat log; ech"), lambda: desk.text)
    assert not desk.tab.is_at_prompt
    await ends(desk.tab, "o three")
    assert text_of(desk.tab).endswith("one\ntwo\nthree\n~ $")
    assert "__ac" not in transcript(desk.tab)


async def test_a_start_up_file_gets_the_answer_to_its_question(desk, start_up_with):
    await start_up_with("read -p 'Name? ' name")
    await desk.menu("c")
    await desk.shows("Name?")
    await desk.type("Ada\r")
    await ends(await marked(desk.tab), "echo $name")
    assert text_of(desk.tab) == "Name? Ada\n~ $ echo $name\nAda\n~ $"


@pytest.mark.parametrize(
    ("program", "line", "expected"),
    [
        ("PS1='$ ' exec dash", "echo $((6*7))", "$ echo $((6*7))\n42\n$"),
        ("exec python3 -q", "6*7", ">>> 6*7\n42\n>>>"),
    ],
)
async def test_it_is_quietly_absent_in_another_program(
    desk, start_up_with, program, line, expected
):
    await start_up_with(program)
    await desk.menu("c")
    await until(lambda: text_of(desk.tab))
    await desk.type(f"{line}\r")
    await until(lambda: text_of(desk.tab) == expected, lambda: transcript(desk.tab))
    assert desk.tabs.focused.label == "shell-2"


async def test_a_prompt_that_is_not_known_leaves_later_programs_alone(
    desk, start_up_with, monkeypatch
):
    monkeypatch.setattr(set_up, "_SETTLE_SECONDS", 0)
    await start_up_with("PS1='\\w→'")
    await desk.menu("c")
    await desk.shows("~→")
    await desk.type("read -e -p 'Commit message: ' m; echo \"got[$m]\"\r")
    await until(lambda: text_of(desk.tab).endswith("\nCommit message:"))
    await desk.runs("mine", "got[mine]")


async def test_keys_wait_for_the_folder_however_slow_the_start_is(
    desk, start_up_with, monkeypatch, tmp_path
):
    monkeypatch.setattr(set_up, "_FIRST_PROMPT_SECONDS", 0)
    await start_up_with(f"echo slow; until [ -e {tmp_path}/go ]; do sleep .01; done")
    await ends(desk.tab, "cd /usr")
    await desk.burst(f"{PREFIX}cecho in$PWD; cd /etc\r")
    await until(lambda: "slow" in transcript(desk.tab))
    (tmp_path / "go").touch()
    await desk.shows("in/usr", "/etc $")


async def test_keys_are_not_swallowed_by_a_set_up_that_was_given_up(
    desk, start_up_with, monkeypatch, tmp_path
):
    monkeypatch.setattr(set_up, "_ANSWER_SECONDS", 0)
    monkeypatch.setattr(set_up, "_SLOW_BASH_SECONDS", 0)
    await start_up_with(f"PS0='$(until [ -e {tmp_path}/go ]; do sleep .01; done)'")
    await desk.menu("c")
    await until(lambda: "read -rst10" in transcript(desk.tab) and not desk.tab.set_up.is_pending)
    (tmp_path / "go").touch()
    await until(lambda: text_of(desk.tab).endswith("~ $"), lambda: transcript(desk.tab))
    await desk.runs("echo status-$?", "status-130")  # It was interrupted, and did not time out.


async def test_an_exec_that_is_never_reached_changes_no_status(desk, cli):
    line = "printf 'progress ### '; sleep 0.5; echo broke; false && exec bash"
    result = await cli("run", "shell-1", "--timeout", "20", "--", line)
    assert (result.returncode, result.stdout) == (1, "progress ### broke\n")


async def test_a_set_up_that_is_cut_off_is_made_again(desk, start_up_with, network, tmp_path):
    waits, go = tmp_path / "waits", tmp_path / "go"
    await start_up_with(f"PS0='$(: >{waits}; until [ -e {go} ]; do sleep .01; done; rm {waits})'")
    await desk.menu("c")
    await until(waits.exists)
    network.stall()
    go.touch()
    await until(lambda: not waits.exists())
    network.reset()
    await desk.reconnects()
    await ends(await marked(desk.tab), "history")
    assert desk.tab.emulator.text_between(*desk.tab.emulator.last_output()).split() == [
        "1",
        "history",
    ]


async def test_a_set_up_that_never_arrived_is_made_again(desk, start_up_with, network, tmp_path):
    class Stalling(Subscriber):
        def output(self, data, *, stale):
            if desk.tab.set_up.is_under_way:
                network.stall()

    await start_up_with(f"until [ -e {tmp_path}/go ]; do sleep .01; done")
    await desk.menu("c")
    unsubscribe = desk.tab.subscribe(Stalling())
    (tmp_path / "go").touch()
    await until(lambda: desk.tab.set_up.is_under_way)
    unsubscribe()
    network.reset()
    await desk.reconnects()
    await until(lambda: desk.tab.is_at_prompt)


async def test_it_survives_exec_bash(desk, start_up_with, cli):
    await start_up_with("PS1='new $ '; PROMPT_COMMAND=true")
    await ends(desk.tab, "cd; exec bash")
    result = await cli("run", "shell-1", "--timeout", "20", "--", "exec bash")
    assert (result.returncode, result.stdout) == (0, "")
    result = await cli("run", "shell-1", "--", "echo ${PAGER}; false")
    assert (result.returncode, result.stdout) == (1, "/bin/cat\n")
    await marked(desk.tab)
    expected = "~ $ cd; exec bash\nnew $ exec bash\nnew $ echo ${PAGER}; false\n/bin/cat\nnew $"
    assert text_of(desk.tab).endswith(expected)


async def test_run_shows_as_the_plain_command_and_spares_a_begun_line(desk, cli):
    assert (await cli("run", "shell-1", "--", "echo 'a b'\necho c")).stdout == "a b\nc\n"
    await marked(desk.tab)
    assert text_of(desk.tab) == "~ $ echo 'a b'\n> echo c\na b\nc\n~ $"
    await desk.type("history")
    assert (await cli("run", "shell-1", "--", "true")).returncode == 255
    await ends(desk.tab, "")
    assert text_of(desk.tab).endswith("~ $ history\n    1  history\n~ $")


async def test_tabs_and_splits_open_in_the_folder_and_are_called_after_it(desk):
    await ends(desk.tab, 'mkdir "it\'s 5%41" && cd it*')
    await desk.burst(f"{PREFIX}c{PREFIX}|")
    for shell in desk.workspace.shells.all_open[1:]:
        assert text_of(await marked(shell)) == "~/it's 5%41 $"
    await desk.type("cd / && A=1 /bin/sleep 99\r")
    await desk.shows("2 ~/it's 5%41", "3 sleep")
    await desk.menu("rnap\r")
    await desk.shows("3 nap")
    await desk.roster.sync()
    stored = b"".join(path.read_bytes() for path in desk.core.folder.iterdir() if path.is_file())
    assert b"5%41" not in stored
    assert b"sleep" not in stored


async def test_copy_mode_jumps_between_prompts_and_y_copies_the_output(desk):
    await desk.menu("y")
    await desk.says("No command's output")
    await ends(desk.tab, "seq 300")
    await ends(desk.tab, "printf '%0200d\\nlast' 7")
    await desk.menu("y")
    assert desk.app.frontend.last_copy == f"{7:0200d}\nlast"
    await desk.resize(70, 20)
    await until(lambda: text_of(desk.tab).endswith("7\n~ $"))  # bash draws over the last line.
    await desk.menu("y")
    assert desk.app.frontend.last_copy == f"{7:0200d}"
    for keys, line in [("[", "~ $ printf"), ("[[", "~ $ seq 300"), ("[[[]", "~ $ printf")]:
        await desk.menu(f"v{keys}Vy")
        assert desk.app.frontend.last_copy.startswith(line)


async def test_a_hidden_command_is_marked_with_its_status_or_its_time(desk):
    failing, passing = desk.tab, await marked(await desk.new_shell())
    await marked(await desk.new_shell())
    await ends(failing, "(sleep 0.2; echo late) & (exit 7)")
    await ends(passing, "sleep 1")
    await until(lambda: "late" in transcript(failing).rpartition("exit 7")[2])
    await desk.shows("sleep ✗ 7", "status 7", "took ")
    status, seconds = desk.tabs.find(passing.key).marks.ending
    assert status == 0 and seconds >= 1
    await desk.menu("1")
    assert desk.tabs.focused.marks.attention is None
    await ends(failing, "false")
    assert desk.tabs.focused.marks.attention is None


async def test_a_question_that_times_out_gives_way_to_the_failure(desk):
    asking = desk.tab
    await marked(await desk.new_shell())
    asking.send(Typed(b"mkfifo go; echo -n 'Go on? [y/n] '; cat go; echo; false\r"))
    marks = desk.tabs.find(asking.key).marks
    await desk.eventually(lambda: marks.question)
    await ends(desk.tab, ": >go")
    await until(lambda: marks.outcome == "failed with status 1")


async def test_a_late_prompt_is_not_certain_until_what_was_typed_ahead_could_show(desk, clock):
    shell = desk.tab
    await ends(shell, "mkfifo go")
    clock.stop_running()
    shell.send(Typed(b"cat go\r"))
    await until(lambda: shell.emulator.activity.command)
    clock.advance(1)
    await desk.new_shell()
    await desk.type(": >go\r")
    await until(lambda: shell.emulator.prompt.is_waiting)
    assert not shell.is_at_prompt
    clock.advance(0.5)
    await marked(shell)


async def test_it_goes_on_through_renewals(trial, desk, service):
    shell = desk.tab
    assert (shell_requests(service), text_of(shell)) == (2, "~ $")
    shell.send(Typed(b"read; (exit 4)\r"))
    await until(lambda: shell.emulator.activity.command)
    await desk.pass_time(3500)
    await desk.reconnects(2)
    await ends(shell, "")
    assert shell.emulator.activity.last_status == 4


async def test_it_and_the_first_keys_wait_for_a_slow_trial(trial, new_desk, network, clock):
    network.delay = 0.3
    clock.stop_running()
    desk = new_desk(config=Config())
    shell = await desk.request()
    await desk.type("echo x$((6*7))\r")
    await until(lambda: network.connections == 2)
    for _ in range(3):
        clock.advance(1)
        await asyncio.sleep(0.01)
    network.delay = 0
    await desk.shows("x42")
    assert (shell.emulator.prompt.prompts > 0, notices(shell)) == (True, [])


async def test_it_is_typed_again_if_a_slow_renewal_swallows_it(trial, new_desk, network, clock):
    network.delay = 0.2
    clock.stop_running()
    desk = new_desk(config=Config())
    shell = await desk.request()
    await until(lambda: network.connections == 2)
    # The hold on input runs out, so the set-up follows the handshake that takes the shell over.
    await desk.eventually(lambda: shell.link.input.outbox.sent_bytes, step=6, limit=12)
    network.delay = 0
    await desk.eventually(lambda: shell.is_at_prompt, step=0.1, limit=3)
    assert (text_of(shell), notices(shell)) == ("~ $", [])


async def test_a_replay_shows_neither_the_set_up_nor_a_wrapper(service, desk, new_desk, cli):
    service.settings.replay_seen_output = True
    await cli("run", "shell-1", "--", "echo 100%")
    await marked(desk.tab)
    await desk.quit()
    assert (await cli("capture", "shell-1")).stdout.startswith("~ $ echo 100%\n100%\n~ $")


async def test_a_restart_keeps_commands_marks_and_prompts(keeping, network, service, launch, cli):
    async def listed():
        fields = "command", "cwd", "last_status"
        return [
            tuple(map(each.get, fields)) for each in json.loads((await cli("ls", "--json")).stdout)
        ]

    app = launch("open", service.arn("support_agent"))
    await app.runs("cd /usr; echo x$((6*7)); read; (exit 5)", "x42")
    await app.runs(f"{PREFIX}cecho y$((6*7)); read", "y42")
    await cli("send", "shell-1", "--enter")
    await app.shows("✗ 5")
    before = await listed()
    assert before[0] == (None, "/usr", 5)
    assert before[1][::2] == ("echo y$((6*7)); read", None)
    assert (await cli("server", "restart")).returncode == 0
    assert await listed() == before
    await app.runs("", "✗ 5")
    assert (await cli("run", "shell-2", "--", "echo again")).stdout == "again\n"


@pytest.mark.parametrize("is_on", [True, False])
async def test_attach_has_it_unless_it_is_turned_off(keeping, network, launch, cli, is_on):
    write_config("" if is_on else "shell_integration = false")
    attached = launch("attach", "support_agent")
    await attached.shows("~ $")
    result = await cli("run", "shell-1", "--", "echo x$((6*7))")
    assert (result.returncode, "no shell integration" in result.stderr) == (
        0 if is_on else 255,
        not is_on,
    )
    await attached.runs("echo y$((6*7))", "y42")
    assert b"__ac" not in attached.received
    assert (await cli("new", "support_agent", "--name", "script")).returncode == 0
    assert (await cli("run", "script", "--", "true")).returncode == 0


async def test_new_takes_a_folder_and_variables(desk, cli):
    session, value = desk.tab.key.session.session_id, "it's\n$HOME=é!"
    await ends(desk.tab, "mkdir 'a b'")
    made = await cli(
        "new", session, "--name", "n", "--cwd", "~/a b", "--env", f"A={value}", "--json"
    )
    assert json.loads(made.stdout)["cwd"].endswith("/a b")
    assert (await cli("run", "n", "--", "printenv A")).stdout == f"{value}\n"
    for bad in (["--cwd", "/absent"], ["--env", "UID=5"], ["--env", "a b=1"], ["--env", "A"]):
        result = await cli("new", session, *bad)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
    assert len(desk.workspace.shells.all_open) == 2


async def test_notify_command_hears_of_a_failure_with_no_window(keeping, network, cli, home):
    said = home / "said"
    write_config(f"""notify_command = ["sh", "-c", 'echo "$0" >>{said}']""")
    await cli("new", "support_agent", "--name", "dev")
    assert (await cli("run", "dev", "--", "(exit 2)")).returncode == 2  # Its caller knows.
    await cli("send", "dev", "--enter", "true secret; (exit 3)")
    await until(lambda: said.exists() and said.read_text())
    assert (
        said.read_text() == "Shell dev of session dev failed with status 3. true secret; (exit 3)\n"
    )
    news = (places.state_folder() / "news.txt").read_text()
    assert ("status 3" in news, "secret" in news) == (True, False)
