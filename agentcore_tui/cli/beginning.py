"""The first step of the app or `attach`."""

import sys
from typing import NamedTuple

from agentcore_tui.cli import places
from agentcore_tui.config import Config, load_config
from agentcore_tui.keeper import process


class Beginning(NamedTuple):
    config: Config
    parent: process.Parent | None
    """None if this process cannot outlast its terminal."""


def begin_window() -> Beginning:
    """It may fork, so call it before the heavy imports, and before any thread or event loop."""
    config = load_config(places.config_file())
    return Beginning(config, process.split_off() if config.keep and sys.stdin.isatty() else None)
