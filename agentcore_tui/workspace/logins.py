"""Telling the user about credentials: once for each profile, and before it hurts if possible."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.model import Auth, Level, Notice, SessionRecord
from agentcore_tui.protocol.failures import Failure, FailureError, Recovery
from agentcore_tui.text import duration
from agentcore_tui.workspace.gateway import profile_label
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.workspace.workspace import Workspace

# botocore starts renewing 15 minutes ahead. Credentials this near their end failed to renew.
_OVERDUE_SECONDS = 600


class Logins:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._reported: set[str] = set()
        self._warned: dict[str, float] = {}
        self._checking: set[str] = set()

    def report(self, tab: Tab, failure: Failure) -> None:
        session = self._workspace.ledger.sessions.get(tab.key.session)
        if not session or failure.recovery is not Recovery.NEW_CREDENTIALS:
            return
        owner = _owner(session)
        already_in_view = tab.is_focused and tab.link.state.failure is failure
        if owner not in self._reported and not already_in_view:
            text = f"{owner}: {failure.summary} {failure.advice} Open connections carry on."
            self._workspace.frontend.notify(Notice(text, Level.ERROR))
        self._reported.add(owner)

    def worked(self, tab: Tab) -> None:
        if session := self._workspace.ledger.sessions.get(tab.key.session):
            self._reported.discard(_owner(session))

    def look_ahead(self) -> None:
        for tab in self._workspace.all_tabs:
            session = self._workspace.ledger.sessions.get(tab.key.session)
            attached = tab.link.phase is Phase.ATTACHED
            if session and attached and _owner(session) not in self._checking:
                self._checking.add(_owner(session))
                spawn(self._check(tab, session))

    async def _check(self, tab: Tab, session: SessionRecord) -> None:
        owner = _owner(session)
        source = (await self._workspace.gateway.aws()).secrets_of(session)
        try:
            if source.expiry and source.expiry.renews_itself:
                await source.get()
        except FailureError as error:
            self.report(tab, error.failure)
        finally:
            self._checking.discard(owner)
        expiry, renewal = source.expiry, self._last_renewal(owner)
        if not expiry or expiry.at >= renewal or self._warned.get(owner) == expiry.at:
            return
        left = expiry.at - self._workspace.clock.now()
        if not expiry.renews_itself or left < _OVERDUE_SECONDS:
            self._warned[owner] = expiry.at
            when = f"expire in {duration(left)}" if left > 0 else "have expired"
            text = f"{owner}: credentials {when}, before the next hourly renewal. {source.advice}"
            self._workspace.frontend.notify(Notice(text, Level.WARNING))

    def _last_renewal(self, owner: str) -> float:
        sessions = self._workspace.ledger.sessions
        return max(
            (
                tab.link.renews_at or 0
                for tab in self._workspace.all_tabs
                if tab.key.session in sessions and _owner(sessions[tab.key.session]) == owner
            ),
            default=0,
        )


def _owner(session: SessionRecord) -> str:
    if session.auth is Auth.BEARER:
        return f"Token for {session.key.arn.name}"
    return f"Profile {profile_label(session.profile)}"
