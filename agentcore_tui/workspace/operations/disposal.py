"""Getting rid of a session that was started for one job, or saying that it remains."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from agentcore_tui.background import spawn
from agentcore_tui.model import Auth, Level, Notice, SessionRecord
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.roster import names
from agentcore_tui.roster.storage import what_outlives
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.operations import silence, stopping

_REQUEST_LANDS_SECONDS = 2.0


class Disposal:
    """Stops a VM that nobody wants any more, even if its caller is interrupted or goes."""

    def __init__(self, core: Core, gateway: Gateway, notify: Callable[[Notice], None]) -> None:
        self._core = core
        self._roster = core.roster
        self._gateway = gateway
        self._clock = core.clock
        self._notify = notify

    async def dispose_of(
        self,
        session: SessionRecord,
        *,
        in_flight: bool = False,
        is_unused: Callable[[], bool] = lambda: True,
    ) -> None:
        """Stop and forget it, unless `is_unused` says before some try that it has come into use.

        `in_flight`: a request that starts the VM may still be on its way.
        """
        await self._see_through(self._stop_and_forget(session, in_flight, is_unused))

    async def stop_again(
        self, session: SessionRecord, *, in_flight: bool, is_unused: Callable[[], bool]
    ) -> None:
        """Stop the VM that was started for a stopped session, which stays in the roster."""
        await self._see_through(self._stop(session, in_flight, is_unused))

    async def _see_through(self, stop: Coroutine[Any, Any, object]) -> None:
        self._core.see_through(work := spawn(stop))
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            if not work.done():
                self._notify(Notice("Stopping the VM first. It is stopped even if you leave now."))
                await work
            raise

    async def _stop(
        self, session: SessionRecord, in_flight: bool, is_unused: Callable[[], bool]
    ) -> bool:
        parts = self._core, self._gateway, session, is_unused
        try:
            if not await stopping.stop_vm(*parts) and in_flight:
                await self._clock.sleep(_REQUEST_LANDS_SECONDS)
                await stopping.stop_vm(*parts)
        except stopping.NotWantedError:
            self._roster.stop_doubted(session.key)
            return False
        except FailureError as error:
            self._leave_running(session, f"stopping it failed. {error}")
            return False
        except asyncio.CancelledError:
            self._leave_running(session, "the server ended before it could be stopped.")
            raise
        return True

    async def _stop_and_forget(
        self, session: SessionRecord, in_flight: bool, is_unused: Callable[[], bool]
    ) -> None:
        if not await self._stop(session, in_flight, is_unused):
            return
        session = await self._with_storage(session)
        remains = what_outlives(session)
        if remains:
            remains.append("So it stays in the roster.")
        else:
            self._roster.remove(session.key)
        if remains:
            text = " ".join([f"Stopped session {session.label}.", *remains])
            self._notify(Notice(text, Level.WARNING))

    async def _with_storage(self, session: SessionRecord) -> SessionRecord:
        """A quick job can end before its target has been read."""
        storage = self._roster.sessions.get(session.key, session).storage
        if storage is None and session.auth is not Auth.BEARER:
            with contextlib.suppress(FailureError, TimeoutError):
                aws = await self._gateway.aws()
                reading = aws.describe(session.profile, session.key.arn, session.qualifier)
                details = await self._clock.within(silence.PATIENCE_SECONDS, reading)
                self._roster.target_described(session.key, details)
                storage = details.storage
        return replace(session, storage=storage)

    def _leave_running(self, session: SessionRecord, why: str) -> None:
        self._roster.stop_doubted(session.key)
        text = (
            f"Session {session.key.session_id} may still be running, and billed until it idles "
            f"out: {why} {names.stop_command(self._roster, session.key)} stops it."
        )
        self._notify(Notice(text, Level.WARNING))
