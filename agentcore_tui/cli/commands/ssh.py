"""`ssh-config`, and `ssh-proxy`, which ssh runs."""

from functools import partial

import click

from agentcore_tui.api.ssh_proxy import pass_through
from agentcore_tui.cli.options import Options, examples, shared_options
from agentcore_tui.cli.printing.lines import is_terminal, print_line, say, write
from agentcore_tui.errors import UserError


@click.command("ssh-config", epilog=examples("agentcore-tui ssh-config --write"))
@click.option("--write", "writes", is_flag=True, help="Include it in ~/.ssh/config.")
@shared_options
def ssh_config(options: Options, writes: bool) -> None:
    """Let ssh, scp, rsync, git and editors reach a session as NAME.agentcore.

    It prints a block for ssh's config file. The VM needs python3, and no sshd.
    """
    client = options.client()
    if not writes:
        print_line(client.ssh_config().rstrip("\n"))
    elif changed := client.write_ssh_config():
        say(f"Wrote {' and '.join(map(str, changed))}. Now `ssh NAME.agentcore` reaches a session.")
    else:
        say("ssh is set up already. `ssh NAME.agentcore` reaches a session.")


@click.command("ssh-proxy", hidden=True)
@click.argument("host")
@click.option("--state-folder", metavar="PATH", help="Where the server is.")
@shared_options
def ssh_proxy(options: Options, host: str, state_folder: str | None) -> None:
    """Carry an SSH connection to a session. It is the ProxyCommand that `ssh-config` prints."""
    if is_terminal("stdin"):
        raise UserError(
            "ssh runs this itself. Set that up with `agentcore-tui ssh-config --write`."
        )
    options.state_folder = state_folder
    pass_through(options.client(_say_beside_ssh).caller, host, partial(write, "stdout"))


def _say_beside_ssh(text: str) -> None:
    say(f"agentcore-tui: {text}")
    if is_terminal("stderr"):  # ssh may have made it raw.
        write("stderr", b"\r")
