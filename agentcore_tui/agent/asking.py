"""Giving a session's agent a message. The answer is the server's, whoever leaves meanwhile."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from agentcore_tui.agent import endings
from agentcore_tui.agent.invocation import Invocation
from agentcore_tui.agent.message import AgentMessage
from agentcore_tui.background import spawn
from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import MAY_RUN_ON, NOT_SENT
from agentcore_tui.errors import UserError
from agentcore_tui.model import SessionKey
from agentcore_tui.protocol import policy
from agentcore_tui.workspace.operations.contact_record import recording_contact
from agentcore_tui.workspace.outcomes import Confirm, Done, Option
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

_NEW_VM = "A message to a stopped session starts a new billed VM, with none of the old files."


def question_before(workspace: Workspace, key: SessionKey) -> Confirm | None:
    """Return what to ask the user, if a message to this session might start a VM."""
    question = workspace.helpers.ask_first(key)
    if not isinstance(question, Confirm):
        return None
    return replace(question, body=[question.body[0], _NEW_VM], go_on=Option("Send it", Done))


class Asking:
    """One message and its answer, which goes into the session's chat."""

    def __init__(
        self,
        workspace: Workspace,
        request: Request,
        message: AgentMessage,
        working_in: Callable[[SessionKey], AbstractAsyncContextManager[None]],
    ) -> None:
        """`request` names a session in the roster. `working_in` is as `Jobs.working_in`."""
        assert request.session_id
        self._workspace = workspace
        self._working_in = working_in
        self._request = request
        self._message = message
        self._chats = workspace.core.chats
        self.chat = self._chats.of(SessionKey(request.arn, request.session_id))
        self.invocation = Invocation(workspace, message, self._hear)
        self.refusal: UserError | None = None
        """Why the agent never had the message."""
        self._end: AgentEvent | None = None
        self._unconfirmed_results = message.tool_results

    def begin(self) -> asyncio.Task[None]:
        """Send it. Cancelling the task hangs up."""
        if self.chat.answering:
            raise UserError("The agent is still answering, and takes one message at a time.")
        if not self._chats.takes_messages:
            raise UserError("The server is restarting, so nothing was sent. Send it again.")
        slots = self._workspace.roster.slots(self.chat.key)
        if slots.is_being_stopped:
            raise UserError("The session is being stopped, so nothing was sent.")
        task = spawn(self._answer())
        task.add_done_callback(self._finish)
        self._workspace.core.see_through(task)
        self._chats.begin(self.chat, self._message.shown, task)
        return task

    async def _answer(self) -> None:
        workspace, core, key = self._workspace, self._workspace.core, self.chat.key
        try:
            with core.underway.call(key) as call:
                async with self._working_in(key):
                    session, attempt = await workspace.one_offs.settled_session(self._request)
                    self._keep_in_use()
                    with recording_contact(core, workspace.gateway, call, session, attempt):
                        self._end = await self.invocation.complete(session, call)
        except UserError as error:
            self.refusal = error
            return
        if self.invocation.was_accepted:
            workspace.roster.login_worked(key, session.auth, session.profile)
            self._keep_in_use()

    def _hear(self, event: AgentEvent) -> None:
        """Add an event to the chat. The first shows that the agent has the message's results."""
        results, self._unconfirmed_results = self._unconfirmed_results, {}
        for tool_id, text in results.items():
            self.chat.add(AgentEvent("tool_result", text, self.chat.tool_name(tool_id), tool_id))
        self.chat.add(event)

    def _keep_in_use(self) -> None:
        if self._workspace.roster.is_kept(self.chat.key):
            self._workspace.keeping.note_use(self.chat.key)

    def _finish(self, task: asyncio.Task[None]) -> None:
        if self._end:
            end = self._end
        elif self.invocation.may_have_arrived:
            why = "Nobody is listening any more." if task.cancelled() else policy.BUG.summary
            end = endings.incomplete(f"{why} {MAY_RUN_ON}")
        else:
            text = f"The message was not sent. {self.refusal or ''}".strip()
            end = AgentEvent("end", text, failed=True, reason=NOT_SENT)
        self._chats.finish(self.chat, end)
