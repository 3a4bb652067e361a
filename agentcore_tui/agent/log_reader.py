"""One session's lines from CloudWatch Logs, in order, with none missed or repeated."""

import asyncio
import contextlib
import itertools
import json
import re
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from agentcore_tui.agent import log_group
from agentcore_tui.agent.log_group import RECORDS_STREAM, LogEvent, LogGroup
from agentcore_tui.control.agent_replies import LogLine
from agentcore_tui.model import Kind, Level, Notice, SessionRecord
from agentcore_tui.protocol.failures import FailureError, Recovery
from agentcore_tui.workspace.workspace import Workspace

POLL_SECONDS = 2.0
SHARED_NOTE = (
    "A harness's own output does not say which session it is from, so lines marked shared may be "
    "another session's."
)
# A line is listed under the time when it was written, which is before it can be read. So each
# poll goes back a little, and now and then one goes back further.
_OVERLAP_MS = 60_000
_SWEEP_MS = 600_000
_POLLS_A_SWEEP = 15
_SECONDS_A_QUERY = 0.5
_DAY_SECONDS = 86_400
# A stream is named after the day on which it began, so each day is a query.
_MOST_DAYS = 16


class LogReader:
    """A poll that fails or is interrupted loses nothing: the next one goes on from there."""

    def __init__(
        self,
        workspace: Workspace,
        session: SessionRecord,
        start_ms: int,
        notify: Callable[[Notice], None],
    ) -> None:
        self._workspace = workspace
        self._clock = workspace.clock
        self._session = session
        self._notify = notify
        self._lifetime_seconds = session.lifetime_seconds
        self._group: LogGroup | None = None
        self._told: set[str] = set()
        self._polls = itertools.count()
        self._read_to_ms = start_ms
        self.start_ms = start_ms
        """Every line before this has been given, or is not wanted."""
        self.seen: dict[str, int] = {}
        """The time of each later line that has been given, by its id."""

    async def follow(self, on_caught_up: Callable[[], None]) -> AsyncIterator[LogLine]:
        """Yield lines for ever. A passing fault is told of once, and waited out."""
        has_worked = False
        while True:
            try:
                async for line in self.poll():
                    yield line
                has_worked = True
                on_caught_up()
            except FailureError as error:
                if not has_worked or error.failure.recovery is Recovery.NONE:
                    raise
                self._tell_once(f"{error.failure.summary} Trying again.", Level.WARNING)
            await self._clock.sleep(max(POLL_SECONDS, len(self._queries()) * _SECONDS_A_QUERY))

    async def poll(self) -> AsyncIterator[LogLine]:
        """Yield the lines that are new."""
        session, now_ms = self._session, int(self._clock.now() * 1000)
        if not self._group and session.lifecycle_assumed:
            await self._learn_lifetime()
        group = self._group = self._group or await LogGroup.of(
            self._workspace.gateway, session.profile, session.key.arn, session.qualifier
        )
        overlap = _OVERLAP_MS if next(self._polls) % _POLLS_A_SWEEP else _SWEEP_MS
        start = max(self.start_ms, self._read_to_ms - overlap)
        async for event in _merged([group.events(startTime=start, **it) for it in self._queries()]):
            if event["eventId"] not in self.seen and (line := self._line_of(event)):
                self.seen[line.event_id] = event["timestamp"]
                if line.shared:
                    self._tell_once(SHARED_NOTE)
                yield line
        if not group.exists:
            self._tell_once(f"There is no log group {group.name} yet. Its first session makes it.")
        # By the newest line too, in case this computer's clock is ahead.
        self._read_to_ms = min(now_ms, max(self.seen.values(), default=self._read_to_ms))
        self.start_ms = max(self.start_ms, self._read_to_ms - _SWEEP_MS)
        self.seen = {event_id: at for event_id, at in self.seen.items() if at >= self.start_ms}

    async def _learn_lifetime(self) -> None:
        """Read how long ago the VM may have begun its stream. It can be as much as 14 days."""
        session, aws = self._session, await self._workspace.gateway.aws()
        with contextlib.suppress(FailureError):  # Reading logs does not need that permission.
            details = await aws.describe(session.profile, session.key.arn, session.qualifier)
            self._lifetime_seconds = details.lifecycle.lifetime_seconds

    def _queries(self) -> list[dict[str, Any]]:
        """Return what narrows the group down. `_line_of` has the last word on each event."""
        key, now = self._session.key, self._clock.now()
        first = int((self.start_ms / 1000 - self._lifetime_seconds) // _DAY_SECONDS)
        days = range(first, int(now // _DAY_SECONDS) + 1)
        if len(days) > _MOST_DAYS or re.search(r'[:*"\\]', key.session_id):
            return [{}]
        owner = "" if key.arn.kind is Kind.HARNESS else f"-{key.session_id}"
        dates = (time.strftime("%Y/%m/%d", time.gmtime(day * _DAY_SECONDS)) for day in days)
        return [
            *({"logStreamNamePrefix": f"{date}/[runtime-logs{owner}]"} for date in dates),
            {
                "logStreamNames": [RECORDS_STREAM],
                "filterPattern": f'"session.id" "{key.session_id}"',
            },
        ]

    def _line_of(self, event: LogEvent) -> LogLine | None:
        stream, message, key = event["logStreamName"], event["message"], self._session.key
        is_shared = key.arn.kind is Kind.HARNESS and "[runtime-logs]" in stream
        if not is_shared and log_group.session_of(event) != key.session_id:
            return None
        text = _body_of(log_group.record_in(event)) or message.rstrip("\r\n")
        at = log_group.moment(event["timestamp"])
        return LogLine(at, text, is_shared, stream, event["eventId"], message)

    def _tell_once(self, text: str, level: Level = Level.INFO) -> None:
        if text not in self._told:
            self._told.add(text)
            self._notify(Notice(text, level))


def _body_of(record: dict[str, Any] | None) -> str | None:
    if not (record and (body := record.get("body"))):
        return None
    text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    return f"{record.get('severityText') or ''} {text}".strip()


async def _merged(sources: list[AsyncIterator[LogEvent]]) -> AsyncIterator[LogEvent]:
    """Yield the events of several ordered sources in order, holding only a page of each."""
    firsts = await asyncio.gather(*(anext(it, None) for it in sources), return_exceptions=True)
    heads = {}
    for source, first in zip(sources, firsts, strict=True):
        if isinstance(first, BaseException):
            raise first
        if first:
            heads[source] = first
    while heads:
        source = min(heads, key=lambda it: (heads[it]["timestamp"], heads[it]["eventId"]))
        yield heads.pop(source)
        if following := await anext(source, None):
            heads[source] = following
