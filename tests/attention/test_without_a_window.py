"""Questions as scripts and `notify_command` hear of them."""

import asyncio
import json

import pytest

from agentcore_tui import AsyncClient, Awaited, Client
from agentcore_tui.control import places
from agentcore_tui.errors import TimedOutError
from tests.support.servers import write_config
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def by_default(keeping, network):
    """These tests run with the default config."""


async def test_a_question_is_told_once_and_stays_off_the_disk_through_a_restart(cli, tmp_path):
    said = tmp_path / "said"
    write_config(f"""notify_command = ["sh", "-c", 'echo "$0" >>{said}']""")
    async with AsyncClient() as client:
        shell = await client.new_shell("support_agent", name="dev")
        await shell.send("read -p 'Drop zebra? [y/N] '; read -p 'Sure? [y/N] '", enter=True)
        await until(lambda: said.exists() and said.read_text())
        first = "Shell dev of session dev needs you. Drop zebra? [y/N]\n"
        await client.restart_server()
        result = await cli("wait", "dev", "--attention")
        assert (result.returncode, result.stdout) == (0, "needs you: Drop zebra? [y/N]\n")
        (listed,) = json.loads((await cli("ls", "--json")).stdout)
        assert (listed["attention"], listed["question"]) == ("needs you", "Drop zebra? [y/N]")
        await shell.send("y", enter=True)
        assert await shell.wait_attention() == Awaited("needs you", "Sure? [y/N]")
        await until(lambda: "Sure?" in said.read_text())
        assert said.read_text() == f"{first}Shell dev of session dev needs you. Sure? [y/N]\n"
        await shell.send("y", enter=True)
        assert await shell.wait_attention() == Awaited("finished")
    files = [path for path in places.state_folder().rglob("*") if path.is_file()]
    assert files and not any(b"zebra" in path.read_bytes() for path in files)


async def test_wait_outlasts_work_and_a_restart_and_hears_a_bell_and_an_exit():
    async with AsyncClient() as client:
        shell = await client.new_shell("support_agent")
        await shell.send(r"read; printf '\a'; read; read; exit", enter=True)
        waiting = asyncio.create_task(shell.wait_attention())
        with pytest.raises(TimedOutError):
            await shell.wait_attention(timeout=0.5)
        await client.restart_server()
        assert not waiting.done()
        await shell.send(enter=True)
        assert await waiting == Awaited("needs you")
        await shell.send(enter=True)
        with pytest.raises(TimedOutError):
            await shell.wait_attention(timeout=0.5)
        await shell.send(enter=True)
        for _ in range(2):
            assert await shell.wait_attention() == Awaited("finished")


async def test_a_new_rule_counts_from_the_next_command_and_a_bad_one_is_reported(cli):
    rules = places.config_file().with_name("attention.toml")
    rules.parent.mkdir(parents=True, exist_ok=True)

    def ask():
        with Client() as client:
            shell = client.new_shell("support_agent", name="dev")
            shell.send("read -p 'launch> '", enter=True)
            shell.wait_for("^launch>")
            rules.write_text("[[question]]\nline = '^launch>'")
            return shell.wait_attention(timeout=30)

    assert (await asyncio.to_thread(ask)).question == "launch>"
    rules.write_text("[[question]]\nname = 'mine'\nline = '('")
    result = await cli("wait", "dev", "--attention")
    assert result.returncode and f"{rules}: in the rule 'mine', line is not" in result.stderr
