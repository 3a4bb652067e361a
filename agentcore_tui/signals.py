"""Telling listeners of a change, without knowing who they are."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Generic, ParamSpec

from agentcore_tui.background import contained

P = ParamSpec("P")


class Signal(Generic[P]):
    """Listeners are called at once, in the order they connected. One that fails stops no other."""

    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def connect(self, listener: Callable[P, object]) -> None:
        self._listeners = [*self._listeners, listener]

    def disconnect(self, listener: Callable[P, object]) -> None:
        self._listeners = [other for other in self._listeners if other != listener]

    @contextlib.contextmanager
    def connected(self, listener: Callable[P, object]) -> Iterator[None]:
        self.connect(listener)
        try:
            yield
        finally:
            self.disconnect(listener)

    def send(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in self._listeners:
            with contained():
                listener(*args, **kwargs)
