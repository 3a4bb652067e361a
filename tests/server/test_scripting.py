"""`new`, `run`, `send`, `capture`, `wait` and `rename`, with no terminal."""

import asyncio
import contextlib
import json
import re

import pytest

from tests.server.helping import pass_pulse
from tests.support.servers import kill_server, server_pid, write_config
from tests.support.terminal import PREFIX
from tests.support.waiting import until


@pytest.fixture
def run(start):
    async def run_in_dev(*words):
        process = await start("run", "dev", *words)
        output, errors = await process.communicate()
        return process.returncode, output, errors.decode()

    return run_in_dev


async def test_run_gives_just_the_output_and_the_status(core, dev, run):
    long_line = "x" * 20_000
    for words, status, output in [
        (["mkdir a; cd a; v=1"], 0, b""),
        (["basename $PWD; echo $v"], 0, b"a\n1\n"),
        (["printf 'no newline'; (exit 3)"], 3, b"no newline"),
        (
            ["printf", "%s|", "two words", "$(x)", "it's!", "漢\t\\"],
            0,
            "two words|$(x)|it's!|漢\t\\|".encode(),
        ),
        ([r"printf 'a\r\nb\r\377\0\e[1m'"], 0, b"a\r\nb\r\xff\0\x1b[1m"),
        (["cat <<EOF\none\n\ttwo\nEOF\necho err >&2 # note"], 0, b"one\n\ttwo\nerr\n"),
        ([f"echo {long_line}"], 0, f"{long_line}\n".encode()),
        (["seq 400000"], 0, "".join(f"{n}\n" for n in range(1, 400_001)).encode()),
        (["PS1='new> '; PROMPT_COMMAND=; set -u"], 0, b""),
        (["(sleep .2; echo noise) & disown; sleep .1"], 0, None),
        (["sleep .5; false"], 1, None),
        (["set -x; set +x"], 0, b"++ set +x\n"),
        (["if"], 2, None),
        (["exit 5"], 5, None),
    ]:
        result = await run("--", *words)
        assert result == (status, result[1] if output is None else output, ""), words


async def test_run_as_json(core, dev, run):
    status, output, _ = await run("--json", "--", "echo hi; false")
    assert (status, json.loads(output)) == (
        1,
        {"success": False, "exitCode": 1, "stdout": "hi\n", "stderr": ""},
    )


@pytest.mark.parametrize(
    "typed",
    [
        ("half a line",),
        ("--enter", "cat"),
        ("--enter", "bash --norc"),
        ("--enter", "echo '"),
        ("--enter", "sleep .2\ntrue\necho first \\"),
    ],
)
async def test_run_types_only_at_a_prompt_that_is_certain(core, dev, run, cli, typed):
    assert (await cli("send", "dev", *typed)).returncode == 0
    status, output, errors = await run("--", "echo ran")
    assert (status, output, "agentcore-tui send" in errors) == (255, b"", True)
    assert "ran" not in await dev.capture()


async def test_run_refuses_a_shell_whose_prompts_are_not_marked(open_app, cli):
    write_config("shell_integration = false")
    await open_app()
    result = await cli("run", "build", "--", "true")
    assert (result.returncode, "agentcore-tui send" in result.stderr) == (255, True)


async def test_a_time_out_leaves_the_command_running(core, dev, run, cli):
    status, _, errors = await run("--timeout", "1", "--", "sleep 99")
    assert (status, "still running" in errors) == (124, True)
    assert (await cli("wait", "dev", "--prompt", "--timeout", "0.5")).returncode == 124
    assert (await cli("send", "dev", "--key", "Ctrl-C")).returncode == 0
    assert (await cli("wait", "dev", "--prompt")).returncode == 0
    assert await run("--", "echo again") == (0, b"again\n", "")


async def test_a_gap_is_told_and_nothing_runs_twice(dev, start, run, network, home):
    line = f"echo >>{home}/ran; echo begun; until [ -e {home}/go ]; do sleep .05; done; (exit 4)"
    process = await start("run", "dev", "--", line)
    assert await process.stdout.readline() == b"begun\n"
    network.stall()
    (home / "go").touch()
    await asyncio.sleep(0.3)
    network.reset()
    _, errors = await process.communicate()
    assert (process.returncode, (home / "ran").read_text()) == (255, "\n")
    assert re.search(r"gap cut the output.*status was 4", errors.decode())
    assert await run("--", "echo again") == (0, b"again\n", "")


async def test_a_run_goes_on_while_a_window_comes_and_goes(dev, start, launch, home):
    line = f"i=0; until [ -e {home}/go ]; do seq $((i+1)) $((i+=50)); sleep .01; done"
    process = await start("run", "dev", "--", line)
    finished = asyncio.create_task(process.communicate())
    for _ in range(2):
        app = launch()
        await app.shows("1 dev │", "connected")
        app.type(PREFIX + "q")
        await app.exit_status()
    (home / "go").touch()
    output, errors = await finished
    assert (process.returncode, errors) == (0, b"")
    assert output == b"".join(b"%d\n" % (n + 1) for n in range(output.count(b"\n")))


async def test_a_person_can_watch_a_script_in_a_tab(open_app, cli, service):
    app = await open_app()
    listed = json.loads((await cli("new", "dev", "--name", "script", "--json")).stdout)
    assert (listed["name"], listed["session_name"], listed["kept"]) == ("script", "dev", True)
    assert (await cli("run", "script", "--", "echo y$((6*7))")).stdout == "y42\n"
    app.type(PREFIX + "2")
    await app.shows("2 script", "y42")
    assert service.count("vm_started") == 1


async def test_a_script_starts_a_server_if_the_last_was_killed(dev, run):
    await run("--", "v=7")
    kill_server()
    assert await run("--", "echo $v") == (0, b"7\n", "")


async def test_scripts_work_with_keeping_off_and_leave_nothing(cli, run, service):
    write_config("keep = false")
    await cli("new", "support_agent", "--name", "dev")
    await run("--", "v=7")
    await until(lambda: not server_pid())
    assert await run("--", "echo $v") == (0, b"7\n", "")
    assert service.count("command") == 0


async def test_send_and_capture(core, dev, cli):
    await cli("send", "dev", "--enter", r"seq 60; printf '\e[31mred\e[m %0200d\n' 7")
    assert (await cli("wait", "dev", "--for", "^red 0+7$")).returncode == 0
    assert (await cli("wait", "dev", "--for", "^red", "--timeout", "20")).returncode == 0
    screen = (await cli("capture", "dev")).stdout
    assert (screen.endswith(f"60\nred {7:0200}\n~ $\n"), "\n1\n" in screen) == (True, False)
    assert "\n1\n2\n" in (await cli("capture", "dev", "--scrollback")).stdout
    assert re.search(
        r"\x1b\[[\d;]*31mred\x1b\[m 0{199}7\n", (await cli("capture", "dev", "--ansi")).stdout
    )
    await cli("send", "dev", "echo ac", "--key", "left", "--key", "b", "--enter")
    assert (await cli("wait", "dev", "--for", "^abc$")).returncode == 0
    assert (await cli("wait", "dev", "--for", r"^~ \$ $")).returncode == 0


async def test_wait_sees_what_scrolls_past_and_tells_silence(dev, cli, start):
    await cli("run", "dev", "--", "seq 5000 40000")
    waiting = await start("wait", "dev", "--for", "^1234$")
    while waiting.returncode is None:
        await cli("run", "dev", "--", "seq 50000")
    assert waiting.returncode == 0
    # Without the trap, bash ignores a Ctrl+C that comes just as `sleep` ends.
    await cli("send", "dev", "--enter", "(trap exit INT; while sleep .05; do echo; done)")
    assert (await cli("wait", "dev", "--quiet", "2", "--timeout", "2.5")).returncode == 124
    await cli("send", "dev", "--key", "ctrl+c")
    assert (await cli("wait", "dev", "--quiet", "0.3")).returncode == 0


async def test_capture_goes_on_printing_until_the_shell_ends(dev, cli, start):
    await cli("run", "dev", "--", "echo before")
    process = await start("capture", "dev", "--follow")
    await process.stdout.readuntil(b"\nbefore\n")
    await cli("send", "dev", "--enter", "seq 30000; exit")
    output, _ = await process.communicate()
    numbers = b"".join(b"%d\n" % n for n in range(1, 30_001))
    assert (process.returncode, output) == (0, b"~ $ seq 30000; exit\n" + numbers + b"exit\n")


async def test_send_fails_when_the_keys_cannot_be_delivered(dev, cli, service, listed):
    await until(lambda: service.count("command_ended"))
    await service.stop_vm((await listed())[0]["session_id"])
    first = await cli("send", "dev", "x")
    await until(lambda: not server_pid())
    for result in (first, await cli("send", "dev", "x"), await cli("keep", "dev")):
        assert (result.returncode, "gone" in result.stderr) == (1, True)
    assert service.count("vm_started") == 1


async def test_a_sessions_name_stands_for_its_target(dev, cli, launch, service):
    await cli("run", "dev", "--", "echo made > file; echo x$((6*7))")
    assert (await cli("exec", "dev", "--", "cat file")).stdout == "made\n"
    assert (await cli("rename", "dev", "work")).returncode == 0
    assert (await cli("rename", "work/dev", "build")).returncode == 0
    app = launch("open", "work")
    await app.shows("1 build │ +", "x42")
    assert (service.count("vm_started"), service.count("shell_started")) == (1, 1)


async def test_bad_input_is_explained(core, dev, cli, service):
    for arguments, status, words in [
        (("new", "absent"), 1, "no harness or runtime called"),
        (("new", "support_agent", "--name", "dev"), 1, "is called 'dev' already"),
        (("new", "dev", "--name", "dev"), 1, "A shell of that session is called"),
        (("run", "absent", "--", "true"), 255, "no shell called"),
        (("run", "dev", "--", " "), 255, "empty"),
        (("send", "dev"), 2, "Give some TEXT"),
        (("send", "dev", "--key", "hyper+q"), 1, "not a key"),
        (("wait", "dev", "--quiet", "nan"), 2, "number of seconds"),
        (("wait", "dev"), 2, "Give one of"),
        (("wait", "dev", "--for", "("), 1, "not a regular expression"),
        (("keep", "dev", "--for", "4"), 1, "number and its unit"),
        (("keep", "dev", "--for", "4h", "--off"), 2, "not both"),
    ]:
        result = await cli(*arguments)
        assert (result.returncode, words in result.stderr) == (status, True), result.stderr
    assert service.count("shell_started") == 1


async def test_a_command_is_not_typed_once_its_caller_has_given_up(core, dev, run, cli, home):
    await cli("send", "dev", "--enter", f"until [ -e {home}/go ]; do sleep .02; done")
    assert (await run("--timeout", "0.3", "--", f"touch {home}/ran"))[0] == 124
    (home / "go").touch()
    await cli("wait", "dev", "--prompt")
    assert await run("--", f"test -e {home}/ran") == (1, b"", "")


async def test_a_script_renews_keeping_that_had_ended(core, client):
    write_config("keep_idle_minutes = 0")
    dev = await client.new_shell("support_agent", name="dev")
    async with contextlib.aclosing(dev.follow()) as lines:
        await dev.send(enter=True)
        await anext(lines)
        while core.keeping.sessions:
            await pass_pulse(core)
        assert not (await dev.info()).kept
        await dev.send("sleep 999", enter=True)
        assert (await dev.info()).kept
