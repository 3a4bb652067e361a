import json
import socket
import subprocess
import sys

import pytest

from agentcore_tui.cli.root import root
from agentcore_tui.control import places
from agentcore_tui.version import VERSION

ARN = "arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/agent-abcdefghij"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["open", "arn:aws:s3:::bucket"], "arn:aws:s3:::bucket"),
        (["open", ARN, "--session-id", "short"], "'short'"),
        (["open", ARN, "--shell-id", "no spaces"], "'no spaces'"),
        (["open", ARN, "--shell-id", "\x1b[2J"], "\ufffd[2J"),
        (["--profile", "nobody"], "'nobody'"),
        (["open", ARN, "--profile", "nobody"], "'nobody'"),
        (["--region", "west"], "'west'"),
        (["open", f"{ARN}/harness-endpoint/a", "--qualifier", "b"], "Give only one"),
        (["open", ARN], "needs a terminal"),
        (["serve", "--set", "nonsense=1"], "nonsense"),
        (["kill", "nothing"], "'nothing'"),
        (["stop", "nothing"], "'nothing'"),
        (["forget", "nothing"], "'nothing'"),
        (["doctor", "--probe"], "needs a target"),
        (["--demo", "ls"], "--demo"),
        (["exec", ARN, "--", " "], "empty"),
        (["targets", "--log-file", "/no/such/folder/log"], "/no/such/folder/log"),
    ],
)
async def test_a_bad_value_gets_one_clear_line(cli, arguments, named):
    result = await cli(*arguments)
    assert result.returncode != 0
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert named in result.stderr


async def test_a_bad_config_is_named_before_the_app_starts(cli):
    places.config_file().write_text("theme = 3")
    result = await cli()
    assert (result.returncode, str(places.config_file()) in result.stderr) == (1, True)


async def test_a_busy_port(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = await cli("serve", "--port", str(taken.getsockname()[1]))
    assert (result.returncode, "Choose another --port" in result.stderr) == (1, True)


async def test_version_and_an_empty_roster(cli):
    assert (await cli("--version")).stdout == f"agentcore-tui {VERSION}\n"
    assert json.loads((await cli("ls", "--json")).stdout) == []
    assert (await cli("ls")).stdout == ""


def test_every_help_page_has_examples():
    assert [c.name for c in (root, *root.commands.values()) if "Examples" not in c.epilog] == []


@pytest.mark.parametrize("argument", ["--help", "ls"])
def test_the_quick_commands_import_nothing_heavy(argument):
    command = [sys.executable, "-X", "importtime", "-m", "agentcore_tui", argument]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert [name for name in ("textual", "botocore", "aiohttp") if name in imports] == []


async def test_completion_knows_the_roster(cli, desk):
    await desk.open()
    await desk.menu("rbuild\r")
    asking = {"COMP_WORDS": "agentcore-tui attach bu", "COMP_CWORD": "2"}
    result = await cli(env=asking | {"_AGENTCORE_TUI_COMPLETE": "bash_complete"})
    assert result.stdout == "plain,build\n"
    assert "_AGENTCORE_TUI_COMPLETE" in (await cli("completion", "zsh")).stdout
