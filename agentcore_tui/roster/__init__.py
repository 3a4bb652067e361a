"""The sessions and shells that this machine knows of, shared by every running instance.

Nothing in the service lists shells, so this is the only record of them. It holds ids, names,
times and terminal modes, and never a credential or terminal text.
"""

from agentcore_tui.roster.database import RosterError
from agentcore_tui.roster.roster import Roster
from agentcore_tui.roster.slots import Slots, Standing

__all__ = ["Roster", "RosterError", "Slots", "Standing"]
