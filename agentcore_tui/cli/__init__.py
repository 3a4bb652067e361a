"""The command line: parse, call the API, print."""

from agentcore_tui.cli.root import main

__all__ = ["main"]
