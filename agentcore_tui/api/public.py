"""The names that `agentcore_tui` offers."""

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
