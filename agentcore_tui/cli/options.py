"""The options that commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from agentcore_tui.cli import lookup
from agentcore_tui.model import (
    Auth,
    parse_qualifier,
    parse_region,
    parse_shell_id,
)
from agentcore_tui.text import trimmed

Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass
class Options:
    """What may be given before or after a subcommand."""

    profile: str | None = None
    region: str | None = None
    token_command: str | None = None
    log_file: Path | None = None


@dataclass(frozen=True)
class Address:
    """Which shell of a target is meant."""

    session_id: str | None = None
    shell_id: str | None = None
    qualifier: str | None = None
    auth: Auth | None = None


def _parsed_by(parse: Callable[[str], object]) -> Callable[..., object]:
    def callback(context: click.Context, _: click.Parameter, value: str | None) -> object:
        return None if value is None or context.resilient_parsing else parse(value)

    return callback


def _shared(name: str, metavar: str, parse: Callable[[str], object], help: str) -> Any:
    def store(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
        if value is not None and not context.resilient_parsing:
            setattr(context.ensure_object(Options), str(parameter.name), parse(value))

    return click.option(name, metavar=metavar, expose_value=False, callback=store, help=help)


_SHARED = (
    _shared("--profile", "NAME", trimmed, "The AWS profile."),
    _shared("--region", "REGION", parse_region, "The AWS region. An ARN's own region wins."),
    _shared("--token-command", "CMD", str, "A command that prints a bearer token."),
    _shared("--log-file", "PATH", Path, "Append connection events here; no text, no secrets."),
)

session_id_option = click.option(
    "--session-id",
    metavar="ID",
    callback=_parsed_by(lookup.session_id_or_name),
    help="A session's id, or its name in `ls`. Left out, a new VM starts.",
)
shell_id_option = click.option(
    "--shell-id",
    metavar="ID",
    callback=_parsed_by(parse_shell_id),
    help="The shell. Left out, a new one starts.",
)
qualifier_option = click.option(
    "--qualifier",
    metavar="NAME",
    callback=_parsed_by(parse_qualifier),
    help="The target's endpoint.",
)
auth_option = click.option(
    "--auth",
    type=click.Choice([auth.value for auth in Auth], case_sensitive=False),
    callback=_parsed_by(Auth),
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
