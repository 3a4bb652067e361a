"""The `agentcore-tui` command and its subcommands."""

import gc
import sys

import click

from agentcore_tui import __version__
from agentcore_tui.cli import (
    doctor_command,
    exec_command,
    roster_commands,
    script_commands,
    serve_command,
    session_commands,
    shell_commands,
    transfer_commands,
)
from agentcore_tui.cli.options import Options, examples, shared_options
from agentcore_tui.cli.output import OWN_FAILURE, ReaderLeftError, say
from agentcore_tui.model import UserError

PROGRAM = "agentcore-tui"
_INTERRUPTED = 130
_BROKEN_PIPE = 141
# At the default of 700, collecting takes a good part of the time to the first paint.
ALLOCATIONS_A_COLLECTION = 50_000


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        "agentcore-tui --demo",
        "agentcore-tui --profile dev --region us-west-2",
        "agentcore-tui open support_agent",
    ),
)
@click.option("--demo", is_flag=True, help="Try the app with shells on this computer, no AWS.")
@shared_options
@click.version_option(__version__, prog_name=PROGRAM, message="%(prog)s %(version)s")
def root(options: Options, demo: bool) -> None:
    """A session manager for Amazon Bedrock AgentCore's interactive shells.

    With no command, opens the app. It takes back the tabs that were kept, and connects to no
    other shell until you ask.
    """
    subcommand = click.get_current_context().invoked_subcommand
    if subcommand and demo:
        raise UserError(f"--demo only opens the app. For `{subcommand}`, use `{PROGRAM} serve`.")
    if demo:
        from agentcore_tui.cli.demo import run_demo

        run_demo(options)
    elif not subcommand:
        from agentcore_tui.cli.beginning import begin_window

        beginning = begin_window()
        from agentcore_tui.cli.launch import launch

        launch(beginning, options)


@click.command(epilog=examples('eval "$(agentcore-tui completion bash)"'))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and roster names."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(root, {}, PROGRAM, "_AGENTCORE_TUI_COMPLETE").source())


for command in (
    shell_commands.open_shell,
    shell_commands.attach,
    exec_command.execute,
    transfer_commands.copy_files,
    transfer_commands.forward,
    script_commands.new,
    script_commands.run,
    script_commands.send,
    script_commands.capture,
    script_commands.wait,
    shell_commands.url,
    shell_commands.targets,
    roster_commands.list_shells,
    session_commands.sessions,
    roster_commands.keep,
    roster_commands.rename,
    roster_commands.kill,
    session_commands.stop,
    roster_commands.forget,
    session_commands.prune,
    doctor_command.doctor,
    serve_command.serve,
    completion,
):
    root.add_command(command)


def main() -> None:
    gc.set_threshold(ALLOCATIONS_A_COLLECTION)
    # Not from click, which has not yet reached the subcommand when an option before it is bad.
    subcommand = next((word for word in sys.argv[1:] if word in root.commands), None)
    passes_on_status = subcommand in ("attach", "exec", "run")
    try:
        sys.exit(root.main(prog_name=PROGRAM, standalone_mode=False))
    except UserError as error:
        say(f"{PROGRAM}: {error}")
        status = 1
    except click.ClickException as error:
        error.show()
        if subcommand in ("exec", "run") and isinstance(error, click.NoSuchOption):
            say("If that option is for the remote command, put -- before the command.")
        status = error.exit_code
    except ReaderLeftError:
        sys.exit(_BROKEN_PIPE)
    except click.Abort:
        sys.exit(_INTERRUPTED)
    sys.exit(OWN_FAILURE if passes_on_status else status)
