"""`completion`."""

import click
from click.shell_completion import get_completion_class

from agentcore_tui.cli.options import examples


@click.command(epilog=examples('eval "$(agentcore-tui completion bash)"'))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and roster names."""
    completer, root = get_completion_class(shell), click.get_current_context().find_root()
    assert completer
    script = completer(root.command, {}, str(root.info_name), "_AGENTCORE_TUI_COMPLETE")
    click.echo(script.source())
