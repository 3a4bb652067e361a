"""WebSocket messages to typed events, and back."""

import json
import signal
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from agentcore_tui.protocol.limits import TERMINAL_CELLS


class Channel(IntEnum):
    INPUT = 0x00
    OUTPUT = 0x01
    DIAGNOSTIC = 0x02
    STATUS = 0x03
    RESIZE = 0x04
    HEARTBEAT = 0x05
    CLOSE = 0xFF


@dataclass(frozen=True)
class Output:
    data: bytes


@dataclass(frozen=True)
class Diagnostic:
    text: str


@dataclass(frozen=True)
class Confirmed:
    reconnected: bool | None
    bytes_dropped: int = 0


@dataclass(frozen=True)
class Exited:
    status: int | None = None
    signal: str | None = None

    @property
    def shell_status(self) -> int | None:
        """The status as a shell would report it: 128 plus the number of a fatal signal."""
        if self.signal and self.signal in signal.Signals.__members__:
            return 128 + signal.Signals[self.signal]
        return self.status

    def __str__(self) -> str:
        if self.signal:
            return f"killed by {self.signal}"
        return "exit status unknown" if self.status is None else f"exit status {self.status}"


@dataclass(frozen=True)
class StartFailed:
    message: str


@dataclass(frozen=True)
class HeartbeatEcho:
    payload: bytes


@dataclass(frozen=True)
class CloseNotice:
    """The echo of our kill; unasked, an eviction or expiry."""


Event = Output | Diagnostic | Confirmed | Exited | StartFailed | HeartbeatEcho | CloseNotice

KILL = bytes([Channel.CLOSE])


def encode_input(data: bytes) -> bytes:
    return bytes([Channel.INPUT]) + data


def encode_heartbeat(payload: bytes = b"") -> bytes:
    return bytes([Channel.HEARTBEAT]) + payload


def encode_resize(columns: int, rows: int) -> bytes:
    width, height = (max(1, min(cells, TERMINAL_CELLS)) for cells in (columns, rows))
    return bytes([Channel.RESIZE]) + json.dumps({"width": width, "height": height}).encode()


def decode(message: bytes | str) -> Event | None:
    """The event in a message, or None for one that a client must ignore."""
    if isinstance(message, str) or not message:
        return None
    payload = message[1:]
    match message[0]:
        case Channel.OUTPUT:
            return Output(payload)
        case Channel.DIAGNOSTIC:
            return Diagnostic(payload.decode(errors="replace"))
        case Channel.STATUS:
            try:
                return _decode_status(json.loads(payload))
            except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
                return None
        case Channel.HEARTBEAT:
            return HeartbeatEcho(payload)
        case Channel.CLOSE:
            return CloseNotice()
    return None


def _decode_status(status: dict[str, Any]) -> Event | None:
    metadata = status.get("metadata") or {}
    if status.get("status") == "Success":
        if not metadata.get("shellId"):
            return Exited(0)
        reconnected = metadata.get("reconnected")
        return Confirmed(
            reconnected if isinstance(reconnected, bool) else None,
            int(metadata.get("bytesDropped") or 0),
        )
    if status.get("status") != "Failure":
        return None
    message = str(status.get("message") or status.get("reason") or "no reason given")
    if metadata.get("shellId"):
        return StartFailed(message)
    listed = (status.get("details") or {}).get("causes") or []
    causes = {cause.get("reason"): str(cause.get("message")) for cause in listed}
    if status.get("reason") != "NonZeroExitCode" and not causes.keys() & {"ExitCode", "Signal"}:
        return Diagnostic(f"{message} (a passing error)")
    code = causes.get("ExitCode", "")
    return Exited(int(code) if code.isdecimal() else None, _signal_name(causes.get("Signal")))


# The remote side is Linux, whose numbers agree with every other system's only for these.
_PORTABLE_SIGNALS = {1, 2, 3, 4, 5, 6, 8, 9, 11, 13, 14, 15}


def _signal_name(reported: str | None) -> str | None:
    if reported is None or not reported.isdecimal():
        return reported
    number = int(reported)
    return signal.Signals(number).name if number in _PORTABLE_SIGNALS else f"signal {number}"
