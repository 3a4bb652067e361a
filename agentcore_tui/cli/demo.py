"""`--demo`: the app against a local service of its own, with nothing of the user's touched."""

import asyncio
import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentcore_tui.cli import places, wiring
from agentcore_tui.cli.hosting import Host
from agentcore_tui.cli.launch import run_app
from agentcore_tui.cli.options import Options
from agentcore_tui.cli.output import say
from agentcore_tui.config import load_config
from agentcore_tui.model import Notice, SessionKey, UserError
from agentcore_tui.shell import Typed
from agentcore_tui.tty.keys import key_label
from agentcore_tui.workspace.outcomes import Opened, Outcome
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

_EXPORTS = 6
_SEED_SECONDS = 30
_DETACHED_SHELLS = {
    "clock": "while sleep 2; do date +%T; done",
    "notes": "note='set before the detach'; echo 'Try: echo $note'",
}


def run_demo(options: Options) -> None:
    wiring.require_terminal("The demo")
    config = replace(load_config(places.config_file()), token_commands={}, keep=False)

    async def run(folder: Path) -> None:
        isolated = Options(log_file=options.log_file)
        async with wiring.open_workspace(isolated, folder=folder, config=config) as workspace:
            session = await _seed(workspace)

            def open_first_shell() -> Outcome:
                hint = f"Try it: {key_label(config.prefix[0])} s and Enter reattaches a shell."
                workspace.frontend.notify(Notice(hint))
                return workspace.opening.new_shell(session)

            await run_app(Host(workspace), [open_first_shell], demo=True)

    with tempfile.TemporaryDirectory(prefix="agentcore-tui-demo-") as folder, _local_service():
        wiring.run_loop(run(Path(folder)))
    say("The demo is over and its shells have ended. On AWS they would still be running.")


@contextlib.contextmanager
def _local_service() -> Iterator[None]:
    """Start the service, and point this process at it and away from every AWS setting."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "AGENTCORE_TUI_"))]:
        del os.environ[name]
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        os.environ[name] = os.devnull
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    # Closing its input stops it, so it dies with us even if we are killed.
    command = [sys.executable, "-P", "-m", "agentcore_tui", "serve", "--until-stdin-closes"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as service:
        assert service.stdout
        for _export in range(_EXPORTS):
            if not (line := service.stdout.readline()):
                raise UserError("The local service did not start. `agentcore-tui serve` shows why.")
            name, _, value = shlex.split(line)[1].partition("=")
            os.environ[name] = value
        yield


async def _seed(workspace: Workspace) -> SessionKey:
    arn, _ = await workspace.directory.resolve("support_agent")
    session = workspace.opening.describe_session(Request(arn))
    workspace.roster.add(replace(session, name="demo"))
    for name, command in _DETACHED_SHELLS.items():
        opened = workspace.opening.new_shell(session.key)
        shell = isinstance(opened, Opened) and workspace.shells.find(opened.key)
        assert shell
        workspace.roster.rename(shell.key, name)
        async with asyncio.timeout(_SEED_SECONDS):
            while not shell.emulator.cursor.x:  # Until the prompt has come.
                await asyncio.sleep(0.01)
        shell.send(Typed(f"{command}\r".encode()))
        await shell.delivered()
        workspace.shells.close(shell.key)
        await shell.link.settled()
    return session.key
