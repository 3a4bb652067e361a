"""Stopping a session's VM, and recording how that went."""

import asyncio
import contextlib
import threading
from collections import Counter
from collections.abc import Callable
from random import Random

from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.errors import RosterError
from agentcore_tui.model import SessionRecord
from agentcore_tui.protocol import policy
from agentcore_tui.protocol.failures import FailureError, Recovery
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.roster import deadlines
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.reconnect_guard import SESSION_STOPPED
from agentcore_tui.workspace.operations import silence

_MOST_RETRIES = {Recovery.NEW_CREDENTIALS: 2, Recovery.BACK_OFF: 5, Recovery.AT_ONCE: 5}
# Each can take long, and the user is waiting.
_MOST_UNANSWERED = 2


class NotWantedError(Exception):
    """The reason for a stop has passed."""


async def stop_vm(
    core: Core,
    gateway: Gateway,
    session: SessionRecord,
    is_wanted: Callable[[], bool] = lambda: True,
) -> bool:
    """Stop a settled session and record that. Says whether it was running.

    If it is cancelled, nothing more is sent. The answer to what has been sent is still recorded.
    `is_wanted` is asked before each try, and NotWantedError is raised if it says no.
    """
    return await _Stop(core, gateway, session, is_wanted).carry_out()


class _Stop:
    def __init__(
        self, core: Core, gateway: Gateway, session: SessionRecord, is_wanted: Callable[[], bool]
    ) -> None:
        self._core = core
        self._gateway = gateway
        self._session = session
        self._is_wanted = is_wanted
        self._request: asyncio.Task[None] | None = None
        self._error: FailureError | None = None
        self._may_have_landed = False
        self._was_running: bool | None = None

    async def carry_out(self) -> bool:
        key, stops = self._session.key, self._core.underway.stops
        # An earlier stop may have landed, whatever becomes of this one.
        self._may_have_landed = not stops[key] and deadlines.stop_is_in_doubt(self._session)
        stops[key] += 1
        try:
            return await self._insist()
        finally:
            if self._request and not self._request.done():
                self._request.add_done_callback(lambda _: self._finish())
            else:
                self._finish()

    async def _insist(self) -> bool:
        clock, retries, unanswered = self._core.clock, Counter[Recovery](), 0
        give_up_at = clock.monotonic() + COLD_START_SECONDS
        while error := await self._try_once():
            recovery = error.failure.recovery
            unanswered += error.failure.went_unanswered
            if recovery is Recovery.SOON:
                is_spent = clock.monotonic() > give_up_at  # A VM that is starting refuses.
            else:
                is_spent = retries[recovery] >= _MOST_RETRIES.get(recovery, 0)
            if is_spent or unanswered >= _MOST_UNANSWERED:
                raise error
            await clock.sleep(policy.retry_delay(recovery, retries[recovery], Random()))
            retries[recovery] += 1
        return self._was_running or unanswered > 0

    async def _try_once(self) -> FailureError | None:
        core, key = self._core, self._session.key
        # First, so that no link answers the cut by reconnecting, and no further pulse sets out.
        core.roster.stop_requested(key)
        with contextlib.suppress(RosterError):  # The VM is billed whatever the disk does.
            await core.roster.require_saved()
        await core.underway.landed(key)
        try:
            # A prompt takes as long as the user does, so it comes before the wait for an answer.
            await (await self._gateway.aws()).secrets_of(self._session).get()
        except FailureError as error:
            return error
        if not self._is_wanted():
            raise NotWantedError
        self._error, self._request = None, spawn(self._send())
        core.see_through(self._request)
        await asyncio.shield(self._request)
        return self._error

    async def _send(self) -> None:
        core, key, never_sent = self._core, self._session.key, threading.Event()
        try:
            self._was_running = await _ask_to_stop(
                self._gateway, core.clock, self._session, never_sent.set
            )
        except FailureError as error:
            self._error = error
            self._may_have_landed |= error.failure.may_have_taken_effect and not never_sent.is_set()
            return
        core.roster.vm_stopped(key)
        core.underway.note_stopped(key)
        for shell in core.shells.held_in(key):
            if core.shells.is_open(shell.key) or shell.phase.is_active:
                shell.link.give_up(SESSION_STOPPED)
        core.helpers.give_up(key, SESSION_STOPPED)

    def _finish(self) -> None:
        roster, key, stops = self._core.roster, self._session.key, self._core.underway.stops
        stops[key] -= 1
        # Only the server's end cancels a request. The next server then finds the stop in doubt.
        if self._was_running is not None or (self._request and self._request.cancelled()):
            return
        if self._may_have_landed:  # It stays in doubt, and a pulse would start a new VM.
            roster.keeping_ended(key)
        elif not stops[key]:
            roster.stop_failed(key)


async def _ask_to_stop(
    gateway: Gateway, clock: Clock, session: SessionRecord, never_sent: Callable[[], None]
) -> bool:
    aws = await gateway.aws()
    call, answered = asyncio.create_task(aws.sessions.stop(session, never_sent)), asyncio.Event()
    call.add_done_callback(lambda _: answered.set())
    try:
        while not await clock.wait(answered, silence.PATIENCE_SECONDS):
            if not await silence.endpoint_answers(gateway, clock, session) and not call.done():
                raise FailureError(policy.NO_ANSWER)
        return call.result()
    finally:
        call.cancel()
