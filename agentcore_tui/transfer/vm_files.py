"""Reaching a VM's files through its Python helper."""

import contextlib
from collections.abc import AsyncIterator

from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.transfer.files.disk_side import HelperSide
from agentcore_tui.workspace.workspace import Workspace


@contextlib.asynccontextmanager
async def python_side(
    workspace: Workspace, session: SessionKey, purpose: HelperPurpose, what: str
) -> AsyncIterator[HelperSide]:
    """Open the VM's side for `what`, which bash alone cannot do."""
    label = workspace.roster.slots(session).session.label
    async with workspace.use_python(session, purpose, what) as helper:
        with helper.distrusting():
            yield HelperSide(helper, label)
