"""CloudWatch Logs, as far as AgentCore writes to it and `FilterLogEvents` reads it."""

import itertools
import json
import re
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from aiohttp import web

from agentcore_tui.clock import Clock
from agentcore_tui.local.errors import ServiceError
from agentcore_tui.local.settings import Settings
from agentcore_tui.local.targets import Target

RECORDS_STREAM = "otel-rt-logs"
_MOST_KEPT = 100_000
_LARGEST_PAGE = 10_000
_PAGE_TOKEN = re.compile(r"(empty|after)-([0-9]{1,15})-([0-9]{1,15})")


class _Line(NamedTuple):
    timestamp: int
    number: int
    stream: str
    message: str
    ingested_at: int


class LogStore:
    """Every group's lines. Each can be read only once its delay has passed."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._numbers = itertools.count(1)
        self._groups = defaultdict[str, deque[_Line]](lambda: deque(maxlen=_MOST_KEPT))

    def new_stream(self, target: Target, session_id: str) -> str:
        """Name the stream of a VM's output. A harness's does not say whose it is."""
        day = time.strftime("%Y/%m/%d", time.gmtime(self._clock.now()))
        owner = "" if target.kind == "harness" else f"-{session_id}"
        return f"{day}/[runtime-logs{owner}]{uuid.uuid4()}"

    def write(self, target: Target, endpoint: str, stream: str, message: str) -> None:
        runtime = target.managed_runtime if target.kind == "harness" else target
        now = int(self._clock.now() * 1000)
        ingested_at = now + int(self._settings.log_delay_seconds * 1000)
        group = self._groups[f"/aws/bedrock-agentcore/runtimes/{runtime.id}-{endpoint}"]
        group.append(_Line(now, next(self._numbers), stream, message, ingested_at))

    async def filter_events(self, request: web.Request) -> web.Response:
        """The second page is always empty, to catch a client that takes that for the end."""
        if request.headers.get("X-Amz-Target") != "Logs_20140328.FilterLogEvents":
            raise _refusal("UnknownOperationException", "Only FilterLogEvents is offered.")
        try:
            page = self._page(json.loads(await request.read()))
        except (ValueError, TypeError, KeyError, AttributeError):
            raise _refusal("InvalidParameterException", "The request is not valid.") from None
        return web.json_response(page, content_type="application/x-amz-json-1.1")

    def _page(self, asked: dict[str, Any]) -> dict[str, Any]:
        if asked["logGroupName"] not in self._groups:
            raise _refusal("ResourceNotFoundException", "The specified log group does not exist.")
        if not (token := _PAGE_TOKEN.fullmatch(asked.get("nextToken", "after-0-0"))):
            raise ValueError
        if token[1] == "empty":
            return {"events": [], "nextToken": f"after-{token[2]}-{token[3]}"}
        place, now = (int(token[2]), int(token[3])), self._clock.now() * 1000
        matching = filter(_matcher(asked), self._groups[asked["logGroupName"]])
        lines = sorted(line for line in matching if line.ingested_at <= now and line[:2] > place)
        size = min(self._settings.page_size, asked.get("limit", _LARGEST_PAGE))
        page: dict[str, Any] = {"events": [*map(_as_event, lines[:size])]}
        if len(lines) > size:
            last, kind = lines[size - 1], "after" if "nextToken" in asked else "empty"
            page["nextToken"] = f"{kind}-{last.timestamp}-{last.number}"
        return page


def record(session_id: str, body: object) -> str:
    """Return an OpenTelemetry record of a session."""
    fields = {"severityText": "INFO", "body": body, "attributes": {"session.id": session_id}}
    return json.dumps(fields)


def _matcher(asked: dict[str, Any]) -> Callable[[_Line], bool]:
    names, prefix = asked.get("logStreamNames"), asked.get("logStreamNamePrefix", "")
    if (names and prefix) or re.search(r"[:*]", prefix):
        raise ValueError
    terms = [a or b for a, b in re.findall(r'"([^"]*)"|(\S+)', asked.get("filterPattern", ""))]
    start, end = asked.get("startTime", 0), asked.get("endTime", float("inf"))
    return lambda line: (
        start <= line.timestamp <= end
        and (line.stream in names if names else line.stream.startswith(prefix))
        and all(term in line.message for term in terms)
    )


def _as_event(line: _Line) -> dict[str, object]:
    return {
        "logStreamName": line.stream,
        "timestamp": line.timestamp,
        "message": line.message,
        "ingestionTime": line.ingested_at,
        "eventId": f"{line.timestamp}{line.number:020}",
    }


def _refusal(name: str, message: str) -> ServiceError:
    """Return an error of this service, which always has status 400 and differs only by name."""
    return ServiceError(400, name, message)
