"""The call that reads CloudWatch Logs, on a botocore client. It blocks."""

from typing import Any, NamedTuple

from botocore.exceptions import ClientError

LOGS = "logs"
# This service refuses everything with 400, so only the name tells why.
_STATUSES = {
    "AccessDeniedException": 403,
    "ResourceNotFoundException": 404,
    "ThrottlingException": 429,
}


class LogPage(NamedTuple):
    events: list[dict[str, Any]]
    next_token: str | None


def filter_events(client: Any, request: dict[str, Any]) -> LogPage:
    try:
        reply = client.filter_log_events(**request)
    except ClientError as error:
        if status := _STATUSES.get(error.response["Error"].get("Code", "")):
            error.response["ResponseMetadata"]["HTTPStatusCode"] = status
        raise
    return LogPage(reply.get("events", []), reply.get("nextToken"))
