"""What our ends of both kinds of helper do alike: notice silence, cuts and the end."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.workspace.helpers.helper import Helper

_TICK_SECONDS = 3.0
_MOST_SILENT_TICKS = 20


class HelperError(UserError):
    """The helper is of no more use, and how far its work got is unknown."""


class Supervised(ABC):
    """Our end of a program in a helper's shell."""

    def __init__(self, shell: Helper, clock: Clock, notify: Callable[[Notice], None]) -> None:
        self.shell = shell
        self.error: HelperError | None = None
        self._clock = clock
        self._notify = notify
        self._news = asyncio.Event()
        self._has_warned = False
        self._watching = spawn(self._watch())
        shell.heard.connect(self._take)
        shell.connected.connect(self._resume)
        shell.changed.connect(self._link_changed)

    @property
    def is_connected(self) -> bool:
        return self.shell.link.phase is Phase.ATTACHED

    def fail(self, problem: str) -> None:
        """Raise HelperError in whoever waits on the program, now or later."""
        self.error = self.error or HelperError(problem)
        self._news.set()

    def let_go(self) -> None:
        """Have nothing more to do with the shell."""
        self._watching.cancel()
        self.shell.heard.disconnect(self._take)
        self.shell.connected.disconnect(self._resume)
        self.shell.changed.disconnect(self._link_changed)
        self.fail("The helper was closed.")

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._wait()

    async def _wait(self) -> None:
        if self.error:
            raise self.error
        self._news.clear()
        await self._news.wait()

    @property
    @abstractmethod
    def is_running(self) -> bool: ...

    @property
    @abstractmethod
    def _times_heard(self) -> int: ...

    @abstractmethod
    def _take(self, output: bytes) -> None: ...

    @abstractmethod
    def _resume(self) -> None:
        """Start the program, or make up for what a cut or a silence has lost."""

    @abstractmethod
    def _poll(self) -> None: ...

    def _link_changed(self) -> None:
        state = self.shell.link.state
        if (problem := self.shell.problem) and not self.error:
            self.fail(problem)
            if self.error and state.failure:
                self.error.__cause__ = FailureError(state.failure)
        is_waiting = state.phase is Phase.WAITING and self.is_running
        if is_waiting and state.failure and not (self._has_warned or self.error):
            self._has_warned = True
            said = " ".join(filter(None, [state.failure.summary, state.failure.advice]))
            self._notify(Notice(f"{said} The helper carries on once it is back.", Level.WARNING))
        self._has_warned &= not self.is_connected
        self._news.set()

    async def _watch(self) -> None:
        """Poll the helper, which finds what stray output has damaged and tells it we are here."""
        silent_ticks = 0
        while silent_ticks < _MOST_SILENT_TICKS:
            heard = self._times_heard
            if was_asked := self.is_connected and self.is_running:
                self._poll()
            await self._clock.sleep(_TICK_SECONDS)
            self.shell.keep_current()
            is_silent = self.is_connected and self._times_heard == heard
            silent_ticks = silent_ticks + 1 if is_silent else 0
            # An answer may be behind a slow link's queue, which a resend would only lengthen.
            if is_silent and silent_ticks > was_asked:
                self._resume()
        self.fail(
            "The helper shell has stopped answering. The VM may have been replaced."
            if self.is_running
            else "The helper shell did not start. See whether a new shell there reaches a prompt."
        )
