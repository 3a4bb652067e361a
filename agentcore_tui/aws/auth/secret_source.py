"""A secret that many tabs share: fetched once, and again after the service refuses it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from agentcore_tui.clock import Clock
from agentcore_tui.protocol.failures import Cause, Failure, FailureError

Secret = TypeVar("Secret")

AskSecret = Callable[[str, str], Awaitable[str | None]]
"""Shows a title and an explanation, and gives what was typed, or None if the user declined."""

# Ten waiting tabs should cause one look at the credentials, not ten.
_REUSE_FAILURE_SECONDS = 3.0
# A key that was just created is refused for a while and then works.
_RESEND_REFUSED_SECONDS = 60.0


@dataclass(frozen=True)
class Expiry:
    at: float
    renews_itself: bool
    failed_to_renew: bool = False


@dataclass(frozen=True)
class _Refused(Generic[Secret]):
    secret: Secret
    failure: Failure
    at: float


class SecretSource(ABC, Generic[Secret]):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._fetching: asyncio.Task[Secret | Failure] | None = None
        self._failed: tuple[Failure, float] | None = None
        self._refused: _Refused[Secret] | None = None

    @abstractmethod
    async def _fetch(self) -> Secret: ...

    @abstractmethod
    def _drop(self, secret: Secret) -> None:
        """Make the next fetch look for something other than `secret`."""

    @property
    @abstractmethod
    def advice(self) -> str:
        """How the user gets a new one."""

    async def get(self) -> Secret:
        if self._failed:
            failure, at = self._failed
            recent = self._clock.monotonic() - at < _REUSE_FAILURE_SECONDS
            if recent or failure.cause is Cause.CANCELLED:
                raise FailureError(failure)
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch_unrefused())
        result = await asyncio.shield(self._fetching)
        if isinstance(result, Failure):
            raise FailureError(result)
        return result

    async def _fetch_unrefused(self) -> Secret | Failure:
        try:
            secret = await self._fetch()
            refused = self._refused
            if (
                refused
                and refused.secret == secret
                and self._clock.monotonic() - refused.at < _RESEND_REFUSED_SECONDS
            ):
                self._drop(secret)
                raise FailureError(refused.failure)
        except FailureError as error:
            self._failed = error.failure, self._clock.monotonic()
            return error.failure
        self._failed = None
        return secret

    def refused(self, secret: Secret, failure: Failure) -> Failure:
        """Note that the service refused `secret`, and add the fix to the failure."""
        failure = replace(failure, advice=self.advice)
        self._refused = _Refused(secret, failure, self._clock.monotonic())
        self._drop(secret)
        return failure

    def try_afresh(self) -> None:
        """The user asked to try again, so earlier failures no longer stand in the way."""
        self._failed = self._refused = None
