"""What the server has that its requests work with."""

import secrets
from dataclasses import dataclass, field

from agentcore_tui.server.recordings import Recordings
from agentcore_tui.transfer.jobs import Jobs
from agentcore_tui.workspace.core import Core


@dataclass
class Holdings:
    core: Core
    jobs: Jobs
    is_demo: bool = False
    server_id: str = field(default_factory=lambda: secrets.token_hex(8))
    recordings: Recordings = field(default_factory=Recordings)
    is_giving_way: bool = False
    """Its shells are being detached for the next server, which is no failure of theirs."""
