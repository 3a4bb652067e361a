"""What each target's replays hold, learnt once and kept in the roster."""

from agentcore_tui.model import SessionKey, SessionRecord
from agentcore_tui.workspace.ledger import Ledger


class Replays:
    """What is known for one session: whatever any session of its target and endpoint has learnt."""

    def __init__(self, ledger: Ledger, key: SessionKey, tried: set[SessionKey]) -> None:
        """`tried` has the sessions in which this process has made a trial."""
        self._ledger = ledger
        self._key = key
        self._tried = tried

    @property
    def repeats(self) -> bool | None:
        known = (session.replay_repeats for session in self._alike)
        return next((repeats for repeats in known if repeats is not None), None)

    @repeats.setter
    def repeats(self, repeats: bool | None) -> None:
        for session in self._alike:
            if repeats is not None and session.replay_repeats != repeats:
                self._ledger.update(session.key, replay_repeats=repeats)

    def claim_trial(self) -> bool:
        if self.repeats is not None or self._key in self._tried:
            return False
        self._tried.add(self._key)
        return True

    @property
    def _alike(self) -> list[SessionRecord]:
        own = self._ledger.sessions.get(self._key)
        return [
            session
            for session in self._ledger.sessions.values()
            if own and (session.key.arn, session.endpoint) == (own.key.arn, own.endpoint)
        ]
