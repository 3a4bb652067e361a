"""One caller's way in to the core."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.directory import Directory
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.helpers.pool import NoPythonError
from agentcore_tui.workspace.operations.bulk import Bulk
from agentcore_tui.workspace.operations.ending import Ending
from agentcore_tui.workspace.operations.joining import Joining
from agentcore_tui.workspace.operations.one_offs import OneOffs
from agentcore_tui.workspace.operations.opening import Opening

if TYPE_CHECKING:
    from agentcore_tui.workspace.helpers.shared import SharedHelper


class Workspace:
    """The operations, done with this caller's login and config, on the shells that all share."""

    def __init__(self, core: Core, caller: Caller, gateway: Gateway | None = None) -> None:
        self.core = core
        self.caller = caller
        self.config = caller.config
        self.frontend = frontend = caller.frontend
        self.clock = clock = core.clock
        self.changed = core.changed
        self.roster = roster = core.roster
        self.shells = shells = core.shells
        self.keeping = core.keeping
        self.helpers = core.helpers
        self.gateway = gateway = gateway or Gateway(roster, clock, caller, core.logins.of(caller))
        self.profiles = gateway.profiles
        self.directory = directory = Directory(
            gateway,
            clock,
            self.profiles.effective(caller.profile),
            caller.region,
            core.changed.send,
        )
        self.ending = ending = Ending(core, gateway)
        self.opening = opening = Opening(
            roster, shells, gateway, directory, ending, core.underway, clock
        )
        self.joining = Joining(roster, directory, opening)
        self.one_offs = OneOffs(core, gateway, opening, frontend)
        self.bulk = Bulk(core, gateway, ending)

    def use_helper(
        self, session: SessionKey, purpose: HelperPurpose
    ) -> "contextlib.AbstractAsyncContextManager[SharedHelper | Helper]":
        return self.core.helper_pool.use(session, purpose, self.gateway, self.frontend.notify)

    @contextlib.asynccontextmanager
    async def use_python(
        self, session: SessionKey, purpose: HelperPurpose, what: str
    ) -> "AsyncIterator[SharedHelper]":
        """Use the session's helper for `what`, which bash alone cannot do."""
        async with self.use_helper(session, purpose) as helper:
            if isinstance(helper, Helper):
                raise NoPythonError(what)
            yield helper

    def offer_login(self) -> None:
        """Let sessions that wait for a login try this one, those of a killed server too."""
        self.gateway.try_afresh()
        self.core.gateways.offer(self.gateway)
        self.keeping.review()
        if not self.caller.has_bad_config:
            self.core.screens.is_wanted = self.config.save_screens
            self.core.questions.use(self.config.attention_rules)
