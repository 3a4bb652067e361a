"""One connection joined to one emulator. It outlives any widget."""

from agentcore_tui.shell.shell import Relay, Shell, ShellObserver

__all__ = ["Relay", "Shell", "ShellObserver"]
