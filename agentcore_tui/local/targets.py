"""The harnesses and runtimes on offer."""

import functools
import hashlib
import re
from dataclasses import dataclass
from typing import Literal

from agentcore_tui.local import errors
from agentcore_tui.local.settings import Settings

ACCOUNT = "123456789012"
REGION = "us-west-2"
# Sits in every target's environment variables, so that a test can check that it is never stored.
TARGET_SECRET = "example-database-password-7f3a9c1e"

# The DEFAULT endpoint runs the latest version, and every other pins the one before.
LATEST_VERSION, PINNED_VERSION = "2", "1"

Kind = Literal["harness", "runtime"]

_ARN = re.compile(r"arn:[a-z-]+:bedrock-agentcore:[a-z0-9-]+:\d{12}:(harness|runtime)/[\w-]+")


@dataclass(frozen=True)
class Target:
    kind: Kind
    name: str
    status: str = "READY"
    takes_jwt: bool = False
    endpoints: tuple[str, ...] = ("DEFAULT",)
    managed: bool = False

    @functools.cached_property
    def id(self) -> str:
        """An id that follows from the name, so that a roster stays valid from run to run."""
        return f"{self.name}-{hashlib.sha256(self.name.encode()).hexdigest()[:10]}"

    @property
    def arn(self) -> str:
        return f"arn:aws:bedrock-agentcore:{REGION}:{ACCOUNT}:{self.kind}/{self.id}"

    @functools.cached_property
    def managed_runtime(self) -> "Target":
        name = f"harness_{self.name}"
        return Target("runtime", name, self.status, self.takes_jwt, self.endpoints, managed=True)

    def has_capacity_provider(self, settings: Settings) -> bool:
        wanted = settings.capacity_provider or settings.storage == "volume"
        return wanted and self.kind == "runtime" and not self.managed

    def endpoint_arn(self, endpoint: str) -> str:
        return f"{self.arn}/{self.kind}-endpoint/{endpoint}"


def version_at(endpoint: str) -> str:
    return LATEST_VERSION if endpoint == "DEFAULT" else PINNED_VERSION


_HARNESSES = (
    Target("harness", "support_agent", endpoints=("DEFAULT", "staging")),
    Target("harness", "research_agent"),
    Target("harness", "billing_agent", status="UPDATING"),
    Target("harness", "partner_agent", takes_jwt=True),
)
_RUNTIMES = (
    Target("runtime", "search_agent"),
    Target("runtime", "partner_runtime", takes_jwt=True, endpoints=("DEFAULT", "staging")),
)


@functools.lru_cache(maxsize=2)
def _targets_by_arn(extra_harnesses: int) -> dict[str, Target]:
    extras = (Target("harness", f"agent_{number:04}") for number in range(1, extra_harnesses + 1))
    harnesses = [*_HARNESSES, *extras]
    managed = (harness.managed_runtime for harness in harnesses)
    return {target.arn: target for target in (*harnesses, *_RUNTIMES, *managed)}


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @property
    def _by_arn(self) -> dict[str, Target]:
        return _targets_by_arn(self._settings.extra_harnesses)

    def of_kind(self, kind: Kind) -> list[Target]:
        return [target for target in self._by_arn.values() if target.kind == kind]

    def named(self, name: str) -> Target:
        return {target.name: target for target in self._by_arn.values()}[name]

    def with_id(self, kind: Kind, target_id: str) -> Target:
        for target in self.of_kind(kind):
            if target.id == target_id:
                return target
        raise errors.not_found(f"No {kind} has the id {target_id}.")

    def takes_jwt(self, arn: str) -> bool:
        return arn in self._by_arn and self._by_arn[arn].takes_jwt

    def with_arn(self, arn: str) -> Target:
        if not _ARN.fullmatch(arn):
            raise errors.invalid(f"{arn} is not the ARN of a harness or a runtime.")
        if arn not in self._by_arn:
            raise errors.not_found(f"{arn} does not exist.")
        return self._by_arn[arn]
