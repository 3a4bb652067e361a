"""A caller's variables, folder and umask, for work that the server does on its behalf.

botocore and Textual read `os.environ` in many places that take no argument. So while an
environment is applied, `os.environ` answers from it, in that thread or task alone. The server's
own variables hold no login, so work that applies none can reach nobody's.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from agentcore_tui.background import off_loop

T = TypeVar("T")
P = ParamSpec("P")

_PATH_VARIABLES = (
    "AWS_CA_BUNDLE",
    "AWS_CONFIG_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "REQUESTS_CA_BUNDLE",
)

_applied: ContextVar[dict[str, str]] = ContextVar("applied_variables")


@dataclass(frozen=True)
class Environment:
    variables: Mapping[str, str]
    folder: str
    umask: int

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Make `os.environ` give these variables. Start no task inside, or it inherits them."""
        if not isinstance(os.environ, _AppliedOrOwn):
            os.environ = _AppliedOrOwn(os.environ)  # type: ignore[assignment]  # noqa: B003
        variables = dict(self.variables)
        token = _applied.set(variables)
        try:
            for name in filter(variables.get, _PATH_VARIABLES):
                variables[name] = str(self.path(variables[name]))
            yield
        finally:
            _applied.reset(token)

    async def off_loop(self, call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Make a blocking call on a thread, with these variables applied."""

        def run() -> T:
            with self.applied():
                return call(*args, **kwargs)

        return await off_loop(run)

    def path(self, text: str) -> Path:
        """Return where a path leads that the caller typed where no shell reads it."""
        return Path(self.folder, self.expand(text))

    def expand(self, path: str) -> str:
        """Replace a leading `~` as the caller's shell would. A slash at the end stays."""
        first, slash, rest = path.partition("/")
        if first == "~" and (home := self.variables.get("HOME")):
            return home + slash + rest
        return os.path.expanduser(path)  # noqa: PTH111

    @property
    def child_options(self) -> dict[str, Any]:
        """The arguments with which `subprocess` starts a program as the caller would."""
        folder = self.folder if Path(self.folder).is_dir() else "/"
        return {"env": self.variables, "cwd": folder, "umask": self.umask}


class _AppliedOrOwn(MutableMapping[str, str]):
    def __init__(self, own: MutableMapping[str, str]) -> None:
        self._own = own

    def __getitem__(self, name: str) -> str:
        return _applied.get(self._own)[name]

    def __setitem__(self, name: str, value: str) -> None:
        _applied.get(self._own)[name] = value

    def __delitem__(self, name: str) -> None:
        del _applied.get(self._own)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_applied.get(self._own))

    def __len__(self) -> int:
        return len(_applied.get(self._own))

    def __or__(self, other: Mapping[str, str]) -> dict[str, str]:
        return {**self, **other}

    def copy(self) -> dict[str, str]:
        return dict(self)
