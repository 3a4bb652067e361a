"""Joining a session from pasted text, whose target may have to be looked up first."""

from agentcore_tui.model import Arn, Notice
from agentcore_tui.text import printable
from agentcore_tui.workspace import addresses, opening
from agentcore_tui.workspace.addresses import Unlisted
from agentcore_tui.workspace.workspace import Workspace


def join_pasted(workspace: Workspace, text: str, default: Arn | None) -> None:
    """Text that cannot be read raises UserError at once. A failed look-up is told later."""
    known = {target.arn for target in workspace.directory.targets}
    known |= {key.arn for key in workspace.ledger.sessions if key.arn.resource_id in text}
    pasted = addresses.read_pasted(text, list(known), default)
    if isinstance(pasted, Unlisted):
        workspace.frontend.notify(Notice(f"Looking up {printable(pasted.name)}…"))
        workspace.run(_look_up_and_join(workspace, pasted))
    else:
        opening.join(workspace, pasted)


async def _look_up_and_join(workspace: Workspace, pasted: Unlisted) -> None:
    arn = await workspace.directory.look_up(pasted.name, pasted.kind, pasted.region, pasted.profile)
    opening.join(workspace, pasted.request_for(arn))
