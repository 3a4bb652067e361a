"""What each target's replays hold, learnt once and kept in the roster."""

from agentcore_tui.model import SessionKey, SessionRecord
from agentcore_tui.roster import Roster


class Replays:
    """What is known for one session: whatever any session of its target and endpoint has learnt."""

    def __init__(self, roster: Roster, key: SessionKey, tried: set[SessionKey]) -> None:
        """`tried` has the sessions in which this process has made a trial."""
        self._roster = roster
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
                self._roster.replay_learnt(session.key, repeats=repeats)

    def claim_trial(self) -> bool:
        if self.repeats is not None or self._key in self._tried:
            return False
        self._tried.add(self._key)
        return True

    @property
    def _alike(self) -> list[SessionRecord]:
        own = self._roster.sessions.get(self._key)
        siblings = self._roster.sessions_of(self._key.arn)
        return [session for session in siblings if own and session.endpoint == own.endpoint]
