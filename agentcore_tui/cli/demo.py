"""`--demo`: the app against a local service of its own, with nothing of the user's touched."""

import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

from agentcore_tui.api.blocking import Client
from agentcore_tui.api.server_control import private_server
from agentcore_tui.api.terminal import open_window, require_terminal
from agentcore_tui.cli.options import Options
from agentcore_tui.cli.printing.lines import say
from agentcore_tui.control.requests import Address
from agentcore_tui.errors import UserError

_EXPORTS = 7
_DETACHED_SHELLS = {
    "clock": "while sleep 2; do date +%T; done",
    "notes": "note='set before the detach'; echo 'Try: echo $note'",
}


def run_demo(options: Options) -> None:
    require_terminal("The demo")
    with _local_service() as variables, private_server(is_demo=True) as folder:
        new_client = partial(
            Client, state_folder=folder, env=variables(), log_file=options.log_file
        )
        _seed(new_client(on_notice=lambda _: None))  # The user did not detach those shells.
        open_window(new_client().caller, Address("demo"))
    say("The demo is over and its shells have ended. On AWS they would still be running.")


@contextlib.contextmanager
def _local_service() -> Iterator[Callable[[], dict[str, str]]]:
    """Start the service. What is given waits for it, and gives variables that reach only it."""
    variables = {
        k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "AGENTCORE_TUI_"))
    }
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        variables[name] = os.devnull
    variables["AWS_EC2_METADATA_DISABLED"] = "true"
    # Closing its input stops it, so it dies with us even if we are killed.
    command = [sys.executable, "-P", "-m", "agentcore_tui", "serve", "--until-stdin-closes"]
    command += ["--set", "agent_word_seconds=0.03"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=variables,
        text=True,
        start_new_session=True,
    ) as service:

        def read_exports() -> dict[str, str]:
            assert service.stdout
            for _export in range(_EXPORTS):
                if not (line := service.stdout.readline()):
                    why = "`agentcore-tui serve` shows why."
                    raise UserError(f"The local service did not start. {why}")
                name, _, value = shlex.split(line)[1].partition("=")
                variables[name] = value
            return variables

        yield read_exports


def _seed(client: Client) -> None:
    place = "support_agent"
    for name, command in _DETACHED_SHELLS.items():
        shell = client.new_shell(place, name=name)
        shell.session.rename(place := "demo")
        shell.send(command, enter=True)
        shell.detach()
