"""`ask`, `logs`, `sessions --recent` and `describe`."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import assert_never

from agentcore_tui.agent import endings
from agentcore_tui.agent.asking import Asking, question_before
from agentcore_tui.agent.describing import describe_target
from agentcore_tui.agent.log_reader import LogReader
from agentcore_tui.agent.message import AgentMessage
from agentcore_tui.agent.recent import recent_sessions
from agentcore_tui.background import Slices
from agentcore_tui.control import describing, requests
from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import MAY_RUN_ON
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.roster import names
from agentcore_tui.server.requests import lookup
from agentcore_tui.server.requests.context import Context
from agentcore_tui.workspace.chats import Chat
from agentcore_tui.workspace.request import Request


async def answer(context: Context, request: requests.AgentRequest) -> None:
    workspace, call = context.workspace, context.call
    match request:
        case requests.Ask():
            await _ask(context, request)
        case requests.ReadChat():
            _read_chat(context, describing.session_key(request.session))
        case requests.ReadLogs():
            await _read_logs(context, request)
        case requests.ListRecent():
            _check_span(request.seconds)
            wanted = await lookup.request_for(workspace, request.address)
            for each in await recent_sessions(
                workspace, wanted.arn, wanted.qualifier, request.seconds
            ):
                call.send(each)
        case requests.Describe():
            wanted = await lookup.request_for(workspace, request.address)
            session = workspace.opening.describe_session(wanted, must_be_ready=False)
            call.send(await describe_target(workspace, wanted.arn, session.qualifier))
        case _:
            assert_never(request)


async def _ask(context: Context, request: requests.Ask) -> None:
    results = {each.tool_id: each.text for each in request.tool_results or ()}
    message = AgentMessage(request.prompt, request.payload, results)
    wanted = await lookup.request_for(context.workspace, request.address)
    message.check(wanted.arn, wanted.session_id)
    if wanted.session_id is None:
        await _ask_in_new_vm(context, wanted, message)
    else:
        await _ask_in_session(context, wanted, message, yes=request.yes)


async def _ask_in_new_vm(context: Context, wanted: Request, message: AgentMessage) -> None:
    workspace = context.workspace
    session, _ = await workspace.one_offs.settled_session(wanted)
    wanted = replace(wanted, session_id=session.key.session_id)
    asking = Asking(workspace, wanted, message, context.working_in)
    invocation = asking.invocation
    logs = f"agentcore-tui logs {wanted.arn.name} --session-id {wanted.session_id}"
    logs += f" --qualifier {wanted.qualifier}" if wanted.qualifier else ""
    try:
        with _passing_on(context, asking.chat, partial(endings.in_one_off_vm, logs_command=logs)):
            await asking.begin()
    finally:
        if invocation.may_have_arrived:
            await workspace.one_offs.dispose_of(session, in_flight=not invocation.was_accepted)
        else:
            workspace.roster.remove(session.key)
    if asking.refusal:
        raise asking.refusal


async def _ask_in_session(
    context: Context, wanted: Request, message: AgentMessage, *, yes: bool
) -> None:
    workspace, roster = context.workspace, context.workspace.roster
    session = workspace.opening.describe_session(wanted)
    was_known = session.key in roster.sessions
    roster.add(session)
    asking = Asking(workspace, wanted, message, context.working_in)
    try:
        await _wait_for_turn(context, asking.chat, yes=yes)
        with _passing_on(context, asking.chat):
            answering = asking.begin()
            try:
                await asyncio.wait([answering])
            except asyncio.CancelledError:
                _leave(context, asking, answering)
                raise
    finally:
        if not (was_known or asking.invocation.may_have_arrived or asking.chat.answering):
            roster.forget_if_never_reached(session.key)
    if asking.refusal:
        raise asking.refusal


async def _wait_for_turn(context: Context, chat: Chat, *, yes: bool) -> None:
    """Return once the agent is free, and the caller has agreed to any VM that would start."""
    while True:
        if chat.answering:
            context.call.notify(Notice("Waiting for the agent to finish its last answer."))
        while chat.answering:
            await asyncio.wait([chat.answering])
        if question := question_before(context.workspace, chat.key):
            await context.call.carry_out(question, yes=yes)
        if not chat.answering:
            return


def _leave(context: Context, asking: Asking, answering: asyncio.Task[None]) -> None:
    """Go on listening for a caller who has left, unless the message can still be held back."""
    roster, key = context.workspace.roster, asking.chat.key
    if not asking.invocation.may_have_arrived:
        answering.cancel()
    elif key in roster.sessions:
        name, stop = names.session_argument(roster, key), names.stop_command(roster, key)
        text = f"{MAY_RUN_ON} {stop} does that. `agentcore-tui ask {name} --history` has the rest."
        context.call.notify(Notice(text, Level.WARNING))


@contextlib.contextmanager
def _passing_on(
    context: Context, chat: Chat, reword: Callable[[AgentEvent], AgentEvent] = lambda event: event
) -> Iterator[None]:
    chats = context.holdings.core.chats
    chats.watch(chat, context.call, is_looking=True)
    try:
        with chat.heard.connected(lambda event: context.call.send(reword(event))):
            yield
    finally:
        chats.watch(chat, context.call, is_looking=False)


def _read_chat(context: Context, key: SessionKey) -> None:
    if chat := context.holdings.core.chats.find(key):
        with _passing_on(context, chat):
            for event in chat.events:
                context.call.send(event)


async def _read_logs(context: Context, request: requests.ReadLogs) -> None:
    workspace, call, slices = context.workspace, context.call, Slices()
    _check_span(request.seconds)
    wanted = await lookup.request_for(workspace, request.address)
    if wanted.session_id is None:
        raise UserError(
            f"{wanted.arn.name} is a target, and logs are a session's. Add --session-id; "
            f"`agentcore-tui sessions --recent {wanted.arn.name}` lists the ids."
        )
    session = workspace.opening.describe_session(wanted, must_be_ready=False)
    start_ms = request.start_ms or max(int((workspace.clock.now() - request.seconds) * 1000), 1)
    reader = LogReader(workspace, session, start_ms, call.notify)
    reader.seen = dict(zip(request.seen_ids or (), request.seen_times or (), strict=True))

    def from_here() -> requests.ReadLogs:
        place = reader.start_ms, list(reader.seen), list(reader.seen.values())
        return requests.ReadLogs(request.address, request.seconds, request.follow, *place)

    call.resume = from_here
    async for line in reader.follow(lambda: None) if request.follow else reader.poll():
        call.send(line)
        await call.drained()
        await slices.pause_if_due()


def _check_span(seconds: float) -> None:
    if not 0 <= seconds < float("inf"):
        raise UserError("The time to look back over must be 0 seconds or more.")
