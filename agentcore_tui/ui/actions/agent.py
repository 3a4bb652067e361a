"""A session's agent and its logs, and a target's description and recent sessions."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

from agentcore_tui.control.agent_replies import RecentSession
from agentcore_tui.model import Arn, Notice, SessionKey
from agentcore_tui.text import age, duration
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.workspace.outcomes import Done, Option, Outcome
from agentcore_tui.workspace.request import Request

Kind = Literal["agent", "logs"]


async def toggle_side(kind: Kind, context: Context, session: SessionKey) -> None:
    """Open the pane or go to it. From inside, close it."""
    side = context.screen.work_area.side_with_keys
    if side and (side.session, side.kind) == (session, kind):
        context.screen.action_close_side()
    else:
        await show_side(kind, context, session)


async def show_side(kind: Kind, context: Context, session: SessionKey) -> None:
    context.workspace.roster.slots(session)  # To say so, if it has gone.
    if context.tabs.selected != session:
        context.tabs.select(session)
    await context.screen.work_area.open(session, kind)
    context.screen.action_focus_side()


def send(
    context: Context, session: SessionKey, text: str, on_sent: Callable[[], None] = lambda: None
) -> Outcome:
    """Give the agent a message, or the result that it waits for."""
    from agentcore_tui.agent.asking import Asking, question_before
    from agentcore_tui.agent.message import AgentMessage

    workspace = context.workspace
    tool = workspace.core.chats.awaited_tool(session)
    message = AgentMessage(tool_results={str(tool.tool_id): text}) if tool else AgentMessage(text)
    message.check(session.arn, session.session_id)

    def begin() -> Done:
        workspace.roster.slots(session)  # To say so, if it has gone.
        context.frontend.expect_prompt()
        working_in = partial(context.state.jobs.working_in, notify=context.frontend.notify)
        Asking(workspace, Request(session.arn, session.session_id), message, working_in).begin()
        on_sent()
        return Done()

    if question := question_before(workspace, session):
        return replace(question, go_on=Option(question.go_on.label, begin))
    return begin()


def describe(context: Context, arn: Arn) -> Response:
    from agentcore_tui.agent.describing import describe_target
    from agentcore_tui.control.agent_words import description_rows
    from agentcore_tui.ui.screens.sheet import Sheet
    from agentcore_tui.ui.screens.waiting import Waiting

    async def read() -> Response:
        rows = description_rows(await describe_target(context.workspace, arn))
        copy = partial(context.frontend.copy, str(arn), "the ARN")
        return Sheet(arn.name, rows, [Choice("Copy the ARN", copy, "c")])

    return Waiting(f"Reading {arn.name}…", read)


def list_recent(context: Context, arn: Arn) -> Response:
    from agentcore_tui.agent.recent import recent_sessions
    from agentcore_tui.control.agent_words import RECENT_SECONDS
    from agentcore_tui.ui.screens.picker import Picker
    from agentcore_tui.ui.screens.waiting import Waiting

    workspace = context.workspace

    def choice(found: RecentSession) -> Choice:
        request = Request(arn, found.session_id, qualifier=found.qualifier)
        detail = f"{found.qualifier or ''} active {age(found.idle_seconds)} ago".strip()
        return Choice(found.session_id, partial(workspace.joining.join, request), detail=detail)

    async def read() -> Response:
        endpoints = None, *await workspace.directory.endpoints(arn)
        lists = await asyncio.gather(*(recent_sessions(workspace, arn, it) for it in endpoints))
        if not (found := sorted((it for each in lists for it in each), key=_idle_seconds)):
            span = duration(RECENT_SECONDS)
            return Done(Notice(f"The logs of the last {span} name no other session of {arn.name}."))
        return Picker(f"Sessions of {arn.name} that others started", [*map(choice, found)])

    return Waiting(f"Reading the logs of {arn.name}…", read)


def _idle_seconds(session: RecentSession) -> int:
    return session.idle_seconds
