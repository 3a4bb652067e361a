"""The API for code with no event loop: the same names, not awaited."""

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from agentcore_tui.api.client import AsyncClient
from agentcore_tui.api.client_base import ClientBase
from agentcore_tui.api.forward import AsyncForward
from agentcore_tui.api.session import AsyncSession
from agentcore_tui.api.shell import AsyncShell
from agentcore_tui.api.waiting import Waiter, run_blocking
from agentcore_tui.control.replies import ForwardedPort

A = TypeVar("A")
T = TypeVar("T")
U = TypeVar("U")
P = ParamSpec("P")


class _Blocking(Generic[A]):
    def __init__(self, inner: A) -> None:
        self._inner = inner

    def __repr__(self) -> str:
        return repr(self._inner)


def _giving(
    convert: Callable[[T], U], method: Callable[Concatenate[A, P], Coroutine[Any, Any, T]]
) -> Callable[Concatenate[_Blocking[A], P], U]:
    @functools.wraps(method)
    def call(self: _Blocking[A], /, *args: P.args, **kwargs: P.kwargs) -> U:
        return convert(run_blocking(method(self._inner, *args, **kwargs)))

    return call


def _calling(
    method: Callable[Concatenate[A, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[_Blocking[A], P], T]:
    return _giving(lambda result: result, method)


def _iterating(
    method: Callable[Concatenate[A, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[_Blocking[A], P], Generator[T, None, None]]:
    @functools.wraps(method)
    def iterate(
        self: _Blocking[A], /, *args: P.args, **kwargs: P.kwargs
    ) -> Generator[T, None, None]:
        items = method(self._inner, *args, **kwargs)
        try:
            while True:
                yield run_blocking(items.asend(None))
        except StopAsyncIteration:
            return
        finally:
            run_blocking(items.aclose())

    return iterate


class Forward(_Blocking[AsyncForward]):
    """Forwarded ports. They last until it is closed, its client is closed, or this process ends."""

    wait = _calling(AsyncForward.wait)
    close = _calling(AsyncForward.close)

    @property
    def ports(self) -> list[ForwardedPort]:
        return self._inner.ports

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Session(_Blocking[AsyncSession]):
    """One microVM. Get one from `client.session` or `shell.session`."""

    info = _calling(AsyncSession.info)
    exec = _calling(AsyncSession.exec)
    ask = _calling(AsyncSession.ask)
    conversation = _calling(AsyncSession.conversation)
    logs = _iterating(AsyncSession.logs)
    upload = _calling(AsyncSession.upload)
    download = _calling(AsyncSession.download)
    forward = _giving(Forward, AsyncSession.forward)
    carry = _calling(AsyncSession.carry)
    carried = _calling(AsyncSession.carried)
    stop_carrying = _calling(AsyncSession.stop_carrying)
    extract = _calling(AsyncSession.extract)
    resume = _calling(AsyncSession.resume)
    set_up = _calling(AsyncSession.set_up)
    stop_watching = _calling(AsyncSession.stop_watching)
    keep = _calling(AsyncSession.keep)
    let_go = _calling(AsyncSession.let_go)
    rename = _calling(AsyncSession.rename)
    stop = _calling(AsyncSession.stop)
    forget = _calling(AsyncSession.forget)

    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def target(self) -> str:
        """The ARN of its harness or runtime."""
        return self._inner.target


class Shell(_Blocking[AsyncShell]):
    """One bash. Get one from `client.new_shell` or `client.shell`."""

    info = _calling(AsyncShell.info)
    run = _calling(AsyncShell.run)
    send = _calling(AsyncShell.send)
    capture = _calling(AsyncShell.capture)
    follow = _iterating(AsyncShell.follow)
    output = _iterating(AsyncShell.output)
    wait_for = _calling(AsyncShell.wait_for)
    wait_quiet = _calling(AsyncShell.wait_quiet)
    wait_prompt = _calling(AsyncShell.wait_prompt)
    wait_attention = _calling(AsyncShell.wait_attention)
    rename = _calling(AsyncShell.rename)
    detach = _calling(AsyncShell.detach)
    kill = _calling(AsyncShell.kill)
    forget = _calling(AsyncShell.forget)

    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def session(self) -> Session:
        return Session(self._inner.session)


def _shell_or_session(found: AsyncShell | AsyncSession) -> Shell | Session:
    return Shell(found) if isinstance(found, AsyncShell) else Session(found)


class Client(ClientBase, _Blocking[AsyncClient]):
    """Talks to the server, which the first call that needs it starts. Shells outlive the client.

    Each call uses this process's AWS variables, config file, folder and umask as they are then.
    Several threads may share one.
    """

    waiter = Waiter()

    close = _calling(AsyncClient.close)
    new_shell = _giving(Shell, AsyncClient.new_shell)
    shell = _giving(Shell, AsyncClient.shell)
    session = _giving(Session, AsyncClient.session)
    find = _giving(_shell_or_session, AsyncClient.find)
    shells = _calling(AsyncClient.shells)
    sessions = _calling(AsyncClient.sessions)
    targets = _calling(AsyncClient.targets)
    events = _iterating(AsyncClient.events)
    exec = _calling(AsyncClient.exec)
    copy = _calling(AsyncClient.copy)
    sync = _calling(AsyncClient.sync)
    stop_watching = _calling(AsyncClient.stop_watching)
    url = _calling(AsyncClient.url)
    stop = _calling(AsyncClient.stop)
    prune = _calling(AsyncClient.prune)
    ssh_config = _calling(AsyncClient.ssh_config)
    write_ssh_config = _calling(AsyncClient.write_ssh_config)
    ask = _calling(AsyncClient.ask)
    logs = _iterating(AsyncClient.logs)
    recent_sessions = _calling(AsyncClient.recent_sessions)
    describe = _calling(AsyncClient.describe)
    doctor = _iterating(AsyncClient.doctor)
    probe = _iterating(AsyncClient.probe)
    server_status = _calling(AsyncClient.server_status)
    stop_server = _calling(AsyncClient.stop_server)
    restart_server = _calling(AsyncClient.restart_server)

    @functools.cached_property
    def _inner(self) -> AsyncClient:  # type: ignore[override]
        inner = AsyncClient(state_folder=self.caller.files.folder)
        inner.caller = self.caller
        return inner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
