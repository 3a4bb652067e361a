"""One link joined to one emulator, with one way in and any number of subscribers."""

from agentcore_tui.shell.attached_shell import AttachedShell
from agentcore_tui.shell.inputs import FocusChange, Input, Pasted, Reported, Typed
from agentcore_tui.shell.subscriber import ProgramRequest, Subscriber

__all__ = [
    "AttachedShell",
    "FocusChange",
    "Input",
    "Pasted",
    "ProgramRequest",
    "Reported",
    "Subscriber",
    "Typed",
]
