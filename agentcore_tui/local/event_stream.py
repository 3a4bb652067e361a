"""AWS's event stream: the framing of a reply that comes in pieces."""

import json
import struct
import zlib
from collections.abc import Mapping

CONTENT_TYPE = "application/vnd.amazon.eventstream"
_STRING_HEADER = 7


def event(name: str, fields: Mapping[str, object]) -> bytes:
    return _frame({":message-type": "event", ":event-type": name}, fields)


def exception(name: str, message: str) -> bytes:
    return _frame({":message-type": "exception", ":exception-type": name}, {"message": message})


def _frame(headers: dict[str, str], fields: Mapping[str, object]) -> bytes:
    """Frame a message: two lengths, their checksum, headers, payload, and a checksum of it all."""
    headers = headers | {":content-type": "application/json"}
    head = b"".join(_header(name.encode(), value.encode()) for name, value in headers.items())
    body = head + json.dumps(fields).encode()
    lengths = struct.pack(">II", len(body) + 16, len(head))
    message = lengths + zlib.crc32(lengths).to_bytes(4) + body
    return message + zlib.crc32(message).to_bytes(4)


def _header(name: bytes, value: bytes) -> bytes:
    return struct.pack(f">B{len(name)}sBH", len(name), name, _STRING_HEADER, len(value)) + value
