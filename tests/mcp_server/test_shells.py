"""The tools that drive a shell. Starting the SDK takes seconds, so each test tells a long story."""

import asyncio
import re

from tests.mcp_server.agent import coding_agent
from tests.support.forked_server import start_server_for
from tests.support.waiting import until

READ_ON = re.compile(r"\[[^\n]*read_output\(output=(\d+), offset=(\d+)\)\]\n")
ONLY_READ = {"list_targets", "list_sessions", "wait", "read_output", "capture"}
DESTROY = {"run", "send", "upload", "kill_shell", "stop_session"}


def until_exists(path):
    return f"until test -e {path}; do sleep 0.02; done"


async def read_on(agent, text):
    """Follow the notes from a cut to the end of the output."""
    pieces = []
    while note := READ_ON.search(text):
        pieces.append(text[: note.start()])
        text = await agent.call("read_output", output=int(note[1]), offset=int(note[2]))
        assert len(READ_ON.sub("", text)) <= 1000
    return "".join(pieces) + text


async def test_a_session_from_start_to_stop(owner, service):
    async with coding_agent(mode="legacy") as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
        assert {name for name in tools if tools[name].annotations.read_only_hint} == ONLY_READ
        assert {name for name in tools if tools[name].annotations.destructive_hint} == DESTROY
        assert [name for name in tools if "starts a bill" in tools[name].description] == [
            "new_shell"
        ]
        assert re.search("3 sessions.*16,000 characters", agent.client.instructions)
        assert service.arn("support_agent") in await agent.call("list_targets")

        for _ in range(2):
            assert "billed" in await agent.start("dev")
            assert await agent.run("dev", "mkdir app; cd app; A=1") == "Exit status 0.\n"
            said = await agent.run("dev", "echo ${PWD##*/}\necho $A >&2; (exit 3)")
            assert said == "Exit status 3.\napp\n1\n"
            await agent.call("new_shell", target="dev", name="two", cwd="app")
            assert re.search(r"dev/two: open, in \S+/app", await agent.call("list_sessions"))
            assert "echo ${PWD##*/}" in await (await owner.shell("dev")).capture()
            await agent.call("kill_shell", shell="two")
            assert "finished" in await agent.refusal("run", shell="two", command="true")
            await agent.call("stop_session", session="dev")
        assert (service.count("vm_started"), service.count("vm_stopped")) == (2, 2)

        assert "empty" in await agent.refusal("run", shell="dev", command=" ")
        assert "empty" in await agent.refusal("new_shell", target="support_agent", name=" ")
        assert "list_targets" in await agent.refusal("new_shell", target="nothing", name="a")
        assert "timeout" in await agent.refusal("run", shell="dev", command="true", timeout=0)
        assert "not both" in await agent.refusal("wait", shell="dev", text="a", quiet=1)
        assert "nothing to type" in await agent.refusal("send", shell="dev")
        assert "no output 7" in await agent.refusal("read_output", output=7)


async def test_output_is_plain_and_what_is_cut_can_be_read(owner):
    async with coding_agent("--max-output", "1000") as agent:
        await agent.start("dev")
        odd = r"printf '\e[31mred\e[0m\e]0;title\a\xc2\x85\xff é\r\n1%%\r2%%\n'"
        assert await agent.run("dev", odd) == "Exit status 0.\nred\ufffd é\n1%\n2%\n"

        numbers = "".join(f"{number}é\n" for number in range(1, 2001))
        said = (await agent.run("dev", "seq -f %gé 2000")).removeprefix("Exit status 0.\n")
        assert said.endswith("\n2000é\n")
        assert len(READ_ON.sub("", said)) <= 1000
        assert await read_on(agent, said) == numbers
        assert numbers in await read_on(
            agent, await agent.call("capture", shell="dev", scrollback=True)
        )

        both = await asyncio.gather(*(agent.run("dev", f"sleep 2.2; echo {it}") for it in "ab"))
        assert both == ["Exit status 0.\na\n", "Exit status 0.\nb\n"]


async def test_long_and_interactive_commands(owner, tmp_path):
    async with coding_agent() as agent:
        await agent.start("dev")
        said = await agent.run(
            "dev", f"echo begun; {until_exists(tmp_path / 'go')}; echo ended; false", timeout=0.1
        )
        assert said.startswith("Still running.")
        said += await agent.call("wait", shell="dev", text="begun")
        assert said.count("begun\n") == 1
        assert "quiet for" in await agent.call("wait", shell="dev", quiet=0.1)
        assert "nothing was typed" in await agent.refusal("run", shell="dev", command="true")
        (tmp_path / "go").touch()
        assert await agent.call("wait", shell="dev") == "Exit status 1.\nended\n"

        said = await agent.run("dev", "read -p 'Go on? [y/n] ' a; echo got $a")
        assert said.splitlines()[0].endswith("send can answer: Go on? [y/n]")
        await agent.call("send", shell="dev", text="y", enter=True)
        assert await agent.call("wait", shell="dev") == "Exit status 0.\ny\ngot y\n"

        await agent.run("dev", "sh -c 'echo asleep; exec sleep 600'", timeout=0.1)
        await agent.call("wait", shell="dev", text="asleep")
        await agent.call("send", shell="dev", keys=["ctrl+c"])
        await (await owner.shell("dev")).wait_prompt()
        said = await agent.run("dev", "echo next")
        assert said.startswith("Exit status 0.\nnext\n")
        assert "had ended: Exit status 130." in said

        await agent.call("send", shell="dev", text="echo $((6 * 7)).", enter=True)
        assert "\n42.\n" in await agent.call("wait", shell="dev", text="42.")
        assert (await agent.call("wait", shell="dev")).startswith("It has finished.")
        assert "Gave up" in await agent.call("wait", shell="dev", text="never", timeout=0.1)


async def test_a_command_outlasts_a_cancelled_call_and_a_restart(network, keeping, cli, tmp_path):
    start_server_for([])
    async with coding_agent() as agent:
        await agent.start("dev")
        command = f"echo one; {until_exists(tmp_path / 'go')}; echo two; (exit 4)"
        running = asyncio.create_task(agent.run("dev", command))
        assert (await cli("wait", "dev", "--for", "^one$")).returncode == 0
        running.cancel()
        assert (await cli("server", "restart")).returncode == 0
        (tmp_path / "go").touch()
        assert await agent.call("wait", shell="dev") == "Exit status 4.\none\ntwo\n"
        assert await agent.run("dev", "echo again") == "Exit status 0.\nagain\n"
    assert '"kept": false' in (await cli("sessions", "--json")).stdout


async def test_a_person_can_watch_and_answer_in_a_tab(network, keeping, launch):
    start_server_for([])
    async with coding_agent() as agent:
        await agent.start("dev")
        command = "echo x$((6 * 7)); read a; echo got $a"
        running = asyncio.create_task(agent.run("dev", command, timeout=600))
        window = launch("open", "dev")
        await window.shows("x42")
        window.type("mine\r")
        await window.shows("got mine")
        assert await running == "Exit status 0.\nx42\nmine\ngot mine\n"


async def test_no_reply_misleads_about_what_a_command_did(owner, tmp_path):
    async with coding_agent() as agent:
        await agent.start("dev")
        said = await agent.refusal("run", shell="dev", command="touch made", cwd="/tmp")
        assert "does not take cwd" in said
        assert await agent.run("dev", "ls") == "Exit status 0.\n"

        await agent.run("dev", "echo up; read; sleep 0.3; echo built; echo up; read", timeout=0.1)
        await agent.call("wait", shell="dev", text="up")
        await agent.call("send", shell="dev", enter=True)
        assert "built" in await agent.call("wait", shell="dev", text="up")
        await agent.call("send", shell="dev", enter=True)
        await (await owner.shell("dev")).wait_prompt()

        line = f"touch {tmp_path}/begun; {until_exists(tmp_path / 'go')}"
        cancelled = asyncio.create_task(agent.run("dev", line))
        await until((tmp_path / "begun").exists)
        cancelled.cancel()
        await asyncio.wait([cancelled])
        await agent.call("list_sessions")  # The server has heard of the cancellation by now.
        (tmp_path / "go").touch()
        assert "had ended: Exit status 0" in await agent.call("wait", shell="dev")

        assert "Exit status 1. The shell ended with it" in await agent.run("dev", "set -e; false")
