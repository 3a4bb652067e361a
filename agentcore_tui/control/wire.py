"""Messages as bytes: two lengths, a JSON object, and then the raw bytes of the field `data`.

A field that has its default is left out. So a newer client can talk to an older server for as
long as it asks for nothing new, and the server can tell when it does.
"""

import json
import struct
from collections.abc import Iterable
from typing import Any, ClassVar, dataclass_transform

PROTOCOL = 1
"""It changes only if old messages get a new meaning."""

_LENGTHS = struct.Struct("!II")


class WireError(ValueError):
    """The bytes are not a message that this version knows."""


@dataclass_transform(frozen_default=True)
class Message:
    """A record with typed fields. Making these as dataclasses would slow every command's start."""

    __match_args__: ClassVar[tuple[str, ...]] = ()
    _kinds: ClassVar[dict[str, type["Message"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.__match_args__ = tuple(cls.__annotations__)  # type: ignore[misc]
        Message._kinds[cls.__name__] = cls

    def __init__(self, *values: object, **named: object) -> None:
        fields = self.__match_args__
        vars(self).update(zip(fields[: len(values)], values, strict=True), **named)
        if named.keys() - set(fields) or not all(hasattr(self, name) for name in fields):
            raise TypeError(f"{type(self).__name__} has the fields {', '.join(fields)}.")

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__match_args__}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.as_dict() == other.as_dict()

    def __repr__(self) -> str:
        fields = (f"{name}={value!r}" for name, value in self.as_dict().items())
        return f"{type(self).__name__}({', '.join(fields)})"


class Unknown(Message):
    """Stands for a message of a newer version."""

    name: str


def encode(message: Message) -> bytes:
    fields = _as_json(message)
    data = fields.pop("data", b"")
    head = json.dumps(fields, default=_as_json).encode()
    return b"".join([_LENGTHS.pack(len(head), len(data)), head, data])


def _as_json(message: Message) -> dict[str, Any]:
    kind = type(message)
    given = {
        name: value for name, value in vars(message).items() if value != getattr(kind, name, ...)
    }
    return {"type": kind.__name__, **given}


class Decoder:
    """Turns a stream of bytes into messages."""

    def __init__(self, *, is_strict: bool = False) -> None:
        """`is_strict`: a message with an unknown field is `Unknown`. Otherwise it is left out."""
        self._is_strict = is_strict
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> Message | None:
        """Return the next message, if all of it has come."""
        buffer = self._buffer
        if len(buffer) < _LENGTHS.size:
            return None
        head_length, data_length = _LENGTHS.unpack_from(buffer)
        data_at = _LENGTHS.size + head_length
        if len(buffer) < (end := data_at + data_length):
            return None
        head, data = buffer[_LENGTHS.size : data_at], bytes(buffer[data_at:end])
        del buffer[:end]
        try:
            message = json.loads(head, object_hook=self._build)
        except (TypeError, ValueError) as error:
            raise WireError(str(error)) from None
        if not isinstance(message, Message):
            raise WireError("A message has no type.")
        if data:
            vars(message)["data"] = data
        return message

    def _build(self, fields: dict[str, Any]) -> Message:
        name = fields.pop("type", "")
        if not (kind := Message._kinds.get(name)):
            return Unknown(name)
        known = {key: value for key, value in fields.items() if key in kind.__match_args__}
        if self._is_strict and (len(known) < len(fields) or _holds_unknown(known.values())):
            return Unknown(name)
        return kind(**known)


def _holds_unknown(values: Iterable[object]) -> bool:
    return any(
        _holds_unknown(value) if isinstance(value, list) else isinstance(value, Unknown)
        for value in values
    )
