"""Seeing a stop through, and saying what it leaves behind."""

import asyncio
import contextlib
from collections import Counter
from random import Random

from agentcore_tui.clock import Clock
from agentcore_tui.errors import RosterError
from agentcore_tui.model import SessionRecord
from agentcore_tui.protocol import policy
from agentcore_tui.protocol.failures import FailureError, Recovery
from agentcore_tui.protocol.limits import COLD_START_SECONDS
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.operations import silence

_MOST_RETRIES = {Recovery.NEW_CREDENTIALS: 2, Recovery.BACK_OFF: 5, Recovery.AT_ONCE: 5}
# Each can take long, and the user is waiting.
_MOST_UNANSWERED = 2


async def stop_vm(core: Core, gateway: Gateway, session: SessionRecord) -> bool:
    """Stop a settled session and record that. Says whether it was running."""
    roster, clock = core.roster, core.clock
    key, retries, unanswered = session.key, Counter[Recovery](), 0
    give_up_at = clock.monotonic() + COLD_START_SECONDS
    while True:
        # First, so that no link answers the cut by reconnecting, and no further pulse sets out.
        roster.stop_requested(key)
        with contextlib.suppress(RosterError):  # The VM is billed whatever the disk does.
            await roster.require_saved()
        await core.keeping.pulses.landed(key)
        try:
            was_running = await _ask_to_stop(gateway, clock, session)
            break
        except FailureError as error:
            recovery = error.failure.recovery
            unanswered += error.failure.went_unanswered
            if recovery is Recovery.SOON:
                is_spent = clock.monotonic() > give_up_at  # A VM that is starting refuses.
            else:
                is_spent = retries[recovery] >= _MOST_RETRIES.get(recovery, 0)
            if is_spent or unanswered >= _MOST_UNANSWERED:
                roster.stop_failed(key)
                raise
        await clock.sleep(policy.retry_delay(recovery, retries[recovery], Random()))
        retries[recovery] += 1
    roster.vm_stopped(key)
    return was_running or unanswered > 0


async def _ask_to_stop(gateway: Gateway, clock: Clock, session: SessionRecord) -> bool:
    aws = await gateway.aws()
    await aws.secrets_of(session).get()  # A prompt takes as long as the user does.
    call, answered = asyncio.create_task(aws.sessions.stop(session)), asyncio.Event()
    call.add_done_callback(lambda _: answered.set())
    try:
        while not await clock.wait(answered, silence.PATIENCE_SECONDS):
            if not await silence.endpoint_answers(gateway, clock, session) and not call.done():
                raise FailureError(policy.NO_ANSWER)
        return call.result()
    finally:
        call.cancel()
