"""The calls that give a target's agent a message, and read its answer as it comes."""

import contextlib
from collections.abc import Iterator
from typing import Any, Protocol

from agentcore_tui.aws.api.sessions import Caller, addressing, stream_plan, telling_if_unsent
from agentcore_tui.model import SessionRecord

_READ_BYTES = 64 * 1024


class AnswerListener(Protocol):
    """Called from another thread. An error that it raises hangs up."""

    def sending(self) -> None: ...

    def never_sent(self) -> None: ...

    def accepted(self, content_type: str) -> None: ...

    def heard(self, piece: dict[str, Any] | bytes) -> None:
        """A harness's next event came, or a runtime's next bytes."""


class AgentCalls:
    """Sends messages. Each is tried once, since a second try could deliver it twice."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def invoke_harness(
        self, session: SessionRecord, content: list[dict[str, Any]], listener: AnswerListener
    ) -> None:
        def invoke(client: Any) -> None:
            with _sending(listener):
                reply = client.invoke_harness(
                    **addressing(session, "harnessArn"),
                    messages=[{"role": "user", "content": content}],
                )
            listener.accepted("")
            with contextlib.closing(reply["stream"]) as events:
                for event in events:
                    listener.heard(event)

        await self._caller.call(stream_plan(session), self._caller.secrets_of(session), invoke)

    async def invoke_runtime(
        self, session: SessionRecord, payload: bytes, listener: AnswerListener
    ) -> None:
        def invoke(client: Any) -> None:
            with _sending(listener):
                reply = client.invoke_agent_runtime(
                    **addressing(session),
                    payload=payload,
                    contentType="application/json",
                    accept="application/json, text/event-stream",
                )
            listener.accepted(reply.get("contentType", ""))
            # botocore's own reads wait until their buffer is full, which would hold words back.
            with reply["response"] as body:
                while data := body.read1(_READ_BYTES):
                    listener.heard(data)

        await self._caller.call(stream_plan(session), self._caller.secrets_of(session), invoke)


@contextlib.contextmanager
def _sending(listener: AnswerListener) -> Iterator[None]:
    listener.sending()
    with telling_if_unsent(listener.never_sent):
        yield
