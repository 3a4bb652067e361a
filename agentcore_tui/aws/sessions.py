"""The calls on a session that need no shell: running a command, and stopping it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from agentcore_tui.aws.clients import DATA_PLANE, ClientPlan
from agentcore_tui.aws.secret_source import SecretSource
from agentcore_tui.model import SessionRecord
from agentcore_tui.protocol.limits import COLD_START_SECONDS

T = TypeVar("T")

_LONGEST_COMMAND_SECONDS = 3600


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    timed_out: bool


class Caller(Protocol):
    def secrets_of(self, session: SessionRecord) -> SecretSource[Any]: ...

    async def call(
        self, plan: ClientPlan, source: SecretSource[Any], call: Callable[[Any], T]
    ) -> T: ...


class SessionCalls:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def stop(self, session: SessionRecord) -> None:
        await self._caller.call(
            replace(_plan(session), read_seconds=60),
            self._caller.secrets_of(session),
            lambda client: client.stop_runtime_session(**_addressing(session)),
        )

    async def run_command(
        self,
        session: SessionRecord,
        command: str,
        timeout: int | None,
        write: Callable[[str, str], None],
    ) -> CommandResult:
        """`write` is called from another thread, with the name of a stream and its next text."""
        body = {"command": command} | ({"timeout": timeout} if timeout else {})

        def run(client: Any) -> CommandResult:
            reply = client.invoke_agent_runtime_command(**_addressing(session), body=body)
            for event in reply["stream"]:
                chunk = event.get("chunk", {})
                for stream, text in chunk.get("contentDelta", {}).items():
                    write(stream, text)
                if (stop := chunk.get("contentStop")) is not None:
                    return CommandResult(stop.get("exitCode"), stop.get("status") == "TIMED_OUT")
            return CommandResult(None, timed_out=False)

        patience = (timeout or _LONGEST_COMMAND_SECONDS) + COLD_START_SECONDS
        # One attempt: a second could run the command twice.
        plan = replace(_plan(session), attempts=1, read_seconds=patience)
        return await self._caller.call(plan, self._caller.secrets_of(session), run)


def _plan(session: SessionRecord) -> ClientPlan:
    return ClientPlan(DATA_PLANE, session.profile, session.key.arn.region, session.endpoint)


def _addressing(session: SessionRecord) -> dict[str, str]:
    address = {"agentRuntimeArn": str(session.key.arn), "runtimeSessionId": session.key.session_id}
    return address | ({"qualifier": session.qualifier} if session.qualifier else {})
