"""The calls on a session that need no shell: running a command, and stopping it."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from botocore import exceptions as errors

from agentcore_tui.aws.api.clients import DATA_PLANE, ClientPlan
from agentcore_tui.aws.auth.secret_source import SecretSource
from agentcore_tui.model import SessionRecord
from agentcore_tui.protocol.failures import Cause, Failure, FailureError

T = TypeVar("T")

_STOP_SECONDS = 60
# The caller judges silence by its own clock. This only frees the thread in the end.
_LONGEST_SILENCE_SECONDS = 2 * 3600
_NEVER_CONNECTED = (
    errors.EndpointConnectionError,
    errors.ConnectTimeoutError,
    errors.ProxyConnectionError,
)


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    timed_out: bool


class CommandListener(Protocol):
    """Called from another thread. An error that it raises hangs up."""

    def sending(self) -> None: ...

    def never_sent(self) -> None: ...

    def heard(self, output: dict[str, str]) -> None:
        """An event came, with the next text of each stream that it names."""


class Caller(Protocol):
    def secrets_of(self, session: SessionRecord) -> SecretSource[Any]: ...

    async def call(
        self, plan: ClientPlan, source: SecretSource[Any], call: Callable[[Any], T]
    ) -> T: ...


class SessionCalls:
    """Runs commands and stops sessions. Each call is tried once, and the caller may repeat it."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def stop(
        self, session: SessionRecord, never_sent: Callable[[], None] = lambda: None
    ) -> bool:
        """Stop its VM, and say whether it was running. `never_sent` is called on a thread."""

        def send(client: Any) -> None:
            with telling_if_unsent(never_sent):
                client.stop_runtime_session(**addressing(session))

        try:
            await self._caller.call(
                _plan(session, _STOP_SECONDS), self._caller.secrets_of(session), send
            )
        except FailureError as error:
            if _says_no_such_session(error.failure):
                return False
            raise
        return True

    async def run_command(
        self, session: SessionRecord, command: str, timeout: int, listener: CommandListener
    ) -> CommandResult:
        body = {"command": command, "timeout": timeout}

        def run(client: Any) -> CommandResult:
            listener.sending()
            with telling_if_unsent(listener.never_sent):
                reply = client.invoke_agent_runtime_command(**addressing(session), body=body)
            events = iter(reply["stream"])
            try:
                result = _read_until_stop(events, listener)
            except BaseException:
                reply["stream"].close()
                raise
            threading.Thread(target=_read_to_the_end, args=(events,), daemon=True).start()
            return result

        return await self._caller.call(stream_plan(session), self._caller.secrets_of(session), run)


def _read_until_stop(events: Iterator[Any], listener: CommandListener) -> CommandResult:
    for event in events:
        chunk = event.get("chunk", {})
        listener.heard(chunk.get("contentDelta", {}))
        if (stop := chunk.get("contentStop")) is not None:
            return CommandResult(stop.get("exitCode"), stop.get("status") == "TIMED_OUT")
    return CommandResult(None, timed_out=False)


def _read_to_the_end(events: Iterator[Any]) -> None:
    """Free the stream's connection for the next command. The result is known already."""
    with contextlib.suppress(Exception):
        list(events)


def _says_no_such_session(failure: Failure) -> bool:
    """A wrong endpoint, a proxy, or a missing target or qualifier answers 404 as well."""
    heading, _, message = failure.detail.partition(": ")
    return (
        failure.cause is Cause.NOT_FOUND
        and "ResourceNotFound" in heading
        and bool(re.search(r"(?i)(?<![\w/-])(runtime)?session\b", message))
        and not re.search(r"(?i)(?<![\w/-])(endpoint|qualifier)\b", message)
    )


@contextlib.contextmanager
def telling_if_unsent(never_sent: Callable[[], None]) -> Iterator[None]:
    """Call `never_sent` if the request in the block fails before it has connected."""
    try:
        yield
    except _NEVER_CONNECTED:
        never_sent()
        raise


def _plan(session: SessionRecord, read_seconds: float) -> ClientPlan:
    plan = ClientPlan(DATA_PLANE, session.profile, session.key.arn.region, session.endpoint)
    return replace(plan, attempts=1, read_seconds=read_seconds)


def stream_plan(session: SessionRecord) -> ClientPlan:
    return replace(_plan(session, _LONGEST_SILENCE_SECONDS), is_stream=True)


def addressing(session: SessionRecord, arn_field: str = "agentRuntimeArn") -> dict[str, str]:
    address = {arn_field: str(session.key.arn), "runtimeSessionId": session.key.session_id}
    return address | ({"qualifier": session.qualifier} if session.qualifier else {})
