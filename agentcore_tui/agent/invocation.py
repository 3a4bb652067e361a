"""One message to an agent: never sent twice, never waited on for ever, and truthfully reported."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from agentcore_tui.agent import endings
from agentcore_tui.agent.harness_reader import HarnessReader
from agentcore_tui.agent.message import AgentMessage
from agentcore_tui.agent.runtime_reader import RuntimeReader
from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.model import Kind, SessionRecord
from agentcore_tui.protocol import policy
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.workspace.operations.insisting import insist
from agentcore_tui.workspace.underway import SessionCall
from agentcore_tui.workspace.workspace import Workspace

_LOOK_SECONDS = 1.0
# A hook may keep a harness silent for 900 s, and a runtime has as long to reply.
_LONGEST_SILENCE_SECONDS = 900 + COLD_START_SECONDS


class _AbandonedError(Exception):
    pass


class Invocation:
    _call: SessionCall

    def __init__(
        self, workspace: Workspace, message: AgentMessage, tell: Callable[[AgentEvent], None]
    ) -> None:
        self._workspace = workspace
        self._clock = workspace.clock
        self._message = message
        self._tell = tell
        self._loop = asyncio.get_running_loop()
        self._reader: HarnessReader | RuntimeReader = HarnessReader()
        self._is_harness = True
        self._heard_at = 0.0
        self._is_abandoned = False
        self.may_have_arrived = False
        self.was_accepted = False

    async def complete(self, session: SessionRecord, call: SessionCall) -> AgentEvent:
        """Return the answer's end. Raises FailureError only if the agent never had the message."""
        self._call, self._is_harness = call, session.key.arn.kind is Kind.HARNESS
        try:
            await insist(
                self._clock,
                lambda: self._attempt(session),
                lambda: self.was_accepted,
                self.never_sent,
            )
        except FailureError as error:
            if not self.may_have_arrived:
                raise FailureError(endings.explained(error.failure)) from None
            if call.is_called_off:
                return endings.incomplete("The session was stopped before the agent had finished.")
            return endings.for_failure(error.failure, was_accepted=self.was_accepted)
        finally:
            self._pass_on(self._reader.flush())
            self._is_abandoned = True
        return self._reader.end

    async def _attempt(self, session: SessionRecord) -> None:
        agents, message = (await self._workspace.gateway.aws()).agents, self._message
        if self._is_harness:
            call = asyncio.create_task(agents.invoke_harness(session, message.for_harness, self))
        else:
            call = asyncio.create_task(agents.invoke_runtime(session, message.for_runtime, self))
        ended = asyncio.Event()
        call.add_done_callback(lambda _: ended.set())
        try:
            while not await self._clock.wait(ended, _LOOK_SECONDS):
                is_silent = self._clock.monotonic() - self._heard_at > _LONGEST_SILENCE_SECONDS
                if self.may_have_arrived and (is_silent or self._call.is_called_off):
                    raise FailureError(policy.NO_ANSWER)
            call.result()
        finally:
            call.cancel()

    def _pass_on(self, events: Iterable[AgentEvent]) -> None:
        for event in events:
            self._tell(event)

    def _read(self, piece: Any) -> None:
        if not self._is_abandoned:
            self._pass_on(self._reader.feed(piece))

    # What the call's thread calls.

    def sending(self) -> None:
        self._call.set_out()
        self._heard_at, self.may_have_arrived = self._clock.monotonic(), True
        self._note_progress()

    def never_sent(self) -> None:
        self._call.turn_back()
        self.may_have_arrived = False

    def accepted(self, content_type: str) -> None:
        self._call.arrive()
        self._call.contact.heard()
        self.was_accepted = True
        if not self._is_harness:
            self._reader = RuntimeReader(content_type)

    def heard(self, piece: dict[str, Any] | bytes) -> None:
        self._note_progress()
        self._call.contact.heard()
        self._loop.call_soon_threadsafe(self._read, piece)

    def _note_progress(self) -> None:
        if self._is_abandoned:
            raise _AbandonedError
        self._heard_at = self._clock.monotonic()
