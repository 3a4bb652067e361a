"""The log group of one endpoint of a target, read a page at a time."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from agentcore_tui.errors import UserError
from agentcore_tui.model import DEFAULT_ENDPOINT, Arn, Kind
from agentcore_tui.protocol.failures import Cause, FailureError, Recovery
from agentcore_tui.workspace.gateway import Gateway

RECORDS_STREAM = "otel-rt-logs"
_SESSION_STREAM = re.compile(r"\[runtime-logs-(.+)\]")

LogEvent = dict[str, Any]


@dataclass
class LogGroup:
    gateway: Gateway
    profile: str | None
    region: str
    name: str
    exists: bool = True
    """As of the last call. There is no group until the endpoint's first session."""

    @classmethod
    async def of(
        cls, gateway: Gateway, profile: str | None, arn: Arn, qualifier: str | None
    ) -> "LogGroup":
        runtime_id: str | None = arn.resource_id
        if arn.kind is Kind.HARNESS:
            runtime_id = (await (await gateway.aws()).read_setup(profile, arn, None)).runtime_id
        if not runtime_id:
            raise UserError(
                f"{arn.name} has no runtime yet, and so no logs. Wait until it is READY."
            )
        name = f"/aws/bedrock-agentcore/runtimes/{runtime_id}-{qualifier or DEFAULT_ENDPOINT}"
        return cls(gateway, profile, arn.region, name)

    async def events(self, **request: Any) -> AsyncIterator[LogEvent]:
        """Yield what `FilterLogEvents` finds, oldest first. A page may be empty."""
        while True:
            events, token = await self.page(request)
            for event in events:
                yield event
            if token in (None, request.get("nextToken")):
                return
            request["nextToken"] = token

    async def page(self, request: dict[str, Any]) -> tuple[list[LogEvent], str | None]:
        aws, request = await self.gateway.aws(), request | {"logGroupName": self.name}
        try:
            try:
                page = await aws.filter_logs(self.profile, self.region, request)
            except FailureError as error:
                if error.failure.recovery is not Recovery.NEW_CREDENTIALS:
                    raise
                page = await aws.filter_logs(self.profile, self.region, request)
        except FailureError as error:
            if error.failure.cause is not Cause.NOT_FOUND:
                raise
            self.exists = False
            return [], None
        self.exists = True
        return page


def record_in(event: LogEvent) -> dict[str, Any] | None:
    """Return the OpenTelemetry record that an event holds, if it holds one."""
    if event["logStreamName"] != RECORDS_STREAM:
        return None
    try:
        record = json.loads(event["message"])
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def session_of(event: LogEvent) -> str | None:
    """Return the id of the session that an event belongs to, if it says."""
    match record_in(event):
        case {"attributes": {"session.id": str(session_id)}}:
            return session_id
    named = _SESSION_STREAM.search(event["logStreamName"])
    return named[1] if named else None


def moment(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")
