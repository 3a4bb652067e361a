"""Finding the argument of a wrong type that made a request fail, which is no fault of ours."""

from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from agentcore_tui.control.wire import Message


def wrong_type_in(request: Message) -> str | None:
    """Describe the first field that does not hold what it is declared to."""
    for name, value in request.as_dict().items():
        if not _holds(value, type(request).__annotations__[name]):
            return f"The argument for {name} has a wrong type ({type(value).__name__})."
        if isinstance(value, Message) and (wrong := wrong_type_in(value)):
            return wrong
    return None


def _holds(value: object, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_holds(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is list:
        return isinstance(value, list) and all(_holds(each, parts[0]) for each in value)
    return not isinstance(kind, type) or isinstance(value, (int, float) if kind is float else kind)
