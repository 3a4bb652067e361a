"""Making a call that must not take effect twice."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from agentcore_tui.clock import Clock
from agentcore_tui.protocol import policy
from agentcore_tui.protocol.failures import Cause, FailureError, Recovery
from agentcore_tui.protocol.limits import COLD_START_SECONDS

T = TypeVar("T")


async def insist(
    clock: Clock,
    attempt: Callable[[], Awaitable[T]],
    has_started: Callable[[], bool],
    on_refusal: Callable[[], None],
) -> T:
    """Try again only after a plain refusal: for stale credentials, or while the VM starts."""
    give_up_at, has_renewed = clock.monotonic() + COLD_START_SECONDS, False
    while True:
        try:
            return await attempt()
        except FailureError as error:
            failure = error.failure
            if has_started() or failure.may_have_taken_effect:
                raise
            on_refusal()
            if failure.recovery is Recovery.NEW_CREDENTIALS and not has_renewed:
                has_renewed = True
                continue
            if failure.cause is not Cause.CONFLICT or clock.monotonic() > give_up_at:
                raise
        await clock.sleep(policy.CONFLICT_SECONDS)
