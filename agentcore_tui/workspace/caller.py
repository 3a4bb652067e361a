"""Whoever made a request: a window, `attach`, a command or a Python program."""

from dataclasses import dataclass

from agentcore_tui.config import Config
from agentcore_tui.environment import Environment
from agentcore_tui.workspace.frontend import FrontendStack
from agentcore_tui.workspace.viewers import Viewer

# Roomy enough for most programs' tables, and it fits a window that shows the shell later.
SIZE_FOR_SCRIPTS = 120, 40


@dataclass(eq=False)
class Caller:
    """Who made a request. It lasts for as long as a session uses its login and config."""

    environment: Environment
    config: Config
    frontend: FrontendStack
    profile: str | None = None
    region: str | None = None
    token_command: str | None = None
    has_bad_config: bool = False
    """Its file could not be read, so `config` holds only the defaults."""
    size: tuple[int, int] = SIZE_FOR_SCRIPTS
    """The size of the shells that it opens."""
    viewer: Viewer | None = None
    """Set for a window or `attach`."""
