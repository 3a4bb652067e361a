"""AgentCore on this computer: real bash on PTYs behind the service's wire protocol."""

from agentcore_tui.local.journal import Entry
from agentcore_tui.local.runner import run
from agentcore_tui.local.service import LocalService
from agentcore_tui.local.settings import Settings
from agentcore_tui.local.shell import ShellView
from agentcore_tui.local.targets import ACCOUNT, REGION, TARGET_SECRET

__all__ = [
    "ACCOUNT",
    "REGION",
    "TARGET_SECRET",
    "Entry",
    "LocalService",
    "Settings",
    "ShellView",
    "run",
]
