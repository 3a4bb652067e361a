"""The keys that MFA codes have bought, so that no code is asked for twice. They stay in memory."""

from typing import NamedTuple

from agentcore_tui.clock import Clock


class BoughtKeys(NamedTuple):
    access_key: str
    secret_key: str
    token: str | None
    expires_at: float


class MfaMemory:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.entries: dict[str, BoughtKeys] = {}
        """By a digest of all that went into them, so only a caller who has that finds them."""

    def __bool__(self) -> bool:
        """Whether any of them still works."""
        return any(keys.expires_at > self._clock.now() for keys in list(self.entries.values()))
