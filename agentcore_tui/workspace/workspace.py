"""One caller's way in to the core."""

from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.directory import Directory
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.operations.bulk import Bulk
from agentcore_tui.workspace.operations.ending import Ending
from agentcore_tui.workspace.operations.joining import Joining
from agentcore_tui.workspace.operations.one_offs import OneOffs
from agentcore_tui.workspace.operations.opening import Opening


class Workspace:
    """The operations, done with this caller's login and config, on the shells that all share."""

    def __init__(self, core: Core, caller: Caller) -> None:
        self.core = core
        self.caller = caller
        self.config = caller.config
        self.frontend = frontend = caller.frontend
        self.clock = clock = core.clock
        self.changed = core.changed
        self.roster = roster = core.roster
        self.shells = shells = core.shells
        self.keeping = keeping = core.keeping
        self.helpers = core.helpers
        self.gateway = gateway = Gateway(roster, clock, caller, core.logins.of(caller))
        self.profiles = gateway.profiles
        self.directory = directory = Directory(
            gateway,
            clock,
            self.profiles.effective(caller.profile),
            caller.region,
            core.changed.send,
        )
        self.ending = ending = Ending(roster, shells, gateway, keeping, clock, frontend)
        self.opening = opening = Opening(roster, shells, gateway, directory, ending, clock)
        self.joining = Joining(roster, directory, opening)
        self.one_offs = OneOffs(roster, gateway, opening, clock, frontend)
        self.bulk = Bulk(roster, shells, gateway, ending, keeping)

    def offer_login(self) -> None:
        """Let sessions that wait for a login try this one, those of a killed server too."""
        self.gateway.try_afresh()
        self.core.gateways.offer(self.gateway)
        self.keeping.review()
        if not self.caller.has_bad_config:
            self.core.screens.is_wanted = self.config.save_screens
            self.core.questions.use(self.config.attention_rules)
