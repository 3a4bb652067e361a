"""The command line: parse, wire up, print.

Commands import what they need when they run, so that `--help` and `ls` stay quick.
"""

from agentcore_tui.cli.root import main

__all__ = ["main"]
