"""Telling the user about credentials: once for each profile, and before it hurts if possible."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.model import Auth, Level, Notice, SessionRecord
from agentcore_tui.protocol.failures import Failure, FailureError, Recovery
from agentcore_tui.text import duration
from agentcore_tui.workspace.gateway import profile_label
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.aws.secret_source import Expiry
    from agentcore_tui.workspace.workspace import Workspace

# Time enough to log in. Any earlier, a login program would be run for keys that nothing uses.
_LOOK_AHEAD_SECONDS = 900
_LOOK_EVERY_SECONDS = 60
# A renewal may wait for quiet, and the service refuses a token in its last minute.
_MARGIN_SECONDS = 120


class Logins:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._reported: dict[str, float] = {}
        """Whose login is known to have failed, with the latest renewal then planned."""
        self._warned: dict[str, float] = {}
        self._checking: set[str] = set()
        self._looked_at: dict[str, float] = {}
        workspace.gateway.notify = lambda notice: workspace.frontend.notify(notice)

    def report(self, tab: Tab, failure: Failure) -> None:
        session = self._workspace.ledger.sessions.get(tab.key.session)
        if not session or failure.recovery is not Recovery.NEW_CREDENTIALS:
            return
        if tab.link.phase is Phase.RECONNECTING:
            return  # The failure is the last attempt's, and this one may have new credentials.
        owner = _owner(session)
        already_in_view = tab.is_focused and tab.link.state.failure is failure
        if owner not in self._reported and not already_in_view:
            text = f"{owner}: {failure.summary} {failure.advice} Open connections carry on."
            self._workspace.frontend.notify(Notice(text, Level.ERROR))
        self._reported[owner] = max(self._renewals(owner), default=0)

    def worked(self, tab: Tab) -> None:
        if session := self._workspace.ledger.sessions.get(tab.key.session):
            self._reported.pop(_owner(session), None)

    def look_ahead(self) -> None:
        for tab in self._workspace.all_tabs:
            session = self._workspace.ledger.sessions.get(tab.key.session)
            attached = tab.link.phase is Phase.ATTACHED
            if session and attached and _owner(session) not in self._checking:
                self._checking.add(_owner(session))
                spawn(self._check(tab, session))

    async def _check(self, tab: Tab, session: SessionRecord) -> None:
        owner, clock = _owner(session), self._workspace.clock
        if max(self._renewals(owner), default=0) > self._reported.get(owner, math.inf):
            del self._reported[owner]  # A renewal has worked since, which changes no tab's state.
        source = (await self._workspace.gateway.aws()).secrets_of(session)
        try:
            if (before := source.expiry) and before.renews_itself and self._is_due(owner, before):
                self._looked_at[owner] = clock.now()
                await source.get()
        except FailureError as error:
            self.report(tab, error.failure)
        finally:
            self._checking.discard(owner)
        if (expiry := source.expiry) and self._needs_warning(owner, expiry):
            self._warned[owner] = expiry.at
            left = expiry.at - clock.now()
            when = f"expire in {duration(left)}" if left > 0 else "have expired"
            text = f"{owner}: credentials {when}, before the next hourly renewal. {source.advice}"
            self._workspace.frontend.notify(Notice(text, Level.WARNING))

    def _is_due(self, owner: str, expiry: Expiry) -> bool:
        now, renewals = self._workspace.clock.now(), self._renewals(owner)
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
        sessions = self._workspace.ledger.sessions
        return [
            tab.link.renews_at
            for tab in self._workspace.all_tabs
            if tab.link.renews_at
            and tab.key.session in sessions
            and _owner(sessions[tab.key.session]) == owner
        ]


def _owner(session: SessionRecord) -> str:
    if session.auth is Auth.BEARER:
        return f"Token for {session.key.arn.name}"
    return f"Profile {profile_label(session.profile)}"
