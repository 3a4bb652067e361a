"""Turning a client's `Hello` into a caller, and back."""

import contextlib
import errno
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentcore_tui.config import Config, load_config
from agentcore_tui.control import places
from agentcore_tui.control.requests import Hello
from agentcore_tui.control.wire import PROTOCOL
from agentcore_tui.environment import Environment
from agentcore_tui.errors import UserError
from agentcore_tui.model import parse_region
from agentcore_tui.text import trimmed
from agentcore_tui.version import VERSION
from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.frontend import Frontend, FrontendStack


def environment_of(hello: Hello) -> Environment:
    variables = dict(line.partition("=")[::2] for line in hello.variables)
    return Environment(variables, hello.folder, hello.umask)


def config_file_of(environment: Environment) -> Path:
    with environment.applied():
        return places.config_file()


def caller_of(hello: Hello, fallback: Frontend, *, is_demo: bool, is_lenient: bool) -> Caller:
    """Build the caller. `fallback` gets its later messages; `is_lenient` forgives a bad config."""
    environment, has_bad_config = environment_of(hello), False
    try:
        config = load_config(config_file_of(environment))
    except UserError:
        if not is_lenient:
            raise
        config, has_bad_config = Config(), True
    if is_demo:
        config = replace(config, token_commands={}, keep=False, save_screens=False)
    return Caller(
        environment,
        config,
        FrontendStack(fallback),
        profile=None if hello.profile is None else trimmed(hello.profile),
        region=None if hello.region is None else parse_region(hello.region),
        token_command=hello.token_command,
        has_bad_config=has_bad_config,
    )


def hello_of(caller: Caller, more_variables: dict[str, str]) -> Hello:
    environment = caller.environment
    variables = {**environment.variables, **more_variables}
    return Hello(
        PROTOCOL,
        VERSION,
        [f"{name}={value}" for name, value in variables.items()],
        environment.folder,
        environment.umask,
        caller.profile,
        caller.region,
        caller.token_command,
    )


@contextlib.contextmanager
def logging_to(path: str | None, environment: Environment) -> Iterator[None]:
    """Append connection events to a caller's file, for as long as its request lasts."""
    if path is None:
        yield
        return

    def opener(name: str, flags: int) -> int:
        # A pipe could hold up every shell, and /dev/stderr would be the server's own.
        is_special = Path(name).exists() and not Path(name).is_file()
        if is_special or name.startswith(("/dev/fd/", "/dev/std")):
            raise OSError(errno.EINVAL, "it is not a regular file")
        return os.open(name, flags, 0o600)

    try:
        file = open(str(environment.path(path)), "a", encoding="utf-8", opener=opener)  # noqa: SIM115
    except OSError as error:
        raise UserError(f"Cannot write the log to {path}: {error.strerror}.") from None
    handler, ours = logging.StreamHandler(file), logging.getLogger("agentcore_tui")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    ours.info("agentcore-tui %s, Python %s, %s", VERSION, sys.version.split()[0], sys.platform)
    try:
        yield
    finally:
        ours.removeHandler(handler)
        with contextlib.suppress(OSError):
            file.close()
