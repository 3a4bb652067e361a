"""The sessions that others have started, as far as a target's logs name them."""

import contextlib
from collections.abc import AsyncIterator

from agentcore_tui.agent import log_group
from agentcore_tui.agent.log_group import LogEvent, LogGroup
from agentcore_tui.background import Slices
from agentcore_tui.control.agent_replies import RecentSession
from agentcore_tui.control.agent_words import RECENT_SECONDS
from agentcore_tui.errors import UserError
from agentcore_tui.model import Arn, Level, Notice, SessionKey, parse_session_id
from agentcore_tui.text import duration
from agentcore_tui.workspace.workspace import Workspace

_FIRST_SPAN_MS = 60_000
_MOST_EVENTS = 50_000


async def recent_sessions(
    workspace: Workspace, arn: Arn, qualifier: str | None, seconds: float = RECENT_SECONDS
) -> list[RecentSession]:
    """List those that this machine does not know, the last active first."""
    group = await LogGroup.of(workspace.gateway, workspace.directory.profile, arn, qualifier)
    now_ms, slices = int(workspace.clock.now() * 1000), Slices()
    active_at: dict[str, int] = {}
    async for event in _latest_events(workspace, group, now_ms, seconds):
        if session_id := _valid_session_of(event):
            active_at[session_id] = max(event["timestamp"], active_at.get(session_id, 0))
        await slices.pause_if_due()
    return [
        RecentSession(str(arn), each, qualifier, log_group.moment(at), max(now_ms - at, 0) // 1000)
        for each, at in sorted(active_at.items(), key=lambda item: -item[1])
        if SessionKey(arn, each) not in workspace.roster.sessions
    ]


async def _latest_events(
    workspace: Workspace, group: LogGroup, now_ms: int, seconds: float
) -> AsyncIterator[LogEvent]:
    """Go back in growing spans, so that a busy group is cut short at its oldest lines."""
    count, span, oldest = 0, _FIRST_SPAN_MS, max(now_ms - int(seconds * 1000), 0)
    until: dict[str, int] = {}
    while group.exists:
        start = max(now_ms - span, oldest)
        async for event in group.events(startTime=start, **until):
            yield event
            if (count := count + 1) >= _MOST_EVENTS:
                text = (
                    f"The logs are too busy to read back {duration((now_ms - start) / 1000)} in "
                    "full, so some sessions may be missing."
                )
                workspace.frontend.notify(Notice(text, Level.WARNING))
                return
        if start == oldest:
            return
        until, span = {"endTime": start - 1}, span * 4


def _valid_session_of(event: LogEvent) -> str | None:
    """An agent can log anything, and only an id that the service would take can be joined."""
    with contextlib.suppress(UserError):
        return parse_session_id(log_group.session_of(event) or "")
    return None
