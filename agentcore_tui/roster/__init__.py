"""The sessions and shells that this machine knows of. Only the server writes it.

Nothing in the service lists shells, so this is the only record of them. It holds ids, names,
times and terminal modes, and never a credential or terminal text.
"""

from agentcore_tui.roster.roster import Roster
from agentcore_tui.roster.slots import Slots, Standing

__all__ = ["Roster", "Slots", "Standing"]
