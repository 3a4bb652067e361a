"""`mcp` when it cannot serve, and `skill`."""

import re
import subprocess
import sys

from agentcore_tui import AsyncClient
from tests.test_docs import FENCE, folder, run_script  # noqa: F401

WITHOUT_THE_SDK = (
    "import sys; sys.modules['mcp'] = None\n"
    "from agentcore_tui.server.interpreter import import_everything\n"
    "if sys.argv[1] == 'server': import_everything()\n"
    "else: from agentcore_tui.cli import main; main()"
)


def without_the_sdk(argument):
    command = [sys.executable, "-c", WITHOUT_THE_SDK, argument]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_only_mcp_needs_the_extra():
    result = without_the_sdk("mcp")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "'.[mcp]'" in result.stderr
    assert [without_the_sdk(each).returncode for each in ("skill", "server")] == [0, 0]


async def test_an_unknown_session_is_named_at_the_start(cli):
    result = await cli("mcp", "nothing")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "'nothing'" in result.stderr


async def test_the_skill_has_its_header_and_its_examples_work(owner, folder, service):  # noqa: F811
    skill = await run_script("agentcore-tui skill", folder)
    assert re.match(r"---\nname: agentcore-tui\ndescription: [^\n:]{1,1024}\n---\n", skill)
    whole, interactive = (text for _, text in FENCE.findall(skill))
    await run_script(whole, folder)
    assert (folder / "copy.py").read_text() == "src/main.py"
    assert service.count("vm_stopped") == 1
    shell = await AsyncClient().new_shell("support_agent", name="dev")
    assert "needs you: Go on?" in await run_script(interactive, folder)
    assert (await shell.run("echo $answer")).stdout == "y\n"
