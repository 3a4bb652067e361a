"""The `agentcore-tui` command."""

import signal
import sys
import time
from importlib import import_module

import click

from agentcore_tui.cli.options import Options, examples, shared_options
from agentcore_tui.cli.printing.lines import OWN_FAILURE, ReaderLeftError, is_terminal, say
from agentcore_tui.errors import UserError
from agentcore_tui.version import VERSION

PROGRAM = "agentcore-tui"
_BROKEN_PIPE = 141
# A CI runner signals several times and then ends the server too, which would leave a VM running.
_STOP_SECONDS = 5.0
# The subcommands in each module of `commands`.
_MODULES = {
    "shells": ("open", "attach", "url", "targets"),
    "execute": ("exec",),
    "agent": ("ask", "logs", "describe"),
    "transfer": ("cp", "forward"),
    "lasting": ("sync", "carry", "resume", "setup"),
    "ssh": ("ssh-config", "ssh-proxy"),
    "scripting": ("new", "run", "send", "capture", "wait"),
    "roster": ("ls", "keep", "rename", "kill", "forget"),
    "sessions": ("sessions", "stop", "prune"),
    "server": ("server",),
    "doctor": ("doctor",),
    "serve": ("serve",),
    "mcp": ("mcp", "skill"),
    "completion": ("completion",),
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # An unknown name loads them all, so that click can suggest one.
        for module in [_MODULE_OF[cmd_name]] if cmd_name in _MODULE_OF else _MODULES:
            for command in vars(import_module(f"agentcore_tui.cli.commands.{module}")).values():
                if isinstance(command, click.Command) and command.name in _MODULES[module]:
                    self.add_command(command)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            if is_terminal("stderr"):  # To end the line of the ^C. click would do it in a pipe too.
                say("")
            raise click.Abort from None


@click.group(
    cls=_LazyGroup,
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
@click.version_option(VERSION, prog_name=PROGRAM, message="%(prog)s %(version)s")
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
        from agentcore_tui.api.terminal import open_window

        open_window(options.client().caller)


class _Interrupts:
    """Turns each ending signal into KeyboardInterrupt, and remembers the first."""

    def __init__(self, *, waits_for_stop: bool) -> None:
        self.first: int | None = None
        self._waits_for_stop = waits_for_stop
        self._first_at = 0.0
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._interrupt)

    def _interrupt(self, number: int, _: object) -> None:
        if self.first is None:
            self.first, self._first_at = number, time.monotonic()
        elif self._waits_for_stop and time.monotonic() - self._first_at < _STOP_SECONDS:
            say("Stopping the VM first.")
            return
        raise KeyboardInterrupt


def main() -> None:
    # Not from click, which has not yet reached the subcommand when an option before it is bad.
    subcommand = next((word for word in sys.argv[1:] if word in _MODULE_OF), None)
    interrupts = _Interrupts(waits_for_stop=subcommand in ("exec", "ask"))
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
        elif subcommand == "ask" and isinstance(error, click.NoSuchOption):
            say("If that is part of the prompt, put the prompt in quotes.")
        status = error.exit_code
    except ReaderLeftError:
        sys.exit(_BROKEN_PIPE)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(128 + (interrupts.first or signal.SIGINT))
    sys.exit(OWN_FAILURE if passes_on_status else status)
