"""Keeping the roster's record of a VM up to date while a command or message runs in it."""

import contextlib
from collections.abc import Iterator

from agentcore_tui.background import spawn
from agentcore_tui.model import SessionRecord
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.roster import evidence
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.operations import silence
from agentcore_tui.workspace.underway import SessionCall

_LOOK_SECONDS = 1.0


@contextlib.contextmanager
def recording_contact(
    core: Core,
    gateway: Gateway,
    call: SessionCall,
    session: SessionRecord,
    attempt: evidence.Attempt,
) -> Iterator[None]:
    """Record each second, and at the end, when the call last had contact with its VM."""
    roster, clock, contact = core.roster, core.clock, call.contact

    def record() -> None:
        if call.was_stopped:
            return
        roster.vm_was_busy(call.key, clock.now())
        known = roster.sessions.get(call.key)
        if known and (known.stopped or (known.active_at or 0) < attempt.at):
            evidence.learn_from_contact(roster, call.key, attempt, Continuity.UNKNOWN, contact.at)
        else:
            roster.vm_heard(call.key, contact.at)

    async def network_works() -> bool:
        try:
            return await silence.endpoint_answers(gateway, clock, session)
        except FailureError:
            return False

    async def follow() -> None:
        while True:
            await clock.sleep(_LOOK_SECONDS)
            if is_checked := call.was_sent and contact.is_check_due and await network_works():
                contact.network_worked()
            # A runtime may send nothing, not even headers, until its agent has finished.
            if call.has_arrived or (is_checked and call.relies_on_vm):
                record()

    task = spawn(follow())
    try:
        yield
    finally:
        task.cancel()
        if call.was_sent:
            record()
