"""Every shell example in README.md and docs/, run twice over the same state."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from agentcore_tui import Client
from tests.support.forked_server import start_server_for
from tests.support.servers import server_pid
from tests.support.ssh import use_the_tests_config
from tests.support.terminal import PREFIX
from tests.support.waiting import until

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")
OTHER_LANGUAGES = {"json", "python", "text", "toml"}

NOT_RUN = {
    "make demo": "It installs packages. .ci/check-package runs the demo from an install.",
    "make test": "It is this suite.",
    "pipx install . && agentcore-tui": "It installs packages. .ci/check-package installs with uv.",
    "code --remote ssh-remote+dev.agentcore /root/app": "No editor is installed.",
}
STAND_INS = {
    # Fixed ports may be in use on this machine.
    "--port 8765": "--port 0",
    "3000 15432:5432": "0:3000 0:5432",
}
# For each command that needs a person: what shows that it is ready, and the keys that end it.
INTERACTIVE = {
    "open": ("~ $", PREFIX + "q"),
    "attach": ("~ $", PREFIX),
    "serve": ("export AGENTCORE_TUI_BEARER_TOKEN", "\x03"),
    "forward": ("-> 5432", "\x03"),
}
SUBCOMMAND = re.compile(r"agentcore-tui (?:--\S+ \S+ )*(\w+)")
# These are meant to leave a VM running. After any other example, none may be.
LEAVES_A_VM = re.compile(r"\b(?:open|attach) support_agent")


def blocks():
    for page in PAGES:
        for language, text in FENCE.findall(page.read_text()):
            yield page.name, language, text


def without_comment(line):
    return re.sub(r"\s+# .*", "", line).strip()


def interaction(line):
    command = SUBCOMMAND.match(line)
    return command and INTERACTIVE.get(command[1])


EXAMPLES = [
    pytest.param(text, id=f"{page}-{' '.join(dict.fromkeys(SUBCOMMAND.findall(text)))}")
    for page, language, text in blocks()
    if language == "sh"
]


def test_no_example_is_missed():
    assert {language for _, language, _ in blocks()} <= {"sh", *OTHER_LANGUAGES}
    written = "".join(text for _, language, text in blocks() if language == "sh")
    assert [text for text in (*NOT_RUN, *STAND_INS) if text not in written] == []


@pytest.fixture
def folder(tmp_path, keeping, network):
    """Where the reader works, with the files that the examples name."""
    use_the_tests_config(tmp_path / "bin")
    (tmp_path / "work/src").mkdir(parents=True)
    for name in "report.pdf", "src/main.py":
        (tmp_path / "work" / name).write_text(name)
    return tmp_path / "work"


def fork_server_for(script):
    if commands := SUBCOMMAND.findall(script):
        start_server_for(commands[:1])


async def run_script(script, folder):
    fork_server_for(script)
    result = await asyncio.to_thread(
        subprocess.run,
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
    return result.stdout


async def run_on_a_terminal(line, folder, launch, service):
    ready, keys = interaction(line)
    shells = service.count("shell_started")
    fork_server_for(line)
    terminal = launch(f"exec {line}", command=("bash", "-c"), cwd=folder)
    if LEAVES_A_VM.search(line):  # The prompt of a tab that was kept may show first.
        await until(lambda: service.count("shell_started") > shells, lambda: terminal.text)
    await terminal.shows(ready)
    terminal.type(keys)
    assert await terminal.exit_status() in ((0, 130) if keys == "\x03" else (0,)), terminal.text


async def run_example(example, folder, launch, service):
    """Return what it printed, apart from the commands that ran on a terminal."""
    script, printed = "", ""
    for line in example.splitlines():
        if interaction(line):
            printed += await run_script(script, folder)
            script = ""
            await run_on_a_terminal(line, folder, launch, service)
        elif without_comment(line) not in NOT_RUN:
            script += line + "\n"
    return printed + await run_script(script, folder)


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.waits_long
async def test_an_example_works_twice(example, folder, service, launch):
    def running():
        return service.count("vm_started") - service.count("vm_stopped")

    for written, stand_in in STAND_INS.items():
        example = example.replace(written, stand_in)
    if re.search(r"\bdev\b", example) and "--name dev" not in example:
        await run_script(
            "agentcore-tui new support_agent --name dev\n"
            "agentcore-tui run dev -- 'mkdir project out logs; touch {project,out,logs}/a.log'",
            folder,
        )
    for _ in range(2):
        expected = running() + len(LEAVES_A_VM.findall(example))
        printed = await run_example(example, folder, launch, service)
        assert running() == expected
        if re.search(r"\bOK\b", example):
            assert "OK" in printed
    status = Client().server_status()
    if not (expected or (status and status.unread_shells)):
        await until(lambda: not server_pid(), lambda: "the server stayed, with nothing to hold")
