"""The options that commands share, and the client that they make."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click

from agentcore_tui.api.blocking import Client
from agentcore_tui.api.caller import OnNotice
from agentcore_tui.cli import prompts
from agentcore_tui.cli.printing.lines import is_terminal, say

Command = TypeVar("Command", bound=Callable[..., Any])


class Options:
    """What may be given before or after a subcommand."""

    profile: str | None = None
    region: str | None = None
    token_command: str | None = None
    log_file: str | None = None
    state_folder: str | None = None

    def client(self, on_notice: OnNotice = say) -> Client:
        can_ask = is_terminal("stdin")
        return Client(
            profile=self.profile,
            region=self.region,
            token_command=self.token_command,
            log_file=self.log_file,
            state_folder=self.state_folder,
            on_notice=on_notice,
            confirm=prompts.confirm if can_ask else None,
            ask_secret=prompts.ask_secret if can_ask else None,
        )


def _shared(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    def store(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
        if value is not None:
            setattr(context.ensure_object(Options), str(parameter.name), value)

    return click.option(name, metavar=metavar, expose_value=False, callback=store, help=help)


_SHARED: tuple[Callable[[Any], Any], ...] = (
    _shared("--profile", "NAME", "The AWS profile."),
    _shared("--region", "REGION", "The AWS region. An ARN's own region wins."),
    _shared("--token-command", "CMD", "A command that prints a bearer token."),
    _shared("--log-file", "PATH", "Append connection events here; no text, no secrets."),
)

session_id_option = click.option(
    "--session-id",
    metavar="ID",
    help="A session's id, or its name in `ls`. Left out, a new VM starts.",
)
shell_id_option = click.option(
    "--shell-id", metavar="ID", help="The shell. Left out, a new one starts."
)
qualifier_option = click.option("--qualifier", metavar="NAME", help="The target's endpoint.")
auth_option = click.option(
    "--auth",
    type=click.Choice(["sigv4", "presigned", "bearer"], case_sensitive=False),
    help="How to authenticate. By default, as the target's authorizer asks.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


def shared_options(command: Command) -> Command:
    """Add the shared options, and pass the command their values as its first argument."""
    command = click.make_pass_decorator(Options, ensure=True)(command)  # type: ignore[assignment]
    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_SHARED), command)


def address_options(command: Command) -> Command:
    return session_id_option(shell_id_option(qualifier_option(auth_option(command))))


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)
