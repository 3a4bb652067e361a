"""Telling the user about credentials: once for each profile, and before it hurts if possible."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import Auth, Level, Notice, SessionRecord
from agentcore_tui.protocol.failures import Failure, FailureError, Recovery
from agentcore_tui.roster import Roster
from agentcore_tui.shell import AttachedShell, Subscriber
from agentcore_tui.text import duration
from agentcore_tui.workspace.audience import Audience
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.held.shells import HeldShells
from agentcore_tui.workspace.session_gateways import SessionGateways
from agentcore_tui.workspace.viewers import Viewers

if TYPE_CHECKING:
    from agentcore_tui.aws.auth.secret_source import Expiry

# Time enough to log in. Any earlier, a login program would be run for keys that nothing uses.
_LOOK_AHEAD_SECONDS = 900
_LOOK_EVERY_SECONDS = 60
_CHECK_SECONDS = 5
# A renewal may wait for quiet, and the service refuses a token in its last minute.
_MARGIN_SECONDS = 120


class LoginWarnings:
    def __init__(
        self,
        roster: Roster,
        shells: HeldShells,
        gateways: SessionGateways,
        viewers: Viewers,
        audience: Audience,
        clock: Clock,
    ) -> None:
        self._roster = roster
        self._shells = shells
        self._gateways = gateways
        self._viewers = viewers
        self._clock = clock
        self._audience = audience
        self._reported: dict[str, float] = {}
        """Whose login is known to have failed, with the latest renewal then planned."""
        self._warned: dict[str, float] = {}
        self._checking: set[str] = set()
        self._due_at = 0.0
        self._looked_at: dict[str, float] = {}
        shells.created.connect(lambda shell: shell.subscribe(_FailureWatch(shell, self)))

    def report(self, shell: AttachedShell, failure: Failure) -> None:
        session = self._roster.sessions.get(shell.key.session)
        if not session or failure.recovery is not Recovery.NEW_CREDENTIALS:
            return
        if shell.phase is Phase.RECONNECTING or not self._shells.is_open(shell.key):
            return  # This attempt may have new credentials, or whoever asked will report it.
        owner = self._owner(session)
        already_in_view = shell.key in self._viewers.in_front and shell.state.failure is failure
        if owner not in self._reported and not already_in_view:
            text = f"{owner}: {failure.summary} {failure.advice} Open connections carry on."
            self._audience.alert(session.key, Notice(text, Level.ERROR))
        self._reported[owner] = max(self._renewals(owner), default=0)

    def worked(self, shell: AttachedShell) -> None:
        if session := self._roster.sessions.get(shell.key.session):
            self._reported.pop(self._owner(session), None)
            self._due_at = 0

    def look_ahead(self) -> None:
        if self._clock.monotonic() < self._due_at:
            return
        self._due_at = self._clock.monotonic() + _CHECK_SECONDS
        for shell in self._shells.all_open:
            session = self._roster.sessions.get(shell.key.session)
            gateway = self._gateways.find(shell.key.session)
            if not (session and gateway and shell.phase is Phase.ATTACHED):
                continue
            if (owner := self._owner(session)) not in self._checking:
                self._checking.add(owner)
                spawn(self._check(shell, session, gateway))

    async def _check(self, shell: AttachedShell, session: SessionRecord, gateway: Gateway) -> None:
        owner, clock = self._owner(session), self._clock
        if max(self._renewals(owner), default=0) > self._reported.get(owner, math.inf):
            del self._reported[owner]  # A renewal has worked since, which changes no link's state.
        source = (await gateway.aws()).secrets_of(session)
        try:
            if (before := source.expiry) and before.renews_itself and self._is_due(owner, before):
                self._looked_at[owner] = clock.now()
                await source.get()
        except FailureError as error:
            self.report(shell, error.failure)
        finally:
            self._checking.discard(owner)
        if (expiry := source.expiry) and self._needs_warning(owner, expiry):
            self._warned[owner] = expiry.at
            left = expiry.at - clock.now()
            when = f"expire in {duration(left)}" if left > 0 else "have expired"
            text = f"{owner}: credentials {when}, before the next hourly renewal. {source.advice}"
            self._audience.alert(session.key, Notice(text, Level.WARNING))

    def _owner(self, session: SessionRecord) -> str:
        if session.auth is Auth.BEARER:
            return f"Token for {session.key.arn.name}"
        gateway = self._gateways.find(session.key)
        label = gateway.profiles.label(session.profile) if gateway else session.profile
        return f"Profile {label or 'env keys'}"

    def _is_due(self, owner: str, expiry: Expiry) -> bool:
        now, renewals = self._clock.now(), self._renewals(owner)
        return (
            self._falls_short(owner, expiry)
            and min(renewals) - now < _LOOK_AHEAD_SECONDS
            and now - self._looked_at.get(owner, 0) >= _LOOK_EVERY_SECONDS
        )

    def _needs_warning(self, owner: str, expiry: Expiry) -> bool:
        # The same keys, read again, can seem to expire a moment earlier or later.
        was_told = owner in self._reported or abs(expiry.at - self._warned.get(owner, 0)) < 5
        needs_the_user = expiry.failed_to_renew or not expiry.renews_itself
        return needs_the_user and not was_told and self._falls_short(owner, expiry)

    def _falls_short(self, owner: str, expiry: Expiry) -> bool:
        return any(expiry.at < renewal + _MARGIN_SECONDS for renewal in self._renewals(owner))

    def _renewals(self, owner: str) -> list[float]:
        sessions = self._roster.sessions
        return [
            shell.link.renews_at
            for shell in self._shells.all_open
            if shell.link.renews_at
            and shell.key.session in sessions
            and self._owner(sessions[shell.key.session]) == owner
        ]


@dataclass
class _FailureWatch(Subscriber):
    shell: AttachedShell
    logins: LoginWarnings

    def link_changed(self) -> None:
        if failure := self.shell.state.failure:
            self.logins.report(self.shell, failure)
        elif self.shell.phase is Phase.ATTACHED:
            self.logins.worked(self.shell)

    def renewal_failed(self, failure: Failure) -> None:
        self.logins.report(self.shell, failure)
