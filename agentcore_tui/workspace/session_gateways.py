"""Whose login each session uses for the work that nobody asked for just now.

That is the login of the last caller who connected to it or kept it. If that one stops working,
those of other callers with the same identity are tried, and the first that works takes its place.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentcore_tui.config import Config
from agentcore_tui.model import SessionKey
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.roster import Roster
from agentcore_tui.signals import Signal
from agentcore_tui.workspace.gateway import Gateway

_MOST_SPARES = 3
_NO_LOGIN = Failure(
    Cause.NO_CREDENTIALS,
    Recovery.NEW_CREDENTIALS,
    "The server has no login that works for it.",
    "Log in, and run `agentcore-tui keep` with its name.",
)
ANOTHER_TO_TRY = Failure(Cause.CREDENTIALS, Recovery.SOON, "Trying a newer login.")


@dataclass
class _Choice:
    own: Gateway | None = None
    failure: Failure | None = _NO_LOGIN
    """Why its own is of no use at present."""
    spares: list[Gateway] = field(default_factory=list)

    @property
    def current(self) -> Gateway | None:
        return self.spares[-1] if self.failure and self.spares else self.own

    def drop_spare(self, gateway: Gateway) -> None:
        """Drop every spare that has this one's login."""
        self.spares = [each for each in self.spares if each.login is not gateway.login]

    def add_spare(self, gateway: Gateway) -> None:
        """Make it the first spare to be tried."""
        self.drop_spare(gateway)
        self.spares = [*self.spares, gateway][-_MOST_SPARES:]


class SessionGateways:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._choices: dict[SessionKey, _Choice] = {}
        self.worth_retrying: Signal[[SessionKey]] = Signal()
        """A session that was waiting for a login has another to try."""

    def find(self, key: SessionKey) -> Gateway | None:
        return self._choices[key].current if key in self._choices else None

    def of(self, key: SessionKey) -> Gateway:
        if not (gateway := self.find(key)):
            raise FailureError(_NO_LOGIN)
        return gateway

    def config_of(self, key: SessionKey) -> Config | None:
        gateway = self.find(key)
        return gateway.caller.config if gateway else None

    def await_login(self, key: SessionKey) -> None:
        """Take offers for a session that has no login yet."""
        self._choices.setdefault(key, _Choice())

    def adopt(self, key: SessionKey, gateway: Gateway, failure: Failure | None = None) -> None:
        """Make this the session's own, because it has worked or there is no other."""
        choice = self._choices.setdefault(key, _Choice())
        was_waiting = choice.failure is not None and choice.own is not None
        if choice.own is not gateway:
            choice.drop_spare(gateway)
            # One that still works stays as a spare, since the newcomer's may expire sooner.
            own, session = choice.own, self._roster.sessions.get(key)
            is_another = own and not choice.failure and own.login is not gateway.login
            if own and is_another and session and own.may_stand_in(session, gateway):
                choice.add_spare(own)
        choice.own, choice.failure = gateway, failure
        if was_waiting:
            self.worth_retrying.send(key)

    def offer(self, gateway: Gateway) -> None:
        """Keep a caller's login as a spare for each session of the same identity."""
        self._choices = {k: c for k, c in self._choices.items() if self._needs_login(k)}
        for key, choice in self._choices.items():
            session, own = self._roster.sessions[key], choice.own
            if own and own.login is gateway.login:
                if choice.failure:  # This caller can be asked for a code, as the last could not.
                    self.worth_retrying.send(key)
            elif not session.stopped and gateway.may_stand_in(session, own):
                choice.add_spare(gateway)
                if choice.failure:
                    self.worth_retrying.send(key)

    def _needs_login(self, key: SessionKey) -> bool:
        if key not in self._roster.sessions:
            return False
        slots = self._roster.slots(key)
        return bool(slots.held or slots.session.is_kept or slots.is_orphan or not slots.why_stopped)

    @contextlib.contextmanager
    def attempt(self, key: SessionKey, gateway: Gateway) -> Iterator[None]:
        """Note a failure of the session's login. A spare's failure must do the session no harm."""
        choice = self._choices.setdefault(key, _Choice())
        as_spare = choice.failure if gateway is not choice.own else None
        try:
            yield
        except FailureError as error:
            failure = error.failure
            if failure.recovery not in (Recovery.NEW_CREDENTIALS, Recovery.NONE):
                raise
            if as_spare:
                choice.spares = [each for each in choice.spares if each is not gateway]
                failure = as_spare
            elif failure.needs_login and gateway is choice.own:
                choice.failure = failure
            if choice.failure and choice.spares:
                failure = ANOTHER_TO_TRY
            raise FailureError(failure) from None
