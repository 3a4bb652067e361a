"""The names that `agentcore_tui` offers."""

from agentcore_tui import errors
from agentcore_tui.api.agent import AgentAnswer
from agentcore_tui.api.blocking import Client, Forward, Session, Shell
from agentcore_tui.api.client import AsyncClient, PartlyListedError, SyncError
from agentcore_tui.api.forward import AsyncForward
from agentcore_tui.api.result import Result
from agentcore_tui.api.session import AsyncSession
from agentcore_tui.api.shell import AsyncShell
from agentcore_tui.control.agent_replies import (
    AgentEvent,
    LogLine,
    RecentSession,
    TargetDescription,
)
from agentcore_tui.control.replies import (
    Awaited,
    CarriedCopy,
    CarriedFolder,
    Conflict,
    Copied,
    CopyProgress,
    Event,
    Finding,
    ForwardedPort,
    Observation,
    Question,
    Resumed,
    ServerStatus,
    SessionInfo,
    SetUpInfo,
    ShellInfo,
    Synced,
    TargetInfo,
)

__all__ = [
    "AgentAnswer",
    "AgentEvent",
    "AsyncClient",
    "AsyncForward",
    "AsyncSession",
    "AsyncShell",
    "Awaited",
    "CarriedCopy",
    "CarriedFolder",
    "Client",
    "Conflict",
    "Copied",
    "CopyProgress",
    "Event",
    "Finding",
    "Forward",
    "ForwardedPort",
    "LogLine",
    "Observation",
    "PartlyListedError",
    "Question",
    "RecentSession",
    "Result",
    "Resumed",
    "ServerStatus",
    "Session",
    "SessionInfo",
    "SetUpInfo",
    "Shell",
    "ShellInfo",
    "SyncError",
    "Synced",
    "TargetDescription",
    "TargetInfo",
    "errors",
]
