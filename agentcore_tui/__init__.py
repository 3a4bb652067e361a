"""A session manager for Amazon Bedrock AgentCore's interactive shells, and its Python API.

    with Client() as client:
        shell = client.new_shell("support_agent", name="ci")
        print(shell.run("uname -a").stdout)
        shell.session.stop()

docs/python.md is the manual. The exceptions are in `agentcore_tui.errors`.
"""

from agentcore_tui import errors
from agentcore_tui.api.blocking import Client, Forward, Session, Shell
from agentcore_tui.api.client import AsyncClient, PartlyListedError
from agentcore_tui.api.forward import AsyncForward
from agentcore_tui.api.result import Result
from agentcore_tui.api.session import AsyncSession
from agentcore_tui.api.shell import AsyncShell
from agentcore_tui.control.replies import (
    Awaited,
    Copied,
    CopyProgress,
    Event,
    Finding,
    ForwardedPort,
    Observation,
    Question,
    ServerStatus,
    SessionInfo,
    ShellInfo,
    TargetInfo,
)
from agentcore_tui.version import VERSION

__version__ = VERSION
__all__ = [
    "AsyncClient",
    "AsyncForward",
    "AsyncSession",
    "AsyncShell",
    "Awaited",
    "Client",
    "Copied",
    "CopyProgress",
    "Event",
    "Finding",
    "Forward",
    "ForwardedPort",
    "Observation",
    "PartlyListedError",
    "Question",
    "Result",
    "ServerStatus",
    "Session",
    "SessionInfo",
    "Shell",
    "ShellInfo",
    "TargetInfo",
    "errors",
]
