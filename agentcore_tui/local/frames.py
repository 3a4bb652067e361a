"""The shell protocol's channels, close codes and status messages."""

import json
from enum import IntEnum

SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
SHELL_HEADER = "X-Amzn-Bedrock-AgentCore-Shell-Id"

INPUT = b"\x00"
OUTPUT = b"\x01"
STATUS = b"\x03"
RESIZE = b"\x04"
HEARTBEAT = b"\x05"
CLOSE = b"\xff"

LARGEST_MESSAGE = 65_536
LARGEST_DIMENSION = 1000


class CloseCode(IntEnum):
    NORMAL = 1000
    GOING_AWAY = 1001
    TEXT_MESSAGES = 1003
    NETWORK_DIED = 1006
    POLICY = 1008
    TOO_BIG = 1009
    SERVER_FAULT = 1011
    TAKEN_OVER = 4000


def confirmation(shell_id: str, *, reconnected: bool, dropped: int) -> bytes:
    metadata: dict[str, object] = {"shellId": shell_id, "reconnected": reconnected}
    if dropped:
        metadata["bytesDropped"] = dropped
    return _status(metadata, "Success")


def exit_status(returncode: int) -> bytes:
    """Build an exit's status frame. `returncode` is negative for a signal, as in `subprocess`."""
    if returncode == 0:
        return _status({}, "Success")
    code = shell_exit_code(returncode)
    causes = [{"reason": "ExitCode", "message": str(code)}]
    if returncode < 0:
        causes.append({"reason": "Signal", "message": str(-returncode)})
    return _status(
        {},
        "Failure",
        reason="NonZeroExitCode",
        message=f"The shell exited with code {code}.",
        details={"causes": causes},
    )


def shell_exit_code(returncode: int) -> int:
    return returncode if returncode >= 0 else 128 - returncode


def failed_start(shell_id: str, message: str) -> bytes:
    return _status(
        {"shellId": shell_id}, "Failure", reason="InternalError", code=500, message=message
    )


def parse_size(payload: bytes) -> tuple[int, int] | None:
    """The columns and rows of a resize, or None if it is not a valid one."""
    try:
        size = json.loads(payload)
        columns, rows = size["width"], size["height"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    valid = all(type(side) is int and 1 <= side <= LARGEST_DIMENSION for side in (columns, rows))
    return (columns, rows) if valid else None


def _status(metadata: dict[str, object], status: str, **rest: object) -> bytes:
    body = {"kind": "Status", "apiVersion": "v1", "metadata": metadata, "status": status, **rest}
    return STATUS + json.dumps(body, separators=(",", ":")).encode()
